"""A run as HTML, for the Runs, Review and Compare pages. This chooses what is shown, and `run.html` lays it out."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from pitfalls.app.dashboard.text_boxes import text_box
from pitfalls.app.html_templates import macro
from pitfalls.app.results.story import Pin, answer_lines, facts, truth_lines
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.run import ErrorKind, Part, Run, Step

_TEMPLATE = "dashboard/run.html"
_FAILURES = {
    ErrorKind.CODE: "Failed attempt",
    ErrorKind.TOO_LONG: "Output refused as too long",
    ErrorKind.PROVIDER: "The model's API failed",
    ErrorKind.MEMORY: "Out of memory",
    ErrorKind.OTHER: "Error",
}


def header_html(run: Run, pins: Sequence[Pin] = (), grade: Label | None = None) -> Markup:
    """The particulars, the question, and the answer beside the truth."""
    own = [pin for pin in pins if pin.occurrence.part is Part.QUESTION]
    question = text_box("Question", run.question, Part.QUESTION, own)
    answer = text_box("Answer", "\n".join(answer_lines(run)))
    truth = text_box("Truth", "\n".join(truth_lines(run)))
    return macro(_TEMPLATE, "header")(facts(run, grade), question, answer, truth, own)


def steps_html(steps: Sequence[Step], pins: Sequence[Pin] = ()) -> Markup:
    return Markup().join(step_html(step, pins) for step in steps)


def step_html(step: Step, pins: Sequence[Pin] = ()) -> Markup:
    """One step, with those of `pins` that are its own pinned to it and their quotes highlighted."""
    own = [pin for pin in pins if pin.occurrence.step == step.number]
    failures = (_FAILURES[error.kind] for error in step.errors if error.text)
    names = {Part.CODE: "Code" if step.tool in ("", "python") else "Call", Part.SUMMARY: "Executor's summary"}
    boxes = []
    for part, text in step.parts():
        name = next(failures) if part is Part.ERROR else names.get(part, part)
        boxes.append(text_box(name, text, part, own))
    return macro(_TEMPLATE, "step_card")(step, _about(step), boxes, _one_a_pitfall(own))


def ending_html(run: Run, pins: Sequence[Pin] = ()) -> Markup:
    """The last message and how the run ended, with the pins that belong to no step."""
    own = [pin for pin in pins if pin.occurrence.step is None and pin.occurrence.part is not Part.QUESTION]
    if not (run.conclusion or run.ending_note or own):
        return Markup()
    boxes = [
        text_box("Last message", run.conclusion, Part.CONCLUSION, own),
        text_box("Ending", run.ending_note, Part.ENDING, own),
    ]
    return macro(_TEMPLATE, "ending")(boxes, _one_a_pitfall(own))


def reveal(run: Run, step: int | str | None = None) -> None:
    """Scroll each box to its highlighted quote and, if one is given, the page to a step or to "end"."""
    st.html(macro(_TEMPLATE, "reveal")(run.id, f"step-{step}"), unsafe_allow_javascript=True)


def _about(step: Step) -> str:
    about = []
    if step.agent:
        about.append(f"sub-agent {step.agent}")
    if step.tool:
        about.append(step.tool)
    if step.exit_code:
        about.append(f"exit code {step.exit_code}")
    elif step.failed:
        about.append("failed")
    return " · ".join(about)


def _one_a_pitfall(pins: Sequence[Pin]) -> list[Pin]:
    return list({pin.pitfall.id: pin for pin in pins}.values())
