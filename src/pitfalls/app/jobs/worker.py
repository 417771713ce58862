"""A background job's own process: it does the order, and keeps the status up to date. `background.py` starts it."""

import os
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitfalls.app.importing.import_job import ImportReport, import_paths
from pitfalls.app.jobs.background import JobStatus, is_told_to_stop, job_status, write_status
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.app.judging.job_calls import JobOutcome
from pitfalls.app.workbench import Workbench
from pitfalls.llm.redaction import without_keys
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, describe

_WRITE_EVERY = 0.25  # seconds; the job also looks this often whether it is to stop


class _Job:
    def __init__(self, store: Store, status: JobStatus) -> None:
        self._store = store
        self._status = status
        self._stop = threading.Event()
        self._ended = threading.Event()

    def run(self) -> None:
        status, order = self._status, self._status.order
        reporter = threading.Thread(target=self._keep_in_touch)  # the main thread can be waiting for the store
        reporter.start()
        try:
            if order.kind is Kind.IMPORT:
                status.report = self._import(order)
            else:
                status.outcome = self._ask_model(order)
        except Exception as error:  # the page is the only place where anyone would see it
            status.error = _without_uploads(without_keys(describe(error)), order)
        finally:
            self._ended.set()
            reporter.join()
            if order.uploads:
                shutil.rmtree(order.uploads, ignore_errors=True)
        status.running = False
        write_status(self._store, status)

    def _keep_in_touch(self) -> None:
        while not self._ended.wait(_WRITE_EVERY):
            if is_told_to_stop(self._store, self._status.order.kind):
                self._stop.set()
            write_status(self._store, replace(self._status, outcome=None, report=None, error=""))

    def _progress(self, done: int, total: int, line: str) -> None:
        self._status.done, self._status.total, self._status.line = done, total, line

    def _ask_model(self, order: Order) -> JobOutcome:
        workbench = Workbench(self._store.path, create=False)
        keywords: dict[str, Any] = order.options | {"progress": self._progress, "stop": self._stop}
        if order.kind is Kind.JUDGE:
            return workbench.classify(order.models, **keywords)
        ask = workbench.propose_lessons if order.kind is Kind.LESSONS else workbench.discover
        return ask(order.models[0], **keywords)

    def _import(self, order: Order) -> ImportReport:
        """It renames no stored run. The report's `to_rename` has what the command would."""

        def progress(done: int, total: int) -> None:
            if self._stop.is_set():
                raise PitfallsError(f"Stopped after {done:,} of {total:,} files. The runs stored so far are kept.")
            self._progress(done, total, f"{done:,} of {total:,} files")

        folder = Path(order.uploads) if order.uploads else None
        keywords: dict[str, Any] = order.options | {"progress": progress, "shown_from": folder, "asks_first": True}
        report = import_paths(self._store, order.paths, **keywords)
        report.warnings = [(_without_uploads(file, order), remark) for file, remark in report.warnings]
        return report


def _without_uploads(text: str, order: Order) -> str:
    """The temporary folder means nothing to whoever uploaded the files."""
    if not order.uploads:
        return text
    return text.replace(f"{Path(order.uploads, 'truth')}{os.sep}", "").replace(order.uploads + os.sep, "")


def main() -> None:
    sys.stdin.read()  # until the status is written
    store = Store(sys.argv[1], create=False)
    status = job_status(store, Kind(sys.argv[2]))
    assert status
    _Job(store, status).run()


if __name__ == "__main__":
    main()
