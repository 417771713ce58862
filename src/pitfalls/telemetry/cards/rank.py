"""The card `rank`: every component by how much it changed, in traces, metrics and logs."""

from collections import Counter

import pandas as pd

from pitfalls.taxonomy.injection import Effect
from pitfalls.telemetry.attribution import explained_by
from pitfalls.telemetry.cards.scene import Exhibit, Scene, top
from pitfalls.telemetry.cards.shifts import find_shifts, shift_table
from pitfalls.telemetry.departures import FEWEST_CALLS, HOP_LEVEL, Departure, clearest_departure
from pitfalls.telemetry.recording import Kind

_MOST_ROWS = 15
_METRICS_A_COMPONENT = 3

_ERRORS = """
    SELECT service AS component,
           count(*) FILTER (during AND is_error) AS errors, count(*) FILTER (during) AS lines,
           count(*) FILTER (NOT during AND is_error) AS errors_before, count(*) FILTER (NOT during) AS lines_before,
           min(time) FILTER (during AND is_error) AS first
    FROM seen
    GROUP BY ALL
    HAVING lines > 0
    ORDER BY errors - errors_before * lines / greatest(lines_before, 1) DESC, component"""


def rank(scene: Scene) -> list[Exhibit]:
    return [_by_traces(scene), _by_metrics(scene), _by_logs(scene)]


def own_departures(scene: Scene) -> list[tuple[str, Departure]]:
    """The services whose calls are slow or fail more often because of themselves, the surest first."""
    requests = scene.requests
    affected = requests["during"] & (requests["slow"] | requests["failed"])
    counts = requests.loc[affected, "service"].value_counts()
    found = []
    for service in sorted(counts.index[counts >= FEWEST_CALLS]):
        own = requests[requests["service"] == service]
        explained = explained_by(requests, service)
        for effect in Effect:
            departure = clearest_departure(own, effect, scene.window, explained[effect][own.index])
            if departure.holds(HOP_LEVEL):
                found.append((service, departure))
    return sorted(found, key=lambda each: (not each[1].stands_out, each[1].p))


def departure_table(scene: Scene, departures: list[tuple[str, Departure]]) -> pd.DataFrame:
    during = scene.requests[scene.requests["during"]]
    rows = []
    for service, departure in departures:
        in_stretch = during["time"].between(*departure.stretch, inclusive="left")
        times = during["time"][in_stretch & (during["service"] == service) & during[departure.effect.value]]
        rows.append(
            {
                "component": service,
                "effect": departure.effect.value,
                "evidence": "strong" if departure.stands_out else "weak",
                "calls": f"{departure.affected_during} of {departure.calls_during}",
                "before": f"{departure.affected_before} of {departure.calls_before}",
                "median_ms": f"{1000 * departure.wait_before:.0f} -> {1000 * departure.wait_during:.0f}",
                "from": scene.clock(times.min()),
                "until": scene.clock(times.max()),
            }
        )
    return pd.DataFrame(rows)


def _by_traces(scene: Scene) -> Exhibit:
    title = "Traces: calls that were slow or failed because of the component itself, and not of what it calls"
    if lack := scene.lack_of_traces:
        return Exhibit(title, note=lack)
    table, rest = top(departure_table(scene, own_departures(scene)), _MOST_ROWS)
    during = scene.requests[scene.requests["during"]]
    covered = f"{scene.clock(during['time'].min())} to {scene.clock(during['time'].max())}"
    return Exhibit(title, table, f"Examined {during['service'].nunique()} components, in traces from {covered}.{rest}")


def _by_metrics(scene: Scene) -> Exhibit:
    title = "Metrics: those that left their usual level for two samples or more"
    shifts = find_shifts(scene)
    if not shifts.series:
        return Exhibit(title, note="There are no metrics in this window.")
    shown: Counter[str] = Counter()
    largest = []
    for shift in shifts.found:
        shown[shift.component] += 1
        if shown[shift.component] <= _METRICS_A_COMPONENT:
            largest.append(shift)
    note = (
        f"Examined {shifts.series:,} series of {len(shifts.components)} components, of which {len(shifts.found):,} "
        f"series of {len(shown)} components moved. The card `onset` lists all of one component's."
    )
    return Exhibit(title, shift_table(scene, largest[:_MOST_ROWS]), note)


def _by_logs(scene: Scene) -> Exhibit:
    title = "Logs: lines at the level of an error"
    counts = scene.rows(Kind.LOGS, _ERRORS)
    if counts.empty:
        return Exhibit(title, note="There are no logs in this window.")
    table, rest = top(counts[counts["errors"] > 0], _MOST_ROWS)
    table = table.assign(first=table["first"].map(scene.clock))
    return Exhibit(title, table, f"Examined {len(counts)} components. Errors that were there before are noise.{rest}")
