"""The card `rank`: every component by how much it changed, in traces, metrics and logs."""

from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from pitfalls.taxonomy.injection import Effect
from pitfalls.telemetry.attribution import explained_by
from pitfalls.telemetry.cards.scene import Exhibit, Scene, top
from pitfalls.telemetry.cards.shifts import Shift, find_shifts, shift_table
from pitfalls.telemetry.departures import FEWEST_CALLS, HOP_LEVEL, Departure, clearest_departure
from pitfalls.telemetry.recording import Kind

_MOST_ROWS = 15
_MOST_METRICS = 25
_FAILURE_AS_WAIT = 0.5  # seconds, to put failures and delays in one order
_CHRONIC = 0.05  # the share of calls that failed before, from which more failures may be a mere burst of those

_ERRORS = """
    SELECT service AS component,
           count(*) FILTER (during AND is_error) AS errors, count(*) FILTER (during) AS lines,
           count(*) FILTER (NOT during AND is_error) AS errors_before, count(*) FILTER (NOT during) AS lines_before,
           min(time) FILTER (during AND is_error) AS first
    FROM seen_logs
    GROUP BY ALL
    HAVING lines > 0
    ORDER BY errors - errors_before * lines / greatest(lines_before, 1) DESC, component"""


class Trouble(NamedTuple):
    """Calls of a service that were slow, or failed, more often than before and because of the service itself."""

    service: str
    departure: Departure
    added: float  # seconds; the median of those calls over their usual time
    first: float  # this and the next are the times of those calls
    last: float

    @property
    def evidence(self) -> str:
        before = self.departure.affected_before / self.departure.calls_before
        if self.departure.effect is Effect.FAILED and before >= _CHRONIC:
            return "chronic"
        return "strong" if self.departure.stands_out else "weak"


def rank(scene: Scene) -> list[Exhibit]:
    return [_by_traces(scene), _by_metrics(scene), _by_logs(scene)]


def troubles(scene: Scene) -> list[Trouble]:
    """The strong ones first, and of those the largest: a busy service is sure to differ, if only by little."""
    requests = scene.requests
    affected = requests["during"] & (requests["slow"] | requests["failed"])
    counts = requests.loc[affected, "service"].value_counts()
    found = []
    for service in sorted(counts.index[counts >= FEWEST_CALLS]):
        own = requests[requests["service"] == service]
        explained = explained_by(requests, service)
        for effect in Effect:
            marked = explained[effect][own.index]
            departure = clearest_departure(own, effect, scene.window, marked)
            if departure.holds(HOP_LEVEL):
                calls = own[marked & own["during"] & own["time"].between(*departure.stretch, inclusive="left")]
                times = calls["time"]
                found.append(Trouble(service, departure, calls["excess_wait"].median(), times.min(), times.max()))
    return sorted(found, key=_place)


def _place(trouble: Trouble) -> tuple[bool, float]:
    size = _FAILURE_AS_WAIT if trouble.departure.effect is Effect.FAILED else trouble.added
    return trouble.evidence != "strong", -size


def trouble_table(scene: Scene, found: list[Trouble]) -> pd.DataFrame:
    rows = []
    for trouble in found:
        departure = trouble.departure
        rows.append(
            {
                "component": trouble.service,
                "effect": departure.effect.value,
                "evidence": trouble.evidence,
                "calls": f"{departure.affected_during} of {departure.calls_during}",
                "before": f"{departure.affected_before} of {departure.calls_before}",
                "usual_ms": round(1000 * departure.wait_before, 1),
                "added_ms": round(1000 * trouble.added, 1),
                "from": scene.clock(trouble.first),
                "until": scene.clock(trouble.last),
            }
        )
    return pd.DataFrame(rows)


def _by_traces(scene: Scene) -> Exhibit:
    title = "Traces: calls that were slow or failed because of the component itself, and not of what it calls"
    if lack := scene.lack_of_traces:
        return Exhibit(title, note=lack)
    table, rest = top(trouble_table(scene, troubles(scene)), _MOST_ROWS)
    during = scene.requests[scene.requests["during"]]
    covered = f"{scene.clock(during['time'].min())} to {scene.clock(during['time'].max())}"
    return Exhibit(title, table, f"Examined {during['service'].nunique()} components, in traces from {covered}.{rest}")


def _by_metrics(scene: Scene) -> Exhibit:
    title = "Metrics: for each, the component in which it moved furthest, for two samples or more"
    shifts = find_shifts(scene)
    if not shifts.series:
        return Exhibit(title, note="There are no metrics in this window.")
    by_metric: dict[str, list[Shift]] = defaultdict(list)
    for shift in shifts.found:
        by_metric[shift.metric].append(shift)
    furthest = [max(same, key=lambda shift: abs(shift.peak - shift.usual)) for same in by_metric.values()]
    furthest.sort(key=lambda shift: -shift.score / len(by_metric[shift.metric]))  # what moves everywhere tells little
    table = shift_table(scene, furthest).assign(moved_in=[len(by_metric[shift.metric]) for shift in furthest])
    table, rest = top(table, _MOST_METRICS)
    examined = f"Examined {shifts.series:,} series of {len(shifts.components)} components."
    return Exhibit(title, table, f"{examined} The card `onset` lists all that moved in one component.{rest}")


def _by_logs(scene: Scene) -> Exhibit:
    title = "Logs: lines at the level of an error"
    counts = scene.rows(_ERRORS, Kind.LOGS)
    if counts.empty:
        return Exhibit(title, note="There are no logs in this window.")
    table, rest = top(counts[counts["errors"] > 0], _MOST_ROWS)
    table = table.assign(first=table["first"].map(scene.clock))
    return Exhibit(title, table, f"Examined {len(counts)} components. Errors that were there before are noise.{rest}")
