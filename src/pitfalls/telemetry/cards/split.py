"""The card `split`: a component's time, divided among its own work, its links and its callees."""

import pandas as pd

from pitfalls.telemetry.cards.scene import Exhibit, Scene

_LINKS = "A link is the time between a client span and the request that it made: the network, and queues."
_NO_LINKS = (
    "These traces have no client spans, so time on the network counts as own work, of the component or of its caller. "
    "Only metrics can tell the two apart."
)


def split(scene: Scene, component: str) -> list[Exhibit]:
    title = "Where its time went: milliseconds for each call, before and in the window"
    if lack := scene.lack_of_traces:
        return [Exhibit(title, note=lack)]
    service = scene.traced(component)
    requests = scene.requests
    served = requests[requests["service"] == service]
    made = requests[requests["caller"] == service]

    rows = [_row("all that its callers wait", served, served["wait"]), _row("its own work", served, served["own"])]
    for caller, calls in served.groupby("caller"):
        rows.append(_row(f"link from {caller}", calls, calls["transit"]))
    for callee, calls in made.groupby("service"):
        rows.append(_row(f"link to {callee}", calls, calls["transit"]))
        rows.append(_row(f"inside {callee}", calls, calls["wait"] - calls["transit"].fillna(0)))
    table = pd.DataFrame([row for row in rows if row["calls"]])
    has_links = served["transit"].notna().any() or made["transit"].notna().any()
    return [Exhibit(title, table, _LINKS if has_links else _NO_LINKS)]


def _row(part: str, calls: pd.DataFrame, seconds: "pd.Series[float]") -> dict[str, object]:
    """The 90th percentile shows a fault that fills only a part of the window."""
    before = 1000 * seconds[calls["before"]].dropna()
    during = 1000 * seconds[calls["during"]].dropna()
    return {
        "part": part,
        "calls_before": len(before),
        "calls": len(during),
        "median_before": round(before.median(), 1) if len(before) else None,
        "median": round(during.median(), 1) if len(during) else None,
        "p90_before": round(before.quantile(0.9), 1) if len(before) else None,
        "p90": round(during.quantile(0.9), 1) if len(during) else None,
    }
