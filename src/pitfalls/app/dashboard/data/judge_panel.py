"""Starting, watching and stopping the judge, and choosing the one that counts."""

from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard.context import ask, server, workbench
from pitfalls.app.dashboard.widgets import errors_shown, plain, require_runs, show_table, sidebar_filters
from pitfalls.app.judging.classifying import LATEST
from pitfalls.app.judging.judge_process import JobStatus
from pitfalls.app.selection import Only


def judge_panel() -> None:
    require_runs()
    only, status = sidebar_filters(), workbench().judge_status()
    running = bool(status and status.running)
    st.caption(
        "A model reads each run and gives a verdict on every pitfall, with quotes that are checked against the run. "
        "It takes the runs that the filters on the left choose, and skips those that it has judged."
    )
    with st.container():
        if running:
            _watch()
        elif status:
            _outcome(status)
    _form(only, running)
    _judges()


def _form(only: Only, running: bool) -> None:
    with st.form("judge", enter_to_submit=False):
        first, second, third = st.columns([2, 1, 1])
        models = first.text_input(
            "Judge model",
            placeholder="openai/gpt-4o",
            help="As litellm names it. Several, with commas between, vote. The key comes from the provider's usual "
            "variable, such as `OPENAI_API_KEY`, set where the dashboard was started.",
        )
        limit = second.number_input("Runs at most", 1, value=None, placeholder="All", help="A fair, random sample.")
        budget = third.number_input("Budget in US dollars", 0.0, value=None, step=1.0, placeholder="No limit")
        with st.expander("More options"):
            first, second, third, fourth = st.columns([2, 1, 1, 1])
            api_base = first.text_input(
                "API base",
                placeholder="Set on the server" if server.shared else "http://localhost:8000/v1",
                disabled=server.shared,
            )
            concurrency = second.number_input("Calls at a time", 1, 512, 8)
            samples = third.number_input("Votes from each model", 1, 15)
            context = fourth.number_input("Context in tokens", 1, value=None, placeholder="The model's")
            examples = st.checkbox("Show the judge people's corrections as examples")
        with st.container(horizontal=True):
            start = st.form_submit_button("Start judging", type="primary", disabled=running)
            estimate = st.form_submit_button("Estimate the cost")
    judges = [name.strip() for name in models.split(",") if name.strip()]
    options: dict[str, Any] = {"limit": limit, "samples": samples, "examples": examples, "context": context, **only}
    with errors_shown():
        if (start or estimate) and not judges:
            st.warning("Name the judge's model first, such as openai/gpt-4o.")
        elif estimate:
            with st.spinner("Counting tokens"):
                outcome = workbench().classify(judges, dry_run=True, **options)
            st.info(plain(outcome))
        elif start:
            options |= {"api_base": api_base.strip() or None, "concurrency": concurrency, "budget": budget}
            workbench().start_judge(judges, trusted=not server.shared, **options)
            st.rerun()


@st.fragment(run_every=1)
def _watch() -> None:
    status = workbench().judge_status()
    if not status or not status.running:
        st.rerun()
    report, models = status.report, " and ".join(status.models)
    doing = f"{models} is judging: {report.count_text()}" if report.total else f"Starting {models}"
    with st.container(border=True):
        st.progress((report.total - report.left) / max(report.total, 1), plain(doing))
        if report.waiting:
            st.warning(plain(report.waiting), icon=":material/hourglass_top:")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Stop", on_click=workbench().stop_judge, disabled=status.stopping, icon=":material/stop:")
            st.caption(
                "Stopping. The calls in flight get a few seconds to end, since they are paid for."
                if status.stopping
                else "You can close this tab, or review meanwhile. The job goes on."
            )


def _outcome(status: JobStatus) -> None:
    report = status.report
    if status.error:
        st.error(plain(status.error))
        return
    cost = f"Cost: {report.cost_text()}." if report.total else ""
    left = f"{report.stopped} Start it again for the {report.left:,} runs that are left." if report.stopped else ""
    show = st.warning if report.failed or report.stopped else st.success
    show(plain(" ".join([status.summary, cost, left, *report.warnings])))
    if report.failed:
        st.caption("These runs kept failing, and got no label. Starting again tries them again.")
        show_table(pd.DataFrame(report.failed.items(), columns=["run_id", "cause"]), "failed-runs", height=220)


def _choose() -> None:
    workbench().use_judge(st.session_state["judge_that_counts"])


def _judges() -> None:
    judges, chosen = ask(workbench().judges), ask(workbench().chosen_judge)
    if judges.empty:
        return
    st.subheader("Judges in this store")
    st.session_state["judge_that_counts"] = chosen
    authors: list[str] = judges["author"].tolist()
    st.selectbox(
        "The judge that counts",
        list(dict.fromkeys([LATEST, *authors, chosen])),
        format_func=lambda name: "Each run's latest judge" if name == LATEST else name,
        key="judge_that_counts",
        on_change=_choose,
        help="People's labels and certain rules come before any judge.",
        width=420,
    )
    show_table(judges, "judges")
    st.caption(
        "A judge's name is its model and its prompt's version. Counting: labels that are in force. "
        "Unverified: the quote is not in the run. Split: the votes differed."
    )
