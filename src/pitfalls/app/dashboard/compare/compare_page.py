"""Did my change help?"""

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, reviewer, workbench
from pitfalls.app.dashboard.run_html import ending_html, header_html, steps_html
from pitfalls.app.dashboard.side_picker import pick_sides
from pitfalls.app.dashboard.view_state import SHARED_FILTERS
from pitfalls.app.dashboard.widgets import (
    download_csv,
    plain,
    require_runs,
    show_chart,
    show_notes,
    show_table,
    sidebar_filters,
)
from pitfalls.app.results.comparing import Comparison
from pitfalls.app.results.readable import (
    against_guessing,
    is_share,
    measure_names,
    measure_text,
)
from pitfalls.app.selection import GROUPS, Only

_VIEWS = {"measures": "Differences", "cases": "Fixed and broken cases", "baseline": "Against guessing"}
_MOST_STEPS = 40  # of each run side by side; the Runs page has them all


def page() -> None:
    st.title("Compare")
    require_runs()
    only = sidebar_filters()
    view = links.tabs("view", _VIEWS)
    if view == "baseline":
        _baseline(only)
    elif sides := pick_sides(only, a="A, the reference", b="B, the change"):
        found = ask(workbench().comparison, *sides, **only)
        if view == "measures":
            _headline(found)
            _measures(found, kind=sides[0].partition(":")[0])
        else:
            _cases(found)


def _headline(found: Comparison) -> None:
    names = measure_names(workbench().catalogue())
    better = [names[measure] for measure in found.measures("better")]
    worse = [names[measure] for measure in found.measures("worse")]
    cases = f"On {found.pairs.case_id.nunique():,} shared cases"
    if better:
        st.success(plain(f"{cases}, B is better in: {', '.join(better)}."))
    if worse:
        st.error(plain(f"{cases}, B is worse in: {', '.join(worse)}."))
    if not better and not worse:
        st.info(f"{cases}, no difference is more than chance explains. The intervals show how large one could be.")
    if found.caveats:
        st.warning("  \n".join(map(plain, found.caveats)))


def _measures(found: Comparison, kind: str) -> None:
    names = measure_names(workbench().catalogue())
    table = found.table
    has_shares = (table.measure.map(is_share) & (table.pairs > 0)).any()
    if has_shares and (clicked := show_chart(workbench().figure(table), "changes")):
        behind = {"outcome": "right"} if clicked[0] == "accuracy" else {"pitfall": clicked[0], "verdict": "counted"}
        links.go("runs", **behind, **{kind: [found.a, found.b]})
    st.caption(
        "B minus A, with 95% intervals. Click a point for its runs. “Better” and “worse” allow for testing many "
        "measures at once (Holm's correction), so an interval can miss zero without earning either."
    )
    shown = pd.DataFrame(
        {
            "Measure": names[row["measure"]],
            "Cases": row["pairs"],
            **{side.capitalize(): measure_text(row["measure"], row[side]) for side in ("a", "b", "difference")},
            "95% interval": " to ".join(measure_text(row["measure"], row[end]) for end in ("ci_low", "ci_high")),
            "p": f"{row['p']:.2g}",
            "Adjusted p": f"{row['p_adjusted']:.2g}",
            "B is": row["change"],
        }
        for row in table[table.pairs > 0].to_dict("records")
    )
    show_table(shown, "comparison", download=False, height=700)
    download_csv(table, "comparison")


def _cases(found: Comparison) -> None:
    st.markdown(
        f"**B fixed {found.fixed:,} cases and broke {found.broken:,}.** Some cases change on any second try. "
        "Click one to read its runs side by side."
    )
    cases = list(dict.fromkeys([*found.changed.case_id, *sorted(found.pairs.case_id)]))
    if len(found.changed):
        clicked = show_table(found.changed, "changed-cases", percent=("a", "b"), selectable=True, height=213)
        if clicked is not None:
            links.put(case=cases[clicked])
    case = links.choose("Case", "case", {case: case for case in cases})
    runs = found.contrasting_runs(case)
    for place, side, name, ids in zip(st.columns(2), "AB", (found.a, found.b), runs, strict=True):
        with place:
            st.subheader(plain(f"{side}: {name}"), anchor=False)
            several = max(map(len, runs)) > 1
            _run(links.choose("Run", f"run_{side.lower()}", ids) if several else next(iter(ids)))


def _run(run_id: str) -> None:
    story, hidden = ask(workbench().story, run_id), workbench().hidden_pitfalls(run_id, reviewer())
    run, pins = story.run, [pin for pin in story.pins if pin.pitfall.id not in hidden]
    if st.button("Open this run", key=f"open:{run_id}"):
        links.go("runs", run=run_id)
    st.html(header_html(run, pins) + steps_html(run.steps[:_MOST_STEPS], pins))
    if len(run.steps) > _MOST_STEPS:
        st.caption(f"Open the run for its other {len(run.steps) - _MOST_STEPS:,} steps.")
    if ending := ending_html(run, pins):
        st.html(ending)


def _baseline(only: Only) -> None:
    st.markdown(
        "The guesser reads no telemetry. It names the commonest component and reason among the dataset's other cases, "
        "and the middle of the time window. An agent that does not beat it may only know what usually breaks."
    )
    groups = {name: name for name in GROUPS if name != "outcome"}
    by = links.choose_many("Group by", "by", groups, placeholder="model, config") or ("model", "config")
    table = ask(workbench().baseline, by, **only)
    if table.empty:
        st.info("No scored run with a known truth matches. Import the truth on the Data page, or loosen the filters.")
        return
    shown = table[[*by]].assign(result=[against_guessing(row) for _, row in table.iterrows()])
    shown = shown.join(table[["cases", "agent", "guesser"]])
    if "shared_cases" in table and not table["shared_cases"].equals(table["cases"]):
        shown = shown.join(table[["shared_cases", "shared_agent"]])
        show_notes(table)
    clicked = show_table(shown, "baseline", percent=("agent", "guesser"), selectable=True, download=False)
    download_csv(table, "baseline")
    if clicked is not None:
        links.go("runs", **{name: table[name].iloc[clicked] for name in by if name in SHARED_FILTERS})
