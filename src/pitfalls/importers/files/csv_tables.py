"""CSV as programs write it, and as spreadsheets save it again. Every table that Pitfalls reads comes through here."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from pitfalls.importers.files.first_lines import only_quotes_the_rest
from pitfalls.taxonomy.errors import UnreadableFile

NO_VALUE = ("", "nan", "null", "n/a", "#n/a")  # what pandas and spreadsheets write for none, in lower case

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_HEADER_CHARACTERS = 64 * 1024
_MOST_COLUMNS = 999  # a line with more cells is no header
_END = "\x1eend"  # follows the last line; a cell whose quote never closes swallows it

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    line: int  # where the row begins, counting from 1
    cells: dict[str, str]  # by `column_name`, without the space around them; a short row's last cells are empty


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]  # by `column_name`, with aliases replaced
    headings: Sequence[str] = ()  # as they are written


def read_table(
    text: str,
    required: Collection[str],
    *,
    aliases: Mapping[str, str] | None = None,
    warn: Callable[[str], None] | None = None,
) -> list[Row]:
    """The rows under the first line that names all the `required` columns.

    `aliases` gives other names for columns. A broken row raises UnreadableFile or, when there is a
    `warn`, is told to it and left out.

    >>> read_table("Results\\nCase ID;Score\\n7;0,5\\n", {"case_id"})
    [Row(line=3, cells={'case_id': '7', 'score': '0,5'})]
    """
    header = _find_header(text, required, aliases or {})
    _check_header(header, required)
    width = len(header.names)
    rows = []
    for line, cells in _records(text, header):
        if cells is None:
            _report_broken(f"line {line}: a quote opens and never closes", warn)
        elif any(cells[width:]):
            _report_broken(f"line {line}: more cells than the {width} columns", warn)
        elif any(cells) and not _repeats_header(cells, header):
            named = dict(zip_longest(header.names, cells[:width], fillvalue=""))
            named.pop("", None)  # columns without a heading
            rows.append(Row(line, named))
    return rows


def has_columns(text: str, required: Collection[str]) -> bool:
    """Whether `text`, which may be only a file's beginning, is a table with these columns."""
    return set(required) <= set(_find_header(text, required, {}).names)


def headings_of(text: str, required: Collection[str]) -> list[str]:
    """The headings of the table that `read_table` would read, as they are written."""
    return [heading.strip() for heading in _find_header(text, required, {}).headings]


def column_name(heading: str) -> str:
    """A heading in one spelling: "Run ID " and "run-id" are both run_id."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def parse_number(cell: str) -> float | None:
    """The finite number in a cell, with a decimal point or comma or a percent sign; None for anything else."""
    cell = cell.strip()
    try:
        number = float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return number / 100 if cell.endswith("%") else number


def _find_header(text: str, required: Collection[str], aliases: Mapping[str, str]) -> _Header:
    """The first line with all the required names, or failing that the first with most of them."""
    wanted = set(required)

    def fit(header: _Header) -> tuple[int, int]:
        return len(wanted.intersection(header.names)), len(header.names)

    best = _Header(1, ",", [])
    lines = text[:_HEADER_CHARACTERS].split("\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
    if only_quotes_the_rest(text):
        del lines[1:]
    for number, line in enumerate(lines, 1):
        readings = [_as_header(line, number, delimiter, aliases) for delimiter in _DELIMITERS]
        candidate = max(readings, key=fit)
        has_more_wanted = len(wanted.intersection(candidate.names)) > len(wanted.intersection(best.names))
        if candidate.names and (has_more_wanted or not best.names):
            best = candidate
        if best.names and wanted.issubset(best.names):
            break
    return best


def _as_header(line: str, number: int, delimiter: str, aliases: Mapping[str, str]) -> _Header:
    reader = csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True)
    cells = next(reader, [])
    if len(cells) > _MOST_COLUMNS:
        cells = []
    return _Header(number, delimiter, _with_aliases([column_name(cell) for cell in cells], aliases), cells)


def _check_header(header: _Header, required: Collection[str]) -> None:
    missing = sorted(set(required) - set(header.names))
    if missing:
        found = ", ".join(name for name in header.names if name)[:200] or "nothing"
        raise UnreadableFile(f"no column named {' or '.join(missing)}; line {header.line} has {found}")
    for name in required:
        if header.names.count(name) > 1:
            raise UnreadableFile(f"line {header.line}: two columns are named {name}")


def _report_broken(problem: str, warn: Callable[[str], None] | None) -> None:
    if warn is None:
        raise UnreadableFile(problem)
    warn(f"{problem}, so it was left out")


def _with_aliases(names: list[str], aliases: Mapping[str, str]) -> list[str]:
    """A column's own name wins over its aliases, and an earlier alias over a later one."""
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _records(text: str, header: _Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each record with its first line. None stands for one that runs into the end of the text."""
    lines = islice(io.StringIO(text, newline=None), header.line, None)
    reader = csv.reader(chain(lines, [_END]), delimiter=header.delimiter, skipinitialspace=True)
    line = header.line + 1
    for cells in reader:
        reaches_the_end = bool(cells) and cells[-1].endswith(_END)
        if not reaches_the_end:
            yield line, [cell.strip() for cell in cells]
        elif cells != [_END]:
            yield line, None
        line = header.line + reader.line_num + 1


def _repeats_header(cells: list[str], header: _Header) -> bool:
    """Files that were joined together repeat their header."""
    pairs = zip(cells, header.names, strict=False)
    return len(cells) > 1 and all(column_name(cell[:100]) == name for cell, name in pairs)
