"""One run, to read and to label. It is a single component, whose head and outline stay while its steps scroll."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st
from markupsafe import Markup

from pitfalls.app.dashboard import links, run_html
from pitfalls.app.dashboard.components import component
from pitfalls.app.dashboard.context import ask, reviewer, workbench
from pitfalls.app.dashboard.runs import label_form
from pitfalls.app.dashboard.runs.evidence_view import evidence_view, leak_notice
from pitfalls.app.dashboard.runs.label_lines import label_lines
from pitfalls.app.dashboard.runs.list_view import PAGE_SIZE
from pitfalls.app.dashboard.runs.outline import outline
from pitfalls.app.dashboard.text_boxes import Sought
from pitfalls.app.dashboard.view_state import View
from pitfalls.app.html_templates import macro
from pitfalls.app.results.run_list import Listing, match_pattern
from pitfalls.app.results.story import Story, answer_lines, truth_lines
from pitfalls.app.results.story_text import story_text
from pitfalls.app.results.trail import Trail, trails
from pitfalls.app.review.verifying import own_label
from pitfalls.taxonomy.run import Part, Run, Step

NEIGHBOURS = "neighbours"  # their key in the session

_READER = "dashboard/runs/reader.html"
_LABELS = "dashboard/runs/labels.html"
_STEPS_AT_ONCE = 100
_MOST_MATCHES = 20  # marked in one box
_SHOWN = (Part.QUESTION, Part.OUTPUT)  # what the agent was given to see


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Where a run stood in its list when it was opened."""

    position: int  # from 0
    runs: int  # in the list
    is_listed: bool  # otherwise `position` is where it would stand
    before: str  # a run's id, or empty at an end of the list
    after: str


def run_view(listing: Listing) -> None:
    view = links.current()
    story = workbench().story(view.run, reviewer())
    run = story.run
    right_runs = ask(workbench().right_runs_of_the_case, run.id)
    tabs = _tabs(run, bool(right_runs))
    tab = view.view if view.view in tabs else ""
    # What the page's own links start from. It names no step, so that a move to one leaves the HTML as it is.
    here = view.changed(run=run.id, view=tab, step="", quote="", list_page="")

    neighbours = _neighbours(listing, run.id)
    list_page = neighbours.position // PAGE_SIZE + 1
    the_list = here.changed(run="", view="", run_b="", list_page=list_page if list_page > 1 else "")
    answers = (answer_lines(run), truth_lines(run, with_asked=False), story.score)
    parts = {"head": macro(_READER, "head")(run, *answers, here, the_list, neighbours, tabs)}
    section, quoted = _target(view, story)
    if tab != "evidence":
        parts |= _reading(story, here, section)
    if tab == "beside":
        parts["beside"] = _beside(here, right_runs)

    data = {
        "run": run.id,
        "address": view.address,
        "parts": parts,
        "target": {"section": section, "quoted": quoted},
        "values": label_form.first_values(story),
        "reviewer": reviewer(),
        "reply": st.session_state.get("reader_reply"),
    }
    component("runs/reader", data, on_order_change=_take_order)
    if tab == "evidence":
        evidence_view(run)
    with st.sidebar:
        text = partial(story_text, story)
        st.download_button("Download this run", text, f"{run.id}.txt", on_click="ignore", icon=":material/download:")


def _tabs(run: Run, has_a_right_run: bool) -> dict[str, str]:
    tabs = {"": "Steps"}
    if has_a_right_run:
        tabs["beside"] = "Beside a right run"
    if run.answer.edges or (run.truth and run.truth.graph):
        tabs["evidence"] = "Graph, coverage and claims"
    elif run.steps:
        tabs["evidence"] = "Coverage and claims"
    return tabs


def _neighbours(listing: Listing, run_id: str) -> Neighbours:
    """They are kept while the run stays open, since a corrected label can take it out of its list or move it there."""
    asked = (replace(listing, reviewer=""), run_id)
    kept_for, kept = st.session_state.get(NEIGHBOURS, (None, None))
    if kept_for == asked and isinstance(kept, Neighbours):
        return kept
    ids = ask(workbench().run_list, listing).ids
    runs, is_listed = len(ids), run_id in ids
    if not is_listed:
        ids = workbench().run_list(listing, also=run_id).ids
    at = ids.index(run_id)
    before, _, after = ["", *ids, ""][at : at + 3]
    found = Neighbours(at, runs, is_listed, before, after)
    st.session_state[NEIGHBOURS] = (asked, found)
    return found


def _target(view: View, story: Story) -> tuple[str, str]:
    """The section to open at, and the pitfall whose quote to show there. Without a section it opens at the top."""
    if view.step:
        return view.step, view.quote
    wanted = view.pitfall or view.focus or view.measure
    for pin in story.pins:
        if pin.label.pitfall == wanted and not pin.is_against:
            return pin.section, wanted
    if pattern := match_pattern(view.text):
        for step, part, text in story.run.parts():
            if pattern.search(text):
                return str(step or ("question" if part is Part.QUESTION else "end")), ""
    return "", ""


def _reading(story: Story, here: View, section: str) -> dict[str, Markup]:
    """The outline, the labels, the steps, and the form for labels."""
    run = story.run
    met = trails(run)
    questions = label_form.questions(story)
    own_decision = own_label(story.decision, reviewer()) if story.decision else None
    labels = macro(_LABELS, "labels")(story, own_decision, met, *label_lines(story, reviewer()), here)
    return {
        "outline": macro(_READER, "outline")(outline(story, met), here),
        "labels": leak_notice(run) + labels,
        "steps": _steps(story, here, section, _sought(here.text, met)),
        "form": macro(_LABELS, "form")(questions, [pitfall for pitfall, _ in story.standings], run),
    }


def _steps(story: Story, here: View, section: str, sought: Sequence[Sought]) -> Markup:
    """Of a very long run, the stretch that holds `section`."""
    run = story.run
    sections = [*(str(step.number) for step in run.steps), "end"]
    position = min(sections.index(section), len(run.steps) - 1) if section in sections else 0
    start = max(position, 0) // _STEPS_AT_ONCE * _STEPS_AT_ONCE
    end = start + _STEPS_AT_ONCE
    html = run_html.question_html(story, sought)
    html += _elsewhere("Earlier steps", run.steps[:start][-1:], here)
    html += run_html.steps_html(run.steps[start:end], story.pins, sought)
    html += _elsewhere("Later steps", run.steps[end:], here) or run_html.ending_html(run, story.pins, sought)
    return html + macro(_READER, "whereabouts")(run)


def _elsewhere(title: str, steps: Sequence[Step], here: View) -> Markup:
    """A link to the first of these steps."""
    return macro(_READER, "more_steps")(title, here.changed(step=steps[0].number).address) if steps else Markup()


def _sought(search: str, met: Sequence[Trail]) -> list[Sought]:
    sought = [Sought(trail.pattern, "pf-true", "The true component", 1, _SHOWN) for trail in met if trail.is_true]
    if pattern := match_pattern(search):
        sought.append(Sought(pattern, "pf-match", "What you searched for", _MOST_MATCHES))
    return sought


def _beside(here: View, right_runs: dict[str, str]) -> Markup:
    chosen = here.run_b if here.run_b in right_runs else next(iter(right_runs))
    story = workbench().story(chosen, reviewer())
    run = story.run
    steps = run_html.steps_html(run.steps[:_STEPS_AT_ONCE], story.pins, _sought("", trails(run)))
    heading = macro(_READER, "right_run")(run, right_runs, here, len(run.steps) > _STEPS_AT_ONCE)
    return heading + steps + run_html.ending_html(run, story.pins)


def _take_order() -> None:
    if order := st.session_state["reader"]["order"]:
        st.session_state["reader_reply"] = label_form.carry_out(order)
