"""Lining up two sets of runs, case by case and like with like, for `compare` and `gate`.

The modules of this package take a *measured runs* table: a row a run, with run_id, case_id, model, config, accuracy
(1 when fully right, else 0), steps, duration, tokens, cost, and `has_<id>` (1 or 0) for each pitfall. Unknown is NaN.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_NOT_MEASURES = ["run_id", "case_id", "model", "config", "cut_off"]


@dataclass(frozen=True, slots=True)
class Pairing:
    """Two sides' mean of each measure. Both have a row for each (case_id, model or config) that side a has."""

    a: pd.DataFrame  # the side that is compared against, or "before"
    b: pd.DataFrame  # NaN where it has no such run

    def cases(self, measure: str) -> pd.DataFrame:
        """Columns a and b, by case: the measure's mean over the case's rows in which both sides know it."""
        sides = pd.DataFrame({"a": self.a[measure].to_numpy(), "b": self.b[measure].to_numpy()}, index=self.a.index)
        known = sides.dropna()
        assert isinstance(known.index, pd.MultiIndex)
        case_codes, case_of_row, rows_in_case = np.unique(known.index.codes[0], return_inverse=True, return_counts=True)
        means = {side: np.bincount(case_of_row, weights=known[side]) / rows_in_case for side in ("a", "b")}
        return pd.DataFrame(means, index=known.index.levels[0][case_codes])


def shared(a: pd.DataFrame, b: pd.DataFrame, column: str) -> list[str]:
    """The values of this column that both sides have, sorted."""
    return sorted(set(a[column].unique()) & set(b[column].unique()))


def pair_runs(a: pd.DataFrame, b: pd.DataFrame, like: str) -> Pairing:
    """Pairs two measured runs tables by case and by the column `like`, which is "model" or "config".

    Sides with no value of `like` in common pair by case alone.
    """
    common = shared(a, b, like)
    means_a = _means(a, like, common)
    means_b = _means(b, like, common)
    return Pairing(means_a, means_b.reindex(means_a.index))


def _means(runs: pd.DataFrame, like: str, common: list[str]) -> pd.DataFrame:
    """Each measure's mean by case and `like`, which is left blank when the sides have no value of it in common."""
    runs = runs[runs[like].isin(common)] if common else runs.assign(**{like: ""})
    measures = runs.drop(columns=_NOT_MEASURES, errors="ignore")
    return measures.groupby([runs.case_id, runs[like]]).mean()
