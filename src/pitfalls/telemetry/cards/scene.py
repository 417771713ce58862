"""What a card looks at: a window of one recording, beside the time before it. No card sees a truth."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property

import pandas as pd

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.baseline import contrast, period_to_read
from pitfalls.telemetry.reading import Period, Telemetry
from pitfalls.telemetry.recording import Kind, Recording


@dataclass(frozen=True, slots=True)
class Exhibit:
    """One part of a card's output."""

    title: str
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    note: str = ""  # what the table rests on and leaves out, or why it is empty


class Scene:
    def __init__(self, traces: Telemetry, others: Telemetry, window: Period, zone: tzinfo) -> None:
        self.traces = traces  # keeps only the logs that mark a request as failed
        self.others = others  # has the whole table of each kind, once that is loaded
        self.window = window
        self.zone = zone
        self._loaded: set[Kind] = set()

    @cached_property
    def requests(self) -> pd.DataFrame:
        """With the columns of a `Contrast`'s. What the dataset calls fault-free is baseline, even within the window."""
        requests = contrast(self.traces, self.window, []).requests
        is_fault_free = requests["fault_free"]
        return requests.assign(during=requests["during"] & ~is_fault_free, before=requests["before"] | is_fault_free)

    @property
    def lack_of_traces(self) -> str:
        """Why the traces can tell nothing, or empty if they can."""
        if not self.requests["during"].any():
            return "There are no traces in this window."
        if not self.requests["before"].any():
            return "There are no earlier traces to compare with. Begin the window later, so that some lie before it."
        return ""

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys([*self.traces.problems, *self.others.problems]))

    def rows(self, query: str, *kinds: Kind) -> pd.DataFrame:
        """A query on `seen_logs` and the like: a kind's rows in the window, where `during` is true, and before it."""
        wanted = f"fault_free OR {period_to_read(self.window).sql}"
        during = f"{self.window.sql} AND NOT fault_free"
        tables = []
        for kind in kinds:
            if kind not in self._loaded:
                self.others.load(kind)
                self._loaded.add(kind)
            tables.append(f"seen_{kind} AS (SELECT *, {during} AS during FROM {kind} WHERE {wanted})")
        return self.others.db.execute(f"WITH {', '.join(tables)} FROM ({query})").df()

    def traced(self, component: str) -> str:
        """The component as the traces name it."""
        if name := self.traces.service_named(component):
            return name
        known = ", ".join(sorted(self.requests["service"].unique())) or "none"
        raise PitfallsError(f'No trace of this time shows "{component}". Those that they show: {known}.')

    def clock(self, time: float) -> str:
        return f"{datetime.fromtimestamp(time, self.zone):%H:%M:%S}"


@contextmanager
def open_scene(recording: Recording, window: Period, zone: tzinfo) -> Iterator[Scene]:
    periods = [period_to_read(window)]
    with (
        tempfile.TemporaryDirectory(prefix="pitfalls-") as scratch,
        Telemetry(recording, periods, f"{scratch}/traces") as traces,
        Telemetry(recording, periods, f"{scratch}/others") as others,
    ):
        yield Scene(traces, others, window, zone)


def top(table: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The first rows, and a sentence on the rest if there are more."""
    left_out = len(table) - most
    return table.head(most), f" Rows left out: {left_out:,}." if left_out > 0 else ""
