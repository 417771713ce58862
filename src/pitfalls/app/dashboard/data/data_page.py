"""Import, judge, export, and what each pitfall means."""

from functools import partial

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.data.import_panel import import_panel
from pitfalls.app.dashboard.data.judge_panel import judge_panel
from pitfalls.app.dashboard.widgets import download_csv, group_choices, require_runs, sidebar_filters
from pitfalls.app.html_templates import render
from pitfalls.taxonomy.catalogue import PAPER
from pitfalls.taxonomy.pitfall import Category


def page() -> None:
    st.title("Data")
    views = {"import": import_panel, "judge": judge_panel, "export": _export, "pitfalls": _definitions}
    views[links.tabs("view", {name: name.capitalize() for name in views})]()


def _export() -> None:
    require_runs()
    only = sidebar_filters()
    st.caption("The files follow the filters on the left.")
    by = ",".join(links.choose_many("Group rates and scores by", "by", group_choices(), "All runs together"))
    corrected = bool(ask(workbench().audited_runs))
    with st.container(horizontal=True):
        download_csv(partial(workbench().rates, by, corrected=corrected, **only), "stats", "Pitfall rates", by=by)
        download_csv(partial(workbench().scores, by, **only), "scores", "Accuracy", by=by)
        download_csv(partial(workbench().runs_in_parts, **only), "runs", "Runs")
        download_csv(partial(workbench().steps_in_parts, **only), "steps", "Steps")
        download_csv(partial(workbench().labels_in_parts, **only), "labels", "Effective labels")
        download_csv(partial(workbench().labels_in_parts, everything=True, **only), "labels-all", "Every label")


def _definitions() -> None:
    st.caption(f"A run can have any number of pitfalls, even with a right answer. Names and published rates: {PAPER}.")
    for category in Category:
        st.subheader(category.capitalize())
        pitfalls = [pitfall for pitfall in workbench().catalogue() if pitfall.category is category]
        st.html(render("dashboard/data/definitions.html", pitfalls=pitfalls))
