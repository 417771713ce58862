"""Which failures does no pitfall cover?"""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.improve.proposal_widgets import TEMPLATE, act, model_form, paged
from pitfalls.app.dashboard.job_view import show_job
from pitfalls.app.dashboard.widgets import download_csv, plain
from pitfalls.app.html_templates import macro
from pitfalls.app.jobs.orders import Kind
from pitfalls.app.selection import Only

_BADGES = {"proposed": "", "accepted": ":green-badge[Accepted]", "rejected": ":gray-badge[Rejected]"}
_QUOTES, _LINKED_RUNS = 2, 200  # a link has to hold the runs' ids


def candidates_view(only: Only) -> None:
    notes, runs = ask(workbench().count_notes, **only)
    st.caption(
        "The judge notes flaws that no pitfall covers, and a model groups them. A candidate that you accept becomes a "
        f"pitfall in {plain(workbench().definitions_file.name)}, where you can also reword it or write your own."
    )
    if not notes:
        st.info("The judge has left no notes on these runs yet. It takes them as it reads.")
        if st.button("Go to the judge"):
            links.go("data", view="judge")
        return
    job = workbench().job_status(Kind.DISCOVERY)
    with st.container():
        show_job(job)
    with st.expander(f"Group the {notes:,} notes on {runs:,} runs", expanded=ask(workbench().candidates).empty):
        model_form(Kind.DISCOVERY, "Find candidates", job, only)
    table, placed = ask(workbench().candidates, **only), ask(workbench().candidate_notes, **only)
    for row in paged(table.to_dict("records")):
        with st.container(border=True):
            _candidate(row, placed[placed["candidate"] == row["candidate"]])
    if not table.empty:
        st.caption(
            "The judge notes only a run's worst flaws. For a rate, accept the candidate and run the judge again."
        )
        download_csv(table, "candidates")


def _candidate(row: Mapping[Hashable, Any], notes: pd.DataFrame) -> None:
    id_, status = row["candidate"], row["status"]
    words, quotes = st.columns(2, gap="medium")
    words.markdown(f"**{plain(row['name'])}** :gray[· noted in {row['runs']:,} runs] {_BADGES[status]}")
    words.html(macro(TEMPLATE, "candidate_words")(row))
    quotes.html(macro(TEMPLATE, "candidate_quotes")(notes[:_QUOTES].to_dict("records")))
    with words:
        buttons = st.container(horizontal=True)
        if status != "accepted" and buttons.button("Accept", key=f"accept:{id_}", type="primary"):
            act(lambda: workbench().accept_candidates(id_), "Added. Run the judge again to label it.")
        if status == "proposed" and buttons.button("Reject", key=f"reject:{id_}"):
            act(lambda: workbench().reject_candidates(id_), "Rejected.")
        if status == "accepted" and buttons.button("Take back", key=f"reject:{id_}"):
            act(lambda: workbench().reject_candidates(id_), "Switched off. Its labels are kept.")
        label = "Read the runs" if len(notes) <= _LINKED_RUNS else f"Read {_LINKED_RUNS} of the runs"
        if buttons.button(label, key=f"runs:{id_}"):
            links.go("runs", ids=",".join(notes["run_id"][:_LINKED_RUNS]))
