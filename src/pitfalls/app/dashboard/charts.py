"""The Overview's chart. A point's `customdata` names the runs behind it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from pitfalls.app.dashboard.widgets import COLOURS, GREY, LEGEND, named_axis
from pitfalls.taxonomy.pitfall import Category, Pitfall

_ROW = 31
_LONGEST_NAME = 40
_PERCENT_AXIS = {"tickformat": ".0%", "fixedrange": True, "showgrid": True, "tickvals": [0, 0.25, 0.5, 0.75, 1]}


def rate_bars(rates: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    """One bar a pitfall, with its interval, the paper's rate and, where there is one, the corrected rate."""
    pitfalls = in_order(catalogue)
    rows = {row["pitfall"]: row for row in rates.to_dict("records")}
    figure = go.Figure()
    for category in Category:
        own = [(n, rows[p.id]) for n, p in enumerate(pitfalls) if p.category is category]
        figure.add_bar(
            name=category.capitalize(),
            orientation="h",
            y=[n for n, _ in own],
            x=[row["rate"] for _, row in own],
            width=0.62,
            marker_color=COLOURS[category],
            error_x=_whiskers([row for _, row in own], "rate", "ci_low", "ci_high"),
            customdata=[[row["pitfall"], "counted"] for _, row in own],
            hovertext=["<br>".join(rests_on(row)) for _, row in own],
            hoverinfo="text",
        )
    ordered = [rows[pitfall.id] for pitfall in pitfalls]
    figure.add_scatter(
        mode="text",
        y=list(range(len(ordered))),
        x=[1.03 if row["assessed"] else 0.01 for row in ordered],
        text=[_rate_text(row) for row in ordered],
        textposition="middle right",
        customdata=[[row["pitfall"], verdict_behind(row)] for row in ordered],
        hovertext=["<br>".join(rests_on(row)) for row in ordered],
        hoverinfo="text",
        showlegend=False,
    )
    marks = [(n, p.paper_rate) for n, p in enumerate(pitfalls) if p.paper_rate is not None and ordered[n]["assessed"]]
    figure.add_scatter(
        name="Another study's rate",
        mode="markers",
        y=[n for n, _ in marks],
        x=[rate for _, rate in marks],
        marker={"symbol": "diamond", "size": 10, "color": "white", "line": {"color": "#333", "width": 1.5}},
        customdata=[[pitfalls[n].id, "counted"] for n, _ in marks],
        hovertemplate="%{x:.1%} in the paper<extra></extra>",
    )
    if "corrected" in rates and rates["corrected"].notna().any():
        figure.add_scatter(
            name="Corrected by the audit",
            mode="markers",
            y=[n + 0.38 for n in range(len(ordered))],
            x=[row["corrected"] for row in ordered],
            error_x=_whiskers(ordered, "corrected", "corrected_low", "corrected_high")
            | {"color": "#cc79a7", "width": 0},
            marker={"size": 8, "color": "#cc79a7"},
            hovertemplate="%{x:.1%} corrected<extra></extra>",
        )
    names = [p.name if len(p.name) <= _LONGEST_NAME else p.name[: _LONGEST_NAME - 1] + "…" for p in pitfalls]
    # Plotly draws a chart once more whenever it has to make room for a label, so the room is given.
    left = 12 + max(6 * len(name) + 6 * sum(not sign.isascii() for sign in name) for name in names)
    return figure.update_layout(
        height=_ROW * len(pitfalls) + 80,
        margin={"l": left, "r": 0, "t": 36, "b": 36},
        barmode="overlay",
        legend=LEGEND,
        xaxis=_PERCENT_AXIS | {"range": [0, 1.36]},
        yaxis=named_axis(names),
    )


def in_order(catalogue: Sequence[Pitfall]) -> list[Pitfall]:
    return sorted(catalogue, key=lambda pitfall: list(Category).index(pitfall.category))


def _whiskers(rows: Sequence[dict[Any, Any]], value: str, low: str, high: str) -> dict[str, Any]:
    above, below = [row[high] - row[value] for row in rows], [row[value] - row[low] for row in rows]
    return {"array": above, "arrayminus": below, "color": GREY, "thickness": 1.5, "width": 4}


def verdict_behind(row: Mapping[Any, Any]) -> str:
    if row["assessed"]:
        return "counted"
    return "present" if row["rule_only"] else "unlabelled" if row["unlabelled"] else "not_assessable"


def _rate_text(row: dict[Any, Any]) -> str:
    if row["assessed"]:
        return f"<b>{row['rate']:.1%}</b>  {row['present']:,} of {row['assessed']:,}"
    if row["rate_at_least"] > 0:
        return f"<i>Rules prove at least {row['rate_at_least']:.1%}; the rate needs the judge</i>"
    return "<i>Unlabelled: needs the judge</i>" if row["unlabelled"] else "<i>Not assessable in these runs</i>"


def rests_on(row: Mapping[Any, Any]) -> list[str]:
    """What a row of rates rests on, in a few lines."""
    rest = f"{row['unlabelled']:,} unlabelled, {row['not_assessable']:,} not assessable"
    if not row["assessed"]:
        return [rest]
    return [
        f"{row['rate']:.1%} (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})",
        f"{row['present']:,} of {row['assessed']:,} assessed runs, in {row['cases']:,} cases",
        f"Verdicts: {row['by_rule']:,} by rules, {row['by_judge']:,} by the judge, {row['by_human']:,} by people",
        rest,
    ]
