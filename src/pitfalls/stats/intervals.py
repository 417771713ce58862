"""Intervals for a share, for the rates and findings of this package. Every function works on arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z95 = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations


class Interval(NamedTuple):
    low: Floats
    high: Floats


def wilson(present: ArrayLike, total: ArrayLike) -> Interval:
    """The 95% score interval of Wilson (1927). Counts may be fractional; a total of 0 gives NaN."""
    hits = np.asarray(present, dtype=float)
    size = np.asarray(total, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        padded_size = size + Z95**2
        centre = (hits + Z95**2 / 2) / padded_size
        half_width = Z95 / padded_size * np.sqrt(hits * (size - hits) / size + Z95**2 / 4)
    # Rounding would leave these two ends a hair from 0 and 1.
    never = (hits == 0) & (size > 0)
    always = (hits == size) & (size > 0)
    low = np.where(never, 0.0, centre - half_width)
    high = np.where(always, 1.0, centre + half_width)
    return Interval(low, high)


def design_effect(
    *, present: ArrayLike, total: ArrayLike, present_sq: ArrayLike, cross: ArrayLike, total_sq: ArrayLike
) -> Floats:
    """How many runs are worth one independent run, when runs of one case resemble each other (Kish, 1965).

    With y present of n runs in each case, the arguments are the sums over cases of y, n, y², y·n and n².
    One run a case gives 1, the classical case. The result is never below 1. When every run agrees, the
    data cannot show the resemblance, and each case counts once.
    """
    hits = np.asarray(present, dtype=float)
    runs = np.asarray(total, dtype=float)
    hits_squared = np.asarray(present_sq, dtype=float)
    hits_by_runs = np.asarray(cross, dtype=float)
    runs_squared = np.asarray(total_sq, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = hits / runs
        variance_by_case = hits_squared - 2 * rate * hits_by_runs + rate**2 * runs_squared
        variance_if_independent = runs * rate * (1 - rate)
        all_agree = (hits == 0) | (hits == runs)
        effect = np.where(all_agree, runs_squared / runs, variance_by_case / variance_if_independent)
    some_case_has_several_runs = runs_squared > runs
    return np.where(some_case_has_several_runs, np.maximum(effect, 1.0), 1.0)


def clustered_wilson(present: Floats, total: Floats) -> Interval:
    """Each column's Wilson interval, widened by its design effect. The counts have a row a case."""
    hits = present.sum(axis=0)
    size = total.sum(axis=0)
    effect = design_effect(
        present=hits,
        total=size,
        present_sq=(present * present).sum(axis=0),
        cross=(present * total).sum(axis=0),
        total_sq=(total * total).sum(axis=0),
    )
    return wilson(hits / effect, size / effect)


def weighted_mean(
    weights: Sequence[ArrayLike], estimates: Sequence[ArrayLike], intervals: Sequence[Interval]
) -> tuple[Floats, Interval]:
    """The mean of independent estimates, and its interval from theirs (MOVER; Zou and Donner, 2008).

    An estimate of no weight may be unknown.
    """
    sizes = np.array(weights, float)
    shares = sizes / np.where(sizes.sum(0) > 0, sizes.sum(0), np.nan)

    def weighted(values: Sequence[ArrayLike]) -> Floats:
        return np.asarray(shares * np.where(sizes > 0, np.array(values, float), 0))

    parts = weighted(estimates)
    below = parts - weighted([interval.low for interval in intervals])
    above = weighted([interval.high for interval in intervals]) - parts
    mean = parts.sum(0)
    return mean, Interval(mean - np.linalg.norm(below, axis=0), mean + np.linalg.norm(above, axis=0))
