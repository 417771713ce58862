"""A table as CSV, JSON or aligned text, for commands and downloads. In all of them a run's text stays text."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_Convert = Callable[[object], object]

# Characters that steer a terminal, or reverse the direction of the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|\t)")  # what a spreadsheet would run
_WIDEST_CELL = 60
_ROWS_AT_A_TIME = 10_000


def printable(text: str) -> str:
    """`text` with the characters that steer a terminal spelled out."""

    def spelled_out(found: re.Match[str]) -> str:
        return found[0].encode("unicode_escape").decode()

    return _CONTROL.sub(spelled_out, text.replace("\r\n", "\n"))


def to_csv(table: "pd.DataFrame") -> bytes:
    """UTF-8 CSV. Text beyond ASCII brings a byte-order mark, without which Excel misreads it.

    A text cell that a spreadsheet would take for a formula gets a leading apostrophe.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_csv_cell, table.columns))
    writer.writerows(plain_rows(table, _csv_cell))
    text = buffer.getvalue()
    encoding = "utf-8" if text.isascii() else "utf-8-sig"
    return text.encode(encoding, "replace")


def to_json(table: "pd.DataFrame") -> bytes:
    """A list with an object for each row."""

    def as_json_escape(found: re.Match[str]) -> str:
        return f"\\u{ord(found[0]):04x}"

    names = [str(name) for name in table.columns]
    records = [dict(zip(names, row, strict=True)) for row in plain_rows(table)]
    text = json.dumps(records, ensure_ascii=False, indent=1, default=str)
    text = _CONTROL.sub(as_json_escape, text)
    return f"{text}\n".encode("utf-8", "replace")


def to_text(table: "pd.DataFrame", percent: Collection[str] = ()) -> bytes:
    """Aligned columns for a terminal. Long cells are shortened, and `percent` columns shown as percentages."""
    rows = list(plain_rows(table))
    columns = []
    for number, name in enumerate(table.columns):
        values = [row[number] for row in rows]
        columns.append(_aligned_column(str(name), values, percent=name in percent))
    lines = ["  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True)]
    return "".join(lines).encode("utf-8", "replace")


def _aligned_column(name: str, values: Sequence[object], *, percent: bool) -> list[str]:
    """The heading and the cells, all of one width. Text stands on the left, and numbers on the right."""
    from rich.cells import cell_len  # a Chinese character takes two places in a terminal

    cells = [printable(name)]
    cells += [_text_cell(value, name, percent) for value in values]
    width = max(map(cell_len, cells))
    holds_text = any(isinstance(value, str) for value in values)
    aligned = []
    for cell in cells:
        padding = " " * (width - cell_len(cell))
        aligned.append(cell + padding if holds_text else padding + cell)
    return aligned


def plain_rows(table: "pd.DataFrame", convert: _Convert = lambda value: value) -> Iterator[tuple[object, ...]]:
    """What `convert` makes of each plain Python value, with None for whatever is unknown."""
    for start in range(0, len(table), _ROWS_AT_A_TIME):
        some = table.iloc[start : start + _ROWS_AT_A_TIME]
        columns = [_cells(column, convert) for _, column in some.items()]
        yield from zip(*columns, strict=True)


def _cells(column: "pd.Series[Any]", convert: _Convert) -> list[object]:
    """A column's cells. Most columns repeat a few values, so each distinct one is converted once."""
    if column.dtype == object or column.dtype.kind == "f":  # equal values may read differently: 1 and True, 0 and -0
        values = column.astype(object).where(column.notna(), None)
        return [convert(_plain(value)) for value in values]
    codes, distinct = column.factorize()
    cells = [convert(_plain(value)) for value in distinct.astype(object)]
    cells.append(convert(None))  # the code of an unknown value is -1
    return [cells[code] for code in codes.tolist()]


def _plain(value: object) -> object:
    """A value of pandas or NumPy as Python's own, without the noise in a float's last digits."""
    if isinstance(value, float):
        return float(f"{value:.12g}") if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.isoformat(sep=" ")
    return value.tolist() if hasattr(value, "tolist") else value


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    if _FORMULA.match(value):
        return "'" + printable(value)
    return printable(value)


def cell_text(value: object, *, percent: bool = False) -> str:
    """A value from `plain_rows` as a person reads it, on one line."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _number_text(value, percent)
    return printable(" ".join(str(value).split()))


def _text_cell(value: object, column: str, percent: bool) -> str:
    text = cell_text(value, percent=percent)
    if len(text) <= _WIDEST_CELL or column == "corrected_note":  # a caveat is not to be cut
        return text
    kept = _WIDEST_CELL - 1
    if column == "source":  # a path is known by its end
        return "…" + text[-kept:]
    return text[:kept] + "…"


def _number_text(value: float, percent: bool) -> str:
    if percent:
        return f"{value:.1%}"
    if abs(value) >= 1000:
        return f"{value:.0f}"
    return f"{value:.3g}"
