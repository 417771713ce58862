"""The cases that a change fixed and broke, and two runs of one of them side by side."""

import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, reviewer, workbench
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.markdown_text import plain
from pitfalls.app.dashboard.run_html import ending_html, header_html, steps_html
from pitfalls.app.dashboard.widgets import download_csv
from pitfalls.app.html_templates import macro
from pitfalls.app.results.comparing import Comparison

_MOST_STEPS = 40  # of each run side by side; the Runs page has them all
_TABLE_HEIGHT = 213  # pixels
_HEADINGS = {"case_id": "Case", "change": "Change", "a": "Right in A", "b": "Right in B"}


def cases_view(found: Comparison) -> None:
    st.markdown(
        f"**B fixed {found.fixed:,} cases and broke {found.broken:,}.** Some cases change on any second try. "
        "Click one to read its runs side by side."
    )
    table_place = st.container()
    changed = list(found.changed.case_id)
    cases = {case: case for case in (*changed, *sorted(found.pairs.case_id.unique()))}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        case = links.choose("Case", "case", cases, clears=("run_a", "run_b"))
        download_csv(found.changed, "changed-cases")
    if changed:
        here = links.current().changed(run_a="", run_b="")
        addresses = {"Case": (here.changed(case=each).address for each in changed)}
        current = changed.index(case) if case in changed else None
        with table_place:
            shown = found.changed.rename(columns=_HEADINGS)
            link_table(shown, addresses, percent=("Right in A", "Right in B"), current=current, height=_TABLE_HEIGHT)

    runs = found.contrasting_runs(case)
    has_a_choice = max(map(len, runs)) > 1
    for place, side, name, ids in zip(st.columns(2), "ab", (found.a, found.b), runs, strict=True):
        with place:
            st.subheader(plain(f"{side.upper()}: {name}"), anchor=False)
            _run(links.choose("Run", f"run_{side}", ids) if has_a_choice else next(iter(ids)))


def _run(run_id: str) -> None:
    story = ask(workbench().story, run_id, reviewer())
    run, pins = story.run, story.pins
    opening = macro("dashboard/compare/compare.html", "opening")(story, links.href("runs", run=run_id))
    st.html(opening + header_html(run, pins, story.grade) + steps_html(run.steps[:_MOST_STEPS], pins))
    if len(run.steps) > _MOST_STEPS:
        st.caption(f"Open the run for its other {len(run.steps) - _MOST_STEPS:,} steps.")
    if ending := ending_html(run, pins):
        st.html(ending)
