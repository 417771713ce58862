"""One decision on the screen, and its keys.

The screen is a single component and not a row of widgets. An item and its buttons then change in the same instant, so
a key always belongs to the item that was showing, and the browser has little to draw again.
"""

import threading
import uuid
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from typing import NamedTuple

import streamlit as st

from pitfalls.app.dashboard.review import review_html
from pitfalls.app.dashboard.review.review_html import Key
from pitfalls.app.dashboard.widgets import plain
from pitfalls.app.review.cards import Answer, Card
from pitfalls.app.review.sitting import Sitting
from pitfalls.taxonomy.errors import PitfallsError, describe
from pitfalls.taxonomy.label import Occurrence, Verdict

_STEPS_A_PAGE = 100
_CONCLUSION = "end"  # its value in the list of steps
_STYLE, _SCRIPT = (files(__package__).joinpath(f"review.{end}").read_text("utf-8") for end in ("css", "js"))
_one_key_at_a_time = threading.Lock()


class _View(NamedTuple):
    """What the pane under the buttons shows."""

    name: str  # while it stays the same, the pane stays where it was scrolled to
    html: str
    keys: list[Key]


@st.fragment
def review_screen(sitting: Sitting) -> None:
    card, turn = sitting.card, sitting.turn
    view = _view(sitting, card) if card else _View("", "", [])
    keys = [*(_verdict_keys(sitting, card) if card else ()), *_moving_keys(sitting), *view.keys]

    def press() -> None:
        pressed = st.session_state["review"]["press"]
        with _one_key_at_a_time:
            try:
                for key in keys if pressed and pressed["turn"] == turn == sitting.turn else ():
                    if key.letter == pressed["letter"] and key.action:
                        key.action()
            except Exception as error:  # a callback runs outside the frame that catches a page's failures
                st.session_state["review_failure"] = describe(error)

    data = {
        "turn": turn,
        "drawing": uuid.uuid4().hex,
        "item": f"{sitting.desk.reviewer} {sitting.desk.queue} {card.run.id} {card.pitfall.id}" if card else "",
        "asked": review_html.asked_html(sitting, card) if card else review_html.empty_queue_html(sitting),
        "note": card.note if card else "",
        "controls": review_html.controls_html(sitting, card, keys),
        "view": view.name,
        "pane": view.html,
    }
    screen = st.components.v2.component("review", css=_STYLE, js=_SCRIPT, isolate_styles=False)
    screen(key="review", data=data, on_press_change=press)
    if failure := st.session_state.pop("review_failure", None):
        st.toast(plain(failure), icon=":material/error:", duration="infinite")


def _verdict_keys(sitting: Sitting, card: Card) -> Iterator[Key]:
    def key(letter: str, label: str, verdict: Verdict) -> Key:
        return Key(letter, label, lambda: sitting.decide(_entered(card, verdict)), decides=True)

    def agree_with_rest() -> None:
        if card.proposed:
            sitting.agree_with_rest(_entered(card, card.proposed.verdict))

    proposed = card.proposed
    if card.asks_for_a_step:  # the lists begin at the proposal, so one key confirms or corrects it
        yield key("A" if proposed else "Y", "Save this step", Verdict.PRESENT)
        yield key("F" if proposed else "N", "No single step", Verdict.ABSENT)
    elif card.asks_for_a_grade:
        if proposed:
            yield key("A", "Agree", proposed.verdict)
        yield key("Y", "Right", Verdict.RIGHT)
        yield key("P", "Partial", Verdict.PARTIAL)
        yield key("N", "Wrong", Verdict.WRONG)
    elif proposed:
        other = Verdict.ABSENT if proposed.verdict is Verdict.PRESENT else Verdict.PRESENT
        yield key("A", "Agree", proposed.verdict)
        yield key("F", f"Flip to {other}", other)
    else:
        yield key("Y", "Present", Verdict.PRESENT)
        yield key("N", "Absent", Verdict.ABSENT)
    yield key("X", "Can't tell", Verdict.NOT_ASSESSABLE)
    if proposed and len(sitting.desk.pitfalls) > 1:
        others = len(sitting.rest_of_run)
        action = agree_with_rest if others and not card.decided else None
        yield Key("G", f"Agree with the rest ({others + 1})", action, decides=True)
    yield Key("S", "Skip", sitting.skip)


def _entered(card: Card, verdict: Verdict) -> Answer:
    """A verdict, with what the fields held when its key was pressed."""
    pressed = st.session_state["review"]["press"]
    place = None
    if step := pressed["step"]:
        place = Occurrence(step=None if step == _CONCLUSION else int(step))
    if card.asks_for_a_step and verdict is Verdict.PRESENT and not place:
        raise PitfallsError("Choose the step first.")
    return Answer(verdict, pressed["note"], place, pressed["cause"])


def _moving_keys(sitting: Sitting) -> Iterator[Key]:
    yield Key("B", "Back", sitting.back if sitting.can_go_back else None)
    yield Key("U", "Undo", sitting.undo if sitting.last_decisions else None)


def _view(sitting: Sitting, card: Card) -> _View:
    state, run = st.session_state, card.run
    if card.asks_for_a_grade:
        return _View(f"{sitting.turn}", review_html.answer_html(card), [])
    cited = "" if card.asks_for_a_step else review_html.cited_html(card)  # only the whole run shows which was first
    if cited and state.get("whole_run") != sitting.turn:
        return _View(f"{sitting.turn}", cited, [Key("W", "Whole run", partial(state.update, whole_run=sitting.turn))])
    keys = [Key("W", "Cited steps", partial(state.update, whole_run=None))] if cited else []
    paged, first = state.get("first_step", ("", 0))
    first = first if paged == run.id and first < len(run.steps) else 0
    if len(run.steps) > _STEPS_A_PAGE:
        label = "Later steps" if first + _STEPS_A_PAGE < len(run.steps) else "First steps"
        keys.append(Key("L", label, partial(state.update, first_step=(run.id, first + _STEPS_A_PAGE))))
    html = review_html.whole_run_html(card, run.steps[first : first + _STEPS_A_PAGE])
    return _View(f"{run.id} {hash(html)}", html, keys)
