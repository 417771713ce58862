"""Does a pitfall belong to some models, or to the framework that they all run in? For `pitfalls findings models`.

Models are compared within *blocks*. A block is one case under one config, so that neither an easier case nor a better
config is taken for a better model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitfalls.stats.intervals import Floats, clustered_wilson
from pitfalls.stats.paired import ALPHA, holm, sign_flip
from pitfalls.taxonomy.pitfall import Pitfall

LEVEL = 0.25  # a pitfall that every model has more often than this is the framework's
FEWEST_CASES = 10  # a model that shares fewer assessed cases with the others is left out

_FINDING_COLUMNS = [
    "pitfall",
    "finding",
    "models",
    "cases",
    "lowest_model",
    "lowest_rate",
    "highest_model",
    "highest_rate",
    "lowest_bound",
    "p",
    "p_adjusted",
]
_RATE_COLUMNS = ["pitfall", "model", "cases", "rate", "ci_low", "ci_high"]
_NEGLIGIBLE = 1e-9  # an eigenvalue this much smaller than the largest is rounding error

_Integers = NDArray[np.intp]
_Flags = NDArray[np.bool_]


class Finding(StrEnum):
    MODEL = "model"  # the rate differs between models
    FRAMEWORK = "framework"  # every model's lower bound is above the level
    BOTH = "both"
    NEITHER = "neither"  # no difference found, and every model's upper bound is below the level
    TOO_LITTLE_DATA = "too_little_data"


@dataclass(frozen=True, slots=True)
class Attribution:
    """Both tables rest on shared cases alone."""

    findings: pd.DataFrame  # a row a pitfall, with the _FINDING_COLUMNS
    rates: pd.DataFrame  # a row for each pitfall and model, with the _RATE_COLUMNS


@dataclass(frozen=True, slots=True)
class _Grid:
    """Where each run falls in a table with a row a block and a column a model."""

    models: NDArray[np.object_]  # each column's name
    case_of_block: _Integers  # each row's case, by number
    cell_of_run: _Integers  # counted row by row

    def sums(self, values: Floats | _Flags) -> Floats:
        """The table in which each cell holds the sum of its runs' values."""
        blocks, models = len(self.case_of_block), len(self.models)
        sums = np.bincount(self.cell_of_run, weights=values, minlength=blocks * models)
        return sums.astype(float).reshape(blocks, models)


@dataclass(frozen=True, slots=True)
class _Counts:
    """One pitfall's part of the grid: the blocks and models that can be compared."""

    models: NDArray[np.object_]
    case_of_block: _Integers
    present: Floats  # runs that have the pitfall
    assessed: Floats  # runs that were assessed for it


def attribute(runs: pd.DataFrame, catalogue: Sequence[Pitfall], level: float = LEVEL) -> Attribution:
    """Tests each pitfall in a measured runs table (see stats.pairing), with Holm's correction across the pitfalls."""
    grid = _grid(runs)
    finding_rows = []
    rate_rows = []
    for pitfall in catalogue:
        counts = _comparable_counts(grid, runs[f"has_{pitfall.id}"].to_numpy(dtype=float))
        row: dict[str, object] = {
            "pitfall": pitfall.id,
            "models": len(counts.models),
            "cases": len(np.unique(counts.case_of_block)),
        }
        if len(counts.models):
            rates = _model_rates(counts).assign(pitfall=pitfall.id)
            rate_rows += rates.to_dict("records")
            row |= _extremes(rates)
            row["p"] = models_differ(_shares(counts))
        finding_rows.append(row)

    findings = pd.DataFrame(finding_rows, columns=[*_FINDING_COLUMNS, "highest_bound"])
    findings["p_adjusted"] = holm(findings.p)
    findings["finding"] = _findings(findings, level)
    return Attribution(findings[_FINDING_COLUMNS], pd.DataFrame(rate_rows, columns=_RATE_COLUMNS))


def compared_runs(runs: pd.DataFrame, pitfall: Pitfall) -> pd.DataFrame:
    """The rows of a measured runs table on which the models' rates of this pitfall rest."""
    grid = _grid(runs)
    is_assessed = runs[f"has_{pitfall.id}"].notna().to_numpy()
    blocks, models = _comparable(grid.sums(is_assessed) > 0)
    cell_is_kept = np.outer(blocks, models).ravel()
    return runs[is_assessed & cell_is_kept[grid.cell_of_run]]


def models_differ(shares: Floats) -> float:
    """The p-value for the models (the columns) being alike within each row. NaN marks a model that lacks the row.

    Two models get the exact sign-flip test. More get the Cochran-Mantel-Haenszel test of mean scores, which is
    Cochran's Q when every model has one yes or no in every row.
    """
    from scipy.special import chdtrc as chi_squared_tail

    if shares.shape[1] == 2:
        return sign_flip(np.nan_to_num(shares[:, 1] - shares[:, 0]))

    known = ~np.isnan(shares)
    models_in_row = known.sum(axis=1)
    row_means = np.nansum(shares, axis=1) / models_in_row
    residuals = np.nan_to_num(shares - row_means[:, None])
    row_variances = (residuals**2).sum(axis=1) / (models_in_row - 1)
    # Of the models' summed residuals, were each row's values dealt to its models at random.
    covariance = np.diag(row_variances @ known) - (known.T * (row_variances / models_in_row)) @ known

    # The covariance is singular, so the statistic is taken along the directions in which the sums can vary.
    variances, directions = np.linalg.eigh(covariance)
    can_vary = variances > _NEGLIGIBLE * max(1.0, variances.max())
    if not can_vary.any():
        return 1.0
    deviations = residuals.sum(axis=0) @ directions[:, can_vary]
    statistic = (deviations**2 / variances[can_vary]).sum()
    degrees_of_freedom = can_vary.sum()
    return float(chi_squared_tail(degrees_of_freedom, statistic))


def _grid(runs: pd.DataFrame) -> _Grid:
    model, model_names = pd.factorize(runs.model, sort=True)
    case, _ = pd.factorize(runs.case_id)
    config, _ = pd.factorize(runs.config)
    models_in_config = runs.groupby("config").model.nunique()
    if not (models_in_config > 1).any():
        config = np.zeros_like(config)  # no two models would ever meet, so a block is a case alone
    config_and_case = config * len(runs) + case
    _, first_run_of_block, block = np.unique(config_and_case, return_index=True, return_inverse=True)
    return _Grid(
        models=model_names.to_numpy(),
        case_of_block=case[first_run_of_block],
        cell_of_run=block * len(model_names) + model,
    )


def _comparable_counts(grid: _Grid, has_pitfall: Floats) -> _Counts:
    """Keeps the blocks that two models or more have assessed runs in, and the models that have enough of those."""
    present = grid.sums(np.nan_to_num(has_pitfall))
    assessed = grid.sums(~np.isnan(has_pitfall))
    blocks, models = _comparable(assessed > 0)
    return _Counts(
        models=grid.models[models],
        case_of_block=grid.case_of_block[blocks],
        present=present[blocks][:, models],
        assessed=assessed[blocks][:, models],
    )


def _comparable(filled: _Flags) -> tuple[_Flags, _Flags]:
    """Which blocks and which models are kept, given which cells have an assessed run."""
    models = np.ones(filled.shape[1], dtype=bool)
    while True:  # leaving a model out can leave another with too few shared blocks
        blocks = filled[:, models].sum(axis=1) > 1
        with_enough = models & (filled[blocks].sum(axis=0) >= FEWEST_CASES)
        if (with_enough == models).all():
            return blocks, models
        models = with_enough


def _shares(counts: _Counts) -> Floats:
    """The share of each cell's runs that have the pitfall, and NaN for an empty cell."""
    shares = np.full_like(counts.present, np.nan)
    np.divide(counts.present, counts.assessed, out=shares, where=counts.assessed > 0)
    return shares


def _model_rates(counts: _Counts) -> pd.DataFrame:
    """Columns: model cases rate ci_low ci_high. The interval is Wilson's, clustered by case."""
    present = pd.DataFrame(counts.present).groupby(counts.case_of_block).sum().to_numpy()
    assessed = pd.DataFrame(counts.assessed).groupby(counts.case_of_block).sum().to_numpy()
    interval = clustered_wilson(present, assessed)
    return pd.DataFrame(
        {
            "model": counts.models,
            "cases": (assessed > 0).sum(axis=0),
            "rate": present.sum(axis=0) / assessed.sum(axis=0),
            "ci_low": interval.low,
            "ci_high": interval.high,
        }
    )


def _extremes(rates: pd.DataFrame) -> dict[str, object]:
    return {
        "lowest_model": rates.at[rates.rate.idxmin(), "model"],
        "lowest_rate": rates.rate.min(),
        "highest_model": rates.at[rates.rate.idxmax(), "model"],
        "highest_rate": rates.rate.max(),
        "lowest_bound": rates.ci_low.min(),
        "highest_bound": rates.ci_high.max(),
    }


def _findings(tests: pd.DataFrame, level: float) -> NDArray[np.str_]:
    """Each row's Finding: the first whose condition it meets."""
    differs = tests.p_adjusted < ALPHA
    common_in_all = tests.lowest_bound > level
    rare_in_all = tests.highest_bound < level
    conditions = {
        Finding.BOTH.value: differs & common_in_all,
        Finding.MODEL.value: differs,
        Finding.FRAMEWORK.value: common_in_all,
        Finding.NEITHER.value: rare_in_all,
    }
    return np.select(list(conditions.values()), list(conditions), default=Finding.TOO_LITTLE_DATA.value)
