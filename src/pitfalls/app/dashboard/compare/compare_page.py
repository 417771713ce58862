"""Did my change help?"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.compare.cases_view import cases_view
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.side_picker import pick_sides
from pitfalls.app.dashboard.widgets import (
    download_csv,
    plain,
    require_runs,
    show_chart,
    show_notes,
    sidebar_filters,
)
from pitfalls.app.results.comparing import Comparison, headline
from pitfalls.app.results.readable import against_guessing, is_share, measure_names, measure_text
from pitfalls.app.selection import GROUPS, PERIODS, Only, group_columns, grouping

_VIEWS = {"measures": "Differences", "cases": "Fixed and broken cases", "baseline": "Against guessing"}


def page() -> None:
    st.title("Compare", anchor=False)
    require_runs()
    only = sidebar_filters()
    view = links.tabs("view", _VIEWS)
    if view == "baseline":
        _baseline(only)
    elif sides := pick_sides(only, a="A, the reference", b="B, the change"):
        found = ask(workbench().comparison, *sides, **only)
        if view == "measures":
            _headline(found)
            _measures(found, sides)
        elif found.is_paired:
            cases_view(found)
        else:
            st.info("The sides met different cases, so none was fixed or broken. Differences has the unpaired test.")


def _headline(found: Comparison) -> None:
    names = measure_names(workbench().catalogue())
    better = [names[measure] for measure in found.measures("better")]
    worse = [names[measure] for measure in found.measures("worse")]
    cases = f"On {found.pairs.case_id.nunique():,} shared cases" if found.is_paired else "Without pairs"
    if better:
        st.success(plain(f"{cases}, B is better in: {', '.join(better)}."))
    if worse:
        st.error(plain(f"{cases}, B is worse in: {', '.join(worse)}."))
    if not better and not worse:
        st.info(f"{cases}, no difference is more than chance explains. The intervals show how large one could be.")
    caveats = found.caveats if found.is_paired else [headline(found), *found.caveats]
    if caveats:
        st.warning("  \n".join(map(plain, caveats)))


def _measures(found: Comparison, sides: tuple[str, str]) -> None:
    figure = {"figure": "comparison", "a": sides[0], "b": sides[1]}
    compared = found.table[found.table.p.notna()]
    if compared.measure.map(is_share).any() and (clicked := show_chart(workbench().figure(found.table), "changes")):
        links.go("runs", **figure, measure=clicked[0])
    st.caption(
        "B minus A, with 95% intervals. Click a point or a share for its runs. “Better” and “worse” allow for testing "
        "many measures at once (Holm's correction), so an interval can miss zero without earning either."
    )
    names = measure_names(workbench().catalogue())
    if compared.empty:
        return
    shown = pd.DataFrame([_readable(row, names) for row in compared.to_dict("records")])
    addresses = {}
    for side in "ab":
        addresses[side.upper()] = [
            links.href("runs", **figure, measure=measure, part=side) if is_share(measure) else ""
            for measure in compared.measure
        ]
    link_table(shown, addresses, height=700)
    download_csv(found.table, "comparison")


def _readable(row: Mapping[Any, Any], names: Mapping[str, str]) -> dict[str, object]:
    text = partial(measure_text, row["measure"])
    return {
        "Measure": names[row["measure"]],
        "Cases": f"{row['pairs']:,}" if row["pairs"] else f"{row['cases_a']:,} and {row['cases_b']:,}",
        "A": text(row["a"]),
        "B": text(row["b"]),
        "Difference": text(row["difference"]),
        "95% interval": f"{text(row['ci_low'])} to {text(row['ci_high'])}",
        "p": f"{row['p']:.2g}",
        "Adjusted p": f"{row['p_adjusted']:.2g}",
        "B is": row["change"],
    }


def _baseline(only: Only) -> None:
    st.markdown(
        "The guesser reads no telemetry. It names the commonest component and reason among the dataset's other cases, "
        "and the middle of the time window. An agent that does not beat it may only know what usually breaks."
    )
    choices = {name: name for name in GROUPS if name != "outcome"}
    by = links.choose_many("Group by", "by", choices, placeholder="model, config") or ("model", "config")
    table = ask(workbench().baseline, by, **only)
    if table.empty:
        st.info("No scored run with a known truth matches. Import the truth on the Data page, or loosen the filters.")
        return
    keys = group_columns(grouping(by), table)
    shown = table[keys].assign(result=[against_guessing(row) for _, row in table.iterrows()])
    shown = shown.join(table[["cases", "agent", "guesser"]])
    if "shared_cases" in table and not table["shared_cases"].equals(table["cases"]):
        shown = shown.join(table[["shared_cases", "shared_agent"]])
        show_notes(table)
    runs = links.current().on("runs")
    addresses = (runs.of_group(row, grouping(by)).address for row in table.to_dict("records"))
    leads_to = {} if set(by) & set(PERIODS) else {keys[0]: addresses}  # a period is no value to filter by
    link_table(shown, leads_to, percent=("agent", "guesser", "shared_agent"))
    download_csv(table, "baseline", by=by)
