"""A chart of estimates with their intervals, one line of the chart a measure."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from pitfalls.app.dashboard.widgets import GREY, LEGEND, chart_text, named_axis

# Paul Tol's colours, which leave the categories' own free; shapes tell the series apart without colour too.
_COLOURS = ("#cc6677", "#7f7fd5", "#999933", "#aa4499", "#44aa99", "#b07d48", GREY)
_SHAPES = ("circle", "square", "diamond", "triangle-up", "triangle-down", "x")


def interval_chart(
    points: pd.DataFrame, names: Mapping[str, str], notes: Mapping[str, str], *, line: float | None = None
) -> go.Figure:
    """`points` has the columns measure, series, value, low and high; a click gives back the first two.

    `names` labels the measures on the left and sets their order. `notes`, in Plotly's HTML, stand on the right.
    """
    rows = {measure: row for row, measure in enumerate(names)}
    series = list(points.dropna(subset="value").groupby("series", sort=False))
    figure = go.Figure()
    for number, (name, own) in enumerate(series):
        colour = _COLOURS[number % len(_COLOURS)] if len(series) > 1 else GREY
        figure.add_scatter(
            name=chart_text(name),
            mode="markers",
            x=own.value,
            y=own.measure.map(rows) + 0.7 * ((number + 0.5) / len(series) - 0.5),
            marker={"color": own.get("colour", colour), "symbol": _SHAPES[number % len(_SHAPES)], "size": 9},
            error_x={"array": own.high - own.value, "arrayminus": own.value - own.low, "color": colour, "width": 0},
            customdata=[[measure, name] for measure in own.measure],
            hovertext=[
                f"{chart_text(name)}: {value:.1%} (95% interval {low:.1%} to {high:.1%})"
                for value, low, high in zip(own.value, own.low, own.high, strict=True)
            ],
            hoverinfo="text",
        )
    for row in range(0, len(rows), 2):
        figure.add_shape(
            type="rect",
            xref="paper",
            x0=0,
            x1=1,
            y0=row - 0.5,
            y1=row + 0.5,
            fillcolor="rgba(136,136,136,0.08)",
            line_width=0,
        )
    if line is not None:
        figure.add_shape(type="line", yref="paper", x0=line, x1=line, y0=0, y1=1, line={"color": GREY, "dash": "dot"})
    side = named_axis(names.values())
    figure.add_scatter(x=[], y=[], yaxis="y2", showlegend=False)  # an axis is drawn only if a trace uses it
    return figure.update_layout(
        height=max(31, 9 * len(series)) * len(rows) + 80,
        margin={"l": 0, "r": 0, "t": 10, "b": 0},
        showlegend=len(series) > 1,
        legend=LEGEND,
        xaxis={"tickformat": ".0%", "fixedrange": True, "showgrid": True, "zeroline": False, "rangemode": "tozero"},
        yaxis=side,
        yaxis2=side | {"ticktext": [notes.get(measure, "") for measure in rows], "side": "right", "overlaying": "y"},
    )
