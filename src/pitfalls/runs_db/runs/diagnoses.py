"""The answers and truths of many runs, without their long texts, for the `process`, `ranks` and `leaks` tables."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import GROUPS, PERIODS, grouped_runs, groups, key_list
from pitfalls.runs_db.runs.run_queries import RUN_ORDER
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.diagnosis import Answer, Metric, Truth
from pitfalls.taxonomy.run import Ending


class Diagnosis(NamedTuple):
    """What one run answered, beside what was true."""

    names: list[object]  # the run's values of `names_for`
    ending: Ending
    answer: Answer
    truth: Truth


def names_for(by: str) -> tuple[str, ...]:
    """The columns that say which run a diagnosis is from."""
    always = [name for name in GROUPS if name not in PERIODS]
    asked_for = [name for name in groups(by) if name not in always]
    return ("run_id", "case_id", *always, *asked_for, "synthetic")


def scored_by(metric: Metric) -> str:
    """The condition on the runs that are scored with this metric."""
    return f"score IS NOT NULL AND (truth ->> 'metric') = '{metric.value}'"


def scored_diagnoses(store: Store, metric: Metric, by: str, filters: Filters) -> Iterator[Diagnosis]:
    """Those of the scored runs whose truth has this metric, each with its values of `names_for(by)`."""
    where, parameters = filters.where()
    query = f"""
        SELECT {key_list(names_for(by))} ending, answer, truth
        FROM {grouped_runs(by)} r
        WHERE {where} AND {scored_by(metric)}
        ORDER BY {RUN_ORDER}"""
    with store.reading() as db:
        rows = db.rows(query, parameters)
    for *names, ending, answer, truth in rows:
        yield Diagnosis(
            names=names,
            ending=Ending(ending),
            answer=msgspec.json.decode(answer, type=Answer),
            truth=msgspec.json.decode(truth, type=Truth),
        )


def runs_with_edges(store: Store, by: str, filters: Filters) -> dict[str, list[object]]:
    """The runs whose answer claims an edge, each with its values of `names_for(by)`."""
    where, parameters = filters.where()
    query = f"""
        SELECT {key_list(names_for(by))} run_id
        FROM {grouped_runs(by)} r
        WHERE {where} AND json_array_length(answer, '$.edges') > 0
        ORDER BY {RUN_ORDER}"""
    with store.reading() as db:
        return {run_id: names for *names, run_id in db.rows(query, parameters)}


def leaking_runs(store: Store, filters: Filters) -> list[str]:
    """The ids of the runs whose code read the truth."""
    where, parameters = filters.where()
    with store.reading() as db:
        return db.column(f"SELECT run_id FROM runs r WHERE {where} AND leak ORDER BY {RUN_ORDER}", parameters)
