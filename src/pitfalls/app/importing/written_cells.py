"""Knowing a stored text again in a cell that Pitfalls wrote, so that loading a table back changes nothing."""

import re
import unicodedata

from pitfalls.app.results.table_formats import printable

_UNFIT_FOR_A_WORKBOOK = re.compile("[\ufffe\uffff]")
_SPELLED_OUT_SPACE = re.compile(r"\\(?:r|x0[bc]|x1[c-f]|x85)")  # JSON keeps these, and they are then read as spaces
_LONG = 20_000  # characters; a workbook may have cut such a text short


def plain_cell(text: str) -> str:
    """Alike for a text and for its cell, which has control characters spelled out and may have an apostrophe first."""
    written = _UNFIT_FOR_A_WORKBOOK.sub("\ufffd", printable(text))
    words = _SPELLED_OUT_SPACE.sub(" ", written).split()
    return unicodedata.normalize("NFC", " ".join(words)).lstrip("' ")


def is_cell_of(cell: str, text: str) -> bool:
    """Whether `cell` says no more than `text` did when it was written to a table."""
    if cell == text:
        return True
    if cell.endswith("…") and len(text) > _LONG:
        return plain_cell(text).startswith(plain_cell(cell[:-1]))
    return plain_cell(cell) == plain_cell(text)
