"""A folder of telemetry as the jobs of this package use it: its recordings, its injections, and its problems."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pitfalls.importers.truth.injection_records import read_record
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.injection import Injection
from pitfalls.telemetry.baseline import period_to_read
from pitfalls.telemetry.finding import find_recordings
from pitfalls.telemetry.reading import Period, Telemetry
from pitfalls.telemetry.recording import Kind, Recording

_MOST_PROBLEMS = 10
_WITHOUT = {
    Kind.SPANS: "no traces, so no path can be followed",
    Kind.LOGS: "no logs, so only a span's status shows a failure",
    Kind.METRICS: "no metrics",
}


@dataclass
class TelemetryFolder:
    recordings: list[Recording]
    problems: dict[str, None] = field(default_factory=dict)  # sentences, each once

    @classmethod
    def at(cls, folder: Path) -> "TelemetryFolder":
        return cls(find_recordings(folder.expanduser()))

    def own_injections(self, recording: Recording) -> list[Injection]:
        injections = []
        for record in recording.records:
            try:
                injections += read_record(record, recording.name)
            except PitfallsError as error:
                self.problems[str(error)] = None
        return injections

    @contextmanager
    def reading(self, recording: Recording, windows: Sequence[Period]) -> Iterator[Telemetry]:
        """The windows, with their baselines."""
        periods = [period_to_read(window) for window in windows]
        with tempfile.TemporaryDirectory(prefix="pitfalls-") as scratch, Telemetry(recording, periods, scratch) as read:
            yield read
            self.problems |= dict.fromkeys(read.problems)

    def may_hold(self, recording: Recording, case_id: str) -> bool:
        """A recording that is named after the case holds it. If none is, any may hold its time."""
        last_part = case_id.rpartition("/")[2]
        names = {case_id, last_part, f"case_{case_id}", f"case_{last_part}"}
        return recording.name in names or names.isdisjoint(self._names)

    @cached_property
    def _names(self) -> set[str]:
        return {recording.name for recording in self.recordings}

    def notes(self) -> list[str]:
        notes = list(self.problems)[:_MOST_PROBLEMS]
        if more := len(self.problems) - len(notes):
            notes.append(f"More files that were not read whole: {more:,}.")
        for kind, consequence in _WITHOUT.items():
            lacking = sum(all(source.kind is not kind for source in each.sources) for each in self.recordings)
            if lacking:
                which = "The dataset has" if lacking == len(self.recordings) else f"{lacking:,} of its recordings have"
                notes.append(f"{which} {consequence}.")
        return notes
