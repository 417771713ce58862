"""The run view's evidence: leaks, how the fault spread, what was looked at, what backs the answer."""

from functools import partial
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from pitfalls.app.dashboard import links
from pitfalls.app.dashboard.context import ask, workbench
from pitfalls.app.dashboard.runs.edge_view import edge_view
from pitfalls.app.dashboard.runs.graph_picture import MOST_EDGES, edges_by_stroke, graph_dot
from pitfalls.app.dashboard.widgets import download_csv, plain
from pitfalls.app.html_templates import macro
from pitfalls.classifiers.evidence.claims import Claim
from pitfalls.classifiers.evidence.coverage import Coverage
from pitfalls.taxonomy.diagnosis import Metric, Truth
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.answer_scores import credited
from pitfalls.taxonomy.scoring.graphs import score_process, service_graphs

_TEMPLATE = "dashboard/runs/evidence.html"
_LONG_LIST = 25  # components; in a longer list, the true and the answered ones come first


def evidence_view(run: Run) -> None:
    st.html(Path(__file__).with_name("evidence.css"))
    if notice := leak_notice(run):
        st.html(notice)
    if run.truth and run.truth.metric is Metric.GRAPH:
        _graphs(run, run.truth)
    if checks := workbench().edge_checks(run):
        edge_view(run.id, checks)
    if not run.steps:
        st.info("This run has no steps, so the record does not say what it looked at or what backs its answer.")
        return
    seen, claims = workbench().evidence_of(run)
    _coverage(run, seen)
    _claims(run, claims)


def leak_notice(run: Run) -> Markup:
    """Empty, unless the run read the truth."""
    leaks = workbench().leaks_of(run, ask(workbench().leak_names))
    return macro(_TEMPLATE, "leak_notice")(leaks, _step_url) if leaks else Markup()


def _graphs(run: Run, truth: Truth) -> None:
    st.subheader("How the fault spread")
    answer = credited(run.answer, run.ending)
    given, true = service_graphs(answer, truth)
    st.html(macro(_TEMPLATE, "process_score")(score_process(answer, truth)))
    edges = len(given.edges | true.edges)
    if edges > MOST_EDGES:
        st.info(f"The two graphs have {edges:,} edges, too many to draw.")
    else:
        st.graphviz_chart(graph_dot(given, true))
        st.html(macro(_TEMPLATE, "edges_legend")(edges_by_stroke(given, true)))


def _coverage(run: Run, seen: Coverage) -> None:
    st.subheader("What it looked at")
    if not seen.seen and not seen.queried:
        st.info("No step reads metrics, logs or traces in a way that can be told from its code or its tool's name.")
        return
    components = list(seen.components)
    if len(components) > _LONG_LIST:
        components.sort(key=lambda name: name not in (*seen.true_components, *seen.answered))
    if components:
        st.html(macro(_TEMPLATE, "coverage_grid")(seen, components, _step_url))
    else:
        st.caption("There is no grid, because the briefing, the truth and the answer name no components.")
    unseen = ", ".join([*seen.unseen_kinds, *seen.unseen_families])
    gaps = f"Never shown for any component: {unseen}. " if unseen else ""
    st.caption(plain(f"{gaps}This goes by names in code and raw outputs, so a row from any time counts."))
    if components:
        download_csv(partial(workbench().coverage, run.id), "coverage")


def _claims(run: Run, claims: list[Claim]) -> None:
    st.subheader("What backs the answer")
    if not claims:
        st.info("The last message names no number, time or known component that could be checked.")
        return
    st.html(macro(_TEMPLATE, "claims_list")(claims, _step_url))
    st.caption(
        "A match shows that the value was there to be seen, not that it was read rightly. "
        "A value that the agent worked out in its head is found nowhere."
    )
    download_csv(partial(workbench().claims, run.id), "claims")


def _step_url(number: int | None) -> str:
    """The link to that step of the open run, with the page's filters kept."""
    return links.current().changed(view="", quote="", step=str(number)).address
