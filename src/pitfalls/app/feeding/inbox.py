"""The folder beside the store where spans wait, safe on disk, until the ordinary import takes them.

    batches/   spans as they came, a file for each request or page
    grown/     a file for each trace with spans that the store has not seen
    traces/    the same files once they are imported, kept a while since more of a trace may come

A trace's file has all its spans so far, so a round reads only the traces that grew. A file leaves one folder only
when its spans are safe in the next. After a kill some are therefore handled twice, which changes nothing.
"""

import os
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec

from pitfalls.importers.files.json_values import Object
from pitfalls.importers.files.source import Source
from pitfalls.importers.secrets import masked_json
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id

_KEPT_SECONDS = 3 * 24 * 3600  # after a trace's last span
_PRUNE_EVERY_SECONDS = 3600
_BYTES_IN_A_ROUND = 32 * 2**20
_FIT_FOR_A_FILE = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_DRAFT = ".part"
_OWNER_ONLY = 0o700


class TracedSpan(NamedTuple):
    trace: str  # the trace's id
    record: Object  # in any layout that the import reads


class Inbox:
    """One feed's spans. Any thread may `put`, and one does the rest."""

    def __init__(self, store_path: Path, feed: str) -> None:
        self._feed = feed
        self._folder = Path(f"{store_path}.inbox", feed)
        self._batches = self._folder / "batches"
        self._grown = self._folder / "grown"
        self._traces = self._folder / "traces"
        self._next_pruning = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folders, and keep other processes out, whose names for the runs may be others."""
        for folder in (self._folder.parent, self._folder, self._batches, self._grown, self._traces):
            folder.mkdir(mode=_OWNER_ONLY, exist_ok=True)
            _sync_folder(folder.parent)
        lock = filelock.FileLock(self._folder / "lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise PitfallsError(f"Another process is feeding this store from {self._feed}. Stop it first.") from None
        try:
            for folder in (self._batches, self._grown):
                for draft in folder.glob(f"*{_DRAFT}"):
                    draft.unlink()
            yield
        finally:
            lock.release()

    def put(self, spans: Sequence[TracedSpan]) -> None:
        """Mask the spans' secrets and write them. Once this returns, they outlast a kill or a power cut."""
        if not spans:
            return
        records = masked_json([span.record for span in spans])
        lines = []
        for span, record in zip(spans, records, strict=True):
            lines.append(_file_name(span.trace).encode() + b"\t" + msgspec.json.encode(record))
        _write_whole(self._batches / f"{time.time_ns()}-{uuid.uuid4().hex}.spans", lines)
        _sync_folder(self._batches)

    def sort_some(self) -> bool:
        """Move the oldest batches' spans into their traces' files. Gives whether more batches wait."""
        waiting = sorted(self._batches.glob("*.spans"))
        batches = _within_a_round(waiting)
        lines_by_file = defaultdict(list)
        for batch in batches:
            for line in batch.read_bytes().splitlines():
                its_file, _, record = line.partition(b"\t")
                lines_by_file[its_file.decode()].append(record)
        for name, lines in lines_by_file.items():
            _write_whole(self._grown / name, dict.fromkeys(self._lines_so_far(name) + lines))
        if batches:
            _sync_folder(self._grown)
        for batch in batches:
            batch.unlink()
        return len(batches) < len(waiting)

    def grown_traces(self) -> list[Source]:
        """The files to import. A run's source is then its feed and its trace's id, wherever the store lies."""
        return [Source(path, f"{self._feed}/{path.name}", "utf-8") for path in sorted(self._grown.glob("*.jsonl"))]

    def mark_imported(self, traces: Iterable[Source]) -> None:
        for trace in traces:
            trace.path.replace(self._traces / trace.path.name)

    def prune(self) -> None:
        """Now and then, delete the files of the traces that have long been quiet."""
        now = time.time()
        if now < self._next_pruning:
            return
        self._next_pruning = now + _PRUNE_EVERY_SECONDS
        for file in self._traces.iterdir():
            if file.stat().st_mtime < now - _KEPT_SECONDS:
                file.unlink()

    def _lines_so_far(self, name: str) -> list[bytes]:
        for folder in (self._grown, self._traces):
            if (folder / name).exists():
                return (folder / name).read_bytes().splitlines()
        return []


def _file_name(trace: str) -> str:
    """The id is the sender's, so it could be a path."""
    return f"{trace if _FIT_FOR_A_FILE.fullmatch(trace) else stable_id(trace)}.jsonl"


def _within_a_round(batches: Sequence[Path]) -> Sequence[Path]:
    size = 0
    for count, batch in enumerate(batches, 1):
        size += batch.stat().st_size
        if size >= _BYTES_IN_A_ROUND:
            return batches[:count]
    return batches


def _write_whole(path: Path, lines: Iterable[bytes]) -> None:
    draft = path.with_name(path.name + _DRAFT)
    try:
        with draft.open("wb") as file:
            file.write(b"\n".join(lines) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def _sync_folder(folder: Path) -> None:
    """A file's name is on the disk only once its folder is. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
