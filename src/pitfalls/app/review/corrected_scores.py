"""Adding what the audit makes of a judge's grades to a table of scores. `results/rate_tables.py` calls this."""

from dataclasses import replace

import pandas as pd

from pitfalls.app.review.corrected_rates import with_corrected
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import groups
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.counts import run_counts
from pitfalls.stats.intervals import Interval, weighted_mean
from pitfalls.stats.rates import accuracy
from pitfalls.taxonomy.grade import GRADE

_NOTHING_TO_CORRECT = "no judge's grade"


def with_corrected_strict(store: Store, scores: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    """`scores`, made with the same `by` and `filters`, plus the columns that `stats --corrected` has, for `strict`.

    The audit corrects the share of right answers among the graded runs. The other runs count as they are scored.
    """
    with store.reading():
        graded = _scores_like(store, scores, by, replace(filters, graded=True))
        others = _scores_like(store, scores, by, replace(filters, graded=False))
        graded = with_corrected(store, graded.assign(pitfall=GRADE), by, replace(filters, graded=True))
    estimate, interval = weighted_mean(
        weights=[graded["scored"], others["scored"]],
        estimates=[graded["corrected"], others["strict"]],
        intervals=[
            Interval(graded["corrected_low"].to_numpy(), graded["corrected_high"].to_numpy()),
            Interval(others["ci_low"].to_numpy(), others["ci_high"].to_numpy()),
        ],
    )
    table = scores.assign(corrected=estimate, corrected_low=interval.low, corrected_high=interval.high)
    table["audited"] = graded["audited"].to_numpy()
    table["corrected_note"] = graded["corrected_note"].to_numpy()

    needs_none = table["by_judge"] == 0
    raw = table.loc[needs_none, ["strict", "ci_low", "ci_high"]].to_numpy()
    table.loc[needs_none, ["corrected", "corrected_low", "corrected_high"]] = raw
    table.loc[needs_none, "corrected_note"] = _NOTHING_TO_CORRECT
    return table


def _scores_like(store: Store, scores: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    """The scores of fewer runs, with a row for each row of `scores`."""
    keys = list(groups(by))
    table = accuracy(run_counts(store, [by], filters), keys)
    if keys:
        table = scores[keys].astype(str).merge(table.astype(dict.fromkeys(keys, str)), how="left", on=keys)
    return table.reindex(range(len(scores))).fillna({"scored": 0})
