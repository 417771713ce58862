"""What the views of lessons and of candidates share: asking a model, acting on a proposal, and paging."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import workbench
from pitfalls.app.dashboard.job_view import model_fields, start_or_estimate
from pitfalls.app.dashboard.widgets import errors_shown, plain
from pitfalls.app.improving.mining import PAIRS
from pitfalls.app.jobs.background import JobStatus
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.app.selection import Only

TEMPLATE = "dashboard/improve/proposals.html"

_Item = TypeVar("_Item")
_PAGE = 15


def model_form(kind: Kind, action: str, status: JobStatus | None, only: Only) -> None:
    """Orders lessons or discovery. It begins as the last such job was ordered."""
    last = status.order if status else Order(kind)
    with st.form(kind, enter_to_submit=False, border=False):
        models, options = model_fields(last, "Model")
        if kind is Kind.LESSONS:
            pairs = last.options.get("limit", PAIRS)
            options["limit"] = st.number_input("Pairs of runs, counting those done before", 1, value=pairs, width=300)
        order = Order(kind, models[:1], {**options, **only})
        job = workbench().propose_lessons if kind is Kind.LESSONS else workbench().discover
        estimate = partial(job, *order.models, **order.options, dry_run=True)
        start_or_estimate(order, action, estimate, running=bool(status and status.running))


def act(action: Callable[[], object], done: str) -> None:
    """Do what a button asks for, and draw the page anew. A refusal is shown in place."""
    with errors_shown():
        action()
        st.session_state["improve_done"] = done
        st.rerun()


def confirm() -> None:
    if done := st.session_state.pop("improve_done", ""):
        st.toast(plain(done))


def paged(items: Sequence[_Item]) -> Sequence[_Item]:
    """The items on the page that the address names."""
    if len(items) <= _PAGE:
        return items
    starts = range(0, len(items), _PAGE)
    shown = {
        page: f"{start + 1} to {min(start + _PAGE, len(items))} of {len(items):,}"
        for page, start in enumerate(starts, 1)
    }
    page = min(max(links.current().list_page, 1), len(shown))
    st.session_state["proposals_page"] = page
    st.selectbox(
        "Showing", list(shown), format_func=shown.__getitem__, key="proposals_page", on_change=_turn, width=200
    )
    return items[starts[page - 1] :][:_PAGE]


def _turn() -> None:
    links.put(list_page=st.session_state["proposals_page"])
