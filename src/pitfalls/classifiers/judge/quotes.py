"""Checking that a model's quote stands in the run, and finding where. The judge and the coach check theirs here."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

from pitfalls.classifiers.judge.long_ids import LongIds
from pitfalls.llm.replies import strict_object, text_of
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.run import Part, Run

# The step is never null: Anthropic takes 16 unions in a schema, and this one is repeated for each pitfall.
QUOTE_SCHEMA = strict_object(
    step={"type": "integer"},
    part={"type": "string", "enum": [part.value for part in Part]},
    quote={"type": "string"},
)
_SHORTEST = 4  # characters; anything shorter is found everywhere, and proves nothing
_LONGEST = 1000
_PARTS = {part.value: part for part in Part}
_OUTSIDE_STEPS = (Part.QUESTION, Part.CONCLUSION, Part.ENDING)
_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
_PLAIN_MARKS = (("“", '"'), ("”", '"'), ("‘", "'"), ("’", "'"))


def claimed(value: Mapping[str, Any]) -> Occurrence:
    """What a model gave for QUOTE_SCHEMA, not yet checked."""
    step = re.search(r"\d{1,9}", str(value.get("step")))
    part = _PARTS.get(text_of(value.get("part")).lower())
    is_in_a_step = part not in _OUTSIDE_STEPS
    return Occurrence(
        step=int(step[0]) if step and is_in_a_step else None,
        part=part,
        quote=text_of(value.get("quote"))[:_LONGEST],
    )


class Quotes:
    """Finds quotes in one run. Whitespace may differ, and an ellipsis may skip; no letter or digit may."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._parts = list(run.parts())
        self._squeezed = cache(_squeeze)

    @cached_property
    def _ids(self) -> LongIds:
        return LongIds(self._run)

    def locate(self, claim: Occurrence) -> Occurrence | None:
        """The run's own words at the place nearest to the claimed one, or None when the run lacks them."""
        if len(_squeeze(claim.quote)) < _SHORTEST:
            return claim if self._is_a_whole_part(claim) else None
        for step, part, text in self._parts:
            if (step, part) == (claim.step, claim.part) and claim.quote in text:
                return claim
        if _ELLIPSIS.search(claim.quote):
            claim = replace(claim, quote=self._ids.restored(claim.quote))
        nearest_first = sorted(self._parts, key=lambda place: _distance(claim, place[0], place[1]))
        for pieces in _readings(claim.quote):
            for step, part, text in nearest_first:
                if span := _longest_in_order(pieces, self._squeezed(text)):
                    return Occurrence(step=step, part=part, quote=_unsqueeze(text, *span))
        return None

    def _is_a_whole_part(self, claim: Occurrence) -> bool:
        whole_parts = (Occurrence(step=step, part=part, quote=text.strip()) for step, part, text in self._parts)
        return bool(claim.quote) and claim in whole_parts


def _distance(claim: Occurrence, step: int | None, part: Part) -> tuple[float, bool]:
    """How many steps a place is from the claimed one, and whether it is another part."""
    other_part = part != claim.part
    if step == claim.step:
        return 0, other_part
    if step is None or claim.step is None:
        return math.inf, other_part
    return abs(step - claim.step), other_part


def _squeeze(text: str) -> str:
    """The text without whitespace, and with straight quotation marks."""
    for curly, plain in _PLAIN_MARKS:
        text = text.replace(curly, plain)
    return "".join(text.split())


def _readings(quote: str) -> Iterator[list[str]]:
    """The quote as given; then without marks around it or doubled escapes; then as pieces between ellipses."""
    bare = _squeeze(quote.replace("\\n", " ").replace('\\"', '"')).strip("`'\"")
    between_ellipses = [piece for piece in _ELLIPSIS.split(bare) if piece]
    for pieces in ([_squeeze(quote)], [bare], between_ellipses):
        if any(len(piece) >= _SHORTEST for piece in pieces):
            yield pieces


def _longest_in_order(pieces: list[str], text: str) -> tuple[int, int] | None:
    """The start and the end of the longest piece, if `text` holds all the pieces in their order."""
    spans = []
    end = 0
    for piece in pieces:
        start = text.find(piece, end)
        if start < 0:
            return None
        end = start + len(piece)
        spans.append((start, end))
    return max(spans, key=lambda span: span[1] - span[0])


def _unsqueeze(text: str, start: int, end: int) -> str:
    """The stretch of `text` that is at start:end once its whitespace is taken out."""
    squeezed_word_starts = [0, *accumulate(map(len, text.split()))]

    def place_in_text(squeezed: int) -> int:
        words_before = bisect_right(squeezed_word_starts, squeezed) - 1
        from_that_word = text.split(None, words_before)[-1]
        word_start = len(text) - len(from_that_word)
        return word_start + squeezed - squeezed_word_starts[words_before]

    return text[place_in_text(start) : place_in_text(end - 1) + 1]
