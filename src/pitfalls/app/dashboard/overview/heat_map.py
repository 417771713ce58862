"""The Overview's heat maps. They are tables, which a browser draws at once and a keyboard can walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.dashboard.view_state import View
from pitfalls.app.html_templates import render
from pitfalls.app.results.chart_style import COLOURS, GREY, by_category
from pitfalls.app.results.rate_chart import verdict_behind
from pitfalls.app.results.readable import UNKNOWN, on_shared_cases, rests_on
from pitfalls.taxonomy.pitfall import Pitfall


@dataclass(frozen=True, slots=True)
class _Cell:
    text: str
    shared: str  # the same on the cases that all groups have; empty if those are all of its own
    shade: str  # a CSS colour
    about: str  # shown on hovering
    address: str  # of the runs behind it


def heat_map(
    rates: pd.DataFrame, scores: pd.DataFrame, by: str, catalogue: Sequence[Pitfall], names: Sequence[str] = ()
) -> None:
    """Pitfalls down, the groups of `by` across, and each group's accuracy last. `names` replace the groups' own."""
    groups = list(scores[by])
    runs = links.current().on("runs")
    rows = {(row[by], row["pitfall"]): row for row in rates.to_dict("records")}
    lines = []
    for pitfall in by_category(catalogue):
        cells = [_rate_cell(rows[group, pitfall.id], by, pitfall, runs) for group in groups]
        lines.append((pitfall.name, cells))
    accuracy = [_accuracy_cell(row, by, runs) for row in scores.to_dict("records")]
    st.html(
        render("dashboard/overview/heat_map.html", groups=short_names(names or groups), lines=lines, accuracy=accuracy)
    )


def _rate_cell(row: Mapping[Any, Any], by: str, pitfall: Pitfall, runs: View) -> _Cell:
    link = runs.of_group(row, by).changed(pitfall=pitfall.id, verdict=verdict_behind(row))
    lines = [row[by], *rests_on(row), *on_shared_cases(row, "assessed", "rate")]
    return _cell(row["rate"], _shared(row, "assessed", "rate"), COLOURS[pitfall.category], lines, link)


def _accuracy_cell(row: Mapping[Any, Any], by: str, runs: View) -> _Cell:
    basis = f"{row['right']:,} right of {row['scored']:,} scored"
    if row["scored"]:
        basis += f" (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})"
    lines = [row[by], basis, *on_shared_cases(row, "scored", "strict")]
    link = runs.of_group(row, by).changed(outcome="right")
    return _cell(row["strict"], _shared(row, "scored", "strict"), GREY, lines, link)


def _shared(row: Mapping[Any, Any], count: str, figure: str) -> str:
    if not on_shared_cases(row, count, figure):
        return ""
    share = row[f"shared_{figure}"]
    return UNKNOWN if pd.isna(share) else f"{share:.0%}"


def _cell(share: float, shared: str, colour: str, lines: Sequence[str], link: View) -> _Cell:
    """From clear to the colour, so that the page's own text colour stays readable on it."""
    about = "\n".join(lines)
    if pd.isna(share):
        return _Cell(UNKNOWN, "", "transparent", about, link.address)
    opacity = round(15 + 190 * share)  # of 255
    return _Cell(f"{share:.0%}", shared, f"{colour}{opacity:02x}", about, link.address)
