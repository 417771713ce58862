"""Listing, finding and loading stored runs. Every job that reads runs comes here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pitfalls.runs_db.connection import Parameters
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.decisive_steps import DECISIVE_COLUMNS, with_decisive
from pitfalls.runs_db.runs.among_runs import SHOWN_CASE
from pitfalls.runs_db.runs.graded_scores import SCORING_COLUMNS
from pitfalls.runs_db.runs.run_rows import run_from_rows
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.run import Run

if TYPE_CHECKING:
    import pandas as pd

# The short columns of `runs`, which a list of runs shows.
RUN_COLUMNS = (
    f"run_id, source, model, domain, config, {SHOWN_CASE} AS case_id, sample, task, difficulty, fault, steps, "
    "tool_calls, ending, outcome, score, recorded_score, duration, tokens, cost, leak, synthetic"
)
# Ordering by length first puts Bank/2 before Bank/11.
RUN_ORDER = "model, config, domain, length(case_id), case_id, sample, started, run_id"

_BATCH_WITH_STEPS = 250
_BATCH_WITHOUT_STEPS = 5000
_MOST_MATCHES_NAMED = 4


_MOST_TAG_VALUES = 200
_TAG_VALUES = f"""
    SELECT tag.key, list_sort(list(DISTINCT tag.value))
    FROM (SELECT unnest(map_entries(tags::JSON::MAP(VARCHAR, VARCHAR))) AS tag FROM (SELECT DISTINCT tags FROM runs))
    GROUP BY tag.key
    HAVING count(DISTINCT tag.value) <= {_MOST_TAG_VALUES}
    ORDER BY tag.key"""


@dataclass(frozen=True, slots=True)
class Contents:
    """The names that the store's runs use, and how many runs there are."""

    runs: int
    synthetic: int  # how many of the runs are
    undated: int  # how many do not say when they started
    model: list[str]  # sorted, as are the next two
    domain: list[str]
    config: list[str]
    tags: dict[str, list[str]]  # the values of each key, for the keys that have few enough to choose from


class Handles(NamedTuple):
    """All by which a file can refer to a run."""

    case_id: str
    run_id: str
    source: str
    tags: dict[str, str]


def contents(store: Store) -> Contents:
    query = """
        SELECT count(*) AS runs,
               count(*) FILTER (synthetic) AS synthetic,
               count(*) FILTER (started IS NULL) AS undated,
               coalesce(list_sort(list(DISTINCT model)), []) AS model,
               coalesce(list_sort(list(DISTINCT domain)), []) AS domain,
               coalesce(list_sort(list(DISTINCT config)), []) AS config
        FROM runs"""
    with store.reading() as db:
        return Contents(**db.records(query)[0], tags=dict(db.rows(_TAG_VALUES)))


def list_runs(store: Store, filters: Filters = ALL_RUNS) -> "pd.DataFrame":
    """One row a run, with RUN_COLUMNS, DECISIVE_COLUMNS, SCORING_COLUMNS and `started`."""
    with store.reading() as db:
        return db.frame(*_list_query(filters))


def list_runs_in_parts(store: Store, filters: Filters) -> Iterator["pd.DataFrame"]:
    with store.reading() as db:
        yield from db.frames(*_list_query(filters))


def _list_query(filters: Filters) -> tuple[str, Parameters]:
    where, parameters = filters.where()
    query = f"""
        SELECT {RUN_COLUMNS}, {DECISIVE_COLUMNS}, {SCORING_COLUMNS}, started
        FROM runs r {with_decisive()}
        WHERE {where}
        ORDER BY {RUN_ORDER}"""
    return query, parameters


def has_runs(store: Store, filters: Filters) -> bool:
    where, parameters = filters.where()
    with store.reading() as db:
        return bool(db.value(f"SELECT true FROM runs r WHERE {where} LIMIT 1", parameters))


def run_ids(store: Store, filters: Filters = ALL_RUNS) -> list[str]:
    where, parameters = filters.where()
    with store.reading() as db:
        return db.column(f"SELECT run_id FROM runs r WHERE {where} ORDER BY {RUN_ORDER}", parameters)


def run_handles(store: Store, ids: Sequence[str] | None = None) -> list[Handles]:
    """Of these runs, or of all."""
    query = """
        SELECT case_id, run_id, source, tags
        FROM runs
        WHERE $ids::VARCHAR[] IS NULL OR run_id IN (SELECT unnest($ids::VARCHAR[]))"""
    with store.reading() as db:
        rows = db.rows(query, {"ids": ids})
    return [Handles(case_id, run_id, source, msgspec.json.decode(tags)) for case_id, run_id, source, tags in rows]


def runs_of_incidents(store: Store) -> dict[str, list[str]]:
    """The run ids of each case that is one incident of a recurring alert, by the name that lists show for it."""
    with store.reading() as db:
        return dict(db.rows(f"SELECT case_key, list(run_id) FROM runs WHERE {SHOWN_CASE} <> case_id GROUP BY ALL"))


def load_runs(store: Store, ids: Sequence[str], *, steps: bool = True) -> list[Run]:
    """The runs with these ids, in the same order. Unknown ids are left out."""
    if not ids:
        return []
    with store.reading() as db:
        run_rows = db.records(_rows_of_runs("runs"), [list(ids)])
        step_rows = db.records(_rows_of_runs("steps"), [list(ids)]) if steps else []
    steps_by_run = defaultdict(list)
    for row in sorted(step_rows, key=lambda row: row["number"]):
        steps_by_run[row["run_id"]].append(row)
    rows_by_run = {row["run_id"]: row for row in run_rows}
    known_ids = [run_id for run_id in ids if run_id in rows_by_run]
    return [run_from_rows(rows_by_run[run_id], steps_by_run[run_id]) for run_id in known_ids]


def _rows_of_runs(table: str) -> str:
    """Asked by rowid, DuckDB unpacks only the texts near these rows. Asked by run_id, it unpacks the whole table's."""
    return f"FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE run_id IN (SELECT unnest(?)))"


def iter_runs(store: Store, ids: Sequence[str], *, steps: bool = True) -> Iterator[Run]:
    """Like `load_runs`, a batch at a time, with the store free in between."""
    batch_size = _BATCH_WITH_STEPS if steps else _BATCH_WITHOUT_STEPS
    for start in range(0, len(ids), batch_size):
        yield from load_runs(store, ids[start : start + batch_size], steps=steps)


def find_run(store: Store, name: str) -> Run:
    """The run with this id, or else the only one whose id starts with `name` or whose source file ends with it."""
    # The slash makes it match whole names of files and folders only.
    path_end = "/" + name.replace("\\", "/").removeprefix("./").lstrip("/")
    query = f"""
        SELECT run_id
        FROM runs
        WHERE starts_with(run_id, $name) OR ends_with('/' || source, $path_end)
        LIMIT {_MOST_MATCHES_NAMED}"""
    with store.reading() as db:
        if exact := load_runs(store, [name]):
            return exact[0]
        matches = db.column(query, {"name": name, "path_end": path_end})
        if len(matches) == 1:
            return load_runs(store, matches)[0]
    if matches:
        raise PitfallsError(f'"{name}" fits several runs, among them {", ".join(matches)}.')
    raise PitfallsError(f'There is no run "{name}" in this store.')
