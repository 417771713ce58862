"""The feeds. Each brings what is new to the ordinary import, one round at a time. `feed_job` runs them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from pitfalls.app.feeding.feed_plan import Tracer
from pitfalls.app.feeding.inbox import Inbox
from pitfalls.app.feeding.pulling import Page, Server
from pitfalls.app.importing.import_job import ImportReport, Progress, find_files, import_files, import_with
from pitfalls.app.importing.import_options import ImportOptions
from pitfalls.importers.files.source import Notes, Source
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, describe

_MARKS_SETTING = "pulled"  # how far each server's project has been pulled. It is in the store, and so goes with it.


class Feed(Protocol):
    pause: float  # seconds between its rounds

    def round(self, progress: Progress | None = None) -> Iterator[ImportReport]:
        """Import what is new, if anything is."""


class WatchedFiles:
    """Imports the paths again whenever a file under them has changed. The import reads only those that have."""

    pause = 1.0

    def __init__(self, store: Store, paths: Sequence[Path], options: ImportOptions) -> None:
        self._store = store
        self._paths = paths
        self._options = options
        self._imported: list[tuple[Path, int, int, int]] | None = None

    def round(self, progress: Progress | None = None) -> Iterator[ImportReport]:
        notes = Notes()
        files = find_files(self._store, self._paths, self._options, notes)
        stamps = _stamps(files)
        if stamps != self._imported:
            yield self._import(files, notes, progress)
            self._imported = stamps

    def _import(self, files: Sequence[Source], notes: Notes, progress: Progress | None) -> ImportReport:
        return import_files(self._store, files, self._options, notes, progress)


class WatchedTruth(WatchedFiles):
    """A feed of its own, so that a sheet with a fault in it holds no run back."""

    def __init__(self, store: Store, truth: Path, options: ImportOptions) -> None:
        super().__init__(store, [truth], replace(options, truth=None))

    def _import(self, files: Sequence[Source], notes: Notes, progress: Progress | None) -> ImportReport:
        return import_with(self._store, [], replace(self._options, truth=self._paths[0]), progress)


class ReceivedSpans:
    """Imports the traces that have grown in an inbox."""

    pause = 1.0

    def __init__(self, store: Store, inbox: Inbox, options: ImportOptions) -> None:
        self._store = store
        self._inbox = inbox
        self._options = replace(options, names=None, map={})  # those two are about the user's files

    def round(self, progress: Progress | None = None) -> Iterator[ImportReport]:
        more_wait = True
        while more_wait:
            more_wait = self._inbox.sort_some()
            yield from self._import_grown(progress)
        self._inbox.prune()

    def _import_grown(self, progress: Progress | None) -> Iterator[ImportReport]:
        if traces := self._inbox.grown_traces():
            yield from self._import(traces, progress)

    def _import(self, traces: Sequence[Source], progress: Progress | None) -> Iterator[ImportReport]:
        """A trace that trips a reader must not hold up all that follow it, so it is singled out and skipped."""
        try:
            report = import_files(self._store, traces, self._options, Notes(), progress, once=True)
        except (PitfallsError, OSError, MemoryError):
            raise  # the store's or the machine's trouble, so the traces wait
        except Exception as error:
            if half := len(traces) // 2:
                yield from self._import(traces[:half], progress)
                yield from self._import(traces[half:], progress)
                return
            report = ImportReport(skipped=[(traces[0].name, describe(error))])
        self._inbox.mark_imported(traces)
        yield report


class PulledSpans(ReceivedSpans):
    """Fills the inbox from a server first. If that breaks off, what did come is imported all the same."""

    pause = 60.0

    def __init__(
        self, store: Store, inbox: Inbox, options: ImportOptions, tracer: Tracer, stopping: threading.Event
    ) -> None:
        super().__init__(store, inbox, options)
        self._server = _server(tracer, stopping)
        self._stopping = stopping

    def round(self, progress: Progress | None = None) -> Iterator[ImportReport]:
        mark = first_mark = self._marks().get(self._server.name, "")
        failure = None
        try:
            for page in self._pages_after(mark):
                self._inbox.put(page.spans)
                mark = page.mark or mark
                if self._stopping.is_set():
                    break
        except PitfallsError as error:
            failure = error
        while self._inbox.sort_some():
            pass
        yield from self._import_grown(progress)
        if mark != first_mark:
            with self._store.writing() as db:
                db.set_setting(_MARKS_SETTING, self._marks() | {self._server.name: mark})
        if failure:
            raise failure
        self._inbox.prune()

    def _pages_after(self, mark: str) -> Iterator[Page]:
        try:
            yield from self._server.pages_after(mark)
        except (ValueError, LookupError, TypeError, AttributeError):  # such as a proxy's page for logging in
            raise PitfallsError("The server's answer is not that of its API. Check the address.") from None

    def _marks(self) -> dict[str, str]:
        with self._store.reading() as db:
            return dict(db.setting(_MARKS_SETTING, {}))


def _stamps(files: Sequence[Source]) -> list[tuple[Path, int, int, int]]:
    stamps = []
    for file in files:
        with suppress(OSError):  # it has just gone
            status = file.path.stat()
            stamps.append((file.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps


def _server(tracer: Tracer, stopping: threading.Event) -> Server:
    try:
        if tracer is Tracer.PHOENIX:
            from pitfalls.app.feeding.phoenix_server import PhoenixServer

            return PhoenixServer(stopping)
        from pitfalls.app.feeding.langfuse_server import LangfuseServer

        return LangfuseServer(stopping)
    except ImportError:
        raise PitfallsError(f'This needs the client. In the checkout, run: pip install ".[{tracer}]"') from None
