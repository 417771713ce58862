"""Checking the edges that an agent claims, with no truth. An edge holds where a callee's trouble reaches its caller."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pitfalls.taxonomy.edge_check import Call, EdgeCheck, Finding
from pitfalls.taxonomy.injection import Effect
from pitfalls.taxonomy.scoring.graphs import Edge
from pitfalls.telemetry.attribution import MOST
from pitfalls.telemetry.baseline import contrast
from pitfalls.telemetry.departures import (
    FEWEST_CALLS,
    HOP_LEVEL,
    Calls,
    Departure,
    clearest_departure,
    departure,
)
from pitfalls.telemetry.paths import shows_failures
from pitfalls.telemetry.reading import Period, Telemetry

_PLOTTED_CALLS = 100  # of the baseline, and as many of the fault
_SAME_TIME = 30.0  # seconds by which two onsets can differ and still not be in an order
_NO_BASELINE = "there are no traces from before that time to compare with"
_MORE_LOAD = 2  # times as many calls a second


def check_edges(
    telemetry: Telemetry, edges: Sequence[Edge], window: Period, faults: Sequence[Period]
) -> list[EdgeCheck]:
    """`faults` are the known injections, which the baseline keeps clear of."""
    requests = contrast(telemetry, window, faults).requests
    times = requests["time"][requests["during"]]
    if requests["before"].any() or times.empty:
        return _check_all(telemetry, edges, requests, window)
    # The recording begins within the window, so its first third has to serve. The fault may lie there.
    rest = Period(float(times.min() + (times.max() - times.min()) / 3), window.end)
    checks = _check_all(telemetry, edges, contrast(telemetry, rest, faults).requests, rest)
    for place, check in enumerate(checks):
        if check.calls and check.finding is Finding.CONTRADICTED:
            checks[place] = replace(check, finding=Finding.NOT_OBSERVABLE, reason=_NO_BASELINE)
    return checks


def _check_all(telemetry: Telemetry, edges: Sequence[Edge], requests: pd.DataFrame, window: Period) -> list[EdgeCheck]:
    checks = []
    for cause, effect in edges:
        callee, caller = telemetry.service_named(cause), telemetry.service_named(effect)
        if not requests["during"].any():
            checks.append(EdgeCheck(cause, effect, Finding.NOT_OBSERVABLE, "there are no traces of that time"))
        elif not callee or not caller:
            checks.append(
                EdgeCheck(cause, effect, Finding.NOT_OBSERVABLE, f"no trace shows {effect if callee else cause}")
            )
        elif callee == caller:
            checks.append(EdgeCheck(cause, effect, Finding.NOT_OBSERVABLE, f"both ends lie within {callee}"))
        else:
            checks.append(_check(telemetry, (cause, effect), Calls(caller, callee), requests, window))
    return checks


def _check(telemetry: Telemetry, edge: Edge, between: Calls, requests: pd.DataFrame, window: Period) -> EdgeCheck:
    calls = between.among(requests)
    if calls.empty:
        return EdgeCheck(*edge, *_without_calls(between, requests))
    changed = _surest(calls, window)
    if not changed.stands_out:
        return EdgeCheck(*edge, *_without_a_change(calls, changed, window), calls=_sample(calls, window))
    if changed.effect is Effect.FAILED and not shows_failures(telemetry, requests, between.caller):
        finding, reason = Finding.SUPPORTED, f"{changed}; {between.caller} records no failures of its own"
    else:
        finding, reason = _at_the_caller(between.caller, requests, calls, changed, window)
    return EdgeCheck(*edge, finding, reason, calls=_sample(calls, changed.stretch))


def _surest(calls: pd.DataFrame, window: Period) -> Departure:
    tried = [clearest_departure(calls, effect, window) for effect in Effect]
    return min(tried, key=lambda each: (not each.stands_out, each.p))


def _without_calls(between: Calls, requests: pd.DataFrame) -> tuple[Finding, str]:
    """A caller can harm its callee by load, which counting calls can make plausible and cannot prove."""
    reverse = Calls(between.service, between.caller).among(requests)
    if reverse.empty:
        return Finding.CONTRADICTED, f"no such call: neither of {between.service} and {between.caller} calls the other"
    direction = f"{between.service} calls {between.caller}"
    if _calls_a_second(reverse, requests, "during") >= _MORE_LOAD * _calls_a_second(reverse, requests, "before") > 0:
        return (
            Finding.NOT_OBSERVABLE,
            f"{direction}, at least twice as often as before, and harm by load is not checked",
        )
    return Finding.CONTRADICTED, f"no such call: {direction}, and not the other way round"


def _calls_a_second(calls: pd.DataFrame, requests: pd.DataFrame, period: str) -> float:
    """Over the tens of seconds that have any trace, since a recording can have gaps."""
    recorded_seconds = 10 * (requests.loc[requests[period], "time"] // 10).nunique()
    return float(calls[period].sum() / max(recorded_seconds, 1))


def _without_a_change(calls: pd.DataFrame, surest: Departure, window: Period) -> tuple[Finding, str]:
    overall = departure(calls, surest.effect, window)
    may_have_changed = surest.holds(HOP_LEVEL) and surest.is_in_most
    if may_have_changed or min(overall.calls_before, overall.calls_during) < FEWEST_CALLS:
        return Finding.NOT_OBSERVABLE, f"too few calls to tell: {surest}"
    return Finding.CONTRADICTED, f"no change: {overall}"


def _at_the_caller(
    caller: str, requests: pd.DataFrame, calls: pd.DataFrame, changed: Departure, window: Period
) -> tuple[Finding, str]:
    """The requests that made the calls have to depart too, and no earlier."""
    callers_requests = requests.iloc[np.unique(calls["parent"][calls["parent"] >= 0])]
    meanwhile = [departure(callers_requests, effect, changed.stretch) for effect in Effect]
    if not any(each.holds(HOP_LEVEL) for each in meanwhile):
        if any(each.is_in_most for each in meanwhile):
            return Finding.NOT_OBSERVABLE, f"{changed}, but the requests of {caller} were often like that before"
        added = changed.wait_during - changed.wait_before
        passed_on = meanwhile[0].wait_during - meanwhile[0].wait_before
        if changed.effect is Effect.SLOW and passed_on >= MOST * added > 0:
            too_little = f"the requests of {caller} took {1000 * passed_on:,.0f} ms more, too little to count as slow"
            return Finding.NOT_OBSERVABLE, f"{changed}, and {too_little}"
        return Finding.CONTRADICTED, f"no change: {changed}, but the requests of {caller} were as ever"

    felt = _surest(callers_requests, window)
    earlier = Period(felt.stretch.start, changed.stretch.start)
    if earlier.end - earlier.start > _SAME_TIME and felt.stretch.overlaps(changed.stretch):
        had_begun = departure(callers_requests, felt.effect, earlier).stands_out
        if had_begun and not any(departure(calls, effect, earlier).holds(HOP_LEVEL) for effect in Effect):
            lead = earlier.end - earlier.start
            return Finding.CONTRADICTED, f"wrong order: {caller} changed about {lead:,.0f} s before these calls did"
    return Finding.SUPPORTED, str(changed)


def _sample(calls: pd.DataFrame, stretch: Period) -> tuple[Call, ...]:
    in_stretch = calls["during"] & calls["time"].between(*stretch, inclusive="left")
    sample = []
    for during, chosen in ((False, calls[calls["before"]]), (True, calls[in_stretch])):
        spread = chosen.iloc[:: len(chosen) // _PLOTTED_CALLS + 1].dropna(subset="wait")
        pairs = zip(spread["wait"], spread["failed"], strict=True)
        sample += [Call(round(float(wait), 5), bool(failed), during) for wait, failed in pairs]
    return tuple(sample)
