"""The machine's verdicts on all runs, corrected by people's verdicts on a random sample of them.

The runs are split by who said what, and each part takes the rate that people found in it. That is
post-stratification, to which prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic,
2023) reduces when verdicts are yes or no. A machine that says the same of every run gives the classical case.
`vouching.py` makes the table of `pitfalls stats --corrected` from this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pitfalls.stats.intervals import Floats, Interval

FEWEST_AUDITED = 10  # with fewer audited runs, no corrected rate is given

_TARGET_POINTS = (5, 10, 15, 20)  # the half-widths that the advice can aim for, in percentage points
_ADVICE_STEP = 5  # runs; the advice is rounded up to this
_PARTS = ["absent", "present"]
# Jeffreys' prior adds half a run of each kind to a part. With two parts that is a whole run of a pitfall that
# may never have been seen, which lifts a rare one's lower end too far. So each end gets less of what opposes it.
_JEFFREYS = 0.5
_OPPOSING_PRIOR = 0.15


class _Posterior(NamedTuple):
    """The corrected rate's mean, and the two sources of its variance."""

    mean: Floats
    variance_of_split: Floats  # from the sizes of the parts; only more runs lower it
    variance_of_audit: Floats  # from the rates within the parts; a larger audit lowers it

    @property
    def variance(self) -> Floats:
        return self.variance_of_split + self.variance_of_audit


@dataclass(frozen=True)
class Split:
    """Runs in parts, along the last axis of each count: a source's absent, its present, then the next source's.

    Counts may be fractional.
    """

    machine: Floats  # all runs
    audited: Floats  # those that people read
    present: Floats  # those in which people found the pitfall

    def estimate(self) -> Floats:
        """The corrected rate. In a part that people have not read, the machine is taken at its word."""
        rates = np.resize([0.0, 1.0], self.audited.shape)
        np.divide(self.present, self.audited, out=rates, where=self.audited > 0)
        expected_present = (self.machine * rates).sum(-1)
        return np.asarray(expected_present / self.machine.sum(-1))

    def interval(self) -> Interval:
        """The 95% interval for the rate at which the agent falls into the pitfall. It never has zero width."""
        estimate = self.estimate()
        low = self._quantile(0.025, prior_present=_OPPOSING_PRIOR, prior_absent=_JEFFREYS)
        high = self._quantile(0.975, prior_present=_JEFFREYS, prior_absent=_OPPOSING_PRIOR)
        return Interval(np.minimum(low, estimate), np.maximum(high, estimate))

    def more_to_audit(self, half_width: float) -> Floats:
        """About how many more audited runs give this half-width. Infinite when no audit would."""
        low, high = self.interval()
        posterior = self._posterior(prior_present=_JEFFREYS, prior_absent=_JEFFREYS)
        wanted_variance = posterior.variance * (2 * half_width / (high - low)) ** 2
        left_for_audit = wanted_variance - posterior.variance_of_split
        # The audit's variance falls in proportion to its size, to which the prior adds a run in each part.
        size_now = self.audited.sum(-1) + len(_PARTS)
        more = size_now * (posterior.variance_of_audit / left_for_audit - 1)
        return np.where(left_for_audit > 0, np.maximum(more, 0), np.inf)

    def _posterior(self, prior_present: float, prior_absent: float) -> _Posterior:
        """The parts' shares of the runs have a Dirichlet posterior, and the rate within each a beta posterior."""
        all_runs = self.machine.sum(-1, keepdims=True) + 2 * _JEFFREYS
        share = (self.machine + _JEFFREYS * self._share_of_source()) / all_runs
        share_variance = share * (1 - share) / (all_runs + 1)

        audited = self.audited + prior_present + prior_absent
        rate = (self.present + prior_present) / audited
        mean = (share * rate).sum(-1, keepdims=True)
        variance_between_parts = share * (rate - mean) ** 2 / (all_runs + 1)
        variance_within_parts = (share**2 + share_variance) * rate * (1 - rate) / (audited + 1)
        return _Posterior(
            mean=mean[..., 0],
            variance_of_split=variance_between_parts.sum(-1),
            variance_of_audit=variance_within_parts.sum(-1),
        )

    def _share_of_source(self) -> Floats:
        """For each part, its source's share of the runs. The sources divide the prior on the split by it."""
        of_source = self.machine[..., ::2] + self.machine[..., 1::2]
        return np.asarray(np.repeat(of_source, len(_PARTS), -1) / self.machine.sum(-1, keepdims=True))

    def _quantile(self, level: float, prior_present: float, prior_absent: float) -> Floats:
        """A quantile of the beta distribution that has the posterior's mean and variance."""
        from scipy.special import betaincinv as beta_quantile

        posterior = self._posterior(prior_present, prior_absent)
        mean = posterior.mean
        size = mean * (1 - mean) / posterior.variance - 1
        return np.asarray(beta_quantile(mean * size, (1 - mean) * size, level))


@dataclass(frozen=True, slots=True)
class _AuditSums:
    """Sums over the audited runs, for each row of the result and each part.

    A run's weight is how many runs it stands for: one over its chance of being drawn.
    """

    drawn_weight: Floats  # of all that people read
    assessed: Floats  # how many of those they could assess
    weight: Floats  # of the assessed ones
    weight_squared: Floats
    present_weight: Floats  # of those in which they found the pitfall


def correct(sources: pd.DataFrame, audit: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A row for each value of `keys`, with `corrected corrected_low corrected_high audited corrected_note`.

    `sources` has `keys`, `source`, the `runs` that it labelled, those that it called `present`, and the row's
    `design_effect`. `audit` has a row for each audited run and pitfall: `keys`, `source`, `chance`,
    `machine_present`, and `found`, which is 1 when people found the pitfall, 0 when not, ½ when they are split, and
    empty when they could not assess it. Each row is corrected from its own audited runs alone, since a judge may
    favour one model.
    """
    keys = list(keys)
    rows = sources.drop_duplicates(keys)
    by_row = sources.groupby(keys, sort=False)
    sources = sources.assign(row=by_row.ngroup(), first_part=len(_PARTS) * by_row.cumcount())
    machine = _machine_counts(sources, len(rows))
    placed = audit.merge(sources[[*keys, "source", "row", "first_part"]], on=[*keys, "source"])
    sums = _audit_sums(placed, machine.shape)

    audited = sums.assessed.sum(-1).astype(int)
    with np.errstate(divide="ignore", invalid="ignore"):  # rows without audited runs are blanked below
        assessable_runs = machine * np.nan_to_num(sums.weight / sums.drawn_weight, nan=1)
        split = _effective_counts(assessable_runs, sums, rows[["design_effect"]].to_numpy(float))
        estimate = split.estimate()
        low, high = split.interval()
        advice = _advice(split, audited, unread=assessable_runs.sum(-1) - audited)

    enough = audited >= FEWEST_AUDITED
    return rows[keys].assign(
        corrected=np.where(enough, estimate, np.nan),
        corrected_low=np.where(enough, low, np.nan),
        corrected_high=np.where(enough, high, np.nan),
        audited=audited,
        corrected_note=np.where(enough, advice, [too_few(count) for count in audited]).astype(str),
    )


def too_few(audited: int) -> str:
    """The note of a row that has no corrected rate."""
    return f"too few audited runs: {audited} of {FEWEST_AUDITED}"


def expected_half_width(runs: int, audited: ArrayLike, accuracy: float) -> Floats:
    """Half the interval that an audit can be expected to give, at a rate of 50%, where it is widest.

    `accuracy` is the share of the machine's verdicts that are right.
    """
    halves = np.asarray(audited, dtype=float)[..., None] * [0.5, 0.5]
    split = Split(machine=np.full_like(halves, runs / 2), audited=halves, present=halves * [1 - accuracy, accuracy])
    low, high = split.interval()
    return (high - low) / 2


def _machine_counts(sources: pd.DataFrame, rows: int) -> Floats:
    """The runs in each row and part. A row with fewer sources than another has empty parts at its end."""
    row = sources["row"].to_numpy()
    first_part = sources["first_part"].to_numpy()
    counts = np.zeros((rows, first_part.max(initial=0) + len(_PARTS)))
    counts[row, first_part] = sources["runs"] - sources["present"]
    counts[row, first_part + 1] = sources["present"]
    return counts


def _audit_sums(audit: pd.DataFrame, shape: tuple[int, ...]) -> _AuditSums:
    row = audit["row"].to_numpy(int)
    part = audit["first_part"].to_numpy(int) + audit["machine_present"].to_numpy(int)

    def total(values: ArrayLike) -> Floats:
        sums = np.zeros(shape)
        np.add.at(sums, (row, part), np.asarray(values, dtype=float))
        return sums

    found = audit["found"].to_numpy(float, na_value=np.nan)
    drawn_weight = 1 / audit["chance"].to_numpy(float)
    weight = np.where(np.isnan(found), 0, drawn_weight)
    return _AuditSums(
        drawn_weight=total(drawn_weight),
        assessed=total(weight > 0),
        weight=total(weight),
        weight_squared=total(weight**2),
        present_weight=total(weight * np.nan_to_num(found)),
    )


def _effective_counts(runs: Floats, sums: _AuditSums, design_effect: Floats) -> Split:
    """The counts of independent, evenly drawn runs that would tell as much as these do (Kish, 1965)."""
    size_for_weights = np.nan_to_num(sums.weight**2 / sums.weight_squared)
    # A sample holds fewer runs of one case than the whole does, so it bears only its share of the design effect.
    audited = sums.assessed.sum(-1, keepdims=True)
    effect_in_audit = 1 + (design_effect - 1) * audited / runs.sum(-1, keepdims=True)
    size = size_for_weights / effect_in_audit
    present = np.nan_to_num(size * sums.present_weight / sums.weight)
    return Split(machine=runs / design_effect, audited=size, present=present)


def _advice(split: Split, audited: NDArray[np.int64], unread: Floats) -> list[str]:
    """For each row, the narrowest target that auditing the unread runs can reach, and how many it takes."""
    low, high = split.interval()
    narrow_enough = (high - low) / 2 <= _TARGET_POINTS[0] / 100
    advice: list[str] = np.where(narrow_enough, "", "a narrower interval needs more runs").tolist()
    runs_per_effective_run = audited / split.audited.sum(-1)
    for points in reversed(_TARGET_POINTS):  # a narrower target overwrites a wider one
        more = split.more_to_audit(points / 100) * runs_per_effective_run
        more = np.ceil(more / _ADVICE_STEP) * _ADVICE_STEP
        within_reach = (more > 0) & (more <= unread)
        for row in np.flatnonzero(within_reach):
            advice[row] = f"audit {more[row]:,.0f} more runs to reach ±{points} points"
    return advice
