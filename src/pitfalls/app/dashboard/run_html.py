"""A run as HTML, for the Runs, Review and Compare pages. This chooses what is shown, and `run.html` lays it out."""

import math
from collections.abc import Sequence

from markupsafe import Markup

from pitfalls.app.dashboard.text_boxes import Sought, text_box
from pitfalls.app.html_templates import macro
from pitfalls.app.results.story import Pin, Story, answer_lines, facts, truth_lines
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.run import ErrorKind, Part, Run, Step

FAILURES = {
    ErrorKind.CODE: "Failed attempt",
    ErrorKind.TOO_LONG: "Output refused as too long",
    ErrorKind.PROVIDER: "The model's API failed",
    ErrorKind.MEMORY: "Out of memory",
    ErrorKind.OTHER: "Error",
}
_TEMPLATE = "dashboard/run.html"


def header_html(run: Run, pins: Sequence[Pin] = (), grade: Label | None = None) -> Markup:
    """The particulars, the question, and the answer beside the truth."""
    question = text_box("Question", run.question, Part.QUESTION, _marked_in("question", pins))
    answer = text_box("Answer", "\n".join(answer_lines(run)))
    truth = text_box("Truth", "\n".join(truth_lines(run)))
    return macro(_TEMPLATE, "header")(facts(run, grade), question, [answer, truth], None, _pinned_to("question", pins))


def question_html(story: Story, sought: Sequence[Sought]) -> Markup:
    """The same for a page that shows the answer and the truth elsewhere, with what the agent was told."""
    run, pins = story.run, story.pins
    question = text_box("Question", run.question, Part.QUESTION, _marked_in("question", pins), sought)
    briefing = text_box("", run.briefing) if run.briefing else None
    return macro(_TEMPLATE, "header")(facts(run, story.grade), question, [], briefing, _pinned_to("question", pins))


def steps_html(steps: Sequence[Step], pins: Sequence[Pin] = (), sought: Sequence[Sought] = ()) -> Markup:
    return Markup().join(step_html(step, pins, sought) for step in steps)


def step_html(step: Step, pins: Sequence[Pin] = (), sought: Sequence[Sought] = ()) -> Markup:
    """One step, with the labels that name it pinned to it, and the quotes that lie in it marked."""
    marked = _marked_in(str(step.number), pins)
    failures = (FAILURES[error.kind] for error in step.errors if error.text)
    names = {Part.CODE: "Code" if step.tool in ("", "python") else "Call", Part.SUMMARY: "Executor's summary"}
    boxes = []
    for part, text in step.parts():
        name = next(failures) if part is Part.ERROR else names.get(part, part)
        boxes.append(text_box(name, text, part, marked, sought, step.tool))
    return macro(_TEMPLATE, "step_card")(step, _about(step), boxes, _pinned_to(str(step.number), pins))


def ending_html(run: Run, pins: Sequence[Pin] = (), sought: Sequence[Sought] = ()) -> Markup:
    """The last message and how the run ended, with the pins that belong to no step."""
    pinned = _pinned_to("end", pins)
    if not (run.conclusion or run.ending_note or pinned):
        return Markup()
    marked = _marked_in("end", pins)
    boxes = [
        text_box("Last message", run.conclusion, Part.CONCLUSION, marked, sought),
        text_box("Ending", run.ending_note, Part.ENDING, marked, sought),
    ]
    return macro(_TEMPLATE, "ending")(boxes, pinned)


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


def _marked_in(section: str, pins: Sequence[Pin]) -> list[Pin]:
    return [pin for pin in pins if pin.section == section]


def _pinned_to(section: str, pins: Sequence[Pin]) -> list[list[Pin]]:
    """For each label that names this section: its pins here, and then those that it is held against."""
    by_label: dict[int, list[Pin]] = {}
    for pin in pins:
        if pin.named_section == section and not pin.is_against:
            by_label.setdefault(id(pin.label), []).append(pin)
    for pin in pins:
        if pin.is_against and id(pin.label) in by_label and _held_to(pin, pins) == section:
            by_label[id(pin.label)].append(pin)
    # Where the decisive step says word for word what its pitfall's label says, once is enough.
    said = {(own[0].pitfall.id, own[0].label.reason) for own in by_label.values() if own[0].is_decisive}
    return [own for own in by_label.values() if own[0].is_decisive or not _repeats(own, said)]


def _held_to(against: Pin, pins: Sequence[Pin]) -> str:
    """The section of the evidence that departs from this place: of its label's, the first that is not before it."""
    cited = sorted((pin.named_section for pin in pins if pin.label is against.label and not pin.is_against), key=_order)
    return next((section for section in cited if _order(section) >= _order(against.section)), cited[-1])


def _order(section: str) -> float:
    if section.isdecimal():
        return int(section)
    return -math.inf if section == "question" else math.inf


def _repeats(pins: Sequence[Pin], said: set[tuple[str, str]]) -> bool:
    """Whether a label's pins add nothing to what is `said`, as pitfall and reason, in their section."""
    first = pins[0]
    has_other_quotes = any(pin.is_missing or pin.section != first.named_section for pin in pins)
    return (first.pitfall.id, first.label.reason) in said and not has_other_quotes
