"""One part of a run as a box to draw: coloured, marked where it is quoted, and folded. For `run_html.py`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeVar

from pitfalls.app.dashboard.folding import Ends, Stretch, stretches
from pitfalls.app.dashboard.syntax import Coloured, colours
from pitfalls.app.results.chart_style import COLOURS
from pitfalls.app.results.story import Pin
from pitfalls.taxonomy.run import Part

_LONGEST_FOLD = 20_000  # characters; of a longer one only the ends are sent
_MOST_WORDS_SOUGHT = 200
_ONE_LINE = 110  # characters of a call's arguments that need no indenting
_STYLES: dict[Part | None, str] = {Part.CODE: "pf-mono", Part.OUTPUT: "pf-mono", Part.ERROR: "pf-mono pf-error"}
_ENDS: dict[Part | None, Ends] = {
    Part.ANALYSIS: Ends(4, 2),  # long reasoning ends with what it settles on
    Part.CODE: Ends(4),
    Part.OUTPUT: Ends(7),
    Part.ERROR: Ends(1, 3),  # a traceback ends with its message
    Part.CONCLUSION: Ends(20),
}
_ENDS_OF_PROSE = Ends(5)
_ENDS_OF_ARGUMENTS = Ends(7)
_ABOVE_A_QUOTE = 2  # rows, which is enough for a table's head
_COLUMNS = re.compile(r"\S(?: {2,}|\t| \| )\S")
_LINES_LOOKED_AT = 40
_ROWS_MEASURED = 3


@dataclass(frozen=True, slots=True)
class Sought:
    """Words to mark wherever they stand, such as those of a search."""

    pattern: re.Pattern[str]
    css: str
    title: str
    most: int  # in one box
    parts: tuple[Part, ...] = tuple(Part)


@dataclass(frozen=True, slots=True)
class Mark:
    start: int
    end: int
    css: str
    title: str
    colour: str = ""
    labels: str = ""  # the ids of the pitfalls that quote it, with spaces between them


@dataclass(frozen=True, slots=True)
class Piece:
    """Text that looks the same throughout."""

    text: str
    css: str = ""
    mark: Mark | None = None


@dataclass(frozen=True, slots=True)
class Passage:
    pieces: list[Piece]
    folded_rows: int  # 0 if it is in view


@dataclass(frozen=True, slots=True)
class Box:
    name: str  # its heading
    style: str  # CSS classes
    passages: list[Passage]  # none if the part is empty
    indent: int  # spaces that its first line has lost


_Span = TypeVar("_Span", Mark, Coloured)


def text_box(
    name: str,
    text: str,
    part: Part | None = None,
    pins: Sequence[Pin] = (),
    sought: Sequence[Sought] = (),
    tool: str = "",
) -> Box:
    """Of `pins`, those that quote this part, or name no part, are marked where their quote stands."""
    quotes = list(_quotes(text, part, pins))
    if part is Part.CODE and not quotes:
        text = _indented(text)
    marks = quotes + list(_found(text, part, sought))
    coloured = colours(text, tool) if part is Part.CODE else ()

    is_table = part is not Part.CODE and _has_columns(text)
    style = _STYLES.get(part, "")
    if is_table:
        style = f"{style or 'pf-mono'} pf-table"  # wrapping would scramble its columns
    ends = _ENDS.get(part, _ENDS_OF_PROSE)
    if part is Part.CODE and text.startswith("{"):
        ends = _ENDS_OF_ARGUMENTS
    if quotes and part in _STYLES:
        ends = ends._replace(first=_ABOVE_A_QUOTE)
    spans = [(mark.start, mark.end) for mark in marks]
    passages = [_passage(text, each, marks, coloured) for each in stretches(text, spans, ends, is_table=is_table)]
    return Box(name, style, passages, _lost_indent(text) if is_table else 0)


def _quotes(text: str, part: Part | None, pins: Sequence[Pin]) -> Iterator[Mark]:
    for pin in pins:
        span = _locate(pin.place.quote, text) if pin.place.part in (part, None) else None
        if span:
            css = "pf-against" if pin.is_against else "pf-quote"
            title = f"{pin.pitfall.name}: held against this" if pin.is_against else pin.pitfall.name
            yield Mark(*span, css, title, COLOURS[pin.pitfall.category], pin.label.pitfall)


def _found(text: str, part: Part | None, sought: Sequence[Sought]) -> Iterator[Mark]:
    for each in sought:
        if part in each.parts:
            for match in islice(each.pattern.finditer(text), each.most):
                yield Mark(*match.span(), each.css, each.title)


def _passage(text: str, stretch: Stretch, marks: Sequence[Mark], coloured: Sequence[Coloured]) -> Passage:
    start, end, folded_rows = stretch
    if folded_rows and end - start > _LONGEST_FOLD:
        half = _LONGEST_FOLD // 2
        gap = f"\n[… {end - start - _LONGEST_FOLD:,} characters not shown; the run's download has them …]\n"
        pieces = [Piece(text[start : start + half]), Piece(gap, "pf-muted"), Piece(text[end - half : end])]
        return Passage(pieces, folded_rows)

    marks = _within(marks, start, end)
    coloured = _within(coloured, start, end)
    spans: list[Mark | Coloured] = [*marks, *coloured]
    borders = {start, end, *(span.start for span in spans), *(span.end for span in spans)}
    pieces = []
    for first, last in pairwise(sorted(border for border in borders if start <= border <= end)):
        colour = _within(coloured, first, last)
        pieces.append(Piece(text[first:last], colour[0].css if colour else "", _joined(_within(marks, first, last))))
    return Passage(pieces, folded_rows)


def _within(spans: Sequence[_Span], start: int, end: int) -> list[_Span]:
    return [span for span in spans if span.start < end and start < span.end]


def _joined(marks: Sequence[Mark]) -> Mark | None:
    """Marks that overlap, as one."""
    if not marks:
        return None
    first = marks[0]
    css = " ".join(dict.fromkeys(mark.css for mark in marks))
    title = "; ".join(dict.fromkeys(mark.title for mark in marks))
    return Mark(first.start, first.end, css, title, first.colour, " ".join(mark.labels for mark in marks))


def _has_columns(text: str) -> bool:
    lines = [line for line in text.split("\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT] if line.strip()]
    in_columns = sum(bool(_COLUMNS.search(line)) for line in lines)
    return in_columns > 1 and 2 * in_columns >= len(lines)


def _lost_indent(table: str) -> int:
    """Harnesses strip their outputs, which moves the head of a pandas table to the left. Its lines are equally long."""
    head, *rows = table.split("\n", _ROWS_MEASURED + 1)[: _ROWS_MEASURED + 1]
    widths = {len(row) for row in rows if row.strip()}
    if len(widths) != 1 or head.startswith(" ") or "|" in head or "\t" in head:
        return 0
    return max(0, widths.pop() - len(head))


def _locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quote stands, however its white space differs."""
    if not quote.strip():
        return None
    start = text.find(quote)
    if start >= 0:
        return start, start + len(quote)
    words = map(re.escape, quote.split()[:_MOST_WORDS_SOUGHT])
    found = re.search(r"\s++".join(words), text)
    return found.span() if found else None


def _indented(arguments: str) -> str:
    if len(arguments) <= _ONE_LINE or not arguments.startswith('{"'):
        return arguments
    try:
        return json.dumps(json.loads(arguments), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return arguments
