"""A judging job in a process of its own, so that it outlives the browser tab and the dashboard that started it.

The Data page starts, watches and stops it, through small files beside the store.
"""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import filelock
import msgspec
import psutil

from pitfalls.app.judging.classifying import JudgeOptions, classify, summary
from pitfalls.app.judging.model_job import CallOptions, JobReport
from pitfalls.app.user_files import replacing
from pitfalls.llm.model_facts import is_listed
from pitfalls.llm.redaction import without_keys
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, describe

_WRITE_EVERY = 0.5  # seconds
# With this provider the name goes into the request's body alone. Others build the address from it.
_OPENAI_NAME = re.compile(r"openai/\w[\w.:-]*")


@dataclass(slots=True)
class JobStatus:
    """The last job that was started on a store."""

    pid: int
    born: float  # the process's start, since a pid can be given out again
    models: tuple[str, ...]
    report: JobReport = field(default_factory=JobReport)
    running: bool = True
    stopping: bool = False  # it was told to stop, and gives its calls in flight a few seconds
    summary: str = ""  # what became of the runs, once it has ended
    error: str = ""  # or why it failed


def start_job(store: Store, options: JudgeOptions, calls: CallOptions, *, trusted: bool) -> None:
    """Starts `classify` and returns. Someone who is not `trusted` has no say in where the server's keys go."""
    if not trusted:
        check_destination(options.models, calls.api_base)
    with filelock.FileLock(_file(store, "lock")):
        status = job_status(store)
        if status and status.running:
            raise PitfallsError("A judge is already at work on this store.")
        _file(store, "stop").unlink(missing_ok=True)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(store.path)],  # -P: the user's folder must not shadow modules
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        born = psutil.Process(process.pid).create_time()
        _write(store, JobStatus(process.pid, born, options.models))
    orders = msgspec.json.encode((options, calls))
    threading.Thread(target=process.communicate, args=[orders], daemon=True).start()


def stop_job(store: Store) -> None:
    """The job ends within seconds."""
    _file(store, "stop").touch()


def job_status(store: Store) -> JobStatus | None:
    """How the last job on this store stands, or None if there never was one."""
    status = _read(store)
    if status and status.running and not _is_alive(status):
        status = _read(store)  # again, since the process may have ended well after the first reading
        if status and status.running:
            status.running = False
            status.error = "The job was killed. Start it again, and it does only what is left."
    if status:
        status.stopping = status.running and _file(store, "stop").exists()
    return status


def check_destination(models: Sequence[str], api_base: str | None) -> None:
    """Refuses whatever would let a visitor choose the address that the server's key is sent to."""
    if api_base:
        raise PitfallsError("On a shared dashboard, only the server's own settings choose the API base.")
    for model in models:
        if not (is_listed(model) or _OPENAI_NAME.fullmatch(model)):
            raise PitfallsError(f'A shared dashboard takes a model that litellm lists, or openai/NAME, not "{model}".')


def _work(store: Store, options: JudgeOptions, calls: CallOptions) -> None:
    """What the job's own process does: it judges, and keeps the status file up to date."""
    status = _read(store)
    assert status
    stop = threading.Event()
    due = 0.0  # when the status is next written

    def watch() -> None:
        while not _file(store, "stop").exists():
            time.sleep(0.1)
        stop.set()

    def progress(report: JobReport) -> None:
        nonlocal due
        status.report = report
        if time.monotonic() >= due:
            due = time.monotonic() + _WRITE_EVERY
            _write(store, status)

    threading.Thread(target=watch, daemon=True).start()  # the main thread can be waiting for the store
    try:
        authors, status.report = classify(store, options, calls, progress, stop)
        status.summary = summary(authors, status.report, calls)
    except Exception as error:  # the page is the only place where anyone would see it
        status.error = without_keys(describe(error))
    status.running = False
    _write(store, status)


def _is_alive(status: JobStatus) -> bool:
    try:
        process = psutil.Process(status.pid)
        return abs(process.create_time() - status.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _file(store: Store, kind: str) -> Path:
    return Path(f"{store.path}.job.{kind}")


def _read(store: Store) -> JobStatus | None:
    try:
        return msgspec.json.decode(_file(store, "json").read_bytes(), type=JobStatus)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _write(store: Store, status: JobStatus) -> None:
    with replacing(_file(store, "json")) as draft:
        draft.write_bytes(msgspec.json.encode(status))


if __name__ == "__main__":
    _options, _calls = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[JudgeOptions, CallOptions])
    _work(Store(sys.argv[1], create=False), _options, _calls)
