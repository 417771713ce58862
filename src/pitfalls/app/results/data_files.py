"""A table as CSV or JSON, for commands and downloads. In both a run's text stays text.

A table comes in one part or several, and is written a column at a time with Arrow, so that a million rows take
seconds. It goes to a temporary file first: its parts may hold the store, which must not wait for a slow reader.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pitfalls.app.results.table_formats import CONTROL, distinct_values, printable

Table = pd.DataFrame | Iterable[pd.DataFrame]  # whole, or in parts

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|\t)")  # what a spreadsheet would run
_MAY_NEED_DEFUSING = rf"^['=+\-@\pZ\t\n]|{CONTROL.pattern}"  # for Arrow, whose \s knows no space beyond ASCII
_NEEDS_QUOTES = '[",\r\n]'
_JSON_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t"}  # beside those of CONTROL
_FLAT_JSON = json.JSONEncoder(ensure_ascii=False, default=str)
_NESTED_JSON = json.JSONEncoder(ensure_ascii=False, default=str, indent=1)
_TEXT = pa.large_string()
_BYTES_IN_MEMORY = 2**22  # a smaller file never reaches the disk


def to_csv(table: Table) -> bytes:
    with csv_file([table] if isinstance(table, pd.DataFrame) else table) as file:
        return file.read()


def csv_file(parts: Iterable[pd.DataFrame]) -> IO[bytes]:
    """UTF-8 CSV, ready to be read. Text beyond ASCII brings a byte-order mark, without which Excel misreads it.

    A text cell that a spreadsheet would take for a formula gets a leading apostrophe.
    """
    file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    file.write(codecs.BOM_UTF8)
    is_ascii = True
    for number, part in enumerate(parts):
        heading = [pd.DataFrame([list(part.columns)], dtype=object)] if number == 0 else []
        for lines in map(_csv_lines, [*heading, part]):
            is_ascii = is_ascii and lines.isascii()
            file.write(lines)
    file.seek(len(codecs.BOM_UTF8) if is_ascii else 0)
    return file


def json_file(parts: Iterable[pd.DataFrame]) -> IO[bytes]:
    """A list with an object for each row, ready to be read."""
    file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    for part in parts:
        if not part.empty:
            file.write(b"," if file.tell() else b"[")
            file.write(_json_objects(part))
    file.write(b"\n]\n" if file.tell() else b"[]\n")
    file.seek(0)
    return file


def _csv_lines(part: pd.DataFrame) -> bytes:
    if part.empty:
        return b""
    columns = [_csv_column(column) for _, column in part.items()]
    lines = pc.binary_join_element_wise(*columns, _text(","))
    lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # readers would skip an empty line
    return _joined(lines, "\n") + b"\n"


def _csv_column(column: "pd.Series[Any]") -> pa.Array:
    if _holds_text(column):
        places, texts = _distinct_texts(column)
        cells = _changed_where(texts.fill_null(""), _MAY_NEED_DEFUSING, _defused)
    else:
        places, values = distinct_values(column)
        cells = _texts(map(_csv_cell, values))
    quoted = _in_quotes(pc.replace_substring(cells, '"', '""'))
    return pc.if_else(pc.match_substring_regex(cells, _NEEDS_QUOTES), quoted, cells).take(places)


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return _defused(value) if isinstance(value, str) else str(value)


def _defused(text: str) -> str:
    return "'" + printable(text) if _FORMULA.match(text) else printable(text)


def _json_objects(part: pd.DataFrame) -> bytes:
    """With commas between them, and laid out as `json.dumps` does with an indent of 1."""
    pieces: list[pa.Array | pa.Scalar] = []
    for name, column in part.items():
        before = "," if pieces else "\n {"
        pieces += [_text(f"{before}\n  {_json_cell(str(name))}: "), _json_column(column)]
    return _joined(_concatenated(*pieces, _text("\n }")), ",")


def _json_column(column: "pd.Series[Any]") -> pa.Array:
    if _holds_text(column):
        places, texts = _distinct_texts(column)
        for character, escape in _JSON_ESCAPES.items():
            texts = pc.replace_substring(texts, character, escape)
        cells = _in_quotes(_changed_where(texts, CONTROL.pattern, _with_json_escapes)).fill_null("null")
    else:
        places, values = distinct_values(column)
        cells = _texts(map(_json_cell, values))
    return cells.take(places)


def _json_cell(value: object) -> str:
    encoder = _NESTED_JSON if isinstance(value, list | tuple | dict) else _FLAT_JSON
    return _with_json_escapes(encoder.encode(value)).replace("\n", "\n  ")


def _with_json_escapes(text: str) -> str:
    return CONTROL.sub(lambda found: json.dumps(found[0]).strip('"'), text)


def _holds_text(column: "pd.Series[Any]") -> bool:
    """And nothing else. A column of Python objects can hold anything."""
    return column.dtype != object and pd.api.types.is_string_dtype(column.dtype)


def _distinct_texts(column: "pd.Series[Any]") -> tuple[pa.Array, pa.Array]:
    """Like `distinct_values`, without making Python objects of them."""
    encoded = pa.chunked_array(pa.array(column)).combine_chunks().dictionary_encode("encode")
    return encoded.indices, encoded.dictionary.cast(_TEXT)


def _changed_where(texts: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    matches = pc.match_substring_regex(texts, pattern).fill_null(False)
    return pc.replace_with_mask(texts, matches, _texts(map(change, texts.filter(matches).to_pylist())))


def _texts(texts: Iterable[str]) -> pa.Array:
    return pa.array([text.encode("utf-8", "replace") for text in texts], _TEXT)


def _text(text: str) -> pa.Scalar:
    return _texts([text])[0]


def _in_quotes(texts: pa.Array) -> pa.Array:
    return _concatenated(_text('"'), texts, _text('"'))


def _concatenated(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    """Row by row."""
    return pc.binary_join_element_wise(*pieces, _text(""))


def _joined(texts: pa.Array, separator: str) -> bytes:
    as_one_list = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    return bytes(pc.binary_join(as_one_list, _text(separator))[0].as_buffer())
