"""Tests and intervals for two sides that share no case. `comparison.py` uses them where `paired.py` cannot be.

The case is the unit, however many runs it has. Each interval leaves out zero exactly when p is below 0.05.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pitfalls.stats.intervals import Floats
from pitfalls.stats.paired import ALPHA, Paired

_QUANTILES = (np.arange(2000) + 0.5) / 2000  # evenly spread, to average over a distribution
_NO_CASES = 1e-9  # stands for 0, which a beta distribution does not take
_SHUFFLES = 3999
_MOST_SHUFFLED = 1000  # cases; with more, the t test is as good


def unpaired(a: ArrayLike, b: ArrayLike, *, shares: bool = True) -> Paired:
    """Compares two sides' values, one a case, two-sided and with a 95% interval. `pairs` is 0.

    `shares` get Fisher's exact test, with the interval that Fay, Proschan and Brittain (2015) made to agree with it.
    Other values get the more cautious of Welch's t test, which bears unequal spreads, and a permutation test, which
    bears skew.

    >>> round(unpaired([1] * 9 + [0] * 20, [1] * 22 + [0] * 8).p, 4)
    0.0024
    """
    first, second = _known(a), _known(b)
    mean_a, mean_b = (values.mean() if len(values) else np.nan for values in (first, second))
    means = Paired(0, a=mean_a, b=mean_b, difference=mean_b - mean_a, ci_low=np.nan, ci_high=np.nan, p=np.nan)
    if min(len(first), len(second)) < (1 if shares else 2):
        return means
    rise = _rise_of_share if shares else _rise_of_amount
    least_rise, p_of_rise = rise(first, second)
    least_fall, p_of_fall = rise(second, first)
    return replace(means, ci_low=least_rise, ci_high=0 - least_fall, p=min(1.0, 2 * min(p_of_rise, p_of_fall)))


def _known(values: ArrayLike) -> Floats:
    floats = np.asarray(values, dtype=float)
    return np.asarray(floats[np.isfinite(floats)])


def _rise_of_share(first: Floats, second: Floats) -> tuple[float, float]:
    """The lower end of second − first, and the one-sided p of a rise. It joins the sides' exact confidence curves."""
    from scipy.optimize import brentq
    from scipy.special import betainc as beta_cdf
    from scipy.special import betaincinv as beta_quantile

    first_at_most = beta_quantile(first.sum() + 1, max(len(first) - first.sum(), _NO_CASES), _QUANTILES)
    hits, misses = max(second.sum(), _NO_CASES), len(second) - second.sum()

    def chance_of_at_most(rise: float) -> float:
        return float(beta_cdf(hits, misses + 1, np.clip(first_at_most + rise, 0, 1)).mean())

    p = chance_of_at_most(0)
    search_to = 1 if p < ALPHA / 2 else -1
    return float(brentq(lambda rise: chance_of_at_most(rise) - ALPHA / 2, 0, search_to)), p


def _rise_of_amount(first: Floats, second: Floats) -> tuple[float, float]:
    """The lower end of second − first, and the one-sided p of a rise. The end is NaN where cases are too few."""
    end, p = _rise_by_welch(first, second)
    if len(first) + len(second) > _MOST_SHUFFLED:
        return end, p
    shuffled_end, shuffled_p = _rise_by_shuffling(first, second)
    return float(np.minimum(end, shuffled_end)), max(p, shuffled_p)


def _rise_by_welch(first: Floats, second: Floats) -> tuple[float, float]:
    from scipy.special import stdtr as t_cdf
    from scipy.special import stdtrit as t_quantile

    rise = float(second.mean() - first.mean())
    sizes = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if not variances.any():
        return rise, float(rise <= 0)
    error = np.sqrt(variances.sum())
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return float(rise + error * t_quantile(freedom, ALPHA / 2)), float(t_cdf(freedom, -rise / error))


def _rise_by_shuffling(first: Floats, second: Floats) -> tuple[float, float]:
    """A shuffle swaps some cases between the sides. It ties with the true sides at one rise: their mean difference."""
    on_second_side = np.arange(len(first) + len(second)) >= len(first)
    shuffled = np.random.default_rng(0).permuted(np.tile(on_second_side, (_SHUFFLES, 1)), axis=1)
    moved_in = shuffled[:, : len(first)]
    moved_out = ~shuffled[:, len(first) :]
    swapped = moved_in.sum(1)
    differences = (moved_out @ second - moved_in @ first) / np.maximum(swapped, 1)
    ties_at = np.sort(np.where(swapped > 0, differences, -np.inf))

    p = (1 + np.count_nonzero(ties_at <= 0)) / (_SHUFFLES + 1)
    end = ties_at[round(ALPHA / 2 * (_SHUFFLES + 1)) - 2]
    return float(end if np.isfinite(end) else np.nan), float(p)
