"""Whether to keep a change: it must help on the mining side, and do no harm on the held-out side.

`pitfalls gate` shows the three checks. The gain is a one-sided sign-flip test, and "no harm" is a test of
non-inferiority; both rest on `stats.paired`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from pitfalls.stats.paired import ALPHA, Paired, paired_with_bounds, share_moments
from pitfalls.stats.pairing import Pairing
from pitfalls.stats.split import Split
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.plurals import counted

MARGIN = 0.05  # the loss of accuracy that has to be ruled out
COST_MARGIN = 0.2  # the share by which the cost of a run may grow

_WORTHWHILE = 0.05  # a change is rejected as useless once a gain of this size is ruled out
_POWER = 0.8  # more cases should settle a check four times in five
_COSTS = ("cost", "tokens", "steps", "duration")  # the first that the runs record stands for cost
_ROUNDING = 1e-9  # a cost that grew by exactly the margin is within it

# With fewer cases than this there is nothing to go by, and the advice plans for a typical change.
_FEWEST_TO_PLAN_FROM = 10
_TYPICAL_EFFECT = 0.15
_TYPICAL_VARIANCE = 1 / 3  # of the differences, when a third of the cases change


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    NOT_ENOUGH_RUNS = "not_enough_runs"


class Result(StrEnum):
    """How one check came out."""

    PASSED = "passed"
    FAILED = "failed"
    OPEN = "open"  # more cases could take it either way
    NOT_RECORDED = "not_recorded"  # the runs do not have the measure


@dataclass(frozen=True, slots=True)
class Check:
    """One of the gate's three conditions. The ends of `figures`' interval are one-sided 95% bounds."""

    name: str  # gain, no_harm or cost
    measure: str  # accuracy, or whichever measure stands for cost
    figures: Paired  # side a is before the change, and side b after it
    result: Result
    reason: str  # the result as a sentence for the user
    more_cases: int = 0  # about how many more paired cases on its side would settle an open check
    only_missing: bool = False  # those cases are known ones that were not run again


@dataclass(frozen=True, slots=True)
class Gate:
    """The three checks, and the decision that follows from them."""

    gain: Check  # accuracy rose on the mining side
    no_harm: Check  # it did not fall on the held-out side
    cost: Check  # nor did the cost grow too much there
    more_cases: int  # on both sides together; of new cases, only some fall on the side that lacks them

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.gain, self.no_harm, self.cost

    @property
    def has_pairs(self) -> bool:
        return any(check.figures.pairs for check in self.checks)

    @property
    def decision(self) -> Decision:
        results = {check.result for check in self.checks}
        if Result.FAILED in results:
            return Decision.REJECT
        if Result.OPEN in results:
            return Decision.NOT_ENOUGH_RUNS
        return Decision.ACCEPT

    def table(self) -> pd.DataFrame:
        """Columns: decision check result measure pairs before after difference bound_low bound_high more_cases."""
        rows = [
            {
                "decision": self.decision.value,
                "check": check.name,
                "result": check.result.value,
                "measure": check.measure,
                "pairs": check.figures.pairs,
                "before": check.figures.a,
                "after": check.figures.b,
                "difference": check.figures.difference,
                "bound_low": check.figures.ci_low,
                "bound_high": check.figures.ci_high,
                "more_cases": check.more_cases,
            }
            for check in self.checks
        ]
        return pd.DataFrame(rows)


def require_margins(margin: float, cost_margin: float) -> None:
    if not 0 < margin <= 1 or not cost_margin >= 0:
        raise PitfallsError("The margin must be above 0 and at most 100 points, and the cost margin 0 or more.")


def level_of_use(use: int) -> float:
    """How strict a check has to be when the same cases are used for this time, counted from 1.

    The levels add up to 5% however many follow, so by Bonferroni's bound that is the chance that any passes wrongly.

    >>> [round(level_of_use(use), 4) for use in (1, 2, 5)]
    [0.0167, 0.0083, 0.0024]
    """
    return ALPHA * 2 / ((use + 1) * (use + 2))


def gate(
    pairing: Pairing,
    split: Split,
    margin: float = MARGIN,
    cost_margin: float = COST_MARGIN,
    levels: tuple[float, float] = (ALPHA, ALPHA),
) -> Gate:
    """Judges the change from side a to side b. `margin` is in accuracy, `cost_margin` a share of the cost before.

    `levels` are what it takes for the gain and for "no harm" to pass. To fail takes 5% always.
    """
    gain_level, harm_level = levels
    case_ids = pairing.a.index.get_level_values("case_id")
    mined = np.array([split.mines(case_id) for case_id in case_ids], dtype=bool)
    mining = Pairing(pairing.a[mined], pairing.b[mined])
    held_out = Pairing(pairing.a[~mined], pairing.b[~mined])

    gain = _on_whole_side(partial(_gain, level=gain_level), mining)
    no_harm = _on_whole_side(partial(_no_harm, margin=margin, level=harm_level), held_out)
    cost = _cost(held_out, cost_margin)

    held_out_share = 1 - split.mining_share
    more_cases = _more_cases_in_all([(gain, split.mining_share), (no_harm, held_out_share), (cost, held_out_share)])
    return Gate(gain, no_harm, cost, more_cases)


def _more_cases_in_all(checks: list[tuple[Check, float]]) -> int:
    """The cases that would settle every check. Each comes with the share of new cases that fall on its side."""
    to_run_again = 0
    new_cases = 0.0
    for check, side_share in checks:
        if check.only_missing:
            to_run_again += check.more_cases
        else:
            new_cases = max(new_cases, check.more_cases / side_share)
    return max(to_run_again, math.ceil(new_cases))


def _on_whole_side(make_check: Callable[[pd.DataFrame], Check], side: Pairing) -> Check:
    """A check passes only if it also would with every case that was not run again counted as wrong.

    Otherwise it would pay to run just the failed cases again, because any second try gets some of those right.
    """
    check = make_check(side.cases("accuracy"))
    not_run_again = side.a.accuracy.notna() & side.b.accuracy.isna()
    missing = side.a.index[not_run_again].get_level_values("case_id").nunique()
    if not missing or check.result is Result.FAILED:
        return check

    lacking = f"A scored run after the change is missing for {missing:,} of this side's cases"
    if check.result is Result.OPEN:
        return replace(check, reason=f"{check.reason} {lacking}: start there.")
    at_worst = Pairing(side.a, side.b.fillna({"accuracy": 0}))
    if make_check(at_worst.cases("accuracy")).result is Result.PASSED:
        return check
    reason = f"{lacking}, and the answer depends on them. Run them, or narrow the gate to a domain that was run whole."
    return replace(check, result=Result.OPEN, reason=reason, more_cases=missing, only_missing=True)


def _gain(cases: pd.DataFrame, level: float) -> Check:
    figures = paired_with_bounds(cases.a, cases.b)
    check = partial(Check, "gain", "accuracy", figures)
    opening = f"On the mining side, {_how_accuracy_moved(figures)}"
    one_sided_p = figures.p / 2
    if figures.difference > 0 and one_sided_p <= level:
        return check(Result.PASSED, f"{opening}, which is more than chance explains.")
    if figures.ci_high < _WORTHWHILE:
        return check(Result.FAILED, f"{opening}, and a gain of {_WORTHWHILE * 100:g} points is ruled out.")
    more = _more_cases(cases, lower_limit=0, upper_limit=_WORTHWHILE, level=level)
    reason = f"{opening}. It takes about {more:,} more cases there to tell a gain from chance."
    return check(Result.OPEN, reason, more_cases=more)


def _no_harm(cases: pd.DataFrame, margin: float, level: float) -> Check:
    figures = paired_with_bounds(cases.a, cases.b, lower_level=level)
    check = partial(Check, "no_harm", "accuracy", figures)
    opening = f"On the held-out side, {_how_accuracy_moved(figures)}"
    loss = f"a loss of {margin * 100:g} points"
    if figures.ci_low > -margin:
        return check(Result.PASSED, f"{opening}, and {loss} is ruled out.")
    if figures.ci_high < 0:
        return check(Result.FAILED, f"{opening}. The harm is more than chance explains, and {loss} is not ruled out.")
    more = _more_cases(cases, lower_limit=-margin, upper_limit=0, level=level)
    reason = f"{opening}. It takes about {more:,} more cases there to rule harm in or out."
    return check(Result.OPEN, reason, more_cases=more)


def _cost(side: Pairing, margin: float) -> Check:
    """Checks the first of the _COSTS that at least half of the scored cases record."""
    scored = len(side.cases("accuracy"))
    for measure in _COSTS:
        cases = side.cases(measure)
        figures = paired_with_bounds(cases.a, cases.b, shares=False)
        often_recorded = figures.pairs >= scored / 2
        above_zero = figures.a > 0 and figures.b > 0  # a model with no price costs 0
        if often_recorded and above_zero:
            return _cost_within_margin(measure, cases, figures, margin)
    reason = "Cost was not checked: too few held-out pairs record cost, tokens, steps or time."
    return Check("cost", "cost", paired_with_bounds([], []), Result.NOT_RECORDED, reason)


def _cost_within_margin(measure: str, cases: pd.DataFrame, figures: Paired, margin: float) -> Check:
    check = partial(Check, "cost", measure, figures)
    opening = f"On the held-out side, {measure} per run changed by {figures.difference / figures.a:+z.1%}"
    if figures.difference <= margin * figures.a * (1 + _ROUNDING):
        return check(Result.PASSED, f"{opening}, within the margin of {margin:.0%}.")
    opening += f", beyond the margin of {margin:.0%}"
    if figures.ci_low > 0:
        return check(Result.FAILED, f"{opening}.")
    spread = np.nan_to_num((cases.b - cases.a).std())
    more = max(1, _cases_to_settle(spread, figures.difference) - figures.pairs)
    reason = f"{opening}. It takes about {more:,} more cases there to tell that from chance."
    return check(Result.OPEN, reason, more_cases=more)


def _how_accuracy_moved(figures: Paired) -> str:
    if not figures.pairs:
        return "no case has a scored run both before and after"
    return f"accuracy went from {figures.a:.1%} to {figures.b:.1%} over {counted(figures.pairs, 'case')}"


def _more_cases(cases: pd.DataFrame, lower_limit: float, upper_limit: float, level: float) -> int:
    """Cases to add until the bound clears the farther of two limits, if the difference stays as it is."""
    if len(cases) < _FEWEST_TO_PLAN_FROM:
        return _cases_to_settle(math.sqrt(_TYPICAL_VARIANCE), _TYPICAL_EFFECT, level) - len(cases)
    differences = (cases.b - cases.a).to_numpy()
    centre, spread = share_moments(differences)
    distance = max(centre - lower_limit, upper_limit - centre)
    return max(1, _cases_to_settle(spread, distance, level) - len(cases))


def _cases_to_settle(spread: float, distance: float, level: float = ALPHA) -> int:
    """The sample size at which a mean this far from a limit is likely to clear it, by the normal approximation."""
    standard_errors = NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(_POWER)
    return math.ceil((standard_errors * spread / distance) ** 2)
