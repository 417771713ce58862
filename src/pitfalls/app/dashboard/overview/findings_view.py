"""The Overview's findings: model or framework, and what pitfalls go along with. Each view says if it drew a table."""

from functools import partial

import pandas as pd
import streamlit as st

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.link_table import link_table
from pitfalls.app.dashboard.view_state import COUNTED
from pitfalls.app.dashboard.widgets import download_csv, plain, show_chart, show_table
from pitfalls.app.results import share_columns
from pitfalls.app.results.drawing import rates_by_series
from pitfalls.app.results.readable import finding_meaning
from pitfalls.app.selection import Only
from pitfalls.stats.attribution import FEWEST_CASES, LEVEL, Finding

_QUESTIONS = {
    "models": "Is it the model or the framework?",
    "outcomes": "Is it commoner in failed runs?",
    "together": "Which pitfalls occur together?",
    "steps": "At which step does it first appear?",
}
_FINDINGS = {
    Finding.FRAMEWORK: "The framework",
    Finding.BOTH: "Both",
    Finding.MODEL: "The model",
    Finding.NEITHER: "Neither",
    Finding.TOO_LITTLE_DATA: "Too little data",
}
_LEVELS = {f"{level * 100:g}": f"{level:.0%} of runs" for level in (LEVEL, 0.1, 0.4, 0.5, 0.75)}
_NO_VERDICTS = "These runs have too few verdicts yet. Run the judge on the Data page, or loosen the filters."


def findings_view(only: Only) -> None:
    names = workbench().pitfall_names()
    left, right = st.columns([2, 1])
    with left:
        question = links.choose("Question", "finding", _QUESTIONS)
    level = LEVEL
    match question:
        case "models":
            with right:
                level = float(links.choose("Common means over", "level", _LEVELS)) / 100
            has_a_table = _models(only, names, level)
        case "outcomes":
            has_a_table = _outcomes(only)
        case "together":
            has_a_table = _together(only, names)
        case _:
            has_a_table = _steps(only, names)
    if has_a_table:
        download_csv(partial(workbench().findings, question, level=level, **only), f"findings-{question}")


def _models(only: Only, names: dict[str, str], level: float) -> bool:
    found = ask(workbench().model_or_framework, level, **only)
    if found.rates.empty:
        st.info(
            f"This needs two models with verdicts on at least {FEWEST_CASES} of the same cases. "
            "Import another model's runs, run the judge, or loosen the filters."
        )
        return False
    notes: dict[str, str] = {}
    for finding, title in _FINDINGS.items():
        if pitfalls := list(found.findings.pitfall[found.findings.finding == finding]):
            listed = ", ".join(names[pitfall] for pitfall in pitfalls)
            st.markdown(f"**{title}:** {plain(listed)}.  \n:gray[{finding_meaning(finding, level)}]")
            notes |= dict.fromkeys(pitfalls, title)
    chart = rates_by_series(found.rates, "model", {pitfall: names[pitfall] for pitfall in notes}, notes, line=level)
    if clicked := show_chart(chart, "models"):
        links.go("runs", figure="models", measure=clicked[0], a=str(clicked[1]))
    st.caption(
        "Rates on the cases that a model shares with another, with 95% intervals. Click a point for its runs. A model "
        f"that shares fewer than {FEWEST_CASES} assessed cases is left out."
    )
    show_table(found.findings, "model-or-framework", percent=share_columns.FINDINGS, download=False)
    return True


def _outcomes(only: Only) -> bool:
    table = ask(workbench().findings, "outcomes", **only)
    if not (table.failed_runs + table.right_runs).any():
        st.info(_NO_VERDICTS)
        return False
    if clicked := show_chart(workbench().figure(table), "outcomes"):
        outcome = "right" if clicked[1] == "Right runs" else ("wrong", "partial")
        links.go("runs", pitfall=clicked[0], verdict=COUNTED, outcome=outcome)
    st.caption(
        "These are associations: a hard case can bring about both the pitfall and the failure. Some pitfalls are "
        "defined with the help of the truth, which makes their link partly circular. Failed means not fully right."
    )
    show_table(table, "pitfalls-by-outcome", percent=share_columns.FINDINGS, download=False)
    return True


def _together(only: Only, names: dict[str, str]) -> bool:
    table = ask(workbench().findings, "together", **only)
    if table.empty:
        st.info(_NO_VERDICTS)
        return False
    shown = {
        "Pitfall": table.pitfall.map(names),
        "With": table.other.map(names),
        "Runs assessed": table.assessed,
        "Have both": table.both,
        "Expected by chance": table.expected.round(1),
        "Correlation": table.phi.round(2),
    }
    pairs = zip(table.pitfall, table.other, strict=True)
    addresses = [links.href("runs", figure="together", measure=first, a=other) for first, other in pairs]
    st.caption("Association, not cause; the closest ties come first. Click a pair for the runs that have both.")
    link_table(pd.DataFrame(shown), {"Have both": addresses})
    return True


def _steps(only: Only, names: dict[str, str]) -> bool:
    table = ask(workbench().findings, "steps", **only)
    if table.empty:
        st.info(_NO_VERDICTS)
        return False
    quartiles = zip(table.first_step_q1, table.first_step_q3, strict=True)
    shown = {
        "Pitfall": table.pitfall.map(names),
        "Runs that name a step": table.located,
        "Median first step": table.first_step,
        "Middle half": [f"{low:g} to {high:g}" if pd.notna(low) else None for low, high in quartiles],
        "Steps with it": table.steps_present,
        "Of steps": table.steps,
        "Rate per step": table.rate_per_step,
    }
    addresses = [links.href("runs", figure="located", measure=pitfall) for pitfall in table.pitfall]
    st.caption(
        "Only pitfalls of single steps have a rate per step. It counts the steps that labels point at, and is too low "
        "where a judge cites only some. Click a pitfall for its runs."
    )
    link_table(pd.DataFrame(shown), {"Runs that name a step": addresses}, percent=["Rate per step"])
    return True
