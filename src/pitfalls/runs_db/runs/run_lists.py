"""The list of runs on the Runs page: its order, its rows, and the runs that belong beside one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.decisive_steps import DECISIVE_COLUMNS, decisive_steps_sql, with_decisive
from pitfalls.runs_db.runs.run_queries import RUN_ORDER
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.decisive import DECISIVE

_PRESENT = f"FROM verdicts WHERE verdict = 'present' AND pitfall <> '{DECISIVE}'"
_NOT_BLIND = "run_id NOT IN (SELECT unnest($blind::VARCHAR[]))"
_DECIDED = f"LEFT JOIN (SELECT run_id, step, cause FROM ({decisive_steps_sql()}) WHERE {_NOT_BLIND}) USING (run_id)"
_COUNTED = f"LEFT JOIN (SELECT run_id, count(*) AS found {_PRESENT} AND {_NOT_BLIND} GROUP BY ALL) USING (run_id)"

# What the list can be sorted by: the expressions, and the join that they need.
_SORTS = {
    "case": (("domain", "length(case_id)", "case_id"), ""),
    "fault": (("nullif(fault, '')",), ""),
    "model": (("model",), ""),
    "config": (("config",), ""),
    "score": (("score",), ""),
    "steps": (("steps",), ""),
    "decisive_step": (("step",), _DECIDED),
    "decisive_pitfall": (("cause", "step"), _DECIDED),
    "pitfalls": (("coalesce(found, 0)",), _COUNTED),
}


@dataclass(frozen=True, slots=True)
class ListedRun:
    """One row of the list."""

    run_id: str
    case_id: str
    fault: str  # the true reason
    model: str
    config: str
    outcome: str
    score: float | None
    ending: str
    steps: int
    leak: bool
    pitfalls: list[str]  # the ids of those that are present
    decisive_step: int | None
    decisive_pitfall: str | None
    decisive_reason: str | None


def sorted_ids(store: Store, filters: Filters, sort: str, *, also: str = "", blind: Collection[str] = ()) -> list[str]:
    """The chosen runs, and the run `also` in its place among them. A minus sign before `sort` makes the order fall.

    The labels of the `blind` runs have no say in the order, which would give them away.
    """
    where, parameters = filters.where()
    order = []
    join = ""
    if sort:
        expressions, join = _SORTS[member(_SORTS, sort.removeprefix("-"), "column to sort by")]
        direction = "DESC" if sort.startswith("-") else "ASC"
        order = [f"{expression} {direction} NULLS LAST" for expression in expressions]
    if join:
        parameters["blind"] = list(blind)
    if also:
        where = f"({where}) OR r.run_id = $also"
        parameters["also"] = also
    query = f"SELECT run_id FROM runs r {join} WHERE {where} ORDER BY {', '.join([*order, RUN_ORDER])}"
    with store.reading() as db:
        return db.column(query, parameters)


def listed_runs(store: Store, ids: Sequence[str]) -> list[ListedRun]:
    """The rows of these runs, in the same order."""
    wanted = "run_id IN (SELECT unnest($ids::VARCHAR[]))"
    query = f"""
        SELECT run_id, case_id, fault, model, config, outcome, score, ending, steps, leak,
               coalesce(pitfalls, []) AS pitfalls, {DECISIVE_COLUMNS}
        FROM runs {with_decisive()}
        LEFT JOIN (SELECT run_id, list(pitfall) AS pitfalls {_PRESENT} AND {wanted} GROUP BY ALL) USING (run_id)
        WHERE {wanted}"""
    with store.reading() as db:
        rows = {row["run_id"]: ListedRun(**row) for row in db.records(query, {"ids": list(ids)})}
    return [rows[run_id] for run_id in ids if run_id in rows]


def right_runs_of_the_case(store: Store, run_id: str) -> dict[str, str]:
    """The fully right runs with steps of a failed run's case, as "model · config" by id. The most alike come first."""
    query = """
        SELECT other.run_id, concat_ws(' · ', nullif(other.model, ''), nullif(other.config, ''))
        FROM runs failed
        JOIN runs other USING (case_key)
        WHERE failed.run_id = ? AND failed.outcome IN ('wrong', 'partial')
          AND other.outcome = 'right' AND other.steps > 0 AND NOT other.leak
        ORDER BY other.model = failed.model DESC, other.config = failed.config DESC, other.steps, other.run_id"""
    with store.reading() as db:
        return dict(db.rows(query, [run_id]))


def runs_that_name_a_step(store: Store, filters: Filters, pitfall: str) -> list[str]:
    """Those that `step_figures` counts as located."""
    where, parameters = filters.where()
    query = f"""
        SELECT run_id
        FROM runs r
        JOIN (SELECT run_id {_PRESENT} AND in_rate AND pitfall = $pitfall AND first_step IS NOT NULL) USING (run_id)
        WHERE {where}"""
    with store.reading() as db:
        return db.column(query, parameters | {"pitfall": pitfall})
