"""A run's outline: one line a step, with what went wrong there. `reader.html` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitfalls.app.dashboard.run_html import FAILURES
from pitfalls.app.results.story import Pin, Story
from pitfalls.app.results.trail import Trail
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Step

_GIST = 110  # characters


@dataclass(frozen=True, slots=True)
class Entry:
    section: str  # as `Pin.section`
    gist: str
    pitfalls: list[Pitfall]  # those whose labels name it, the decisive one aside
    decisive: Pin | None
    failure: str = ""
    shows_the_cause: bool = False  # its output names a true cause


def outline(story: Story, trails: Sequence[Trail]) -> list[Entry]:
    """From the question to the end."""
    showing = {number for trail in trails if trail.is_true for number in trail.shown}
    entries = [_entry(story, "question", "Question")]
    for step in story.run.steps:
        entries.append(_entry(story, str(step.number), _gist(step), _failure(step), step.number in showing))
    return [*entries, _entry(story, "end", "End")]


def _entry(story: Story, section: str, gist: str, failure: str = "", shows_the_cause: bool = False) -> Entry:
    pins = [pin for pin in story.pins if pin.named_section == section and not pin.is_against]
    is_decisive = bool(pins) and pins[0].is_decisive and pins[0] is story.pins[0]
    decisive = pins[0] if is_decisive else None
    pitfalls = {pin.pitfall.id: pin.pitfall for pin in pins if not pin.is_decisive}
    if decisive:
        pitfalls.pop(decisive.pitfall.id, None)
    return Entry(section, gist, list(pitfalls.values()), decisive, failure, shows_the_cause)


def _gist(step: Step) -> str:
    """What the step set out to do."""
    is_a_named_call = step.tool not in ("", "python")
    arguments = step.code[: 2 * _GIST].translate(str.maketrans("", "", '{}"'))
    call = f"{step.tool} {arguments}"
    text = step.instruction or (call if is_a_named_call else step.analysis) or step.user or call.strip() or step.output
    return " ".join(text[: 2 * _GIST].replace("`", "").split())[:_GIST]


def _failure(step: Step) -> str:
    if step.errors:
        return FAILURES[step.errors[0].kind]
    return "Failed" if step.failed or step.exit_code else ""
