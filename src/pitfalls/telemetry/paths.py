"""PAVE (arXiv 2606.27154): from a known injection forward, hop by hop, to where requests enter the system.

A hop holds if the caller's calls depart from their baseline, and most of the affected ones are affected through a
request of the injected service that they contain. So no effect can come before its cause.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from pitfalls.taxonomy.injection import Effect, Injection
from pitfalls.taxonomy.scoring.graphs import is_load_generator, reached_from
from pitfalls.telemetry.attribution import MOST, above, explained_by
from pitfalls.telemetry.baseline import Contrast, contrast, is_slow
from pitfalls.telemetry.departures import (
    HOP_LEVEL,
    Calls,
    Departure,
    clearest_departure,
    departure,
    query_for,
)
from pitfalls.telemetry.reading import Period, Telemetry

OUTSIDE = ""  # the caller of an entry service
_USUAL_LENGTH = 180.0  # seconds, of a fault whose end is not recorded


@dataclass(frozen=True, slots=True)
class Hop:
    """The effect of `cause` on the service that calls it."""

    cause: str
    effect: str
    departure: Departure
    query: str  # gives the departure's figures again


@dataclass(frozen=True, slots=True)
class Verification:
    injection: Injection
    recording: str  # the name of the one in which it was looked for
    service: str  # the injected one, as the traces name it
    origin: Departure | None = None  # of the calls that it explains; None if the fault did not show there
    hops: list[Hop] = field(default_factory=list)  # those on a path to an entry service
    alarms: list[str] = field(default_factory=list)  # the entry services that were reached
    broke_off: str = ""  # where and why, if none was

    @property
    def verified(self) -> bool:
        return bool(self.alarms)


def window_of(injection: Injection, others: Sequence[Injection] = ()) -> Period:
    """Without a recorded end it lasts three minutes, or until the next injection."""
    start = injection.start.timestamp()
    if injection.end:
        return Period(start, injection.end.timestamp())
    later_starts = [other.start.timestamp() for other in others if other.start.timestamp() > start + 60]
    return Period(start, min([start + _USUAL_LENGTH, *later_starts]))


def verify(telemetry: Telemetry, injection: Injection, others: Sequence[Injection]) -> Verification:
    """`others` are all that is known to have been injected, which the baseline keeps clear of."""
    service = telemetry.service_named(injection.service) or injection.service
    unverified = Verification(injection, telemetry.recording.name, service)
    found = contrast(telemetry, window_of(injection, others), [window_of(other, others) for other in others])
    if lack := _what_is_lacking(found.requests, service):
        return replace(unverified, broke_off=lack)
    if Effect.SLOW not in injection.effects and not telemetry.can_show_failures(service):
        return replace(unverified, broke_off=f"at {service}: with no status and no logs, a failure cannot be seen")

    explained = explained_by(found.requests, service, telemetry.service_named(injection.other_end) or "")
    own = found.requests[found.requests["service"] == service]
    tried = [
        clearest_departure(own, effect, found.window, explained[effect][own.index]) for effect in injection.effects
    ]
    holding = [each for each in tried if each.stands_out]
    if not holding:
        return replace(unverified, broke_off=_why_not_at_origin(own, service, injection, found.window))
    origin = min(holding, key=lambda each: each.p)
    return _follow(_Walk(telemetry, found, service, explained, origin.stretch), replace(unverified, origin=origin))


@dataclass(frozen=True, slots=True)
class _Walk:
    """The tests of the hops of one fault, all in the stretch in which it showed at its origin."""

    telemetry: Telemetry
    found: Contrast
    origin: str
    explained: dict[Effect, "pd.Series[bool]"]
    stretch: Period

    def candidates(self) -> list[Calls]:
        """The calls that the traces show above the origin meanwhile."""
        requests = self.found.requests
        on_the_way = requests[above(requests, self.origin) & requests["time"].between(*self.stretch)]
        links = on_the_way.groupby(["caller", "service"])["operation"]
        seen = [Calls(str(caller), str(service), sorted(set(names)), self.origin) for (caller, service), names in links]
        return [calls for calls in seen if calls.caller != OUTSIDE or _is_an_entry(requests, calls.service)]

    def test(self, calls: Calls) -> Departure | None:
        """The surest effect on these calls that the origin explains."""
        rows = calls.among(self.found.requests)
        holding = []
        for effect in Effect:
            counted = departure(rows, effect, self.stretch)
            through_origin = departure(rows, effect, self.stretch, self.explained[effect][rows.index])
            is_explained = through_origin.affected_during >= MOST * counted.affected_during
            if counted.holds(HOP_LEVEL) and is_explained:
                holding.append(counted)
        return min(holding, key=lambda each: each.p, default=None)

    def hop(self, calls: Calls, counted: Departure) -> Hop:
        return Hop(calls.service, calls.caller, counted, query_for(self.telemetry, self.found, calls, counted))


def _is_an_entry(requests: pd.DataFrame, service: str) -> bool:
    """A request whose parent span was lost has no caller either. Where most are so, the client is untraced."""
    own = requests[requests["service"] == service]
    without_caller = own[own["caller"] == OUTSIDE]
    are_roots = without_caller["is_orphan"].mean() <= MOST
    return not is_load_generator(service) and (are_roots or len(without_caller) > MOST * len(own))


def _effect_of(calls: Calls) -> str:
    """Whom the calls' trouble reaches. Scores drop a load generator, so an alarm there could never be reached."""
    return OUTSIDE if is_load_generator(calls.caller) else calls.caller


def _follow(walk: _Walk, begun: Verification) -> Verification:
    candidates = walk.candidates()
    held = {}
    for calls in candidates:
        if counted := walk.test(calls):
            held[calls.service, _effect_of(calls)] = (calls, counted)
    entries = {calls.service for calls in candidates if _effect_of(calls) == OUTSIDE}
    for (cause, effect), (_, counted) in list(held.items()):
        fails_at_an_entry = effect in entries and counted.effect is Effect.FAILED
        if fails_at_an_entry and not shows_failures(walk.telemetry, walk.found.requests, effect):
            held[effect, OUTSIDE] = held[cause, effect]

    reached = reached_from([walk.origin], held)
    leading_out = reached_from([OUTSIDE], [(effect, cause) for cause, effect in held])
    if OUTSIDE not in reached:
        return replace(begun, broke_off=_where_it_broke(reached, list(held), candidates))
    on_a_path = [edge for edge in held if edge[0] in reached and edge[1] in leading_out]
    hops = [walk.hop(*held[cause, effect]) for cause, effect in on_a_path if effect != OUTSIDE]
    return replace(begun, hops=hops, alarms=[cause for cause, effect in on_a_path if effect == OUTSIDE])


def shows_failures(telemetry: Telemetry, requests: pd.DataFrame, service: str) -> bool:
    """A service whose spans have no status, and that logs no error, is taken to pass a failed call on."""
    return telemetry.has_status(service) or bool(requests.loc[requests["service"] == service, "failed"].any())


def _what_is_lacking(requests: pd.DataFrame, service: str) -> str:
    own = requests[requests["service"] == service]
    if not requests["during"].any():
        return "there are no traces of that time"
    if own.empty:
        return f"no trace shows {service}"
    if requests["service"].nunique() > 1 and (requests["caller"] == OUTSIDE).all():
        return "no span has a parent in another service, so the traces do not show who calls whom"
    if not own["before"].any():
        return f"at {service}: there are no fault-free calls to compare with"
    if not own["during"].any():
        return f"at {service}: no call reached it meanwhile"
    return ""


def _why_not_at_origin(own: pd.DataFrame, service: str, injection: Injection, window: Period) -> str:
    """Its calls may be as ever, or be affected by something further down."""
    for effect in injection.effects:
        counted = clearest_departure(own, effect, window)
        if counted.stands_out:
            why = "the time is spent elsewhere" if effect is Effect.SLOW else "the failures begin further down"
            return f"at {service}: {counted}, but {why}"
    if Effect.SLOW in injection.effects:
        own_work = clearest_departure(own, Effect.SLOW, window, is_slow(own["excess_own"], own["usual_own"]))
        if own_work.stands_out:
            return f"at {service}: in its own work {own_work}, but its callers hardly waited longer"
    overall = departure(own, injection.effects[0], window)
    was_rare = 2 * overall.affected_before < overall.calls_before
    if overall.is_in_most and was_rare:
        return f"at {service}: too few calls to tell, as {overall}"
    blind_spot = "; a delay on the way to it would take client spans to see" if _lacks_client_spans(own) else ""
    return f"at {service}: nothing visible, as {overall}{blind_spot}"


def _lacks_client_spans(own: pd.DataFrame) -> bool:
    called = own[own["caller"] != OUTSIDE]
    return not called.empty and bool(called["transit"].isna().all())


def _where_it_broke(reached: set[str], held: Sequence[tuple[str, str]], candidates: Sequence[Calls]) -> str:
    """At the services that the effect reached and did not leave."""
    last = sorted(reached - {cause for cause, _ in held}) or sorted(reached)
    reasons = []
    for service in last:
        callers = sorted(calls.caller or "its users" for calls in candidates if calls.service == service)
        why = (
            f"no clear effect on the calls from {', '.join(callers)}"
            if callers
            else "the spans of its callers are missing"
        )
        reasons.append(f"at {service}: {why}")
    return "; ".join(reasons)
