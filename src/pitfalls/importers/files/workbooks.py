"""Excel workbooks. Wherever a table is read, a workbook's first sheet stands in for a CSV file."""

import csv
import io
import zipfile
from datetime import date, datetime, time
from typing import NamedTuple

from pitfalls.importers.files.source import MOST_TEXT_BYTES, TOO_LARGE
from pitfalls.taxonomy.errors import UnreadableFile

WORKBOOK_MEMBER = "xl/workbook.xml"  # a zip that has this is an .xlsx


class Sheet(NamedTuple):
    """The first sheet that has anything in it."""

    csv: bytes  # in UTF-8, with each row on the line of its number
    remark: str  # names the other sheets with cells in them, which were not read; empty if there are none


def first_sheet(workbook: bytes) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if _unpacked_size(workbook) > MOST_TEXT_BYTES:
            raise UnreadableFile(f"{TOO_LARGE} unpacked; split it")
        book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except (CalamineError, zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise UnreadableFile(f"it is no workbook that can be read ({error})") from None
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise UnreadableFile("the workbook is empty")

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in filled[0].to_python(skip_empty_area=False):
        writer.writerow(map(_as_typed, row))
    others = ", ".join(sheet.name for sheet in filled[1:])
    remark = f'only the sheet "{filled[0].name}" was read, and not: {others}' if others else ""
    return Sheet(text.getvalue().encode("utf-8", "replace"), remark)


def _unpacked_size(workbook: bytes) -> int:
    if not zipfile.is_zipfile(io.BytesIO(workbook)):  # as an .xls is not
        return len(workbook)
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        return sum(member.file_size for member in archive.infolist())


def _as_typed(cell: object) -> object:
    """Excel keeps the case 7 as 7.0, and a time at midnight as a date."""
    if isinstance(cell, str):  # `csv` would leave a carriage return unquoted, and so end the row there
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return datetime.combine(cell, time())
    return cell
