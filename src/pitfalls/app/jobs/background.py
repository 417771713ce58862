"""Starting, watching and stopping a job that outlives the browser tab and the dashboard that started it.

Pages and the job's process (`worker.py`) talk through small files beside the store.
"""

import subprocess
import sys
import threading
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import filelock
import msgspec
import psutil

from pitfalls.app.importing.import_job import ImportReport, rename_runs
from pitfalls.app.jobs.orders import Kind, Order, check_order
from pitfalls.app.judging.job_calls import JobOutcome
from pitfalls.app.user_files import replacing
from pitfalls.runs_db.labels.label_rows import now
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError

_WORKER = "pitfalls.app.jobs.worker"
_CLOCK_SLACK = 2  # seconds by which two readings of a process's start can differ

# Windows has no sessions. There the job gets a console of its own, unseen, which an import's workers share.
if sys.platform == "win32":
    _DETACHED = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    _DETACHED = 0


@dataclass(slots=True)
class JobStatus:
    """The last job of one kind that was started on a store."""

    order: Order
    pid: int
    born: float  # the process's start, since a pid can be given out again
    started: datetime = field(default_factory=now)
    running: bool = True
    stopping: bool = False  # it was told to stop, and gives its calls in flight a few seconds
    done: int = 0
    total: int = 0
    line: str = ""  # how far it is, its cost, and what it waits for; see ProgressLine
    outcome: JobOutcome | None = None  # once it has ended, it has this or one of the next two
    report: ImportReport | None = None
    error: str = ""

    @property
    def rest(self) -> Order | None:
        """The order that does what a stopped or broken job left. None if nothing is left, or it needs a new order."""
        if self.running or self.order.uploads:
            return None
        if self.outcome is None:
            return self.order if self.error else None
        can_go_on = self.outcome.interrupted or (self.outcome.failed and not self.outcome.left)  # not out of budget
        return self.order.after_spending(self.outcome.cost or 0.0) if can_go_on else None


def start_job(store: Store, order: Order, *, trusted: bool) -> None:
    """Starts the job and returns."""
    check_order(order, trusted=trusted)
    with filelock.FileLock(_file(store, order.kind, "lock")):
        status = job_status(store, order.kind)
        if status and status.running:
            raise PitfallsError("Such a job is already at work on this store.")
        _file(store, order.kind, "stop").unlink(missing_ok=True)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", _WORKER, str(store.path), order.kind],  # -P: no folder may shadow modules
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=_DETACHED,
        )
        write_status(store, JobStatus(order, process.pid, psutil.Process(process.pid).create_time()))
    threading.Thread(target=process.communicate, daemon=True).start()  # the end of its input tells it to begin


def stop_job(store: Store, kind: Kind) -> None:
    """The job ends within seconds."""
    _file(store, kind, "stop").touch()


def is_told_to_stop(store: Store, kind: Kind) -> bool:
    return _file(store, kind, "stop").exists()


def job_status(store: Store, kind: Kind) -> JobStatus | None:
    """How the last job of this kind stands, or None if there never was one."""
    status = _read(store, kind)
    if status and status.running and not _is_alive(status):
        status = _read(store, kind)  # again, since the process may have ended well after the first reading
        if status and status.running:
            status.running = False
            status.error = "The job was killed. What it had done is kept."
    if status:
        status.stopping = status.running and is_told_to_stop(store, kind)
    return status


def settle_renaming(store: Store, *, rename: bool) -> None:
    """Answer the question that the last import left in its report."""
    with filelock.FileLock(_file(store, Kind.IMPORT, "lock")):
        status = job_status(store, Kind.IMPORT)
        if not status or not status.report:
            return
        if rename:
            status.report.renamed += rename_runs(store, status.report.to_rename)
        status.report.to_rename = {}
        write_status(store, status)


def write_status(store: Store, status: JobStatus) -> None:
    with replacing(_file(store, status.order.kind, "json")) as draft:
        draft.write_bytes(msgspec.json.encode(status))


def _is_alive(status: JobStatus) -> bool:
    try:
        process = psutil.Process(status.pid)
        return abs(process.create_time() - status.born) < _CLOCK_SLACK and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _file(store: Store, kind: Kind, purpose: str) -> Path:
    return Path(f"{store.path}.job.{kind}_{purpose}")


def _read(store: Store, kind: Kind) -> JobStatus | None:
    try:
        return msgspec.json.decode(_file(store, kind, "json").read_bytes(), type=JobStatus)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
