"""The list of runs. Its rows, its sorting and its pages are all plain links."""

import math
from functools import partial

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.short_names import short_names
from pitfalls.app.dashboard.view_state import View
from pitfalls.app.dashboard.widgets import download_csv
from pitfalls.app.html_templates import macro
from pitfalls.app.results.run_list import Listing

PAGE_SIZE = 50

_TEMPLATE = "dashboard/runs/list.html"
_NAMED = ("case", "task", "difficulty", "fault")
# What only a link can choose, so that the sidebar has no way to drop it.
_FROM_A_LINK = (*_NAMED, "ids", "awaiting", "figure", "measure", "a", "b", "part", "focus")


def list_view(listing: Listing) -> None:
    view = links.current()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title("Runs", width="content", anchor=False)
        links.text("Search", "text", 'Search for words, or for a "quoted phrase"', labelled=False)
        download_csv(partial(workbench().runs_of_list, listing), "runs")
    found = ask(workbench().run_list, listing)
    without_selection = view.changed(**dict.fromkeys([*_FROM_A_LINK, "list_page"], ""))
    st.html(macro(_TEMPLATE, "summary")(found, _selection(view, found.meaning), without_selection.address))
    if not found.ids:
        return

    pages = math.ceil(len(found.ids) / PAGE_SIZE)
    number = min(max(view.list_page, 1), pages)
    ids = found.ids[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    rows = ask(workbench().rows_of, ids, view.text, listing.reviewer)
    known = ask(workbench().contents)
    short = short_names(known.model) | short_names(known.config)
    st.html(macro(_TEMPLATE, "table")(rows, view, short) + macro(_TEMPLATE, "pager")(view, number, pages))


def _selection(view: View, meaning: str) -> str:
    """In words, what the link that led here chose beyond the sidebar's filters."""
    chosen = [meaning, "Chosen by their ids." if view.ids else ""]
    if view.awaiting:
        chosen.append(f"They await their {view.awaiting}.")
    for name in _NAMED:
        if values := getattr(view, name):
            chosen.append(f"{name.capitalize()}: {', '.join(value or '(none)' for value in values)}.")
    return " ".join(filter(None, chosen))
