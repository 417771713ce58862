"""A table as Markdown, LaTeX or an Excel workbook, for a paper or a colleague. A run's text stays text in each."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pitfalls.app.results.table_formats import cell_text, plain_rows, printable
from pitfalls.app.results.table_notes import notes_of
from pitfalls.taxonomy.errors import PitfallsError

if TYPE_CHECKING:
    import pandas as pd

_FIGURE = re.compile(r"-?[\d,.]+(e[-+]\d+)?%?|–")
# An underscore within a word is no markup, and the last two would begin a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_HTML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "{}$&#_%"},
        **{sign: f"{{{sign}}}" for sign in "[]*`"},  # or the end of the row before would take them as its options
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
    }
)
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_WORKBOOK_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # a workbook's readers take _x0041_ for "A"
_MOST_IN_A_CELL = 32_767  # characters; this and the next are Excel's limits
_MOST_ROWS = 1_048_575  # under the heading
_NARROWEST_COLUMN = 12  # characters


class _Column(NamedTuple):
    cells: list[str]  # the heading first, escaped and of one width
    holds_figures: bool


def to_markdown(table: "pd.DataFrame", percent: Collection[str] = ()) -> bytes:
    """A pipe table, with its notes as paragraphs below."""
    columns = _columns(table, percent, markdown_text)
    heading, *rows = zip(*(column.cells for column in columns), strict=True)
    rule = ["-" * max(len(column.cells[0]) - 1, 2) + (":" if column.holds_figures else "-") for column in columns]
    lines = [f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows)]
    lines += [f"\n{markdown_text(cell_text(note))}" for note in notes_of(table)]
    return _as_file(lines)


def to_latex(table: "pd.DataFrame", percent: Collection[str] = ()) -> bytes:
    """A tabular for \\input, which needs no package. Its notes follow as comments."""
    columns = _columns(table, percent, _latex_text)
    heading, *rows = (" & ".join(cells) + r" \\" for cells in zip(*(column.cells for column in columns), strict=True))
    alignment = "".join("r" if column.holds_figures else "l" for column in columns)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    lines += [f"% {_latex_text(cell_text(note))}" for note in notes_of(table)]
    return _as_file(lines)


def to_xlsx(table: "pd.DataFrame", percent: Collection[str] = ()) -> bytes:
    """One sheet, in which numbers are numbers and no text is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(table) > _MOST_ROWS:
        raise PitfallsError(f"A workbook holds {_MOST_ROWS:,} rows, and this table has {len(table):,}. Write a .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Pitfalls")
    sheet.freeze_panes = "A2"
    names = [str(name) for name in table.columns]
    for number, name in enumerate(names, 1):
        sheet.column_dimensions[get_column_letter(number)].width = max(len(name) + 2, _NARROWEST_COLUMN)

    def cell_of(value: object, column: str) -> object:
        if isinstance(value, float) and column in percent:
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = "0.0%"
            return cell
        if value is None or isinstance(value, int | float):
            return value
        cell = WriteOnlyCell(sheet, _workbook_text(str(value)))
        cell.data_type = "s"  # or one that begins with "=" is stored as a formula
        return cell

    sheet.append(list(map(cell_of, names, names)))
    for row in plain_rows(table):
        sheet.append(list(map(cell_of, row, names)))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _columns(table: "pd.DataFrame", percent: Collection[str], escaped: Callable[[str], str]) -> list[_Column]:
    rows = list(plain_rows(table))
    columns = []
    for number, name in enumerate(table.columns):
        texts = [cell_text(row[number], percent=name in percent) for row in rows]
        holds_figures = all(map(_FIGURE.fullmatch, texts))
        cells = [escaped(text) for text in (cell_text(name), *texts)]
        width = max(map(len, cells))
        padded = str.rjust if holds_figures else str.ljust
        columns.append(_Column([padded(cell, width) for cell in cells], holds_figures))
    return columns


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).translate(_HTML_ESCAPES)


def _latex_text(text: str) -> str:
    without_ligatures = [part.translate(_LATEX_ESCAPES) for part in re.split("(?<=-)(?=-)", text)]
    return "{}".join(without_ligatures)


def _workbook_text(text: str) -> str:
    text = _WORKBOOK_ESCAPE.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", printable(text)))
    return text if len(text) <= _MOST_IN_A_CELL else text[: _MOST_IN_A_CELL - 1] + "…"


def _as_file(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "replace")
