"""Whether some calls depart from their baseline: the one test behind every hop, with the query that counts again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pitfalls.taxonomy.injection import Effect
from pitfalls.telemetry.baseline import LEAST_EXCESS, SLOWER_BY, Contrast, period_to_read
from pitfalls.telemetry.reading import Period, Telemetry
from pitfalls.telemetry.recording import literal

# Fisher's exact test, one-sided. A search through a window makes many tests, so it takes a stricter level. That is
# eased where most calls are affected, or a service with a handful of calls could never reach it.
_SEARCH_LEVEL = 0.001
_SEARCH_LEVEL_FOR_MOST = 0.01
HOP_LEVEL = 0.05
FEWEST_CALLS = 3  # that show the effect
_LEAST_ODDS_RATIO = 4  # with thousands of calls, a mere drift would pass the test
_FINEST_STEP = 20.0  # seconds between the places at which a stretch can begin or end
_MOST_STEPS = 30


@dataclass(frozen=True, slots=True)
class Departure:
    """How many calls showed an effect in the baseline, and in one stretch of time."""

    effect: Effect
    stretch: Period
    calls_before: int
    affected_before: int
    calls_during: int
    affected_during: int
    wait_before: float  # the median, in seconds; NaN without a call
    wait_during: float
    p: float

    @property
    def is_in_most(self) -> bool:
        return 2 * self.affected_during > self.calls_during

    @property
    def stands_out(self) -> bool:
        """Whether it holds although its stretch was searched for."""
        return self.holds(_SEARCH_LEVEL_FOR_MOST if self.is_in_most else _SEARCH_LEVEL)

    def holds(self, level: float) -> bool:
        unaffected_before = self.calls_before - self.affected_before
        unaffected_during = self.calls_during - self.affected_during
        is_large = (
            self.affected_during * unaffected_before >= _LEAST_ODDS_RATIO * self.affected_before * unaffected_during
        )
        return self.p < level and self.affected_during >= FEWEST_CALLS and is_large

    def __str__(self) -> str:
        during = f"{self.affected_during:,} of {self.calls_during:,} calls"
        verb = "were slow" if self.effect is Effect.SLOW else "failed"
        return f"{during} {verb}, against {self.affected_before:,} of {self.calls_before:,} before"


@dataclass(frozen=True, slots=True)
class Calls:
    """The calls between two services that a hop is about."""

    caller: str
    service: str
    operations: Sequence[str] = ()  # only these, if any are given
    reaching: str = ""  # only in the traces that reach this service, if one is given

    def among(self, requests: pd.DataFrame) -> pd.DataFrame:
        calls = requests[(requests["caller"] == self.caller) & (requests["service"] == self.service)]
        if self.operations:
            calls = calls[calls["operation"].isin(self.operations)]
        if self.reaching:
            calls = calls[calls["trace_id"].isin(requests.loc[requests["service"] == self.reaching, "trace_id"])]
        return calls


def departure(
    calls: pd.DataFrame, effect: Effect, stretch: Period, marked: "pd.Series[bool] | None" = None
) -> Departure:
    """`marked` says which calls show the effect, where that is not simply being slow, or having failed."""
    affected = (calls[effect.value] if marked is None else marked).to_numpy(bool)
    before = calls["before"].to_numpy()
    during = calls["during"].to_numpy() & calls["time"].between(*stretch, inclusive="left").to_numpy()
    in_baseline = int(before.sum()), int((before & affected).sum())
    in_stretch = int(during.sum()), int((during & affected).sum())
    wait_before, wait_during = (
        calls["wait"][chosen].median() if chosen.any() else np.nan for chosen in (before, during)
    )
    p = float(_fisher(*in_baseline, *in_stretch))
    return Departure(effect, stretch, *in_baseline, *in_stretch, float(wait_before), float(wait_during), p)


def clearest_departure(
    calls: pd.DataFrame, effect: Effect, window: Period, marked: "pd.Series[bool] | None" = None
) -> Departure:
    """In the stretch of the window where it is surest. A fault seldom keeps to its recorded times."""
    affected = calls[effect.value] if marked is None else marked
    steps = int(np.clip((window.end - window.start) // _FINEST_STEP, 1, _MOST_STEPS))
    edges = np.linspace(window.start, window.end, steps + 1)
    during = calls["during"]
    calls_until = np.searchsorted(calls["time"][during], edges)
    affected_until = np.searchsorted(calls["time"][during & affected], edges)
    first, last = np.array(list(combinations(range(steps + 1), 2))).T
    in_stretch = calls_until[last] - calls_until[first]
    affected_in_stretch = affected_until[last] - affected_until[first]
    p = _fisher(calls["before"].sum(), (calls["before"] & affected).sum(), in_stretch, affected_in_stretch)
    best = np.lexsort((first - last, -affected_in_stretch, p))[0]  # of equally sure ones, the fullest and longest
    return departure(calls, effect, Period(float(edges[first[best]]), float(edges[last[best]])), marked)


def query_for(telemetry: Telemetry, found: Contrast, calls: Calls, counted: Departure) -> str:
    """DuckDB's SQL that gives the departure's counts and waits again, from the files."""
    chosen = [f"caller = {literal(calls.caller)}", f"service = {literal(calls.service)}"]
    narrowed = ["true"]
    if calls.operations:
        narrowed.append(f"operation IN ({', '.join(map(literal, calls.operations))})")
    if calls.reaching:
        narrowed.append(f"trace_id IN (SELECT trace_id FROM requests WHERE service = {literal(calls.reaching)})")
    return f"""{telemetry.requests_from_files(period_to_read(found.window))},
    calls AS (
        SELECT *, {found.before_sql} AS is_before, {counted.stretch.sql} AS is_during,
               coalesce(median(wait) FILTER (is_before) OVER (PARTITION BY operation),
                        median(wait) FILTER (is_before) OVER ()) AS usual,
               wait - usual > greatest({SLOWER_BY} * usual, {LEAST_EXCESS}) AS slow
        FROM requests
        WHERE {" AND ".join(chosen)}
    )
    SELECT count(*) FILTER (is_before) AS calls_before,
           count(*) FILTER (is_before AND {counted.effect}) AS affected_before,
           count(*) FILTER (is_during) AS calls_during,
           count(*) FILTER (is_during AND {counted.effect}) AS affected_during,
           median(wait) FILTER (is_before) AS wait_before,
           median(wait) FILTER (is_during) AS wait_during
    FROM calls
    WHERE {" AND ".join(narrowed)}"""


def _fisher(*counts: object) -> "np.ndarray":
    """The chance of this many affected calls in the stretch, or more, if it were like the baseline."""
    from scipy.stats import hypergeom

    calls_before, affected_before, calls_during, affected_during = map(np.asarray, counts)
    all_calls = calls_before + calls_during
    p = hypergeom.sf(affected_during - 1, np.maximum(all_calls, 1), affected_before + affected_during, calls_during)
    return np.asarray(np.where((calls_before > 0) & (calls_during > 0), p, 1.0))
