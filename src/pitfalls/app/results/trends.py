"""Accuracy or a pitfall's rate from period to period, and its chart. For the Overview."""

from dataclasses import dataclass
from datetime import timedelta

import pandas as pd
import plotly.graph_objects as go

from pitfalls.app.results import rate_tables
from pitfalls.app.results.chart_style import COLOURS, GREY, chart_text
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.timeline import ConfigChange, config_changes, timeline
from pitfalls.taxonomy.pitfall import Category

ACCURACY = "accuracy"

_SHORTEST = timedelta(days=3)  # runs that were all made within this are a study, and have no trend
_LONGEST_BY = {"day": timedelta(days=20), "week": timedelta(weeks=40)}  # beyond both, by month
_LENGTHS = {"day": pd.DateOffset(days=1), "week": pd.DateOffset(weeks=1), "month": pd.DateOffset(months=1)}
_HEIGHT = 260  # pixels
_LONGEST_NAME = 24


@dataclass(frozen=True, slots=True)
class Trend:
    by: str  # day, week or month
    table: pd.DataFrame  # of `scores`, or one pitfall's rows of `stats`
    points: pd.DataFrame  # a row for each period with a figure: begins hits total value ci_low ci_high since until
    changes: list[ConfigChange]
    undated: int  # runs that are in no period


def period_for(store: Store, filters: Filters) -> str:
    """The one that suits how long the runs span. Empty if that is too short for a trend."""
    first, last, _ = timeline(store, filters)
    if not first or not last or last - first < _SHORTEST:
        return ""
    return next((by for by, longest in _LONGEST_BY.items() if last - first <= longest), "month")


def trend(store: Store, by: str, measure: str, filters: Filters) -> Trend:
    """`measure` is ACCURACY or a pitfall's id."""
    with store.reading():
        if measure == ACCURACY:
            table = rate_tables.scores(store, by, filters)
            columns = {"right": "hits", "scored": "total", "strict": "value"}
        else:
            rates = rate_tables.rates(store, by, filters)
            table = rates[rates["pitfall"] == measure]
            columns = {"present": "hits", "assessed": "total", "rate": "value"}
        changes = config_changes(store, filters)
        undated = timeline(store, filters).undated
    points = table[[by, *columns, "ci_low", "ci_high"]].rename(columns={by: "begins", **columns})
    points = points[(points["begins"] != "") & (points["total"] > 0)]
    return Trend(by, table, _with_ends(points, by, filters), changes, undated)


def trend_chart(found: Trend) -> go.Figure:
    """A click gives the period's `since` and `until`."""
    points = found.points
    begins = pd.to_datetime(points["begins"])
    middles = begins + (begins + _LENGTHS[found.by] - begins) / 2  # so that a change stands on the right side of each
    hover_texts = [
        f"{found.by.capitalize()} of {row.begins}: {row.hits:,} of {row.total:,}, "
        f"{row.value:.0%} (95% interval {row.ci_low:.0%} to {row.ci_high:.0%})"
        for row in points.itertuples()
    ]
    colour = COLOURS[Category.REASONING]
    above, below = points["ci_high"] - points["value"], points["value"] - points["ci_low"]
    line = go.Scatter(
        x=middles,
        y=points["value"],
        mode="lines+markers",
        line={"color": colour, "width": 1.5},
        marker={"size": 9},
        error_y={"array": above, "arrayminus": below, "color": colour, "width": 0},
        customdata=points[["since", "until"]].to_numpy().tolist(),
        hovertext=hover_texts,
        hoverinfo="text",
    )
    figure = go.Figure(line)
    for time, config in found.changes:
        figure.add_shape(type="line", yref="paper", x0=time, x1=time, y0=0, y1=1, line={"color": GREY, "dash": "dot"})
        name = chart_text(config[-_LONGEST_NAME:])
        figure.add_annotation(x=time, y=1, yref="paper", yanchor="bottom", text=f"→ {name}", showarrow=False)
    return figure.update_layout(
        height=_HEIGHT,
        margin={"l": 0, "r": 0, "t": 24, "b": 0},
        xaxis={"fixedrange": True},
        yaxis={"tickformat": ".0%", "range": [-0.04, 1.04], "fixedrange": True},
    )


def _with_ends(points: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    """With each period's first and last instant as text. The filters may cut the first period and the last short."""
    since, until = [], []
    for begins in pd.to_datetime(points["begins"]):
        ends = begins + _LENGTHS[by] - timedelta.resolution
        first = max(begins, filters.since or begins)
        last = min(ends, filters.until or ends)
        since.append(f"{first:%Y-%m-%d}" if first == begins else first.isoformat())
        until.append(f"{last:%Y-%m-%d}" if last == ends else last.isoformat())
    return points.assign(since=since, until=until)
