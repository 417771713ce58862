"""Which runs? And in this one, at which step did the diagnosis break?"""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import reviewer, workbench
from pitfalls.app.dashboard.runs.list_view import list_view
from pitfalls.app.dashboard.runs.run_view import NEIGHBOURS, run_view
from pitfalls.app.dashboard.view_state import COUNTED, View
from pitfalls.app.dashboard.widgets import require_runs, sidebar_filters
from pitfalls.app.results.figure_runs import Figure
from pitfalls.app.results.run_list import Listing
from pitfalls.app.selection import NO_CAUSE, OUTCOMES, Only

_VERDICTS = {
    "present": "Present",
    COUNTED: "Present, and in the rate",
    "absent": "Absent",
    "not_assessable": "Not assessable",
    "unlabelled": "Unlabelled",
}


def page() -> None:
    require_runs()
    sidebar_filters()
    _own_filters()
    view = links.current()
    listing = listing_of(view, reviewer())
    if view.run:
        run_view(listing)
    else:
        st.session_state.pop(NEIGHBOURS, None)  # the next run that is opened stands in the list as it is now
        list_view(listing)


def listing_of(view: View, reader: str) -> Listing:
    """The list that an address asks for."""
    figure = Figure(view.figure, view.measure, view.a, view.b, view.part) if view.figure else None
    return Listing(view.shared_filters(), _chosen(view), figure, view.sort, reader)


def _own_filters() -> None:
    names = workbench().pitfall_names()
    with st.sidebar:
        links.choose_many("Outcome", "outcome", {name: name.capitalize() for name in OUTCOMES})
        if links.choose("Pitfall", "pitfall", {"": "Any"} | names):
            links.choose("Verdict", "verdict", _VERDICTS)
        links.choose("Decided by", "decisive", {"": "Any"} | names | {NO_CAUSE: "None of the pitfalls"})


def _chosen(view: View) -> Only:
    """Straight from the address, so that a pitfall which the store lacks is refused, and not taken for any."""
    return Only(
        outcome=view.outcome,
        pitfall=view.pitfall,
        verdict="present" if view.verdict == COUNTED else view.verdict,
        in_rate=view.verdict == COUNTED,
        decisive=view.decisive,
        awaiting=view.awaiting,
        text=view.text,
        task=view.task,
        difficulty=view.difficulty,
        fault=view.fault,
        case_id=view.case,
        run_id=view.ids.replace(",", " ").split(),
    )
