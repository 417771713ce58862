"""What a layout makes of a dataset: recordings, whose files each come with the SQL that reads them."""

import csv
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

_HEADER_BYTES = 64 * 1024
# An expression for a pod's name without the hashes of its ReplicaSet and its own.
SERVICE_OF_POD = "regexp_replace({}, '-[a-z0-9]{{5,10}}-[a-z0-9]{{5}}$', '')"
CSV_TABLE = "CSV_FILE"  # in a query, what follows FROM for a CSV file. Every cell is text.
JSON_TABLE = "JSON_FILE"  # likewise for JSON values, each in the column `json`
JSON_LINES_TABLE = "JSON_LINES_FILE"  # and for a value on each line. A broken line is NULL.
LARGEST_JSON = 2**26  # bytes of one value


class Kind(StrEnum):
    SPANS = "spans"
    LOGS = "logs"
    METRICS = "metrics"


# What a source's query gives, in this order. Times are seconds since 1970, and so is `seconds`, a span's length.
COLUMNS = {
    Kind.SPANS: {
        "time": "DOUBLE",
        "service": "VARCHAR",
        "trace_id": "VARCHAR",
        "span_id": "VARCHAR",
        "parent_id": "VARCHAR",
        "operation": "VARCHAR",
        "seconds": "DOUBLE",
        "failed": "BOOLEAN",  # NULL where the layout has no status
    },
    Kind.LOGS: {
        "time": "DOUBLE",
        "service": "VARCHAR",
        "trace_id": "VARCHAR",
        "span_id": "VARCHAR",
        "is_error": "BOOLEAN",
        "text": "VARCHAR",
    },
    Kind.METRICS: {"time": "DOUBLE", "service": "VARCHAR", "name": "VARCHAR", "value": "DOUBLE"},
}


@dataclass(frozen=True, slots=True)
class Source:
    """One file of telemetry."""

    kind: Kind
    file: Path
    query: str  # a SELECT of the kind's COLUMNS, from one of the tables above or with FILE for the file's name
    fault_free: bool = False  # the dataset says that nothing was injected meanwhile

    @property
    def sql(self) -> str:
        """The query with its columns named and typed, and `fault_free` as one more."""
        columns = COLUMNS[self.kind]
        typed = ", ".join(f"{name}::{type_} AS {name}" for name, type_ in columns.items())
        name = literal(str(self.file.resolve()))
        if CSV_TABLE in self.query:
            query = self.query.replace(CSV_TABLE, _csv_table(name, header_of(self.file)))
        elif JSON_LINES_TABLE in self.query:
            query = self.query.replace(JSON_LINES_TABLE, json_lines_table(self.file))
        elif JSON_TABLE in self.query:
            query = self.query.replace(JSON_TABLE, _json_table(name, "format = 'unstructured'"))
        else:
            query = self.query.replace("FILE", name)
        return f"SELECT {typed}, {self.fault_free} AS fault_free FROM ({query}) AS source({', '.join(columns)})"


@dataclass(frozen=True, slots=True)
class Recording:
    """The telemetry of one system on one clock. A dataset has one, or one for each case or day."""

    name: str
    sources: list[Source]
    records: list[Path]  # the dataset's own files of what was injected


def literal(text: str) -> str:
    """The text as a constant in SQL."""
    return "'" + text.replace("'", "''") + "'"


def _csv_table(name: str, headings: list[str]) -> str:
    """Lines of logs defeat the sniffing of a dialect. A broken line is left out, and listed in `reject_errors`."""
    columns = ", ".join(f"{literal(heading)}: 'VARCHAR'" for heading in headings or ["nothing"])
    dialect = """delim = ',', quote = '"', escape = '"', store_rejects = true"""
    return f"read_csv({name}, auto_detect = false, header = true, columns = {{{columns}}}, {dialect})"


def json_lines_table(file: Path) -> str:
    return _json_table(literal(str(file.resolve())), "format = 'newline_delimited', ignore_errors = true")


def _json_table(name: str, options: str) -> str:
    return f"read_json_objects({name}, {options}, maximum_object_size = {LARGEST_JSON})"


def wide_metrics(leading: str, time: str, service: str = "service", name: str = "name") -> str:
    """A query for a CSV file with a column for each metric. `leading` lists its other columns."""
    cells = f"UNPIVOT (FROM {CSV_TABLE}) ON COLUMNS(* EXCLUDE ({leading})) INTO NAME name VALUE cell"
    return f"SELECT try_cast({time} AS DOUBLE), {service}, {name}, try_cast(cell AS DOUBLE) FROM ({cells})"


def header_of(file: Path) -> list[str]:
    """A CSV file's headings. None if it cannot be opened, which is said when it is read."""
    try:
        with file.open("rb") as opened:
            line = opened.readline(_HEADER_BYTES).decode("utf-8-sig", "replace")
        return next(csv.reader([line.strip()]), [])
    except (OSError, csv.Error):
        return []


def says_error(text: str) -> str:
    """An expression for whether a log line without a field for its level is an error."""
    return rf"regexp_matches({text}, '\b(ERROR|FATAL|SEVERE)\b|(level|severity)\W{{1,6}}(?i:error|fatal)')"
