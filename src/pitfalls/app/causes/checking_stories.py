"""`pitfalls process --telemetry`: the edges that answers claim, held against the traces. `Workbench` calls this."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pitfalls.app.causes.telemetry_folder import TelemetryFolder
from pitfalls.app.results.side_by_side import with_tags_named
from pitfalls.app.results.table_notes import synthetic_note, with_notes
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import groups
from pitfalls.runs_db.runs.diagnoses import names_for, runs_with_edges
from pitfalls.runs_db.runs.edge_checks import keep_edge_checks
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.edge_check import EdgeCheck, Finding
from pitfalls.taxonomy.injection import Injection
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.zones import dataset_zone
from pitfalls.telemetry.paths import window_of
from pitfalls.telemetry.reading import Period
from pitfalls.telemetry.recording import Recording
from pitfalls.telemetry.stories import check_edges

_COLUMNS = ["cause", "effect", "status", "reason", "period"]
_BEFORE_A_PAGE = timedelta(minutes=30)  # in which the incident that an agent was called to began
_AROUND_A_TIME = (timedelta(minutes=1), timedelta(minutes=5))  # before and after
_NO_TIME = "the run has no time, and its case is none of the dataset's"
_NO_EDGES = "No answer claims an edge. An answer lists them as `propagation`, each with `from` and `to`."


class _When(NamedTuple):
    period: Period
    source: str

    def __str__(self) -> str:
        start, end = (datetime.fromtimestamp(time, UTC) for time in self.period)
        return f"{start:%Y-%m-%d %H:%M} to {end:%H:%M} UTC, {self.source}"


def check_stories(store: Store, folder: Path, by: str, filters: Filters) -> pd.DataFrame:
    """A row an edge or, with `by`, each group's counts. The findings are kept for the runs' pages."""
    dataset = TelemetryFolder.at(folder)
    names = runs_with_edges(store, by, filters)
    runs = load_runs(store, list(names), steps=False)
    checks = {run.id: [EdgeCheck(*edge, Finding.NOT_OBSERVABLE, _NO_TIME) for edge in _edges(run)] for run in runs}
    waiting = set(checks)  # the runs of whose time no recording has had traces
    for recording in dataset.recordings:
        here = [run for run in runs if run.id in waiting and dataset.may_hold(recording, run.case_id)]
        found, placed = _check_in(dataset, recording, here) if here else ({}, set())
        checks |= found
        waiting -= placed
    keep_edge_checks(store, checks)

    table = _table(names, checks, by)
    counts = ", ".join(f"{(table['status'] == finding).sum():,} {finding}" for finding in Finding)
    summary = f"Edges in {len(runs):,} answers: {counts}." if runs else _NO_EDGES
    notes = [*dataset.notes(), *synthetic_note(table), summary]
    return with_tags_named(with_notes(_counts(table, by) if by else table, notes))


def _edges(run: Run) -> list[tuple[str, str]]:
    return list(dict.fromkeys(run.answer.edges))


def _check_in(
    dataset: TelemetryFolder, recording: Recording, runs: Sequence[Run]
) -> tuple[dict[str, list[EdgeCheck]], set[str]]:
    """The checks by run, and the runs of whose time this recording has traces."""
    injections = dataset.own_injections(recording)
    faults = [window_of(injection, injections) for injection in injections]
    by_time = defaultdict(list)  # runs on one case share its time, and most of their edges
    for run in runs:
        if when := _when(run, injections):
            by_time[when].append(run)
    checks = {}
    placed: set[str] = set()
    with dataset.reading(recording, [when.period for when in by_time]) as telemetry:
        for when, together in by_time.items():
            edges = list({edge for run in together for edge in _edges(run)})
            found = dict(zip(edges, check_edges(telemetry, edges, when.period, faults), strict=True))
            for run in together:
                checks[run.id] = [replace(found[edge], period=str(when)) for edge in _edges(run)]
            if telemetry.has_traces(when.period):
                placed.update(run.id for run in together)
    return checks, placed


def _when(run: Run, injections: Sequence[Injection]) -> _When | None:
    """The surest account of when the incident was. A time that names no zone, in a run that names none, is in UTC."""
    zone = dataset_zone(run) or UTC

    def between(*times: datetime) -> Period:
        return Period(*(time.replace(tzinfo=time.tzinfo or zone).timestamp() for time in times))

    for injection in injections:
        is_its_case = run.case_id in (injection.case_id, injection.case_id.partition(".")[0])
        if is_its_case or (not run.window and run.case_id.rpartition("/")[2] == injection.case_id):
            return _When(window_of(injection, injections), "the case's injection")
    if run.window and run.window.start != run.window.end:
        return _When(between(run.window.start, run.window.end), "the question's range")
    earlier, later = _AROUND_A_TIME
    for whose, faults in (("truth", run.truth.faults if run.truth else ()), ("answer", run.answer.faults)):
        for fault in faults:
            if fault.time:
                return _When(between(fault.time - earlier, fault.time + later), f"around the {whose}'s time")
    if run.started:
        started = run.started.replace(tzinfo=UTC)
        return _When(between(started - _BEFORE_A_PAGE, started), "before the run began")
    return None


def _table(names: Mapping[str, list[object]], checks: Mapping[str, list[EdgeCheck]], by: str) -> pd.DataFrame:
    rows = []
    for run_id, of_the_run in names.items():
        for check in checks[run_id]:
            rows.append([*of_the_run, check.cause, check.effect, check.finding.value, check.reason, check.period])
    return pd.DataFrame(rows, columns=[*names_for(by), *_COLUMNS])


def _counts(edges: pd.DataFrame, by: str) -> pd.DataFrame:
    marks = {finding.name.lower(): edges["status"] == finding for finding in Finding}
    sums = {name: (name, "sum") for name in marks}
    grouped = edges.assign(**marks).groupby(list(groups(by)), dropna=False)
    return grouped.agg(runs=("run_id", "nunique"), edges=("status", "size"), **sums).reset_index()
