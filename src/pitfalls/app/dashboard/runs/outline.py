"""A run's outline: one line a step, with what went wrong there. `reader.html` draws it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pitfalls.app.dashboard.run_html import FAILURES
from pitfalls.app.results.story import Pin, Story
from pitfalls.app.results.trail import Trail
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Step

_GIST = 110  # characters
_LONGEST_NAME = 40


@dataclass(frozen=True, slots=True)
class Entry:
    section: str  # as `Pin.section`
    gist: str
    pitfalls: list[Pitfall]  # those whose labels name it, the decisive one aside
    decisive: Pin | None
    failure: str = ""
    shows_the_cause: bool = False  # its output, or the question, names a true cause


def outline(story: Story, trails: Sequence[Trail]) -> list[Entry]:
    """From the question to the end."""
    showing = {number for trail in trails if trail.is_true for number in trail.shown}
    asked = any(trail.is_true and trail.in_question for trail in trails)
    entries = [_entry(story, "question", "Question", shows_the_cause=asked)]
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
    if step.instruction or not is_a_named_call:
        text = step.instruction or step.analysis or step.user or step.code or step.output
    else:
        text = f"{step.tool}: {_arguments(step)}"
    return " ".join(text[: 2 * _GIST].replace("`", "").split())[:_GIST]


def _arguments(step: Step) -> str:
    """Of arguments in JSON only the values, the short ones first: a name says more than a reason for the call."""
    try:
        values = [value for value in _values(json.loads(step.code)) if value != step.tool]
        return ", ".join(sorted(values, key=lambda value: len(value) > _LONGEST_NAME))
    except (ValueError, RecursionError):
        return step.code


def _values(parsed: object) -> Iterator[str]:
    if isinstance(parsed, dict | list):
        for item in parsed.values() if isinstance(parsed, dict) else parsed:
            yield from _values(item)
    elif parsed is not None:
        yield str(parsed)


def _failure(step: Step) -> str:
    if step.errors:
        return FAILURES[step.errors[0].kind]
    return "Failed" if step.failed or step.exit_code else ""
