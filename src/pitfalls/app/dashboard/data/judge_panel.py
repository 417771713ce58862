"""Starting, watching and stopping the judge, and choosing the one that counts."""

from functools import partial

import streamlit as st

from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.job_view import model_fields, show_job, start_or_estimate
from pitfalls.app.dashboard.widgets import require_runs, show_table, sidebar_filters
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.app.judging.classifying import LATEST
from pitfalls.app.selection import Only


def judge_panel() -> None:
    require_runs()
    only = sidebar_filters()
    status = workbench().job_status(Kind.JUDGE)
    running = bool(status and status.running)
    st.caption(
        "A model reads each run and gives a verdict on every pitfall, with quotes that are checked against the run. "
        "It takes the runs that the filters on the left choose, and skips those that it has judged."
    )
    last_job = st.container()
    was_sent = _form(status.order if status else Order(Kind.JUDGE), only, running)
    if running or not was_sent:
        with last_job:
            show_job(status)
    _judges()


def _form(last: Order, only: Only, running: bool) -> bool:
    """It begins as the last job was ordered. Gives whether it was sent."""
    before = last.options
    with st.form("judge", enter_to_submit=False):
        models, options = model_fields(last, "Judge model, or several that vote")
        first, second, third, fourth = st.columns(4)
        options["limit"] = first.number_input(
            "Runs at most", 1, value=before.get("limit"), placeholder="All", help="A fair, random sample."
        )
        options["concurrency"] = second.number_input("Calls at a time", 1, 512, before.get("concurrency", 8))
        options["samples"] = third.number_input("Votes from each model", 1, 15, before.get("samples", 1))
        options["context"] = fourth.number_input(
            "Context in tokens", 1, value=before.get("context"), placeholder="The model's"
        )
        with st.container(horizontal=True):
            options["examples"] = st.checkbox("Show it people's corrections", before.get("examples", False))
            options["again"] = st.checkbox(
                "Also runs that it judged under an earlier prompt", before.get("again", False)
            )
        order = Order(Kind.JUDGE, models, {**options, **only})
        estimate = partial(workbench().classify, models, **order.options, dry_run=True)
        return start_or_estimate(order, "Start judging", estimate, running=running)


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
        "Unverified: the quote is not in the run. Split: the votes differed. Left out: what its server would not take."
    )
