"""The bar chart of pitfall rates, for `drawing.py`. A point's `customdata` names the runs behind it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from pitfalls.app.results.chart_style import COLOURS, GREY, LEGEND, MARGIN_HEIGHT, ROW_HEIGHT, by_category, named_axis
from pitfalls.app.results.readable import rests_on
from pitfalls.taxonomy.pitfall import Category, Pitfall

_Row = Mapping[Any, Any]

_LONGEST_NAME = 40
_LETTER_WIDTH = 6  # pixels; a letter beyond ASCII is given twice that
_CORRECTED_COLOUR = "#cc79a7"
_RIGHT_OF_THE_BARS = 1.03
_AT_THE_AXIS = 0.01
_PERCENT_AXIS = {
    "tickformat": ".0%",
    "tickvals": [0, 0.25, 0.5, 0.75, 1],
    "range": [0, 1.36],  # with room for the figures
    "fixedrange": True,
    "showgrid": True,
}


def rate_bars(rates: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    """One bar a pitfall, with its interval, the paper's rate and, where there is one, the corrected rate."""
    by_pitfall = {row["pitfall"]: row for row in rates.to_dict("records")}
    pitfalls = [pitfall for pitfall in by_category(catalogue) if pitfall.id in by_pitfall]
    rows = [by_pitfall[pitfall.id] for pitfall in pitfalls]

    figure = go.Figure()
    for category in Category:
        places = [place for place, pitfall in enumerate(pitfalls) if pitfall.category is category]
        figure.add_trace(_bars(category, places, [rows[place] for place in places]))
    figure.add_trace(_figures_in_words(rows))
    figure.add_trace(_papers_rates(pitfalls, rows))
    if "corrected" in rates and rates["corrected"].notna().any():
        figure.add_trace(_corrected_rates(rows))

    names = [_shortened(pitfall.name) for pitfall in pitfalls]
    # Plotly draws a chart once more whenever it has to make room for a label, so the room is given.
    room_for_names = 12 + max(map(_width, names))
    return figure.update_layout(
        height=ROW_HEIGHT * len(pitfalls) + MARGIN_HEIGHT,
        margin={"l": room_for_names, "r": 0, "t": 36, "b": 36},
        barmode="overlay",
        legend=LEGEND,
        xaxis=_PERCENT_AXIS,
        yaxis=named_axis(names),
    )


def verdict_behind(row: _Row) -> str:
    """The Runs page's verdict filter that lists the runs behind a row of rates."""
    if row["assessed"]:
        return "counted"
    if row["rule_only"]:
        return "present"
    if row["unlabelled"]:
        return "unlabelled"
    return "not_assessable"


def _bars(category: Category, places: Sequence[int], rows: Sequence[_Row]) -> go.Bar:
    return go.Bar(
        name=category.capitalize(),
        orientation="h",
        y=places,
        x=[row["rate"] for row in rows],
        width=0.62,
        marker_color=COLOURS[category],
        error_x=_whiskers(rows, "rate", "ci_low", "ci_high"),
        customdata=[[row["pitfall"], "counted"] for row in rows],
        hovertext=["<br>".join(rests_on(row)) for row in rows],
        hoverinfo="text",
    )


def _figures_in_words(rows: Sequence[_Row]) -> go.Scatter:
    return go.Scatter(
        mode="text",
        y=list(range(len(rows))),
        x=[_text_position(row) for row in rows],
        text=[_rate_text(row) for row in rows],
        textposition="middle right",
        cliponaxis=False,
        customdata=[[row["pitfall"], verdict_behind(row)] for row in rows],
        hovertext=["<br>".join(rests_on(row)) for row in rows],
        hoverinfo="text",
        showlegend=False,
    )


def _papers_rates(pitfalls: Sequence[Pitfall], rows: Sequence[_Row]) -> go.Scatter:
    marked = {}
    for place, pitfall in enumerate(pitfalls):
        if pitfall.paper_rate is not None and rows[place]["assessed"]:
            marked[place] = pitfall
    return go.Scatter(
        name="Another study's rate",
        mode="markers",
        y=list(marked),
        x=[pitfall.paper_rate for pitfall in marked.values()],
        marker={"symbol": "diamond", "size": 10, "color": "white", "line": {"color": "#333", "width": 1.5}},
        customdata=[[pitfall.id, "counted"] for pitfall in marked.values()],
        hovertemplate="%{x:.1%} in the paper<extra></extra>",
    )


def _corrected_rates(rows: Sequence[_Row]) -> go.Scatter:
    whiskers = _whiskers(rows, "corrected", "corrected_low", "corrected_high")
    below_the_bar = 0.38
    return go.Scatter(
        name="Corrected by the audit",
        mode="markers",
        y=[place + below_the_bar for place in range(len(rows))],
        x=[row["corrected"] for row in rows],
        error_x=whiskers | {"color": _CORRECTED_COLOUR, "width": 0},
        marker={"size": 8, "color": _CORRECTED_COLOUR},
        hovertemplate="%{x:.1%} corrected<extra></extra>",
    )


def _whiskers(rows: Sequence[_Row], value: str, low: str, high: str) -> dict[str, Any]:
    above = [row[high] - row[value] for row in rows]
    below = [row[value] - row[low] for row in rows]
    return {"array": above, "arrayminus": below, "color": GREY, "thickness": 1.5, "width": 4}


def _text_position(row: _Row) -> float:
    return _RIGHT_OF_THE_BARS if row["assessed"] else _AT_THE_AXIS


def _rate_text(row: _Row) -> str:
    if row["assessed"]:
        return f"<b>{row['rate']:.1%}</b>  {row['present']:,} of {row['assessed']:,}"
    if row["rate_at_least"] > 0:
        return f"<i>Rules prove at least {row['rate_at_least']:.1%}; the rate needs the judge</i>"
    if row["unlabelled"]:
        return "<i>Unlabelled: needs the judge</i>"
    return "<i>Not assessable in these runs</i>"


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _width(name: str) -> int:
    wide_letters = sum(not letter.isascii() for letter in name)
    return _LETTER_WIDTH * (len(name) + wide_letters)
