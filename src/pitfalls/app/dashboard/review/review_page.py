"""Is this label right?"""

import streamlit as st

from pitfalls.app.dashboard import context, links
from pitfalls.app.dashboard.review.audit_panel import audit_panel, draw_form
from pitfalls.app.dashboard.review.review_screen import review_screen
from pitfalls.app.dashboard.widgets import require_runs, sidebar_filters
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION
from pitfalls.taxonomy.label import Queue

_TABS = {"audit": "Audit", "triage": "Triage", "adjudication": "Adjudicate", "setup": "Set up"}
_PURPOSE = {
    "audit": "A random sample, judged blind. These labels correct the rates.",
    "triage": "The machine's likeliest errors first. These labels mend single runs.",
    "adjudication": "Where reviewers differ. Your verdict settles it; theirs are kept.",
}


def page() -> None:
    require_runs()
    tab = links.tabs("queue", _TABS)
    question = _choose_question(tab) if tab in _PURPOSE else ""
    only = sidebar_filters()
    if tab == "setup":
        audit_panel(only)
    elif tab == Queue.AUDIT and not context.ask(context.workbench().audited_runs):
        draw_form(only)
    elif not context.reviewer():
        st.info("Give your name to start. Each decision is saved under it at once.")
        context.reviewer_field("review_reviewer")
    else:
        # Keys redraw the screen alone. Whenever the whole page is drawn, the sitting resumes from the store.
        review_screen(context.workbench().sitting(context.reviewer(), Queue(tab), question, **only))


def _choose_question(tab: str) -> str:
    """The id of the one pitfall to work through, of the grade or of the decisive step. Empty for all."""
    options = {"": "Run by run, all pitfalls"} | context.workbench().pitfall_names()
    options[GRADE] = GRADE_QUESTION.name
    if tab != Queue.AUDIT:
        options[DECISIVE] = DECISIVE_QUESTION.name
    with st.sidebar:
        st.caption(_PURPOSE[tab])
        return links.choose("Work through", "pitfall", options)
