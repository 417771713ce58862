"""Files of JSON: one document, several in a row, or one on each line. The formats read theirs with it."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import jiter

from pitfalls.importers.files.first_lines import only_quotes_the_rest
from pitfalls.importers.files.json_values import Object, as_objects, loads
from pitfalls.importers.files.source import Source
from pitfalls.taxonomy.errors import UnreadableFile

# Where an object or a list begins. A log line such as "[INFO] started" is neither.
_OPENING = re.compile(r'[ \t\ufeff\0]*+(?=\{\s*+(?:["}]|\Z)|\[\s*+(?:[\[{"\]]|\Z))')
_FIRST_OPENING = re.compile("^" + _OPENING.pattern, re.MULTILINE)
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\ufeff]*+")
_UNPARSABLE = re.compile(r"\\u[dD][89a-fA-F]|[\x00-\x1f]")  # what jiter refuses and we can read
_COLUMN = re.compile(r"column (\d+)")
_CUT_TOKEN = re.compile(r"[\w.\\+-]{0,6}")  # the start of a word, a number or an escape
_LONG_BEGINNING = 4 * 2**20  # bytes that are looked at when the head holds too few values
_ENOUGH_VALUES = 4
_PARSING_TRIES = 3
_MOST_FIRST_LINES = 200
_LINES_THAT_TELL = 2  # after a bad one, whether a file that cannot be read whole is JSON Lines
_MOST_TOLD = 5  # bad lines that are named one by one


def records(source: Source, warn: Callable[[str], None]) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line on which it begins.

    A bad line among good ones is told to `warn`. Plain text before the first value, such as a
    program's greeting, is passed over. A file with nothing readable raises UnreadableFile.
    """
    lines = enumerate(source.lines(warn), 1)
    number, line = _first_json_line(lines, warn)
    try:
        value = _line_value(line)
    except (ValueError, RecursionError, MemoryError):  # the first value takes several lines, or is broken
        first_lines = [(number, line), *islice(lines, _LINES_THAT_TELL)]
        if not source.fits_in_memory and _is_json_lines_under_a_bad_line([text for _, text in first_lines]):
            yield from _line_values(chain(first_lines, lines), warn)
        else:
            yield from _documents(source, warn)
    else:
        yield number, value
        yield from _line_values(lines, warn)


def objects(source: Source, warn: Callable[[str], None]) -> Iterator[Object]:
    """The objects in a file of events, whether they stand on lines or in one list."""
    for _, value in records(source, warn):
        if isinstance(value, dict):
            yield value
        else:
            yield from as_objects(value)


def first_records(source: Source) -> list[Any]:
    """The first top-level values, the last perhaps cut short, for telling the format. Empty if it is not JSON."""
    try:
        head = source.head
        opening = _FIRST_OPENING.search(head)
        if opening is None or head.count("\n", 0, opening.start()) > _MOST_FIRST_LINES:
            return []
        if only_quotes_the_rest(head):
            return []
        values = _first_values(head)
        return values if len(values) >= _ENOUGH_VALUES else _first_values(source.beginning(_LONG_BEGINNING))
    except (UnreadableFile, OSError):
        return []


def first_objects(source: Source) -> list[Object]:
    """As `first_records`, with the objects of a list in place of the list."""
    items = []
    for value in first_records(source):
        items += value[:_MOST_FIRST_LINES] if isinstance(value, list) else [value]
    return as_objects(items)


def _first_json_line(lines: Iterator[tuple[int, str]], warn: Callable[[str], None]) -> tuple[int, str]:
    """The first line on which a value opens, with its number."""
    warned = False
    for number, line in lines:
        if _OPENING.match(line):
            return number, line
        if '":' in line and not warned:  # no greeting, but the end of a record whose beginning was cut off
            warn(f"line {number}: not valid JSON, so it was left out")
            warned = True
    raise UnreadableFile("it holds no JSON that can be read")


@lru_cache(maxsize=2)  # every format asks about one file in turn
def _first_values(text: str) -> list[Any]:
    opening = _FIRST_OPENING.search(text)
    start = opening.end() if opening else len(text)
    if "```" in text[:start]:
        return []  # an example in a document
    *whole_lines, rest = text[start:].split("\n", _MOST_FIRST_LINES)
    values = [_value_if_whole(line) for line in whole_lines]
    if not values or values[0] is None:  # the first value takes several lines
        values.insert(0, _cut_value(text[start:]))
    if whole_lines and "\n" not in rest:
        values.append(_cut_value(rest))
    return [value for value in values if value]


def _value_if_whole(line: str) -> Any:
    if not line.startswith(("{", "[", "\ufeff")):
        return None
    try:
        return _line_value(line)
    except (ValueError, RecursionError, MemoryError):
        return None


def _cut_value(text: str) -> Any:
    """As much as can be parsed. What comes before a fault still tells the format, whose reader then names it."""
    for _ in range(_PARSING_TRIES):
        try:
            return jiter.from_json(text.encode(), partial_mode="trailing-strings")
        except ValueError as error:
            text = _without_fault(text, error)
    return None


def _without_fault(text: str, error: ValueError) -> str:
    """The text without the characters that jiter refuses or, if it has none, up to where jiter stopped."""
    cleaned = _UNPARSABLE.sub(" ", text)
    column = _COLUMN.search(str(error))
    if cleaned != text or not column:
        return cleaned
    good_bytes = max(0, int(column[1]) - 2)
    return text.encode()[:good_bytes].decode("utf-8", "ignore")


def _line_value(line: str) -> Any:
    return loads(line.lstrip("\ufeff\0"))  # joined files keep their marks, and a crash can leave zeros


def _line_values(lines: Iterator[tuple[int, str]], warn: Callable[[str], None]) -> Iterator[tuple[int, Any]]:
    """The value on each line that has one. The first few bad lines are told one by one."""
    bad = 0
    for number, line in lines:
        try:
            if line and not line.isspace():
                yield number, _line_value(line)
        except (ValueError, RecursionError, MemoryError) as error:
            bad += 1
            if bad <= _MOST_TOLD:
                warn(f"line {number}: {_cause(error)}, so it was left out")
    if bad > _MOST_TOLD:
        warn(f"{bad - _MOST_TOLD:,} more lines are not valid JSON, and were left out")


def _documents(source: Source, warn: Callable[[str], None]) -> Iterator[tuple[int, Any]]:
    """The values of a file in which one value can take several lines."""
    text = source.text()
    decoder = json.JSONDecoder(strict=False)
    opening = _FIRST_OPENING.search(text)
    first_start = start = opening.end() if opening else 0
    line_number = text.count("\n", 0, start) + 1
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError, MemoryError) as error:
            lines_left = text[start:].split("\n")
            if _is_json_lines_under_a_bad_line(lines_left):
                yield from _line_values(enumerate(lines_left, line_number), warn)
                return
            problem = f"line {getattr(error, 'lineno', line_number)}: {_cause(error)}"
            if start == first_start:
                raise UnreadableFile(problem) from None
            warn(f"{problem}, so the rest of the file was left out")
            return
        yield line_number, value
        gap = _BETWEEN_DOCUMENTS.match(text, end)
        next_start = gap.end() if gap else end
        line_number += text.count("\n", start, next_start)
        start = next_start


def _is_json_lines_under_a_bad_line(lines: list[str]) -> bool:
    if lines[0].startswith("["):  # a list, whose items may well stand on a line each
        return False
    return any(line.startswith('{"') and line.rstrip().endswith("}") for line in lines[1:])


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    if not isinstance(error, json.JSONDecodeError):
        return "a number in the JSON is too long"
    after_the_fault = error.doc[error.pos : error.pos + 20].strip()
    stops_at_the_fault = error.pos > 0 and _CUT_TOKEN.fullmatch(after_the_fault)
    if stops_at_the_fault or error.msg.startswith("Unterminated"):
        return "the JSON is cut off"
    return f"not valid JSON ({error.msg.removesuffix(' at').lower()} at column {error.colno})"
