"""Metrics that leave their usual level and stay away from it. For the cards `rank` and `onset`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pitfalls.telemetry.cards.scene import Scene
from pitfalls.telemetry.recording import Kind

LEAST_SCORE = 6  # spreads from the usual level
_FEWEST_SAMPLES = 5  # for a baseline
_LEAST_SPREAD = 0.02  # as a share of the level; a flat series would otherwise score without bound
_MAD_TO_DEVIATION = 1.4826

_SERIES = """
    SELECT service, name, list(time ORDER BY time) AS times, list(value ORDER BY time) AS "values"
    FROM (SELECT service, name, time, avg(value) AS value FROM seen_metrics WHERE isfinite(value) GROUP BY ALL)
    GROUP BY ALL
    HAVING max(time) >= {start!r}
    ORDER BY ALL"""


@dataclass(frozen=True, slots=True)
class Shift:
    component: str
    metric: str
    usual: float
    peak: float
    score: float  # how many spreads it was from the usual level, in two samples running
    start: float  # the time of the first sample that was away
    samples: int  # that were away in a row


@dataclass(frozen=True, slots=True)
class Shifts:
    found: list[Shift]  # the largest first
    components: list[str]  # all that have a metric in the window
    series: int  # how many were examined


def find_shifts(scene: Scene) -> Shifts:
    table = scene.rows(_SERIES.format(start=scene.window.start), Kind.METRICS)
    found = []
    for component, metric, times, values in table.itertuples(index=False):
        times = np.asarray(times)
        during = (times >= scene.window.start) & (times < scene.window.end)
        if shift := _shift(component, metric, times, np.asarray(values), during):
            found.append(shift)
    found.sort(key=lambda shift: -shift.score)
    return Shifts(found, sorted(table["service"].unique()), len(table))


def shift_table(scene: Scene, shifts: list[Shift]) -> pd.DataFrame:
    rows = [
        {
            "component": shift.component,
            "metric": shift.metric,
            "usual": f"{shift.usual:.4g}",
            "peak": f"{shift.peak:.4g}",
            "score": round(shift.score),
            "from": scene.clock(shift.start),
            "samples": shift.samples,
        }
        for shift in shifts
    ]
    return pd.DataFrame(rows)


def _shift(
    component: str, metric: str, times: NDArray[np.float64], values: NDArray[np.float64], during: NDArray[np.bool_]
) -> Shift | None:
    """Without enough earlier samples the series is its own baseline, which serves while a fault is the exception."""
    baseline = values[~during] if (~during).sum() >= _FEWEST_SAMPLES else values
    times, values = times[during], values[during]
    if len(baseline) < _FEWEST_SAMPLES or len(values) < 2:
        return None
    usual = float(np.median(baseline))
    spread = _MAD_TO_DEVIATION * float(np.median(np.abs(baseline - usual)))
    floor = _LEAST_SPREAD * np.maximum(abs(usual), np.abs(values))
    scores = (values - usual) / np.maximum(np.maximum(spread, floor), np.finfo(float).tiny)

    same_way = scores[:-1] * scores[1:] > 0
    held = np.where(same_way, np.minimum(np.abs(scores[:-1]), np.abs(scores[1:])), 0)
    best = int(held.argmax())
    if held[best] < LEAST_SCORE:
        return None
    is_away = scores * np.sign(scores[best]) >= max(LEAST_SCORE, held[best] / 2)
    first, last = best, best + 1
    while first > 0 and is_away[first - 1]:
        first -= 1
    while last + 1 < len(values) and is_away[last + 1]:
        last += 1
    away = values[first : last + 1]
    peak = float(away[np.abs(away - usual).argmax()])
    return Shift(component, metric, usual, peak, float(held[best]), float(times[first]), len(away))
