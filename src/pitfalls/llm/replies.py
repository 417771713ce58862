"""Finding the JSON in a model's reply, whatever stands around it. The judge, the proposals and the agent use it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import json_repair

from pitfalls.llm.chat import ModelError, encodable
from pitfalls.llm.redaction import one_line

_OPENING = re.compile(r"\{\s*[\"']?\w")
_THINKING = ("think", "thinking", "reasoning")
_MOST_OPENINGS = 200
_MOST_MENDED = 3
_LONGEST_REPAIRED = 60_000  # characters; repair is slow on long text
_DECODER = json.JSONDecoder(strict=False)


class Unusable(ModelError):
    """A reply came, and holds no answer. Asking again may help."""


def json_object(text: str, keys: Collection[str] = ()) -> dict[str, Any]:
    """The longest JSON object in `text` that has one of `keys` (or any key), mended if it is cut off.

    >>> json_object('Sure!\\n```json\\n{"verdict": "absent"}\\n```')
    {'verdict': 'absent'}
    """
    text = _after_thinking(text.strip())
    whole, broken_starts = _scan(text)
    mended = _mended(text, broken_starts)
    # With no keys to go by, a whole object inside a broken one must not pass for the answer.
    candidates = chain(whole, mended) if keys else chain(mended, whole)
    for candidate in candidates:
        has_key = not keys or any(key in candidate for key in keys)
        if candidate and has_key:
            return candidate
    if not text:
        raise Unusable("The reply is empty.")
    raise Unusable(f'The reply holds no answer in JSON: "{one_line(text[:120])}"')


def _scan(text: str) -> tuple[list[dict[str, Any]], list[int]]:
    """The whole objects in `text`, the longest first, and the positions at which broken ones start."""
    by_length: list[tuple[int, dict[str, Any]]] = []
    broken_starts = []
    position = 0
    for _ in range(_MOST_OPENINGS):
        opening = _OPENING.search(text, position)
        if not opening:
            break
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
            by_length.append((position - opening.start(), value))
        except (ValueError, RecursionError):
            broken_starts.append(opening.start())
            position = opening.end()
    by_length.sort(key=itemgetter(0), reverse=True)
    return [value for _, value in by_length], broken_starts


def text_of(value: object) -> str:
    """A string from a model's JSON, without what no file or database can hold."""
    return encodable(value.replace("\0", "")).strip() if isinstance(value, str) else ""


def line_of(value: object) -> str:
    """As `text_of`, on one line and with single spaces."""
    return " ".join(text_of(value).split())


def objects_in(value: object) -> list[dict[str, Any]]:
    """The objects of what should have been a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def strict_object(**properties: Any) -> dict[str, Any]:
    """The JSON Schema of an object as strict modes want it: every key required, and no other allowed."""
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


def _after_thinking(text: str) -> str:
    """Drafts in a thinking block are not the answer. Some chat templates leave the opening tag out."""
    if text.startswith(("{", "```")):
        return text
    for tag in _THINKING:
        _, closed, answer = text.partition(f"</{tag}>")
        if closed or text.startswith(f"<{tag}>"):
            return answer.strip()
    return text


def _mended(text: str, starts: list[int]) -> Iterator[dict[str, Any]]:
    for start in starts[:_MOST_MENDED]:
        with suppress(ValueError, RecursionError):
            repaired = json_repair.loads(text[start : start + _LONGEST_REPAIRED], skip_json_loads=True)
            yield from objects_in(repaired)
