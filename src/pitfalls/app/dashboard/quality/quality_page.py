"""How far can I trust the labels?"""

from functools import partial

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.widgets import download_csv, plain, require_runs, show_notes, show_table, sidebar_filters
from pitfalls.app.results.readable import agreement_table, cases_differ, rates_table
from pitfalls.app.results.table_notes import notes_of
from pitfalls.app.review.quality import Agreement
from pitfalls.app.selection import Only, groups
from pitfalls.taxonomy.label import Origin

_TABS = {"agreement": "Agreement", "corrected": "Corrected rates", "reviewers": "Among reviewers"}
_GROUPS = {"": "All runs", "model": "Model", "domain": "Domain", "config": "Config", "model,domain": "Model and domain"}
_ORIGINS = {Origin.JUDGE: "The judge", Origin.RULE: "The rules", Origin.HUMAN: "People"}
_CELLS = {"both_present": (True, True), "only_a": (True, False), "only_b": (False, True), "both_absent": (False, False)}
_MOST_IN_A_LINK = 1000


def page() -> None:
    require_runs()
    only = sidebar_filters()
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        tab = links.tabs("tab", _TABS)
        st.download_button(
            "Download the report",
            partial(workbench().report, **only),
            file_name="pitfalls-report.html",
            mime="text/html",
            on_click="ignore",
            icon=":material/description:",
            help="One page with the figures, the tables and a methods paragraph",
        )
    {"agreement": _agreement, "corrected": _corrected, "reviewers": _reviewers}[tab](only)


def _agreement(only: Only) -> None:
    authors = ask(workbench().label_authors)
    origins = {side.origin for side in authors}
    names = {origin.value: name for origin, name in _ORIGINS.items() if origin in origins}
    for side in authors:
        if side.origin is not Origin.RULE:
            names[f"{side.origin}:{side.author}"] = f"{side.author} ({side.origin})"
    if len(authors) < 2 or len(names) < 2:
        st.info("Agreement needs two sources of labels. Run the judge on the Data page, or label runs under Review.")
        return
    with st.container(horizontal=True):
        first = "rule" if "rule" in names and "human" not in names else next(iter(names))
        a = links.choose("Check these labels (A)", "a", {first: ""} | names)
        others = {key: name for key, name in names.items() if key != a}
        b = links.choose(
            "Against these, taken as right (B)", "b", ({"human": ""} if "human" in others else {}) | others
        )
    found = ask(workbench().agreement_of, a, b, **only)
    caveats = [note for note in notes_of(found.table) if note not in found.warnings]
    (st.warning if found.is_weak else st.caption)(plain(" ".join(caveats)))
    for warning in found.warnings:
        st.warning(plain(warning))
    table = found.table[found.table["n"] > 0]
    if table.empty:
        return
    shown = agreement_table(table, workbench().catalogue())
    if (row := show_table(shown, "agreement", selectable=True, download=False)) is not None:
        links.put(pitfall=table["pitfall"].iloc[row])
    download_csv(found.table, "agreement")
    _confusion(found, dict(zip(table["pitfall"], shown["Pitfall"], strict=True)), only)


def _confusion(found: Agreement, names: dict[str, str], only: Only) -> None:
    st.subheader("Where they differ")
    with st.container(width=420):
        pitfall = links.choose("Pitfall", "pitfall", names)
    counts = found.table.set_index("pitfall").loc[pitfall]
    with st.container(width=640):
        for column, cells in zip(st.columns(2), [("both_present", "only_b"), ("only_a", "both_absent")], strict=True):
            for cell in cells:
                a, b = _CELLS[cell]
                said = f"A: {'present' if a else 'absent'}, B: {'present' if b else 'absent'}"
                if column.button(f"**{counts[cell]:,}** · {said}", disabled=not counts[cell], width="stretch"):
                    runs = workbench().runs_in_agreement(found, pitfall, **only)
                    ids = runs["run_id"][(runs["a"] == a) & (runs["b"] == b)]
                    links.go("runs", ids=",".join(ids[:_MOST_IN_A_LINK]), focus=pitfall)
    st.caption(f"Click a cell to read its runs, up to {_MOST_IN_A_LINK:,} of them.")


def _corrected(only: Only) -> None:
    with st.container(width=300):
        by = links.choose("Rates for", "by", _GROUPS)
    table = ask(workbench().rates, by, corrected=True, **only)
    if not table["audited"].any():
        st.info("No run has been audited yet. Label a random sample blind, and its findings correct the rates of all.")
        st.page_link(st.session_state["pages"]["review"], label="Start an audit", icon=":material/fact_check:")
        return
    st.caption(
        "The raw rate takes each label as it is. The corrected rate allows for the errors that the audit found in the "
        "machine's verdicts, each group from its own audited runs. Intervals are 95%. Click a row to read its runs."
    )
    row = show_table(
        rates_table(table, by, workbench().catalogue()), "corrected", selectable=True, download=False, height=560
    )
    if cases_differ(table):
        show_notes(table)
    download_csv(table, "corrected-rates")
    if row is not None:
        links.go("runs", verdict="counted", **{name: table[name].iloc[row] for name in (*groups(by), "pitfall")})


def _reviewers(only: Only) -> None:
    table = ask(workbench().reviewer_agreement, **only)
    if not table["n"].any():
        st.info("No item has been assessed by two reviewers yet. Set an overlap under Review, Set up.")
        return
    st.caption(
        "Krippendorff's alpha among all reviewers, before adjudication: 1 is full agreement, and 0 is chance. It is "
        "empty where everyone always said the same one thing. For two reviewers by name, use Agreement."
    )
    names = workbench().pitfall_names()
    shown = {
        "Pitfall": table["pitfall"].map(names),
        "Runs read twice or more": table["n"],
        "Alpha": table["alpha"].round(2),
    }
    show_table(pd.DataFrame(shown), "reviewer-agreement", download=False)
    download_csv(table, "reviewer-agreement")
