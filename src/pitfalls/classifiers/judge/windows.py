"""Making a long run fit a model's context: first shorter outputs, then overlapping windows of steps.

The judge and the coach both show runs through `views_of`. Every size and room here is in tokens.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from pitfalls.classifiers.judge.cited_numbers import numbers_in, sources
from pitfalls.classifiers.judge.run_sections import closing, opening, step_sections
from pitfalls.classifiers.judge.short_outputs import is_output, with_short_outputs, without_repeats
from pitfalls.llm.chat import ModelError, estimate_tokens
from pitfalls.llm.frames import Section
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.run import Run

_HEADING = 11  # what a frame adds to each section
_SHORTEST_OUTPUT = 500  # tokens; below this, windows lose less than cutting does
_SHORTEST_PART = 40
_LEAST_ROOM = 1000
_CLAIM_PARTS = ("analysis", "instruction", "summary", "conclusion")
_MOST_HEADINGS_NAMED = 30
_CITED_SHARE = 0.1  # of the room, for lines that were cut and are cited


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """What one call shows of a run."""

    sections: list[Section]
    steps: tuple[int, ...]  # their numbers
    partial: bool = False  # other steps are in other views
    cut: int = 0  # characters left out of what it shows
    cut_from: tuple[str, ...] = ()  # the headings of those sections
    unseen: frozenset[str] = frozenset()  # numbers that the agents cite, and that only outputs not shown hold

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(section.text) for section in self.sections)


def views_of(run: Run, room: int, rule_labels: Sequence[Label] = ()) -> list[View]:
    """Views of about `room` tokens at most. Every step is in one of them at least."""
    run = with_short_outputs(run)
    head, tail = opening(run), closing(run, rule_labels)
    steps = [step_sections(step) for step in run.steps]
    numbers = tuple(step.number for step in run.steps)
    whole = list(chain(head, *steps, tail))
    uncut = without_repeats(whole)
    if _size(uncut) <= room:
        return [View(sections=uncut, steps=numbers)]
    if room < _LEAST_ROOM:
        raise ModelError("The model's context is too small for the rubric and a part of this run.")
    spare = int(room * _CITED_SHARE)
    room -= spare
    outputs = [section for section in whole if is_output(section)]
    size_of_rest = _size(whole) - _size(outputs)
    cap = _cap(outputs, room - size_of_rest)
    if cap >= _SHORTEST_OUTPUT:
        views = [_view(run, whole, _with_outputs_cut(whole, cap), numbers)]
    else:
        views = _windows(run, head, steps, tail, room)
    return _with_cited_lines(run, views, spare)


def describe(views: Sequence[View]) -> str:
    """What was cut, for a label's remarks."""
    sentences = []
    if len(views) > 1:
        spans = ", ".join(f"{view.steps[0]}–{view.steps[-1]}" for view in views)
        sentences.append(f"Read in {len(views)} windows: steps {spans}.")
    all_headings = chain.from_iterable(view.cut_from for view in views)
    headings = list(dict.fromkeys(all_headings))
    if headings:
        named = ", ".join(headings[:_MOST_HEADINGS_NAMED])
        if len(headings) > _MOST_HEADINGS_NAMED:
            named += f" and {len(headings) - _MOST_HEADINGS_NAMED} more"
        most = max(view.cut for view in views)
        sentences.append(f"Up to {most:,} characters a call were cut from the middle of: {named}.")
    return " ".join(sentences)


def _windows(run: Run, head: list[Section], steps: list[list[Section]], tail: list[Section], room: int) -> list[View]:
    """Views that each hold some of the steps, between the run's opening and its closing."""
    around = _fit(head + tail, room // 3)
    short_head, short_tail = around[: len(head)], around[len(head) :]
    room -= _size(around)
    # Half of the room at most, so that each window has a step of its own beside the one it shares.
    short_steps = [_fit(_with_outputs_cut(step, 2 * _SHORTEST_OUTPUT), room // 2) for step in steps]
    views = []
    for span in _spans([_size(step) for step in short_steps], room):
        full = list(chain(head, *steps[span], tail))
        shown = list(chain(short_head, *short_steps[span], short_tail))
        numbers = tuple(step.number for step in run.steps[span])
        views.append(_view(run, full, shown, numbers))
    return views


def _view(run: Run, full: list[Section], shown: list[Section], steps: tuple[int, ...]) -> View:
    """The view of `shown`, which is `full` after cutting."""
    characters_cut = 0
    cut_from = []
    for before, after in zip(full, shown, strict=True):
        if before != after:
            characters_cut += len(before.text) - len(after.text)
            cut_from.append(before.heading)
    return View(
        sections=without_repeats(shown),
        steps=steps,
        partial=len(steps) < len(run.steps),
        cut=characters_cut,
        cut_from=tuple(cut_from),
    )


def _with_cited_lines(run: Run, views: list[View], room: int) -> list[View]:
    """Adds to each view the lines of output whose numbers it cites and does not show, in `room` tokens.

    Without those lines, a cut would make the numbers look invented. The outputs are searched once for all the views.
    """
    wanted = [_cited_and_not_shown(view.sections) for view in views]
    outputs = (step.output for step in run.steps)
    lines = {}
    for number, index, line in sources(chain.from_iterable(wanted), outputs):
        lines[number] = Section(f"step {run.steps[index].number} output, one line of what is not shown", line)
    places = {number: place for place, number in enumerate(lines)}
    completed = []
    for view, numbers in zip(views, wanted, strict=True):
        in_order = sorted(filter(lines.__contains__, numbers), key=places.__getitem__)
        completed.append(_with_lines(view, {number: lines[number] for number in in_order}, room))
    return completed


def _cited_and_not_shown(shown: list[Section]) -> set[str]:
    claims = "\n".join(section.text for section in shown if section.heading.endswith(_CLAIM_PARTS))
    outputs = [section.text for section in shown if is_output(section)]
    cited = numbers_in(claims)
    return cited - {number for number, _, _ in sources(cited, outputs)}


def _with_lines(view: View, lines: Mapping[str, Section], room: int) -> View:
    """The view with each number's line. A number for whose line there is no room is unseen."""
    added = []
    for line in dict.fromkeys(lines.values()):
        size = _size([line])
        if size <= room:
            added.append(line)
            room -= size
    shown = set(added)
    unseen = frozenset(number for number, line in lines.items() if line not in shown)
    return replace(view, sections=view.sections + added, unseen=unseen)


def _spans(sizes: Sequence[int], room: int) -> list[slice]:
    """Each window starts with the last step of the one before, whose output its next analysis reads."""
    spans = []
    start = used = 0
    for index, size in enumerate(sizes):
        if used + size > room and index - start >= 2:
            spans.append(slice(start, index))
            start, used = index - 1, sizes[index - 1]
        used += size
    return [*spans, slice(start, len(sizes))]


def _size(sections: Sequence[Section]) -> int:
    return sum(estimate_tokens(text) + _HEADING for _, text in sections)


def _cap(sections: Sequence[Section], room: int) -> int:
    """The most tokens that any one section may keep, if all are to fit. Short ones stay whole."""
    room -= _HEADING * len(sections)
    sizes = sorted(estimate_tokens(text) for _, text in sections)
    for done, size in enumerate(sizes):
        sections_left = len(sizes) - done
        if size * sections_left > room:
            return room // sections_left
        room -= size
    return max([*sizes, _SHORTEST_OUTPUT]) if room >= 0 else 0


def _fit(sections: list[Section], room: int) -> list[Section]:
    cap = max(_cap(sections, room), _SHORTEST_PART)
    return [_cut(section, cap) for section in sections]


def _with_outputs_cut(sections: list[Section], tokens: int) -> list[Section]:
    shortened = []
    for section in sections:
        shortened.append(_cut(section, tokens) if is_output(section) else section)
    return shortened


def _cut(section: Section, tokens: int) -> Section:
    """Takes ever more out of the section's middle, until it fits."""
    shown = section.text
    keep = len(shown)  # characters
    size = estimate_tokens(shown)
    while keep and size > tokens:
        keep = min(keep * tokens // size, keep * 19 // 20)
        shown = _without_middle(section.text, keep // 2)
        size = estimate_tokens(shown)
    return Section(section.heading, shown)


def _without_middle(text: str, each_end: int) -> str:
    start, end = text[:each_end], text[len(text) - each_end :]
    # Whole lines where there are lines, since half of a number reads as another number.
    start = start.rpartition("\n")[0] or start.rstrip("0123456789.")
    end = end.partition("\n")[2] or end.lstrip("0123456789.")
    left_out = len(text) - len(start) - len(end)
    return f"{start}\n[… {left_out:,} characters left out for length …]\n{end}"
