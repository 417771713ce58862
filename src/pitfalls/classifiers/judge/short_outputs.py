"""Outputs and errors without what costs tokens and is no evidence. `windows` shows every run this way."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pitfalls.classifiers.judge.long_ids import LongIds
from pitfalls.llm.frames import Section
from pitfalls.taxonomy.run import Run

_PARAGRAPH_BREAK = "\n\n"
_LIBRARY_FILE = r'[^"\n]*(?:[/\\](?:site|dist)-packages[/\\][^"\n]*|\.pyx|\.pxi)'
_LIBRARY_FRAMES = re.compile(rf'(?:^  File "{_LIBRARY_FILE}", line .*\n(?:    .*\n)*)+', re.MULTILINE)
_SHORTEST_REPEAT = 200  # characters; a shorter one costs little more than the note that would replace it
_START_OF_REPEAT = re.compile(r"\s*(.{0,60})(?=\s)")


def with_short_outputs(run: Run) -> Run:
    """The run without long ids in its outputs, and without libraries' frames in its own tracebacks.

    A traceback in an output may be the diagnosed system's, and stays whole. So does a table's padding, which costs
    few tokens and is all that shows which cell is empty.
    """
    ids = LongIds(run)
    steps = []
    for step in run.steps:
        errors = tuple(replace(error, text=_without_library_frames(error.text)) for error in step.errors)
        steps.append(replace(step, output=ids.shortened(step.output), errors=errors))
    return replace(run, steps=tuple(steps))


def is_output(section: Section) -> bool:
    return section.heading.endswith(("output", "error"))


def without_repeats(sections: Sequence[Section]) -> list[Section]:
    """A paragraph of output that an earlier one of these sections holds becomes a note that says where."""
    first_places: dict[str, str] = {}
    shorter = []
    for section in sections:
        if not is_output(section):
            shorter.append(section)
            continue
        paragraphs = section.text.split(_PARAGRAPH_BREAK)
        shown = [_unless_repeated(paragraph, first_places) for paragraph in paragraphs]
        shorter.append(Section(section.heading, _PARAGRAPH_BREAK.join(shown)))
        for paragraph in paragraphs:
            first_places.setdefault(paragraph, section.heading)
    return shorter


def _unless_repeated(paragraph: str, first_places: dict[str, str]) -> str:
    if len(paragraph) < _SHORTEST_REPEAT or paragraph not in first_places:
        return paragraph
    start = _START_OF_REPEAT.match(paragraph)
    return f"{start[1] if start else ''} [… goes on exactly as in {first_places[paragraph]}]"


def _without_library_frames(traceback: str) -> str:
    return _LIBRARY_FRAMES.sub("  [… frames in libraries left out]\n", traceback)
