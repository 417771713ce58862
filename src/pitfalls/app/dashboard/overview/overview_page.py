"""Which pitfalls, how often, for which model and domain?"""

from functools import partial
from typing import Unpack

import pandas as pd
import streamlit as st
from markupsafe import Markup

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.overview.findings_view import findings_view
from pitfalls.app.dashboard.overview.heat_map import heat_map
from pitfalls.app.dashboard.overview.process_view import process_view
from pitfalls.app.dashboard.overview.trend_view import trend_view
from pitfalls.app.dashboard.widgets import (
    download_csv,
    group_choices,
    page_notes,
    plain,
    require_runs,
    show_chart,
    show_notes,
    show_table,
    sidebar_filters,
)
from pitfalls.app.html_templates import macro
from pitfalls.app.results import share_columns
from pitfalls.app.results.main_finding import MainFinding, main_finding
from pitfalls.app.results.rate_tables import RatesAndScores
from pitfalls.app.results.readable import cases_differ, without_inapplicable
from pitfalls.app.selection import NO_CAUSE, Only
from pitfalls.stats.attribution import LEVEL
from pitfalls.taxonomy.catalogue import PAPER

_TEMPLATE = "dashboard/overview/finding.html"
_VIEWS = {"rates": "Rates", "findings": "Model or framework?", "tables": "Tables and CSV"}
_MOST_GROUPS_SIDE_BY_SIDE = 9
_WIDTH_OF_NAMES = 3  # in cells of a heat map


def page() -> None:
    st.title("Overview", anchor=False)
    require_runs()
    only = sidebar_filters()
    tables = ask(workbench().overview, **only)
    if tables[""].scores.empty:
        st.info("No runs match. Loosen the filters on the left.")
        return
    found = main_finding(tables[""], workbench().catalogue())
    in_words = partial(macro(_TEMPLATE, "finding"), found, links.href)
    opening = st.empty()
    opening.html(in_words())
    match links.tabs("view", _VIEWS):
        case "rates":
            _deciders(found)
            _rates(only)
            trend_view(only)
            _heat_maps(only)
        case "findings":
            findings_view(only)
        case "tables":
            _tables(only)
    # In a large store this sentence is slow to work out, so the rest does not wait for it.
    opening.html(in_words(_about_models(found, len(tables["model"].scores), only)))


def _about_models(found: MainFinding, models: int, only: Only) -> Markup:
    """Whether the leading pitfall belongs to a model or to all, as the tab of that name has it."""
    leading = found.leaders[0].pitfall if found.leaders else None
    row = None
    if leading and models > 1:
        findings = ask(workbench().model_or_framework, LEVEL, **only).findings
        row = findings[findings.pitfall == leading.id].to_dict("records")[0]
    return macro(_TEMPLATE, "whose")(row, LEVEL, links.href)


def _deciders(found: MainFinding) -> None:
    if found.decided:
        st.subheader("What decided the failures", anchor=False)
        st.html(macro(_TEMPLATE, "deciders")(found.decided, NO_CAUSE, links.href))


def _rates(only: Only) -> None:
    st.subheader("How often each pitfall occurs", anchor=False)
    rates = without_inapplicable(ask(workbench().overview, **only)[""].rates)
    if clicked := show_chart(workbench().figure(rates), "rates"):
        links.go("runs", pitfall=clicked[0], verdict=clicked[1])
    with st.container(horizontal=True, vertical_alignment="center"):
        _basis(rates)
        download_csv(partial(workbench().rates, **only), "pitfall-rates")


def _basis(rates: pd.DataFrame) -> None:
    rule, judge, human = (rates[column].sum() for column in ("by_rule", "by_judge", "by_human"))
    reading = "Share of assessed runs, with 95% intervals. Click a bar or a cell for its runs."
    basis = f"These rates rest on {rule:,} verdicts from rules, {judge:,} from the judge and {human:,} from people."
    lines = [f"{reading} ◇ is another study's rate ({PAPER}).", " ".join([basis, *page_notes(rates)])]
    st.caption("  \n".join(map(plain, lines)))


def _heat_maps(only: Only) -> None:
    tables = ask(workbench().overview, **only)
    tables["model"] = ask(_by_model, **only)
    applicable = set(without_inapplicable(tables[""].rates)["pitfall"])
    pitfalls = [pitfall for pitfall in workbench().catalogue() if pitfall.id in applicable]
    groups = {by: len(tables[by].scores) for by in ("model", "domain")}
    if sum(groups.values()) <= _MOST_GROUPS_SIDE_BY_SIDE:
        places = st.columns([count + _WIDTH_OF_NAMES for count in groups.values()])
    else:
        places = [st.container() for _ in groups]
    for place, by in zip(places, groups, strict=True):
        with place:
            st.subheader(f"By {by}", anchor=False)
            heat_map(tables[by].rates, tables[by].scores, by, pitfalls)
            if cases_differ(tables[by].rates) or cases_differ(tables[by].scores):
                st.warning("These were not run on the same cases. In brackets: the figure on the cases that all have.")


def _by_model(**only: Unpack[Only]) -> RatesAndScores:
    """Asked for only now, so that a large store's finding and rates are drawn without waiting for it."""
    return workbench().models_on_shared_cases(ask(workbench().overview, **only)["model"], **only)


def _tables(only: Only) -> None:
    """As `pitfalls stats` and `pitfalls scores` give them. The corrected rates are on Quality."""
    by = ",".join(links.choose_many("Group by", "by", group_choices(), placeholder="All runs together"))
    st.subheader("Pitfall rates", anchor=False)
    rates = ask(workbench().rates, by, **only)
    show_table(rates, "pitfall-rates", percent=share_columns.RATES, by=by)
    show_notes(rates)
    st.subheader("Accuracy", anchor=False)
    scores = ask(workbench().scores, by, **only)
    show_table(scores, "scores", percent=share_columns.SCORES, by=by)
    show_notes(scores)
    process_view(by, only)
