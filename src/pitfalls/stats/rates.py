"""The tables of `pitfalls stats` and `pitfalls scores`, from the counts that runs_db.sums.counts makes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pitfalls.stats.intervals import Interval, design_effect, wilson
from pitfalls.taxonomy.pitfall import Pitfall

# docs/tables.md says what each column means.
RATE_COLUMNS = [
    "category",
    "pitfall",
    "runs",
    "assessed",
    "present",
    "rate",
    "ci_low",
    "ci_high",
    "rate_at_least",
    "unlabelled",
    "not_assessable",
    "by_rule",
    "by_judge",
    "by_human",
    "rule_only",
    "disputed",
    "cases",
    "provider_errors",
    "synthetic",
]
DECISIVE_COLUMNS = ["decisive", "decisive_share", "decisive_read"]
SCORE_COLUMNS = [
    "runs",
    "scored",
    "unscored",
    "strict",
    "partial",
    "time",
    "component",
    "reason",
    "right",
    "ci_low",
    "ci_high",
    "recorded_strict",
    "differs",
    "leaks",
    "strict_without_leaks",
    "synthetic",
    "by_judge",
    "by_human",
    "awaiting_truth",
    "awaiting_grade",
]


def pitfall_rates(
    runs: pd.DataFrame, verdicts: pd.DataFrame, by: Sequence[str], catalogue: Sequence[Pitfall]
) -> pd.DataFrame:
    """One row for each group and pitfall, with the columns `by` and RATE_COLUMNS.

    Every run is one of `assessed`, `not_assessable` and `unlabelled`. The last includes the `rule_only` ones,
    where a rule that can only prove presence hit and nothing else has read the run.
    """
    table = _counts_of_every_pitfall(runs, verdicts, by, catalogue)
    table["rate"] = _share(table["present"], table["assessed"])
    table["ci_low"], table["ci_high"] = _clustered_interval(table, "present", "assessed")
    has_labels = table["assessed"] + table["hits"] > 0
    table["rate_at_least"] = _share(table["hits"], table["with_steps"]).where(has_labels)
    table["unlabelled"] = table["runs"] - table["assessed"] - table["not_assessable"]
    table["by_judge"] = table["assessed"] - table["by_rule"] - table["by_human"]
    return table[[*by, *RATE_COLUMNS]]


def with_decisive_shares(rates: pd.DataFrame, decided: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Adds DECISIVE_COLUMNS to a table of `pitfall_rates`, from the counts of decisive steps by group and pitfall.

    A pitfall that nobody has assessed was not among the choices, so it has no share.
    """
    keys = [*by, "pitfall"]
    by_group: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for (*group, pitfall), count in zip(_as_text(decided[keys]), decided["decisive"], strict=True):
        by_group[tuple(group)][pitfall] = count
    decisive, read = [], []
    for *group, pitfall in _as_text(rates[keys]):
        counts = by_group[tuple(group)]
        decisive.append(counts[pitfall])
        read.append(counts.total())

    table = rates.assign(decisive=np.array(decisive, int), decisive_read=np.array(read, int))
    could_be_named = table["assessed"] + table["decisive"] > 0
    table["decisive_share"] = _share(table["decisive"], table["decisive_read"]).where(could_be_named)
    return table[[*rates.columns, *DECISIVE_COLUMNS]]


def _as_text(keys: pd.DataFrame) -> list[list[str]]:
    return [[str(value) for value in row] for row in keys.itertuples(index=False)]


def accuracy(runs: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """One row a group, with the columns `by` and SCORE_COLUMNS. The interval is that of `strict`."""
    table = runs.copy()
    table["unscored"] = table["runs"] - table["scored"]
    table["strict"] = _share(table["right"], table["scored"])
    table["ci_low"], table["ci_high"] = _clustered_interval(table, "right", "scored")
    table["recorded_strict"] = _share(table["recorded_right"], table["recorded"])
    table["strict_without_leaks"] = _share(table["clean_right"], table["clean_scored"])
    return table[[*by, *SCORE_COLUMNS]]


def _counts_of_every_pitfall(
    runs: pd.DataFrame, verdicts: pd.DataFrame, by: Sequence[str], catalogue: Sequence[Pitfall]
) -> pd.DataFrame:
    """The counts of runs and of verdicts side by side, with zeros for a pitfall that has no label in a group."""
    pitfalls = pd.DataFrame(
        {
            "category": [pitfall.category.value for pitfall in catalogue],
            "pitfall": [pitfall.id for pitfall in catalogue],
        }
    )
    groups = runs[[*by, "runs", "with_steps", "provider_errors", "synthetic"]]
    table = groups.merge(pitfalls, how="cross")

    keys = [*by, "pitfall"]
    as_text = dict.fromkeys(keys, str)  # an empty table's columns have no type that would merge
    table = table.astype(as_text).merge(verdicts.astype(as_text), how="left", on=keys)
    counts = [column for column in verdicts.columns if column not in keys]
    table[counts] = table[counts].fillna(0).astype(int)
    return table


def _share(part: "pd.Series[int]", whole: "pd.Series[int]") -> "pd.Series[float]":
    """Empty where the whole is 0."""
    return part / whole.where(whole > 0)


def _clustered_interval(table: pd.DataFrame, present: str, total: str) -> Interval:
    """Wilson's interval for the share of one column in another, widened by Kish's design effect."""
    effect = design_effect(
        present=table[present],
        total=table[total],
        present_sq=table["present_sq"],
        cross=table["cross"],
        total_sq=table["total_sq"],
    )
    return wilson(table[present] / effect, table[total] / effect)
