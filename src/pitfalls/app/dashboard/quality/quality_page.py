"""How far can I trust the labels?"""

from functools import partial

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.view_state import COUNTED
from pitfalls.app.dashboard.widgets import download_csv, plain, require_runs, show_notes, show_table, sidebar_filters
from pitfalls.app.results.readable import agreement_table, cases_differ, rates_table
from pitfalls.app.results.table_notes import notes_of
from pitfalls.app.selection import Only
from pitfalls.taxonomy.label import Origin

_TABS = {"agreement": "Agreement", "corrected": "Corrected rates", "reviewers": "Among reviewers"}
_GROUPS = {"": "All runs", "model": "Model", "domain": "Domain", "config": "Config", "model,domain": "Model and domain"}
_ORIGINS = {Origin.JUDGE: "The judge", Origin.RULE: "The rules", Origin.HUMAN: "People"}
_CELLS = {"both_present": "Both present", "only_a": "Only A", "only_b": "Only B", "both_absent": "Both absent"}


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
    checked = "rule" if "rule" in names and "human" not in names else next(iter(names))
    likeliest = [name for name in (checked, "human") if name in names]
    with st.container(horizontal=True):
        labels = {"a": "Check these labels (A)", "b": "Against these, taken as right (B)"}
        a, b = links.choose_two(labels, dict.fromkeys(likeliest, "") | names)
    found = ask(workbench().agreement_of, a, b, **only)
    caveats = [note for note in notes_of(found.table) if note not in found.warnings]
    (st.warning if found.is_weak else st.caption)(plain(" ".join(caveats)))
    for warning in found.warnings:
        st.warning(plain(warning))
    table = found.table[found.table["n"] > 0]
    if table.empty:
        return
    shown = agreement_table(table, workbench().catalogue())
    pitfalls = list(table["pitfall"])
    addresses = {}
    for cell, heading in _CELLS.items():
        addresses[heading] = [
            links.href("runs", figure="agreement", measure=pitfall, a=a, b=b, part=cell) for pitfall in pitfalls
        ]
    pointed_at = links.current().pitfall
    link_table(shown, addresses, current=pitfalls.index(pointed_at) if pointed_at in pitfalls else None)
    st.caption("Click a count to read its runs. “Only A” and “Only B” are where the two differ.")
    download_csv(found.table, "agreement")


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
    shown = rates_table(table, by, workbench().catalogue())
    shown.insert(list(shown).index("Assessed"), "Present", table["present"])
    runs = links.current().on("runs", verdict=COUNTED)
    addresses = (runs.of_group(row, by).changed(pitfall=row["pitfall"]).address for row in table.to_dict("records"))
    link_table(shown, {"Present": addresses}, height=560)
    if cases_differ(table):
        show_notes(table)
    download_csv(table, "corrected-rates", by=by)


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
