"""Inspect AI logs, as `.eval` archives or as JSON. A run is one sample in one epoch.

This module finds the samples in the files, and `inspect_samples` makes a run of each.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from pitfalls.importers.files.archives import DAMAGE, Allowance, is_inspect_log, open_zip
from pitfalls.importers.files.json_files import first_objects, objects
from pitfalls.importers.files.json_values import Object, as_name, as_object, as_objects, at, loads
from pitfalls.importers.files.source import MOST_TEXT_BYTES, TOO_LARGE, Notes, Source
from pitfalls.importers.formats.inspect_samples import run_of_sample
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Run

# What is said of a log, after the number of its samples to which it applies.
_REPLACED = "samples that a retry of the task ran again were left out"
_INVALIDATED = "samples that were invalidated are not scored"
_UNUSABLE_SCORE = "scores that are neither a grade nor a number from 0 to 1 were left out"


@dataclass(frozen=True, slots=True)
class _Slot:
    """The place of one sample in a task. A retry keeps the task's id, and fills the same places again."""

    task_id: str
    model: str
    case_id: str
    sample: int


def claims(source: Source) -> bool:
    is_json = any(at(log, "eval", "task") and at(log, "eval", "model") for log in first_objects(source))
    return is_json or is_inspect_log(source.path)


def ties(source: Source) -> set[str]:
    """A log is read with those of its retries."""
    return {as_name(at(_header(source), "eval", "task_id"))} - {""}


def read(sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
    latest_runs: dict[_Slot, str] = {}
    for source in sorted(sources, key=_recency, reverse=True):
        with notes.reading(source):
            yield from _runs(source, latest_runs, notes)


def _runs(source: Source, latest_runs: dict[_Slot, str], notes: Notes) -> Iterator[Run]:
    """The runs of one log. `latest_runs` has the ids of those in later logs, and gains this log's."""
    samples = _archived(source, notes) if is_inspect_log(source.path) else _plain(source, notes)
    remarks: Counter[str] = Counter()
    has_runs = False
    for header, sample in samples:
        spec = as_object(header.get("eval"))
        try:
            run = run_of_sample(spec, sample, source)
        except UnreadableFile as error:
            notes.warn(source, f"sample {as_name(sample.get('id'))}: {error}")
            continue
        has_runs = True
        slot = _Slot(as_name(spec.get("task_id")), run.model, as_name(sample.get("id")), run.sample)
        was_run_again = bool(slot.task_id) and latest_runs.setdefault(slot, run.id) != run.id
        needed_a_retry = header.get("status") != "success" or sample.get("error") or sample.get("invalidation")
        if was_run_again and needed_a_retry:
            remarks[_REPLACED] += 1
            continue
        if sample.get("invalidation"):
            remarks[_INVALIDATED] += 1
        elif sample.get("scores") and run.recorded_score is None:
            remarks[_UNUSABLE_SCORE] += 1
        yield run
    if not has_runs:
        raise UnreadableFile("the log holds no samples")
    for remark, count in remarks.items():
        notes.warn(source, f"{remark} ({count:,})")


def _recency(source: Source) -> tuple[str, bool, str]:
    """Sorts a retry after the log that it follows. Inspect begins a log's name with its time."""
    header = _header(source)
    return as_name(at(header, "eval", "created")), header.get("status") == "success", source.file_name


def _header(source: Source) -> Object:
    """The log without its samples. What is wrong with the file is noted when it is read in earnest."""
    with suppress(UnreadableFile, OSError, RecursionError):
        if not is_inspect_log(source.path):
            return next(iter(first_objects(source)), {})
        with closing(_Archive(source, Notes())) as archive:
            return archive.header()
    return {}


def _plain(source: Source, notes: Notes) -> Iterator[tuple[Object, Object]]:
    """Each sample, after the header of its log."""
    for log in objects(source, partial(notes.warn, source)):
        for sample in as_objects(log.get("samples")):
            yield log, sample


def _archived(source: Source, notes: Notes) -> Iterator[tuple[Object, Object]]:
    """Each sample, after the header of its log."""
    with closing(_Archive(source, notes)) as archive:
        header = archive.header()
        for sample in archive.samples():
            yield header, sample


class _Archive:
    """An `.eval` file, which is a zip with a JSON member for the header and for each sample."""

    def __init__(self, source: Source, notes: Notes) -> None:
        self._warn = partial(notes.warn, source)
        self._allowance = Allowance.of(source.path.stat().st_size)
        self._zip = open_zip(source.path)
        self._sizes = {entry.filename: entry.file_size for entry in self._zip.infolist()}  # the last of a name counts

    def close(self) -> None:
        self._zip.close()

    def header(self) -> Object:
        """It is written last, so a log that is still running, or crashed, has only its start.

        It is read first, so this is where an archive that unpacks to too much is refused.
        """
        self._allowance.spend(sum(self._sizes.values()), len(self._sizes))
        return self._member("header.json" if "header.json" in self._sizes else "_journal/start.json")

    def samples(self) -> Iterator[Object]:
        names = [name for name in self._sizes if name.startswith("samples/") and name.endswith(".json")]
        names.sort(key=lambda name: (len(name), name))  # puts 2 before 10
        return filter(None, map(self._member, names))

    def _member(self, name: str) -> Object:
        """Empty, and noted, if it is damaged."""
        try:
            if self._sizes[name] > MOST_TEXT_BYTES:
                raise ValueError(TOO_LARGE)
            with self._zip.open(name) as stream:
                return as_object(loads(stream.read(self._sizes[name]).decode("utf-8", "replace")))
        except DAMAGE as error:
            self._warn(f"{name} cannot be read ({error})")
            return {}
