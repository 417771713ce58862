"""The sums behind rates and scores, made in DuckDB so that they stay quick on a large store.

`app/results/` hands them to `stats.rates`. Each function takes several groupings, such as ["", "model", "domain"],
and reads the store once for all of them. A row's `level` is the position of its grouping, and the columns of the
other groupings are empty in it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import group_keys, grouped_runs, groups
from pitfalls.runs_db.labels.decisive_steps import decisive_steps_sql
from pitfalls.runs_db.runs.graded_scores import AWAITING
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.scoring.answer_scores import RECORDED_ROUNDING

if TYPE_CHECKING:
    import pandas as pd

_GRADED_BEFORE_A_CHANGE = f"""
    SELECT verdicts.run_id
    FROM verdicts
    JOIN (FROM labels WHERE pitfall = '{GRADE}') USING (label_id)
    JOIN runs ON runs.run_id = verdicts.run_id
    WHERE time < changed_at AND NOT from_file"""
# Each column of the result, with the condition on the runs that it counts.
_RUN_KINDS = {
    "runs": "true",
    "scored": "score IS NOT NULL",
    "right": "outcome = 'right'",
    "by_judge": "graded_by = 'judge'",
    "by_human": "graded_by = 'human'",
    "awaiting_truth": AWAITING["truth"],
    "awaiting_grade": AWAITING["grade"],
    "by_wording": f"{AWAITING['grade']} AND score IS NOT NULL",
    "graded_earlier": f"graded_by = 'human' AND run_id IN ({_GRADED_BEFORE_A_CHANGE})",
    "with_steps": "steps > 0",
    "provider_errors": "ending = 'provider_error'",
    "synthetic": "synthetic",
    "leaks": "leak",
    "partly_read": "unread <> ''",
    "misses_by_case": "misses_by_case",
    "clean_scored": "NOT leak AND score IS NOT NULL",
    "clean_right": "NOT leak AND outcome = 'right'",
    "recorded": "recorded_score IS NOT NULL",
    "recorded_right": "recorded_score = 1",
    "differs": f"abs(recorded_score - score) > {RECORDED_ROUNDING}",
}
# Each column of the result, with the expression on `runs` that it is the mean of.
_MEAN_SCORES = {
    "partial": "score",
    "time": "score_time",
    "component": "score_component",
    "reason": "if(basis = 'wording' AND graded_by <> '', (score = 1)::DOUBLE, score_reason)",  # the grade is about that
}
# Each column of the result, with the condition on the verdicts that it counts.
_VERDICT_KINDS = {
    "assessed": "in_rate",
    "present": "in_rate AND verdict = 'present'",
    "hits": "verdict = 'present' AND steps > 0",
    "rule_only": "verdict = 'present' AND NOT in_rate",
    "not_assessable": "verdict = 'not_assessable'",
    "by_rule": "in_rate AND origin = 'rule'",
    "by_human": "in_rate AND origin = 'human'",
    "disputed": "disputed",
}


@dataclass(frozen=True, slots=True)
class _Summary:
    """What to add up. It takes two rounds, since an interval needs to know how runs cluster in cases."""

    join: str  # what follows `FROM runs r`
    per_case: Mapping[str, str]  # by name, the aggregates over the rows of one case
    per_group: Sequence[str]  # the result's columns, as aggregates over those, which are in the table `per_case`
    extra_keys: str = ""  # columns that every grouping has, each with its comma


def run_counts(store: Store, groupings: Sequence[str], filters: Filters) -> "pd.DataFrame":
    """One row a group: its runs by kind, their mean scores, and the sums by case of the right ones."""
    per_case = _counts(_RUN_KINDS)
    per_group = _totals(_RUN_KINDS)
    for name, column in _MEAN_SCORES.items():
        per_case[f"{name}_sum"] = f"sum({column})"
        per_case[f"{name}_count"] = f"count({column})"
        per_group.append(f'sum({name}_sum) / sum({name}_count) AS "{name}"')
    per_group += _cluster_sums("right", "scored")
    return _summarise(store, _Summary("", per_case, per_group), groupings, filters)


def verdict_counts(store: Store, groupings: Sequence[str], filters: Filters) -> "pd.DataFrame":
    """One row for each group and pitfall that has any label: its verdicts by kind, and their sums by case."""
    summary = _Summary(
        join="JOIN verdicts USING (run_id)",
        per_case=_counts(_VERDICT_KINDS),
        per_group=_totals(_VERDICT_KINDS) + _cluster_sums("present", "assessed"),
        extra_keys="pitfall,",
    )
    return _summarise(store, summary, groupings, filters)


def decisive_counts(store: Store, groupings: Sequence[str], filters: Filters) -> "pd.DataFrame":
    """One row for each group and pitfall that was at work in a decisive step, and in how many: `decisive`.

    The pitfall is empty for the failed runs that were read and in which none was.
    """
    kinds = {"decisive": "true"}
    summary = _Summary(
        join=f"JOIN (SELECT run_id, coalesce(cause, '') AS pitfall FROM ({decisive_steps_sql()})) USING (run_id)",
        per_case=_counts(kinds),
        per_group=_totals(kinds),
        extra_keys="pitfall,",
    )
    return _summarise(store, summary, groupings, filters)


def _summarise(store: Store, summary: _Summary, groupings: Sequence[str], filters: Filters) -> "pd.DataFrame":
    """Read the runs once, grouped by every column that any grouping has, and make each grouping from that."""
    where, parameters = filters.where()
    all_keys = group_keys(",".join(groupings))
    aggregates = [f'{aggregate} AS "{name}"' for name, aggregate in summary.per_case.items()]
    levels = [_level_sql(summary, by, groupings) for by in groupings]
    query = f"""
        WITH finest AS (
            SELECT {all_keys} {summary.extra_keys} case_key, {", ".join(aggregates)}
            FROM {grouped_runs(",".join(groupings))} r {summary.join}
            WHERE {where}
            GROUP BY ALL
        )
        SELECT *
        FROM ({" UNION ALL BY NAME ".join(levels)})
        ORDER BY {all_keys} level"""
    with store.reading() as db:
        return db.frame(query, parameters)


def _level_sql(summary: _Summary, by: str, groupings: Sequence[str]) -> str:
    """A query for the rows of one grouping, from the table `finest`."""
    keys = group_keys(by) + summary.extra_keys
    per_case = "finest"
    if groups(by) != groups(",".join(groupings)):
        # In a coarser grouping, a case's rows of several models or configs become one.
        merged = [f'sum("{name}") AS "{name}"' for name in summary.per_case]
        per_case = f"(SELECT {keys} case_key, {', '.join(merged)} FROM finest GROUP BY ALL)"
    return f"""
        SELECT {groupings.index(by)} AS level, {keys} {", ".join(summary.per_group)}
        FROM {per_case} AS per_case
        GROUP BY ALL
        HAVING count(*) > 0"""


def _counts(kinds: Mapping[str, str]) -> dict[str, str]:
    """With FILTER in place of CASE, they take up to twice as long."""
    return {name: f"count(CASE WHEN {condition} THEN 1 END)" for name, condition in kinds.items()}


def _totals(kinds: Mapping[str, str]) -> list[str]:
    return [f'sum("{name}")::BIGINT AS "{name}"' for name in kinds]


def _cluster_sums(hits_column: str, total_column: str) -> list[str]:
    """The number of cases, and the sums that stats.intervals.design_effect needs."""
    hits = f'per_case."{hits_column}"::BIGINT'
    total = f'per_case."{total_column}"::BIGINT'
    return [
        f"sum({hits} * {hits})::BIGINT AS present_sq",
        f'sum({hits} * {total})::BIGINT AS "cross"',
        f"sum({total} * {total})::BIGINT AS total_sq",
        f"count(*) FILTER ({total} > 0) AS cases",
    ]
