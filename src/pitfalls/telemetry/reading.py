"""A recording's files as tables, by service and time. A file that cannot be read is named, and the rest are used."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import duckdb
import pandas as pd

from pitfalls.taxonomy.scoring.graphs import plain_name
from pitfalls.telemetry.recording import COLUMNS, CSV_TABLE, JSON_LINES_TABLE, Kind, Recording, Source, json_lines_table
from pitfalls.telemetry.requests import REQUESTS

MARGIN = 60.0  # seconds read beyond a period, so that a trace that crosses its end is whole


class Period(NamedTuple):
    """In seconds since 1970. The start is inside, and the end is not."""

    start: float
    end: float

    def overlaps(self, other: "Period") -> bool:
        return self.start < other.end and other.start < self.end

    def widened(self, seconds: float) -> "Period":
        return Period(self.start - seconds, self.end + seconds)

    @property
    def sql(self) -> str:
        return f"(time >= {self.start!r} AND time < {self.end!r})"


def during_any(periods: Iterable[Period]) -> str:
    """A condition on `time`."""
    return "(" + " OR ".join(["false", *(period.sql for period in periods)]) + ")"


class Telemetry:
    """Some periods of a recording, and all that it has as fault-free. Use it in a `with` block."""

    def __init__(self, recording: Recording, periods: Sequence[Period], scratch: str) -> None:
        """`scratch` is a folder for what does not fit in memory."""
        self.recording = recording
        self.problems: list[str] = []  # a sentence for each file that could not be read whole
        self.extents: dict[Source, Period] = {}  # of the rows that each source gave
        self.db = duckdb.connect(config={"temp_directory": scratch})
        self.db.execute("SET enable_progress_bar = false")
        self._wanted = f"(fault_free OR {during_any(period.widened(MARGIN) for period in periods)})"
        self._has_requests = False
        self._checked_files: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def create_table(self, kind: Kind) -> None:
        """It has the kind's name, its COLUMNS, and `fault_free`."""
        columns = ", ".join(f"{name} {type_}" for name, type_ in COLUMNS[kind].items())
        self.db.execute(f"CREATE TABLE {kind} ({columns}, fault_free BOOLEAN)")

    def load(self, kind: Kind, where: str = "true") -> None:
        """Make the kind's table, and fill it from the files."""
        self.create_table(kind)
        for source in self.recording.sources:
            if source.kind is kind:
                self._load_file(source, f"{self._wanted} AND service IS NOT NULL AND {where}")

    def requests(self, period: Period) -> pd.DataFrame:
        """Those in the period and the fault-free ones, with the columns that `requests.py` describes."""
        self._make_requests()
        wanted = period.widened(MARGIN).sql
        return self.db.execute(f"FROM requests WHERE fault_free OR {wanted} ORDER BY time, request_id").df()

    def service_named(self, name: str) -> str | None:
        """The traced service that a record or an answer means, by its name in any spelling or by a pod's.

        OpenRCA 2.0 writes components as `service|cart`, `pod|cart-0` and `span|cart::GET /items`.
        """
        if name in self._services:
            return name
        name = re.sub(r"^\w+\|", "", name).partition("::")[0]
        by_plain_name = {plain_name(service): service for service in self._services}
        while name and plain_name(name) not in by_plain_name and _is_a_pods(name):
            name = name.rpartition("-")[0]
        return by_plain_name.get(plain_name(name))

    def has_traces(self, period: Period) -> bool:
        self._make_requests()
        return bool(self.db.execute(f"SELECT count(*) FROM requests WHERE {period.sql}").fetchall()[0][0])

    def has_status(self, service: str) -> bool:
        """Whether any of its spans says if it failed."""
        query = "SELECT count(failed) FROM spans WHERE service = ?"
        return bool(self.db.execute(query, [service]).fetchall()[0][0])

    def can_show_failures(self, service: str) -> bool:
        """Without a status or any log, a failed call looks like any other."""
        return self.has_status(service) or any(source.kind is Kind.LOGS for source in self.recording.sources)

    def requests_from_files(self, period: Period) -> str:
        """The beginning of a query in which `requests` are those of `requests(period)`, read from the files."""
        tables = []
        for kind in (Kind.SPANS, Kind.LOGS):
            reads = [_no_rows(kind)]
            for source, extent in self.extents.items():
                is_needed = source.fault_free or extent.overlaps(period.widened(MARGIN))
                if source.kind is kind and is_needed:
                    reads.append(re.sub(r"\n\s*", " ", source.sql))
            wanted = f"fault_free OR {period.widened(2 * MARGIN).sql}"
            tables.append(f"{kind} AS (FROM ({' UNION ALL '.join(reads)}) WHERE {wanted})")
        return f"WITH RECURSIVE {', '.join(tables)},{REQUESTS}"

    @cached_property
    def _services(self) -> list[str]:
        self._make_requests()
        return sorted(row[0] for row in self.db.execute("SELECT DISTINCT service FROM requests").fetchall())

    def _make_requests(self) -> None:
        if self._has_requests:
            return
        self.load(Kind.SPANS)
        self.load(Kind.LOGS, "is_error AND span_id IS NOT NULL")
        self.db.execute(f"CREATE TABLE requests AS WITH RECURSIVE {REQUESTS} FROM requests ORDER BY time")
        self._has_requests = True

    def _load_file(self, source: Source, where: str) -> None:
        try:
            self.db.execute(f"CREATE OR REPLACE TEMP TABLE arrived AS FROM ({source.sql}) WHERE {where}")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0].partition(": ")[2]
            if source.file.is_file() and not source.file.stat().st_size:
                cause = "it is empty."
            self.problems.append(f"{source.file} was not read for its {source.kind}: {cause}")
            return
        if CSV_TABLE in source.query:
            self._say_broken_lines(source)
        elif JSON_LINES_TABLE in source.query:
            self._say_broken_json_lines(source.file)
        self.db.execute(f"INSERT INTO {source.kind} FROM arrived")
        first, last = self.db.execute("SELECT min(time), max(time) FROM arrived").fetchall()[0]
        if first is not None:
            self.extents[source] = Period(first, last).widened(1)

    def _say_broken_lines(self, source: Source) -> None:
        lines, first = self.db.execute("SELECT count(DISTINCT line), min(line) FROM reject_errors").fetchall()[0]
        if lines:
            self.problems.append(f"{source.file}: broken lines that were left out: {lines:,}, from line {first:,} on.")
            self.db.execute("DELETE FROM reject_errors")

    def _say_broken_json_lines(self, file: Path) -> None:
        """Once, though the file is read for each kind."""
        if file in self._checked_files:
            return
        self._checked_files.add(file)
        query = f"SELECT count(*) - count(json) FROM {json_lines_table(file)}"
        if lines := self.db.execute(query).fetchall()[0][0]:
            self.problems.append(f"{file}: broken lines that were left out: {lines:,}.")


def _is_a_pods(name: str) -> bool:
    """Whether its end is a number or a hash, as in cart-0, cart-5dc8d4f9fd or cart-5dc8d4f9fd-llznp."""
    return any(character.isdigit() for part in name.split("-")[1:][-2:] for character in part)


def _no_rows(kind: Kind) -> str:
    columns = ", ".join(f"NULL::{type_} AS {name}" for name, type_ in COLUMNS[kind].items())
    return f"SELECT {columns}, false AS fault_free WHERE false"
