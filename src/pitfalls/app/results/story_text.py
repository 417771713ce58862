"""A run with its labels as plain text, for `Workbench.show`."""

import textwrap
from collections.abc import Iterator, Sequence

from pitfalls.app.results.story import Pin, Story, answer_lines, credit, facts, truth_lines
from pitfalls.app.results.table_formats import printable
from pitfalls.taxonomy.decisive import NO_PITFALL, decisive_step
from pitfalls.taxonomy.label import Label, Verdict
from pitfalls.taxonomy.run import Run, Step

_INDENT = "    "


def story_text(story: Story) -> str:
    """The whole run, safe to print in a terminal."""
    run = story.run
    pins = [pin for pin in story.pins if not pin.is_decisive and not pin.is_against]
    lines = [*_opening(run, story.grade), *_decisive(story)]
    for step in run.steps:
        lines += _step(step, pins)
    lines += _block("\nLast message", run.conclusion)
    lines += _block("Ending", run.ending_note)
    lines += _labels(story)
    return printable("\n".join(lines))


def _opening(run: Run, grade: Label | None) -> Iterator[str]:
    yield f"Run {run.id}  {run.source}"
    yield " · ".join(f"{name} {value}" for name, value in facts(run, grade))
    yield from _block("\nQuestion", run.question)
    yield from _block("Answer", "\n".join(answer_lines(run)))
    yield from _block("Truth", "\n".join(truth_lines(run)))
    if grade:
        yield from _block("Grade", _grounds(grade))


def _decisive(story: Story) -> Iterator[str]:
    label = story.decisive
    if not label:
        return
    heading = f"Lost after step {decisive_step(label, story.run)}, by {label.cause or NO_PITFALL} ({credit(label)})"
    yield from _block(heading, _grounds(label))


def _grounds(label: Label) -> str:
    quotes = [f"“{place.quote}”" for place in label.occurrences if place.quote]
    return "\n".join([label.reason or "No reason was given.", *quotes])


def _step(step: Step, pins: Sequence[Pin]) -> Iterator[str]:
    about = [str(step.number), step.agent, step.tool]
    if step.failed:
        about.append("failed")
    yield "\n── Step " + " · ".join(filter(None, about))
    for part, text in step.parts():
        yield from _block(part.capitalize(), text)
    for pin in pins:
        if pin.occurrence.step == step.number:
            yield from _block(f"▲ {pin.pitfall.name}", pin.occurrence.quote or pin.label.reason)


def _labels(story: Story) -> Iterator[str]:
    yield "\n── Labels"
    for pitfall, standing in story.standings:
        label = standing.effective
        if pitfall.id in story.hidden:
            verdict = "hidden until this run is audited"
        elif label:
            verdict = f"{label.verdict:<15} {credit(label)}"
        else:
            verdict = "unlabelled"
        if standing.disputed:
            verdict += " (disputed)"
        yield f"{pitfall.id:<32} {verdict}"
        if label and label.verdict is Verdict.PRESENT and label.reason:
            yield textwrap.indent(label.reason, _INDENT)


def _block(heading: str, text: str) -> Iterator[str]:
    if text:
        yield f"{heading}:\n{textwrap.indent(text, _INDENT)}"
