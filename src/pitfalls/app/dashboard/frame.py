"""What surrounds every page: the menu, the style, and failures shown as one line. `server.py` starts `main`."""

import os

import streamlit as st
from streamlit.navigation.page import Page

from pitfalls.app.dashboard import context, links
from pitfalls.app.dashboard.compare import compare_page
from pitfalls.app.dashboard.components import component
from pitfalls.app.dashboard.data import data_page
from pitfalls.app.dashboard.improve import improve_page
from pitfalls.app.dashboard.overview import overview_page
from pitfalls.app.dashboard.quality import quality_page
from pitfalls.app.dashboard.review import review_page
from pitfalls.app.dashboard.runs import runs_page
from pitfalls.app.dashboard.view_state import HOME, SHARED_FILTERS, View
from pitfalls.app.dashboard.widgets import errors_shown
from pitfalls.app.html_templates import macro
from pitfalls.taxonomy.errors import PitfallsError, describe

PAGES = {
    "overview": overview_page.page,
    "runs": runs_page.page,
    "review": review_page.page,
    "quality": quality_page.page,
    "compare": compare_page.page,
    "improve": improve_page.page,
    "data": data_page.page,
}
_TEMPLATE = "dashboard/frame.html"
_SYNTHETIC_COUNT_LASTS = 20  # seconds


def main() -> None:
    """Draw the page that the address names."""
    page = _menu()
    st.set_page_config(page_title=f"{page.title} · Pitfalls", layout="wide")
    st.html(macro(_TEMPLATE, "style")())
    _script()
    with st.sidebar:
        st.html(macro(_TEMPLATE, "logo")())
        context.reviewer_field("sidebar_reviewer")
    with errors_shown():
        context.workbench().load_definitions()
    with errors_shown():
        _draw(page)


def _menu() -> Page:
    """Draw the menu, and give the page that is open."""
    pages = {}
    for name, draw in PAGES.items():
        pages[name] = st.Page(draw, title=name.capitalize(), url_path=name, default=name == HOME)
    st.session_state["pages"] = pages  # for st.page_link
    page = st.navigation(list(pages.values()), position="top")
    links.arrive(page.url_path or HOME)
    return page


def _script() -> None:
    settings = {
        "paths": [View(page=name).address for name in PAGES],
        "sharedFilters": SHARED_FILTERS,
        "view": links.current().address,  # so that the script runs again after each move
        "cookie": context.reviewer_cookie(),
        "jobsStarted": st.session_state.get("jobs_started", 0),
        "narrow": context.on_a_phone(),
    }
    with st.container(key="unseen"):
        component("frame", settings, on_narrow_change=lambda: None)


def _draw(page: Page) -> None:
    """Any failure becomes one that `errors_shown` can show."""
    try:
        _mark_synthetic()
        page.run()
    except Exception as error:
        if os.environ.get("PITFALLS_DEBUG") and not isinstance(error, PitfallsError):
            raise
        raise PitfallsError(describe(error)) from error


def _mark_synthetic() -> None:
    which = _synthetic_runs(str(context.workbench().path))
    if which:
        st.badge(f"Synthetic data: {which} generated, and say nothing about real models", color="orange")


# Asked once in a while only, since a page that saves a label on every key press cannot spare a query.
@st.cache_data(ttl=_SYNTHETIC_COUNT_LASTS, show_spinner=False)
def _synthetic_runs(path: str) -> str:
    known = context.workbench().contents()
    if not known.synthetic:
        return ""
    return "all runs here are" if known.synthetic == known.runs else f"{known.synthetic:,} of the runs here are"
