"""What to try first."""

from collections.abc import Hashable, Mapping
from typing import Any

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.improve.lesson_form import open_lesson_form
from pitfalls.app.dashboard.improve.proposal_widgets import TEMPLATE
from pitfalls.app.dashboard.widgets import download_csv, plain
from pitfalls.app.html_templates import macro
from pitfalls.app.results.readable import link_with_failure
from pitfalls.app.selection import Only
from pitfalls.taxonomy.lesson import Lesson
from pitfalls.taxonomy.remedies import Support

_BADGES = {
    Support.FOR: ":green-badge[Evidence for it]",
    Support.INDIRECT: ":orange-badge[Indirect evidence]",
    Support.NONE: ":gray-badge[Untested]",
}


def priorities_view(only: Only) -> None:
    names, table = workbench().pitfall_names(), ask(workbench().findings, "priorities", **only)
    if table.empty:
        st.info("No failed run has a pitfall yet. Import runs with their truth, run the judge, or loosen the filters.")
        return
    first = "how often a pitfall decided a failure, and then by " if table["decisive"].any() else ""
    st.caption(
        f"Ranked by {first}how common it is in failed runs, and how much more so than in right ones. That is an "
        "association, so put any change through the gate. A pitfall that no failed run is labelled with is not listed."
    )
    for rank, row in enumerate(table.to_dict("records"), 1):
        figures, remedy = st.container(border=True).columns([2, 3])
        with figures:
            st.markdown(f"**{rank}\\. {plain(names[row['pitfall']])}**")
            st.html(_figures(row))
        remedy.markdown(f"**Try:** {plain(row['remedy'])}")
        remedy.markdown(f"{_BADGES[row['support']]} :small[{plain(row['evidence'])}]")
        if remedy.button("Make it a lesson", key=f"lesson:{row['pitfall']}"):
            open_lesson_form(Lesson(id="", text=row["remedy"], pitfall=row["pitfall"]))
    download_csv(table, "what-to-try-first")


def _figures(row: Mapping[Hashable, Any]) -> str:
    """Each count leads to the runs that it counts."""
    decided = links.href("runs", decisive=row["pitfall"])
    present = links.href("runs", pitfall=row["pitfall"], verdict="counted", outcome=("wrong", "partial"))
    return macro(TEMPLATE, "priority")(row, decided, present, link_with_failure(row))
