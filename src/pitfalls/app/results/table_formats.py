"""A table as aligned text, and its cells as plain values for the other formats. A run's text stays text."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

# Characters that steer a terminal, or reverse the direction of the text around them.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST_CELL = 60
_ROWS_AT_A_TIME = 10_000


def printable(text: str) -> str:
    """`text` with the characters that steer a terminal spelled out."""

    def spelled_out(found: re.Match[str]) -> str:
        return found[0].encode("unicode_escape").decode()

    return CONTROL.sub(spelled_out, text.replace("\r\n", "\n"))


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


def plain_rows(table: "pd.DataFrame") -> Iterator[tuple[object, ...]]:
    """The rows as plain Python values, with None for whatever is unknown."""
    for start in range(0, len(table), _ROWS_AT_A_TIME):
        columns = []
        for _, column in table.iloc[start : start + _ROWS_AT_A_TIME].items():
            places, values = distinct_values(column)
            columns.append([values[place] for place in places.tolist()])
        yield from zip(*columns, strict=True)


def distinct_values(column: "pd.Series[Any]") -> tuple["NDArray[np.intp]", list[object]]:
    """Each cell's place in a list of plain values, and that list. Most columns repeat a few values."""
    import numpy as np
    import pandas as pd

    if column.dtype == object:  # equal values may read differently, as 1 and True do
        values = column.where(column.notna(), None)
        return np.arange(len(column)), list(map(_plain, values))
    if column.dtype.kind == "f":  # and so do 0 and -0, whose bits differ
        places, bits = pd.factorize(column.to_numpy(float, na_value=np.nan).view(np.int64))
        return places, list(map(_plain, bits.view(float).tolist()))
    places, known = column.factorize()
    return np.where(places < 0, len(known), places), [*map(_plain, known.astype(object)), None]


def _plain(value: object) -> object:
    """A value of pandas or NumPy as Python's own, without the noise in a float's last digits."""
    if isinstance(value, float):
        return float(f"{value:.12g}") if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.isoformat(sep=" ")
    return value.tolist() if hasattr(value, "tolist") else value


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
