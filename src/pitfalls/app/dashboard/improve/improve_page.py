"""What should I change next?"""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.improve.candidates_view import candidates_view
from pitfalls.app.dashboard.improve.gate_view import gate_view
from pitfalls.app.dashboard.improve.harness_view import harness_view
from pitfalls.app.dashboard.improve.lessons_view import lessons_view
from pitfalls.app.dashboard.improve.priorities_view import priorities_view
from pitfalls.app.dashboard.improve.proposal_widgets import confirm
from pitfalls.app.dashboard.widgets import require_runs, sidebar_filters

_VIEWS = {
    "priorities": ("What to try first", priorities_view),
    "lessons": ("Lessons", lessons_view),
    "gate": ("Keep the change?", gate_view),
    "harness": ("Harness", harness_view),
    "pitfalls": ("New pitfalls", candidates_view),
}


def page() -> None:
    st.title("Improve")
    require_runs()
    confirm()
    only = sidebar_filters()
    _, draw = _VIEWS[links.tabs("view", {name: title for name, (title, _) in _VIEWS.items()})]
    draw(only)
