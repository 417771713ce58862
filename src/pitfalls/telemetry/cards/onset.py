"""The card `onset`: when one component's trouble began, by each kind of evidence."""

import pandas as pd

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.cards.rank import trouble_table, troubles
from pitfalls.telemetry.cards.scene import Exhibit, Scene, top
from pitfalls.telemetry.cards.shifts import find_shifts, shift_table

_MOST_ROWS = 40
_MINUTE = 60


def onset(scene: Scene, component: str) -> list[Exhibit]:
    """A host or a database can have metrics and no traces."""
    shifts = find_shifts(scene)
    traced = scene.traces.service_named(component)
    if not traced and component not in shifts.components:
        known = sorted({*shifts.components, *scene.requests["service"]}) or ["none"]
        raise PitfallsError(f'No trace or metric of this time shows "{component}". They show: {", ".join(known)}.')

    its_own = [shift for shift in shifts.found if shift.component in (component, traced)]
    table, rest = top(shift_table(scene, sorted(its_own, key=lambda shift: shift.start)), _MOST_ROWS)
    metrics = Exhibit(
        "Its metrics that moved, the earliest first", table, f"A change began by `from` at the latest.{rest}"
    )
    if not traced or scene.lack_of_traces:
        return [metrics, Exhibit("Its calls", note=scene.lack_of_traces or "No trace shows it.")]
    found = [trouble for trouble in troubles(scene) if trouble.service == traced]
    calls = Exhibit("Its calls that were slow or failed because of itself", trouble_table(scene, found))
    return [metrics, calls, _by_minute(scene, traced)]


def _by_minute(scene: Scene, service: str) -> Exhibit:
    requests = scene.requests[scene.requests["during"] & (scene.requests["service"] == service)]
    minutes = requests.groupby(requests["time"] // _MINUTE * _MINUTE)
    table = pd.DataFrame(
        {
            "calls": minutes.size(),
            "slow": minutes["slow"].sum(),
            "failed": minutes["failed"].sum(),
            "median_ms": (1000 * minutes["wait"].median()).round(1),
        }
    )
    table.insert(0, "minute", [scene.clock(time) for time in table.index])
    table, rest = top(table, _MOST_ROWS)
    return Exhibit("All its calls, by minute", table, f"A minute without a row has no traced call.{rest}")
