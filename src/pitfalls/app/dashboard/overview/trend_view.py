"""Is it getting better? Shown where the runs span several days."""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.view_state import COUNTED
from pitfalls.app.dashboard.widgets import download_csv, show_chart
from pitfalls.app.results.trends import ACCURACY, trend_chart
from pitfalls.app.selection import PERIODS, Only


def trend_view(only: Only) -> None:
    suited = ask(workbench().period_for, **only)
    if not suited:
        return
    st.subheader("Over time", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = links.choose("Show", "measure", {ACCURACY: "Accuracy"} | workbench().pitfall_names())
        by = links.choose("By", "period", {period: period.capitalize() for period in (suited, *PERIODS)})
        found = ask(workbench().trend, by, measure, **only)
        download_csv(found.table, "trend", by=by)
    if found.points.empty:
        st.info("No run with a start has this figure yet.")
        return
    if clicked := show_chart(trend_chart(found), "trend", has_rows=False):
        counted = {"outcome": "right"} if measure == ACCURACY else {"pitfall": measure, "verdict": COUNTED}
        links.go("runs", since=clicked[0], until=clicked[1], **counted)
    changes = " A dotted line marks a change of config." if found.changes else ""
    undated = f" Runs that do not say when they started are left out: {found.undated:,}." if found.undated else ""
    st.caption(f"With 95% intervals, in UTC. Click a point for its runs.{changes}{undated}")
