"""What has each version of the harness changed, and did it help?"""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.improve.proposal_widgets import TEMPLATE
from pitfalls.app.dashboard.overview.heat_map import heat_map
from pitfalls.app.dashboard.widgets import download_csv, plain, show_notes
from pitfalls.app.html_templates import macro
from pitfalls.app.results.readable import cases_differ
from pitfalls.app.selection import Only
from pitfalls.taxonomy.trial import Outcome

_BADGES = {
    "": ":gray-badge[Not gated]",
    Outcome.OPEN: ":blue-badge[On trial]",
    Outcome.PROMOTED: ":green-badge[Promoted]",
    Outcome.REJECTED: ":red-badge[Rejected]",
    Outcome.UNDECIDED: ":orange-badge[Too few cases to tell]",
    Outcome.DECLINED: ":gray-badge[Declined]",
    Outcome.OVERTAKEN: ":gray-badge[Overtaken by an edit]",
}
_WERE_IN_USE = ("", Outcome.PROMOTED)
_HOW_TO_START = """\
No run was made with a harness yet. Write one for your agent, and let it learn from its failures:

    pitfalls harness DATASET harness/
    pitfalls evolve DATASET --harness harness/ --agent claude --judge MODEL"""


def harness_view(only: Only) -> None:
    table = ask(workbench().findings, "harness", **only)
    if table.empty:
        st.info(_HOW_TO_START)
        return
    for _, versions in table.groupby(["domain", "agent", "model"], sort=False):
        first = versions.iloc[0]
        agent = f"{first['agent']} ({first['model']})" if first["model"] else first["agent"]
        st.subheader(plain(f"{agent} on {first['domain']}"), anchor=False)
        own: Only = {**only, "domain": first["domain"]}
        if first["model"]:
            own["model"] = first["model"]
        elif table["config"].isin(versions["config"]).sum() > len(versions):
            st.caption("Some of these versions also ran with a named model. The heat map includes those runs.")
        _pitfalls(versions[versions["outcome"].isin(_WERE_IN_USE)], own)
        for version in versions.to_dict("records"):
            _version(version)
    show_notes(table)
    download_csv(table, "harness-versions")


def _pitfalls(versions: pd.DataFrame, only: Only) -> None:
    """The other versions ran on a part of the cases, and no judge read them."""
    if versions.empty:
        return
    only = {**only, "config": list(versions["config"])}
    rates = ask(workbench().rates, "config", **only)
    scores = ask(workbench().scores, "config", **only).set_index("config").loc[versions["config"]].reset_index()
    st.caption("The versions that were in use, from the oldest to the newest, on all their cases.")
    heat_map(rates, scores, "config", workbench().catalogue(), names=list(versions["version"]))
    if cases_differ(rates) or cases_differ(scores):
        st.warning("These were not run on the same cases. In brackets: the figure on the cases that all have.")


def _version(row: Mapping[Hashable, Any]) -> None:
    figures, story = st.container(border=True).columns([2, 3])
    runs = links.href("runs", config=(row["config"],), domain=(row["domain"],))
    figures.markdown(f"**{plain(row['version'])}** {_BADGES[row['outcome']]}")
    figures.html(macro(TEMPLATE, "version_accuracy")(row, runs))
    story.html(macro(TEMPLATE, "version_story")(row))
