"""Which figure shows which table. `Workbench.figure` and the pages draw here; nothing in it reads the store."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

import pandas as pd
import plotly.graph_objects as go

from pitfalls.app.results.chart_style import COLOURS, GREY, by_category
from pitfalls.app.results.interval_chart import interval_chart
from pitfalls.app.results.rate_chart import rate_bars
from pitfalls.app.results.readable import is_share, link_with_failure, measure_names
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.pitfall import Pitfall

_INTERVAL = {"ci_low": "low", "ci_high": "high"}


def figure_of(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    """The figure for a table of rates, a comparison, or pitfalls by outcome. The columns tell which it is."""
    if table.empty:
        raise PitfallsError("The table has no rows, so there is nothing to draw.")
    if {"pitfall", "rate", "assessed"} <= set(table):
        return _rates(table, catalogue)
    if {"measure", "difference", "change"} <= set(table):
        return _differences(table, catalogue)
    if {"pitfall", "failed_low", "right_low"} <= set(table):
        return _by_outcome(table, catalogue)
    raise PitfallsError('There is no figure for this table. Give one from rates, compare or findings("outcomes").')


def rates_by_series(
    rates: pd.DataFrame, series: str, names: Mapping[str, str], notes: Mapping[str, str], line: float | None = None
) -> go.Figure:
    """Each pitfall's rate for each value of the column `series`. The other arguments are `interval_chart`'s."""
    columns = {"pitfall": "measure", series: "series", "rate": "value", **_INTERVAL}
    points = rates.sort_values(series, kind="stable").rename(columns=columns)
    return interval_chart(points, names, notes, line=line)


def _rates(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    keys = list(takewhile(lambda name: name not in ("category", "pitfall"), table.columns))
    if not keys:
        return rate_bars(table, catalogue)
    group = table[keys].astype(str).agg(" · ".join, axis="columns")
    drawn = set(table.pitfall)
    names = {pitfall.id: pitfall.name for pitfall in by_category(catalogue) if pitfall.id in drawn}
    with_a_rate = set(table.pitfall[table.assessed > 0])
    notes = dict.fromkeys(drawn - with_a_rate, "no rate")
    if "shared_rate" not in table or table["shared_assessed"].equals(table["assessed"]):
        return rates_by_series(table.assign(group=group), "group", names, notes)

    for pitfall in with_a_rate:
        shared = table.shared_rate[table.pitfall == pitfall].dropna()
        notes[pitfall] = f"shared cases: {shared.min():.0%} to {shared.max():.0%}" if len(shared) else "no shared case"
    figure = rates_by_series(table.assign(group=group), "group", names, notes)
    return figure.update_layout(xaxis_title="These groups were not run on the same cases.")


def _differences(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    """B minus A, for the measures that are shares. Amounts would need an axis each."""
    shares = table[table.measure.map(is_share) & table.p.notna()]
    colours = {pitfall.id: COLOURS[pitfall.category] for pitfall in catalogue}
    points = shares.rename(columns={"difference": "value", **_INTERVAL})
    points["series"] = "B minus A"
    points["colour"] = [colours.get(measure, GREY) for measure in shares.measure]

    all_names = measure_names(catalogue)
    names = {measure: all_names[measure] for measure in shares.measure}
    notes = {}
    for row in shares.to_dict("records"):
        notes[row["measure"]] = f"{row['a']:.1%} → {row['b']:.1%}  <b>{row['change']}</b>"
    return interval_chart(points, names, notes, line=0)


def _by_outcome(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> go.Figure:
    """Each pitfall's rate in failed runs beside that in right runs."""
    known = table[table.failed_runs + table.right_runs > 0]
    sides = []
    for outcome in ("failed", "right"):
        columns = {"pitfall": "measure", f"{outcome}_rate": "value", f"{outcome}_low": "low", f"{outcome}_high": "high"}
        points = known[list(columns)].rename(columns=columns)
        sides.append(points.assign(series=f"{outcome.capitalize()} runs"))

    all_names = measure_names(catalogue)
    names = {pitfall: all_names[pitfall] for pitfall in known.pitfall}
    notes = {row["pitfall"]: link_with_failure(row) for row in known.to_dict("records")}
    return interval_chart(pd.concat(sides), names, notes)
