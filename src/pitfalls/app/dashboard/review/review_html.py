"""The review screen as HTML, for `review_screen.py`. This chooses what is shown, and `review.html` lays it out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from markupsafe import Markup

from pitfalls.app.dashboard.run_html import ending_html, header_html, step_html, steps_html
from pitfalls.app.html_templates import macro
from pitfalls.app.results.story import Pin, pins_of
from pitfalls.app.review.cards import Card
from pitfalls.app.review.sitting import Sitting
from pitfalls.taxonomy.label import Occurrence, Queue
from pitfalls.taxonomy.run import Part, Step

_TEMPLATE = "dashboard/review/review.html"
_BEFORE_THE_CALL = (Part.USER, Part.ANALYSIS, Part.INSTRUCTION)
_MOST_CITED = 5
_LONGEST_BRIEFING = 50_000  # characters
_FINISHED = {
    Queue.AUDIT: "Nothing of the audit is left for you. Quality shows what it found, and Set up draws more runs.",
    Queue.TRIAGE: "No machine label is waiting for you. Triage fills up when rules or the judge label runs.",
    Queue.ADJUDICATION: "There is nothing to settle. An item comes here when two reviewers differ on it.",
}


class Key(NamedTuple):
    """A button, and the key that presses it."""

    letter: str
    label: str
    action: Callable[[], object] | None  # None greys it out
    decides: bool = False  # it saves a label


def asked_html(sitting: Sitting, card: Card) -> str:
    """The question, what has been said of it, and the run's other items."""
    is_party = any(label.is_by(sitting.desk.reviewer) for label in card.disputed)
    return macro(_TEMPLATE, "asked")(card, sitting.cards_of_run, sitting.pitfall_names, is_party)


def controls_html(sitting: Sitting, card: Card | None, keys: Sequence[Key]) -> str:
    if not card:
        return macro(_TEMPLATE, "buttons")(keys)
    given = card.decided or (card.proposed if card.asks_for_a_step else None)
    return macro(_TEMPLATE, "controls")(sitting, card, given, keys, sitting.pitfall_names)


def empty_queue_html(sitting: Sitting) -> str:
    """It says that the work is done only if no filter and no other reviewer keeps an item away."""
    elsewhere = sitting.elsewhere()
    sentences = []
    if elsewhere.filtered_out:
        sentences.append(f"Nothing is left within your filters. Items outside them: {elsewhere.filtered_out:,}.")
    if elsewhere.with_others:
        sentences.append(
            f"Items that other reviewers have open: {elsewhere.with_others:,}. "
            f"Those that they leave undecided for {elsewhere.minutes} minutes come to you."
        )
    return macro(_TEMPLATE, "empty_queue")(sentences or [_FINISHED[sitting.desk.queue]])


def cited_html(card: Card) -> str:
    """Each cited step beside the output that it is about. Empty when nothing in the run is cited."""
    run = card.run
    pins = _pins(card)
    first_place = {pin.place.step: pin.place for pin in reversed(pins) if not pin.is_against}  # by step
    positions = [position for position, step in enumerate(run.steps) if step.number in first_place]
    pairs = []
    for position in positions[:_MOST_CITED]:
        step = run.steps[position]
        pairs.append(_beside_its_output(step, first_place[step.number], run.steps[:position], pins))
    if None in first_place:
        pairs.append((ending_html(run, pins), _output_behind(run.steps, pins)))
    if not pairs:
        return ""
    return macro(_TEMPLATE, "cited")(pairs, len(first_place), header_html(run, pins))


def answer_html(card: Card) -> str:
    """The truth, and the whole last message to hold against it."""
    pins = _pins(card)
    return macro(_TEMPLATE, "answer")(header_html(card.run, pins), ending_html(card.run, pins))


def whole_run_html(card: Card, steps: Sequence[Step]) -> str:
    run = card.run
    pins = _pins(card)
    briefing = run.briefing[:_LONGEST_BRIEFING]
    whole_run = macro(_TEMPLATE, "whole_run")
    return whole_run(header_html(run, pins), briefing, steps_html(steps, pins), ending_html(run, pins))


def _pins(card: Card) -> list[Pin]:
    pins = []
    for label in filter(None, [card.proposed, *card.disputed]):
        pins += pins_of(card.run, card.pitfall, label)
    return pins


def _beside_its_output(
    step: Step, place: Occurrence, earlier_steps: Sequence[Step], pins: Sequence[Pin]
) -> tuple[Markup, Markup]:
    """What is said before a call is about the output before it. The rest is about the step's own."""
    quoted_parts = (part for part, text in step.parts() if place.quote and place.quote in text)
    part = place.part or next(quoted_parts, None)
    earlier_output = _output_behind(earlier_steps, pins)
    if not step.output or (part in _BEFORE_THE_CALL and earlier_output):
        return step_html(step, pins), earlier_output
    own_output = Step(number=step.number, output=step.output)
    return step_html(replace(step, output=""), pins), step_html(own_output, pins)


def _output_behind(steps: Sequence[Step], pins: Sequence[Pin]) -> Markup:
    """The last output among these steps that a statement is held against, or else the last of all."""
    held_against = {pin.place.step for pin in pins if pin.is_against}
    with_output = [step for step in steps if step.output or step.summary]
    candidates = [step for step in with_output if step.number in held_against] or with_output
    if not candidates:
        return Markup()
    step = candidates[-1]
    own_pins = [pin for pin in pins if pin.is_against]
    return step_html(Step(number=step.number, output=step.output, summary=step.summary), own_pins)
