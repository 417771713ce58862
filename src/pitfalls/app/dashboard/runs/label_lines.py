"""The labels that a run's page lists under its first card. `labels.html` draws them."""

from dataclasses import dataclass

from pitfalls.app.results.story import Pin, Standing, Story
from pitfalls.app.review.verifying import own_label
from pitfalls.taxonomy.grade import GRADE_QUESTION
from pitfalls.taxonomy.label import Label, Verdict
from pitfalls.taxonomy.pitfall import Pitfall


@dataclass(frozen=True, slots=True)
class Line:
    pitfall: Pitfall
    standing: Standing
    own: Label | None  # the reader's, which they can take back
    sections: list[str]  # where it shows, in the run's order
    missing: list[Pin]  # quotes that the run lacks, and that no step can show

    @property
    def verdict(self) -> str:
        return self.standing.effective.verdict if self.standing.effective else "unlabelled"


def label_lines(story: Story, reviewer: str) -> tuple[list[Line], list[Line]]:
    """Those to show, as they come up in the run, and those to fold away: not present, and not the reader's."""
    order = ["question", *(str(step.number) for step in story.run.steps), "end"]
    shown, folded = [], []
    for pitfall, standing in story.standings:
        if pitfall.id in story.hidden:
            continue
        pins = [pin for pin in story.pins if pin.label.pitfall == pitfall.id]
        cited = {pin.section for pin in pins if not pin.is_against}
        sections = [section for section in order if section in cited]
        line = Line(pitfall, standing, own_label(standing, reviewer), sections, [pin for pin in pins if pin.is_missing])
        if line.own or line.verdict == Verdict.PRESENT:
            shown.append(line)
        else:
            folded.append(line)

    shown.sort(key=lambda line: order.index(line.sections[0]) if line.sections else len(order))
    if story.grading:
        shown.insert(0, Line(GRADE_QUESTION, story.grading, own_label(story.grading, reviewer), [], []))
    return shown, folded
