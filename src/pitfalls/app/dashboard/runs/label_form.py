"""The server's half of labelling on a run's page: what the form begins with, and what becomes of one that is sent."""

from collections.abc import Mapping
from typing import Any

from pitfalls.app.dashboard import context
from pitfalls.app.results.story import Standing, Story, pins_of
from pitfalls.app.review.verifying import Grounds, own_label
from pitfalls.taxonomy.decisive import DECISIVE_QUESTION
from pitfalls.taxonomy.errors import describe
from pitfalls.taxonomy.grade import GRADE_QUESTION, verdicts_for
from pitfalls.taxonomy.label import Occurrence, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Part

_SECTIONS = {"question": Part.QUESTION, "end": Part.CONCLUSION}


def questions(story: Story) -> list[tuple[Pitfall, Standing]]:
    """All that this reader can label, the decisive step first."""
    decisive = [(DECISIVE_QUESTION, story.decision)] if story.decision else []
    grade = [(GRADE_QUESTION, story.grading)] if story.grading else []
    pitfalls = [(pitfall, standing) for pitfall, standing in story.standings if pitfall.id not in story.hidden]
    return decisive + grade + pitfalls


def first_values(story: Story) -> dict[str, dict[str, object]]:
    """By pitfall: the reader's own label, or else the one that counts, as the form's fields."""
    values: dict[str, dict[str, object]] = {}
    for pitfall, standing in questions(story):
        own = own_label(standing, context.reviewer())
        label = own or standing.effective
        pins = [pin for pin in pins_of(story.run, pitfall, label) if not pin.is_against] if label else []
        first = pins[0] if pins else None
        is_where_named = first and not first.is_missing and first.section == first.named_section
        values[pitfall.id] = {
            "question": pitfall.question,
            "verdicts": verdicts_for(pitfall.id),
            "verdict": label.verdict if label else Verdict.PRESENT,
            "section": first.named_section if first else "",
            "quote": first.place.quote if first and is_where_named else "",
            "reason": own.reason if own else "",
            "cause": label.cause if label else "",
            "places": len(pins) if label and label.verdict is Verdict.PRESENT else 0,
        }
    return values


def carry_out(order: Mapping[str, Any]) -> dict[str, object]:
    """Do what `reader.js` sends, and give the reply for it. The order names its run, which may no longer be open."""
    if order.get("reviewer"):
        context.name_reviewer(order["reviewer"])
    workbench, reviewer = context.workbench(), context.reviewer()
    try:
        if order["action"] == "take_back":
            workbench.take_back(order["run"], order["pitfall"], reviewer)
        else:
            grounds = _grounds(order) if order["action"] == "give" else None
            workbench.give_label(order["run"], order["pitfall"], order["verdict"], reviewer, grounds)
    except Exception as error:  # a callback runs outside the frame that catches a page's failures
        return {"id": order["id"], "error": describe(error)}
    return {"id": order["id"], "error": ""}


def _grounds(order: Mapping[str, Any]) -> Grounds:
    """The form sends only the fields that apply."""
    section, quote = order.get("section", ""), order.get("quote", "").strip()
    place = Occurrence(step=int(section) if section.isdecimal() else None, part=_SECTIONS.get(section), quote=quote)
    return Grounds(
        place=place if section or quote else None,
        reason=order["reason"],
        cause=order.get("cause", ""),
        keeps_places=bool(order.get("keep")),
    )
