"""Which stretches of a long text are folded away, so that its beginning and its marks stay in view."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

# A row is about what takes one line on the screen. A table's lines are not wrapped, so its rows are far longer.
_WRAPPED_ROW = re.compile(r"[^\n]{0,125}(?:\n|\Z)|[^\n]{1,125} |[^\n]{1,125}")
_TABLE_ROW = re.compile(r"[^\n]{0,2000}(?:\n|\Z)|[^\n]{1,2000}")
_AROUND_A_MARK = 2  # rows
_FEWEST_FOLDED = 3  # rows; fewer take no more room than the fold's own line


class Ends(NamedTuple):
    """How many rows stay in view at the two ends of a text."""

    first: int
    last: int = 0


class Stretch(NamedTuple):
    start: int
    end: int
    folded_rows: int  # 0 if it is in view


def stretches(text: str, marks: Sequence[tuple[int, int]], ends: Ends, *, is_table: bool) -> list[Stretch]:
    """All of `text`, in order. `marks` are the starts and ends of what has to be seen."""
    row_pattern = _TABLE_ROW if is_table else _WRAPPED_ROW
    starts = [row.start() for row in row_pattern.finditer(text) if row[0]]
    rows = len(starts)
    in_view = {*range(ends.first), *range(rows - ends.last, rows)}
    for start, end in marks:
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        in_view.update(range(first - _AROUND_A_MARK, last + _AROUND_A_MARK + 1))

    starts.append(len(text))
    found = []
    for is_in_view, group in groupby(range(rows), key=in_view.__contains__):
        numbers = list(group)
        is_folded = not is_in_view and len(numbers) >= _FEWEST_FOLDED
        found.append(Stretch(starts[numbers[0]], starts[numbers[-1] + 1], len(numbers) if is_folded else 0))
    return found
