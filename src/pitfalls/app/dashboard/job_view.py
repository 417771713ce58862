"""A background job on a page: its progress and Stop, then its outcome and Resume. Data and Improve draw these."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard.context import server, workbench
from pitfalls.app.dashboard.markdown_text import plain
from pitfalls.app.dashboard.page_wording import for_a_page
from pitfalls.app.dashboard.widgets import errors_shown, show_table
from pitfalls.app.jobs.background import JobStatus
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.app.judging.job_calls import JobOutcome, ProgressLine

_DOING = {
    Kind.IMPORT: "Reading",
    Kind.JUDGE: "Judging",
    Kind.LESSONS: "Contrasting runs",
    Kind.DISCOVERY: "Grouping notes",
}


def start(order: Order) -> None:
    """Start the job, and draw the page anew. A refusal raises."""
    workbench().start_job(order, trusted=not server.shared)
    st.session_state["jobs_started"] = st.session_state.get("jobs_started", 0) + 1  # see frame.js
    st.rerun()


def show_job(status: JobStatus | None) -> None:
    """An import's report is left to its own panel."""
    if status is None:
        return
    if status.running:
        _watch(status.order.kind)
        return
    st.caption(f"The last job, begun on {status.started:%Y-%m-%d at %H:%M} UTC:")
    if status.error:
        st.error(plain(for_a_page(status.error)))
    if status.outcome:
        _outcome(status.outcome)
    if rest := status.rest:
        budget = rest.options.get("budget")
        label = "Resume" if budget is None else f"Resume, for at most ${budget:,.2f}"
        if st.button(plain(label), icon=":material/play_arrow:"):
            with errors_shown():
                start(rest)


def model_fields(last: Order, label: str) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The fields that every job with a model has, filled in as for the `last`. Gives the models and the keywords."""
    first, second, third = st.columns([2, 1, 2])
    models = first.text_input(
        label,
        ", ".join(last.models),
        placeholder="openai/gpt-4o",
        help="As litellm names it. The key comes from the provider's usual variable, such as `OPENAI_API_KEY`, set "
        "where the dashboard was started.",
    )
    budget = second.number_input("Budget in US dollars", 0.0, None, last.options.get("budget"), 1.0, placeholder="None")
    api_base = third.text_input(
        "API base",
        "" if server.shared else last.options.get("api_base") or "",
        placeholder="Set on the server" if server.shared else "The provider's",
        disabled=server.shared,
    )
    names = tuple(name.strip() for name in models.split(",") if name.strip())
    return names, {"budget": budget, "api_base": api_base.strip() or None}


def start_or_estimate(order: Order, action: str, estimate: Callable[[], JobOutcome], *, running: bool) -> bool:
    """A form's two buttons. Gives whether one was pressed, which makes the last job's outcome old news."""
    with st.container(horizontal=True):
        starts = st.form_submit_button(action, type="primary", disabled=running)
        estimates = st.form_submit_button("Estimate the cost")
    with errors_shown():
        if (starts or estimates) and not order.models:
            st.warning("Name the model first, such as openai/gpt-4o.")
        elif starts:
            start(order)
        elif estimates:
            with st.spinner("Counting tokens"):
                st.info(plain(for_a_page(estimate())))
    return starts or estimates


@st.fragment(run_every=0.7)
def _watch(kind: Kind) -> None:
    status = workbench().job_status(kind)
    if not status or not status.running:
        st.rerun()
    line = ProgressLine.of(status.line)
    models = f" with {' and '.join(status.order.models)}" if status.order.models else ""
    with st.container(border=True):
        st.progress(status.done / max(status.total, 1), plain(f"{_DOING[kind]}{models}: {line.count or 'starting'}"))
        if line.wait:
            st.warning(plain(line.wait), icon=":material/hourglass_top:")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Stop", on_click=workbench().stop_job, args=(kind,), disabled=status.stopping, icon=":material/stop:"
            )
            if status.stopping:
                st.caption("Stopping. What is under way gets a few seconds to end.")
            else:
                st.caption("You can close this tab, or review meanwhile. The job goes on.")


def _outcome(outcome: JobOutcome) -> None:
    show = st.warning if outcome.failed or outcome.left else st.success
    # The lines that begin with a space list the failures, which get a table here.
    notes = [for_a_page(note) for note in outcome.notes if not note.startswith(" ")]
    show(plain(" ".join(notes)))
    if outcome.failed:
        failures = [(what, for_a_page(cause)) for what, cause in outcome.failed.items()]
        show_table(pd.DataFrame(failures, columns=["what", "cause"]), "failures", height=220)
