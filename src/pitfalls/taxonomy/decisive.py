"""The decisive step: where a failed run was lost, and which pitfall was at work there.

It is asked, stored, verified and exported as a `Label`, under an id that no pitfall can have. The label's first
occurrence is the step, its `cause` the pitfall, and its reason one sentence. It enters no pitfall's rate.
"""

from typing import NamedTuple

from pitfalls.taxonomy.label import Label, Verdict
from pitfalls.taxonomy.pitfall import Category, Pitfall
from pitfalls.taxonomy.run import Run

DECISIVE = "decisive_step"
NO_PITFALL = "none of the pitfalls"  # how an empty `cause` is put into words

# It has the shape of a pitfall, so that judges and reviewers read it as they read the others.
DECISIVE_QUESTION = Pitfall(
    id=DECISIVE,
    name="Decisive step",
    category=Category.REASONING,
    question="After which step was this failed run lost, and which pitfall was at work there?",
    counts="The first step whose mistake the run never mended, and from which the wrong answer follows. Where the "
    "outputs never showed the true cause, it is the step whose window, filter, cut or choice of data shut the true "
    "cause out for good. Where an output did show it, it is the first step that turned away from it, or the "
    "conclusion if the run held it until then.",
    does_not_count="A slip that was mended later, or that left the true cause in view. A later step that only "
    "carries on from an earlier loss. A first, broad query that a careful engineer would have made too.",
    close_calls="A step's analysis belongs to that step, though it reads the output of the one before. Where the "
    "run simply never looked in the right place, it is the first step that narrows the search to a wrong suspect, "
    "or the conclusion if none does. Where the run was cut off while still on course, it is the last step.",
)


class Decision(NamedTuple):
    """What a label decides, without its grounds. Two labels agree when these are equal."""

    verdict: Verdict
    step: int | None = None  # this and the next only of a decisive step
    cause: str = ""


def decision_of(label: Label) -> Decision:
    if label.pitfall != DECISIVE or not label.occurrences:
        return Decision(label.verdict)
    return Decision(label.verdict, label.occurrences[0].step, label.cause)


def decisive_step(label: Label, run: Run) -> int:
    """The number of the step that the label names. A run that was lost in its conclusion was lost after its last."""
    named = decision_of(label).step
    return len(run.steps) if named is None else named
