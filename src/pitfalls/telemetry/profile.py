"""What a system's telemetry holds, measured from the beginning of its files. It is tier K1 of a harness."""

import csv
import math
import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import duckdb

from pitfalls.telemetry.reading import Telemetry
from pitfalls.telemetry.recording import CSV_TABLE, Kind, Recording, Source, header_of

ROWS_A_FILE = 200_000  # real files run to gigabytes
_MOST_RECORDINGS = 8
_MOST_FILES_OF_A_NAME = 50  # in one recording
_ROWS_FOR_UNITS = 20
_FOLDERS_OF_A_KIND = ("trace", "log", "metric")
_UNITS = {1: "seconds", 1e3: "milliseconds", 1e6: "microseconds", 1e9: "nanoseconds"}

_CALLS = """
    SELECT DISTINCT parent.service, span.service
    FROM spans span
    JOIN spans parent ON (parent.trace_id, parent.span_id) = (span.trace_id, span.parent_id)
    WHERE parent.service <> span.service"""
_GAPS = """
    SELECT median(gap)
    FROM (SELECT time - lag(time) OVER (PARTITION BY service, name ORDER BY time) AS gap FROM metrics)
    WHERE gap > 0"""


@dataclass(frozen=True, slots=True)
class FileProfile:
    """The files of one name, with * where their names hold digits."""

    name: str
    kind: Kind | None  # None for a file that no layout reads
    columns: list[str]  # of a CSV file
    units: dict[str, str]  # of the columns that hold a time or a duration
    fault_free: bool


@dataclass(slots=True)
class Profile:
    recordings: int  # in all
    measured: int = 0  # of those
    files: dict[str, FileProfile] = field(default_factory=dict)
    components: dict[Kind, set[str]] = field(default_factory=lambda: defaultdict(set))
    callees: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by their caller
    metrics: set[str] = field(default_factory=set)
    seconds_between_samples: float | None = None
    has_status: bool = False  # some span says whether it failed
    problems: list[str] = field(default_factory=list)


def measure(recordings: Sequence[Recording]) -> Profile:
    """From recordings spread evenly over all. Their records of faults are never opened."""
    profile = Profile(len(recordings))
    for recording in recordings[:: math.ceil(len(recordings) / _MOST_RECORDINGS)]:
        with tempfile.TemporaryDirectory(prefix="pitfalls-") as scratch, Telemetry(recording, [], scratch) as read:
            for kind in Kind:
                read.create_table(kind)
            _add_files(profile, read)
            _add_contents(profile, read.db)
        profile.measured += 1
    return profile


def _add_files(profile: Profile, read: Telemetry) -> None:
    """Files are named from within their recording, whose own name may tell its fault."""
    parents = sorted({source.file.parent for source in read.recording.sources})
    folder = Path(os.path.commonpath(parents or [Path()]))
    if folder.name in _FOLDERS_OF_A_KIND:  # the recording has no other kind
        folder = folder.parent
    seen: Counter[str] = Counter()
    for source in read.recording.sources:
        name = _name_within(folder, source.file)
        seen[name] += 1
        if seen[name] > _MOST_FILES_OF_A_NAME:
            continue
        try:
            read.db.execute(f"INSERT INTO {source.kind} FROM ({source.sql}) LIMIT {ROWS_A_FILE}")
            if name not in profile.files:
                columns = header_of(source.file) if CSV_TABLE in source.query else []
                units = _units(source, read.db) if columns else {}
                profile.files[name] = FileProfile(name, source.kind, columns, units, source.fault_free)
        except (duckdb.Error, csv.Error):
            profile.problems.append(f"{source.file} could not be read as {source.kind}, and is not in the profile.")
    beside_them = [file for parent in parents if parent != folder for file in sorted(parent.glob("*.csv"))]
    for file in beside_them:
        if (name := _name_within(folder, file)) not in seen:
            profile.files.setdefault(name, FileProfile(name, None, header_of(file), {}, fault_free=False))


def _name_within(folder: Path, file: Path) -> str:
    return re.sub(r"\d+(?:[-_.]\d+)*", "*", file.relative_to(folder).as_posix())


def _add_contents(profile: Profile, db: duckdb.DuckDBPyConnection) -> None:
    for kind in Kind:
        services = db.execute(f"SELECT DISTINCT service FROM {kind} WHERE service <> ''").fetchall()
        profile.components[kind].update(service for (service,) in services)
    for caller, callee in db.execute(_CALLS).fetchall():
        profile.callees[caller].add(callee)
    names = db.execute("SELECT DISTINCT split_part(name, ' at ', 1) FROM metrics WHERE name <> ''").fetchall()
    profile.metrics.update(name for (name,) in names)
    profile.seconds_between_samples = db.execute(_GAPS).fetchall()[0][0] or profile.seconds_between_samples
    profile.has_status |= db.execute("SELECT count(failed) > 0 FROM spans").fetchall()[0][0]


def _units(source: Source, db: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """A column has a unit if its first cells are the times or durations that the layout reads, in that unit."""
    with source.file.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(islice(csv.DictReader(file), _ROWS_FOR_UNITS))
    meanings = {"time": "Unix time in {}"} | ({"seconds": "a duration in {}"} if source.kind is Kind.SPANS else {})
    units = {}
    for measured, meaning in meanings.items():
        first_values = db.execute(f"SELECT {measured} FROM ({source.sql}) LIMIT {_ROWS_FOR_UNITS}").fetchall()
        values = [value for (value,) in first_values if value]
        for column in header_of(source.file):
            cells = [_number(row.get(column)) for row in rows]
            for scale, unit in _UNITS.items():
                if values and all(_is_among(value * scale, cells) for value in values):
                    units[column] = meaning.format(unit)
    return units


def _is_among(value: float, cells: Sequence[float]) -> bool:
    return any(math.isclose(value, cell, rel_tol=1e-13) for cell in cells)


def _number(cell: str | None) -> float:
    try:
        return float(cell or "")
    except ValueError:
        return math.nan
