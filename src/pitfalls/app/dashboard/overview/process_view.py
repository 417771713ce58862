"""Scores of causal graphs and of rankings, and leaks, for the stores that have such runs."""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.widgets import download_csv, show_notes, show_table
from pitfalls.app.results import share_columns
from pitfalls.app.selection import Only

_HEIGHT = 250  # pixels, of a list of runs


def process_view(by: str, only: Only) -> None:
    """Draws only the tables that have rows."""
    graphs = ask(workbench().process, by, **only)
    if not graphs.empty:
        st.subheader("Causal graphs", anchor=False)
        show_table(graphs, "process", percent=share_columns.PROCESS, by=by)
        show_notes(graphs)
        _ungrounded(only)

    ranks = ask(workbench().ranks, by, **only)
    if not ranks.empty:
        st.subheader("Ranked answers", anchor=False)
        show_table(ranks, "ranks", percent=share_columns.RANKS, by=by)
        show_notes(ranks)

    leaks = ask(workbench().leaks, **only)
    if not leaks.empty:
        st.subheader("Runs that read the truth", anchor=False)
        places = zip(leaks["run_id"], leaks["step"], strict=True)
        addresses = (links.href("runs", run=run_id, step=str(step)) for run_id, step in places)
        link_table(leaks, {"run_id": addresses}, height=_HEIGHT)
        download_csv(leaks, "leaks")


def _ungrounded(only: Only) -> None:
    runs = ask(workbench().process, each=True, **only)
    ungrounded = runs[runs["ungrounded"] == 1]
    meaning = "A diagnosis is ungrounded when its service is right and it gives no path from there to the alarm."
    if ungrounded.empty:
        st.caption(f"{meaning} None is.")
        return
    st.caption(f"{meaning} Click one of those below to see its graph.")
    shown = ungrounded[["run_id", "case_id", "model", "config", "node_f1", "edge_f1"]]
    addresses = (links.href("runs", run=run_id, view="evidence") for run_id in shown["run_id"])
    link_table(shown, {"run_id": addresses}, percent=("node_f1", "edge_f1"), height=_HEIGHT)
    download_csv(ungrounded, "ungrounded")
