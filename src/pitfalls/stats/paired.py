"""Tests and intervals for two values of each case, which comparisons, the gate and the baseline all use.

The case is the unit, however many runs it has. In `paired`, the interval is made of the differences that the test
would not reject, so it leaves out zero exactly when p is below 0.05.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pitfalls.stats.intervals import Floats

ALPHA = 0.05  # the level at which a test finds a difference

_NO_DIFFERENCE = 1e-12  # a smaller one is rounding error
_MOST_EXACT = 1000  # with more differences than this, the normal curve is as good as the exact test
_COMMON_DENOMINATOR = 2520  # makes a whole number of any mean of up to ten whole numbers
_LARGEST_EXACT_WEIGHT = 2**40  # well within what a float holds exactly
_MOST_TOTAL_WEIGHT = 2**16  # bounds the work of the exact test
_SEARCH_PRECISION = 0.002  # of an interval's end, in standard errors
_SMALLEST_CHANCE = 1e-300  # stands for 0, which has no normal quantile
_NO_CASES = 1e-9  # stands for 0, which a beta distribution does not take
_QUANTILES = (np.arange(200) + 0.5) / 200  # evenly spread, to average over a distribution


@dataclass(frozen=True, slots=True)
class Paired:
    """How two sides differ over the cases that have both values. What cannot be known is NaN."""

    pairs: int  # how many such cases there are
    a: float  # the first side's mean
    b: float  # the second side's mean
    difference: float  # b − a
    ci_low: float  # the interval of the difference
    ci_high: float
    p: float  # two-sided


class Moments(NamedTuple):
    mean: float
    spread: float  # the standard deviation


class _Changes(NamedTuple):
    rises: float
    falls: float


def paired(a: ArrayLike, b: ArrayLike, *, shares: bool = True) -> Paired:
    """Compares two values a case, two-sided, with a 95% interval.

    `shares` says that they lie between 0 and 1. They get McNemar's exact test, with the interval that Fay and
    Lumbard (2021) made to agree with it. Other values get the sign-flip test, and its own interval.

    >>> round(paired([0] * 27 + [1] * 9, [1] * 27 + [0] * 9).p, 4)
    0.0039
    """
    means, differences = _means_and_differences(a, b)
    if not means.pairs:
        return means
    test = _mcnemar if shares else sign_flip
    lower_end = _lower_end_of_share if shares else _lower_end_of_amount
    return replace(means, ci_low=lower_end(differences), ci_high=0 - lower_end(-differences), p=test(differences))


def paired_with_bounds(a: ArrayLike, b: ArrayLike, *, shares: bool = True, lower_level: float = ALPHA) -> Paired:
    """The gate's figures: the sign-flip test, and a one-sided 95% bound on each side to hold against a margin.

    Shares get the bounds of Bonett and Price (2012), which rule out a loss with fewer cases than exact ones do.
    Other values get those of the paired t interval. A `lower_level` below 5% makes the lower bound surer.
    """
    means, differences = _means_and_differences(a, b)
    if not means.pairs:
        return means
    interval = _bonett_price_interval if shares else _t_interval
    low, _ = interval(differences, 1 - lower_level)
    _, high = interval(differences, 1 - ALPHA)
    return replace(means, ci_low=float(low), ci_high=float(high), p=sign_flip(differences))


def share_moments(differences: Floats) -> Moments:
    """The mean and the spread after adding one case that got better and one that got worse.

    That is the adjustment of Bonett and Price (2012). It keeps an interval from closing up when few cases differ.
    """
    padded = np.append(differences, [-1.0, 1.0])
    return Moments(float(padded.mean()), float(padded.std()))


def sign_flip(differences: Floats) -> float:
    """The two-sided p of Fisher's sign-flip test. Differences of 0 and ±1 make it the exact McNemar test."""
    from scipy.special import bdtr as binomial_cdf
    from scipy.special import ndtr as normal_cdf

    differences = differences[np.abs(differences) > _NO_DIFFERENCE]
    if not len(differences):
        return 1.0
    sizes = np.abs(differences)
    rose = differences > 0
    if np.allclose(sizes, sizes[0], atol=0):
        rarer_direction = min(rose.sum(), (~rose).sum())
        tail = binomial_cdf(rarer_direction, len(sizes), 0.5)
    elif len(sizes) > _MOST_EXACT:
        standard_error = np.sqrt(sizes @ sizes)
        tail = normal_cdf(-abs(differences.sum()) / standard_error)
    else:
        weights = _whole_weights(sizes)
        lighter_direction = min(weights[rose].sum(), weights[~rose].sum())
        tail = _chance_of_at_most(lighter_direction, weights)
    return min(1.0, 2 * float(tail))


def holm(p: ArrayLike) -> Floats:
    """Holm's (1979) adjustment for making several tests. NaN stands for a test that was not made."""
    raw = np.asarray(p, dtype=float)
    tests_made = np.isfinite(raw).sum()
    smallest_first = np.argsort(raw)[:tests_made]  # NaN sorts last
    tests_remaining = np.arange(tests_made, 0, -1)
    never_falling = np.maximum.accumulate(raw[smallest_first] * tests_remaining)
    adjusted = np.full_like(raw, np.nan)
    adjusted[smallest_first] = np.minimum(1.0, never_falling)
    return adjusted


def _means_and_differences(a: ArrayLike, b: ArrayLike) -> tuple[Paired, Floats]:
    """The figures that need no test, and b − a for each case that has both values."""
    first = np.asarray(a, dtype=float)
    second = np.asarray(b, dtype=float)
    both_known = np.isfinite(first) & np.isfinite(second)
    first = first[both_known]
    second = second[both_known]
    differences = second - first
    means = Paired(len(differences), a=np.nan, b=np.nan, difference=np.nan, ci_low=np.nan, ci_high=np.nan, p=np.nan)
    if means.pairs:
        means = replace(means, a=float(first.mean()), b=float(second.mean()), difference=float(differences.mean()))
    return means, differences


def _changes(differences: Floats) -> _Changes:
    """Means of several runs change by fractions. They count as the number of equal changes with the same sum and
    the same sum of squares (Kish, 1965).
    """
    changes = differences[np.abs(differences) > _NO_DIFFERENCE]
    typical_size = changes @ changes / np.abs(changes).sum() if len(changes) else 1.0
    rises = changes[changes > 0].sum() / typical_size
    falls = -changes[changes < 0].sum() / typical_size
    return _Changes(rises, falls)


def _chance_that_rises_are_at_most(share: ArrayLike, changes: _Changes) -> Floats:
    """Clopper and Pearson's confidence that at most this share of change is upward. At ½ it is the sign test's p."""
    from scipy.special import betainc as beta_cdf

    return np.asarray(beta_cdf(max(changes.rises, _NO_CASES), changes.falls + 1, np.clip(share, 0, 1)))


def _mcnemar(differences: Floats) -> float:
    no_rise = _chance_that_rises_are_at_most(0.5, _changes(differences))
    no_fall = _chance_that_rises_are_at_most(0.5, _changes(-differences))
    return min(1.0, 2 * float(min(no_rise, no_fall)))


def _lower_end_of_share(differences: Floats) -> float:
    """The mean difference is the share of cases that change, times the lead of rises over falls among them.

    This joins the exact confidence distributions of the two. At a difference of zero only the lead matters, and
    that is McNemar's test.
    """
    from scipy.optimize import brentq
    from scipy.special import betaincinv as beta_quantile

    changed = np.abs(differences).sum()
    unchanged = len(differences) - changed
    changes = _changes(differences)
    has_risen = _chance_that_rises_are_at_most(0.5, changes) < ALPHA / 2
    # A rise is smallest if few cases change, and a fall is deepest if many do.
    if has_risen:
        shares_changed = beta_quantile(changed, unchanged + 1, _QUANTILES)
    else:
        shares_changed = beta_quantile(changed + 1, max(unchanged, _NO_CASES), _QUANTILES)
    shares_changed = np.maximum(shares_changed, _NO_DIFFERENCE)

    def chance_beyond_level(difference: float) -> float:
        share_of_rises = (1 + difference / shares_changed) / 2
        return float(_chance_that_rises_are_at_most(share_of_rises, changes).mean()) - ALPHA / 2

    return float(brentq(chance_beyond_level, 0, 1 if has_risen else -1))


def _lower_end_of_amount(differences: Floats) -> float:
    """The least shift that the sign-flip test does not reject (Hartigan, 1969). With under six cases there is none."""
    from scipy.optimize import brentq
    from scipy.special import ndtri as normal_quantile

    smallest_p = 2 * 0.5 ** len(differences)
    if smallest_p >= ALPHA:
        return np.nan

    @cache
    def margin_of_acceptance(shift: float) -> float:
        """Negative where the test rejects. On the normal scale it is nearly a line, so the search takes few steps."""
        tail = max(sign_flip(differences - shift) / 2, _SMALLEST_CHANCE)
        return float(normal_quantile(tail) - normal_quantile(ALPHA / 2))

    rejected = float(differences.min())
    accepted = float(differences.mean())
    if margin_of_acceptance(rejected) >= 0:
        return rejected
    precision = _SEARCH_PRECISION * differences.std() / np.sqrt(len(differences))
    # The test at zero says on which side of zero to search, so that the search's rounding cannot contradict it.
    if rejected <= 0 < accepted:
        if margin_of_acceptance(0.0) < 0:
            return max(float(brentq(margin_of_acceptance, 0.0, accepted, xtol=precision)), _NO_DIFFERENCE)
        accepted = 0.0
    return float(brentq(margin_of_acceptance, rejected, accepted, xtol=precision))


def _bonett_price_interval(differences: Floats, upper_quantile: float) -> tuple[float, float]:
    from scipy.special import ndtri as normal_quantile

    centre, spread = share_moments(differences)
    padded_pairs = len(differences) + 2
    half_width = normal_quantile(upper_quantile) * spread / np.sqrt(padded_pairs)
    return max(centre - half_width, -1.0), min(centre + half_width, 1.0)


def _t_interval(differences: Floats, upper_quantile: float) -> tuple[float, float]:
    from scipy.special import stdtrit as t_quantile

    pairs = len(differences)
    if pairs < 2:
        return np.nan, np.nan
    half_width = t_quantile(pairs - 1, upper_quantile) * differences.std(ddof=1) / np.sqrt(pairs)
    return differences.mean() - half_width, differences.mean() + half_width


def _chance_of_at_most(limit: int, weights: NDArray[np.int64]) -> float:
    """The chance that the weights add up to no more than `limit`, when a coin decides for each whether it counts."""
    weights = np.sort(weights[weights > 0])  # the light ones first, while few sums can be reached
    ways_to_sum = np.zeros(limit + 1)  # a float holds up to 2**1023, and there are at most 2**_MOST_EXACT ways
    ways_to_sum[0] = 1.0
    for weight, largest_sum in zip(weights.tolist(), weights.cumsum().tolist(), strict=True):
        reachable = ways_to_sum[: largest_sum + 1]
        reachable[weight:] += reachable[:-weight]
    return float(ways_to_sum.sum() * 0.5 ** len(weights))


def _whole_weights(sizes: Floats) -> NDArray[np.int64]:
    """Whole numbers in the same proportions: exactly so for counts and their means, whose ties matter."""
    scaled = sizes * _COMMON_DENOMINATOR
    are_whole = scaled.max() < _LARGEST_EXACT_WEIGHT and np.allclose(scaled, scaled.round(), rtol=1e-9, atol=0)
    if are_whole:
        weights = scaled.round().astype(np.int64)
        weights //= np.gcd.reduce(weights)
        if weights.sum() <= _MOST_TOTAL_WEIGHT:
            return weights
    rounded = np.round(sizes * _MOST_TOTAL_WEIGHT / sizes.sum())
    return np.asarray(rounded, dtype=np.int64)
