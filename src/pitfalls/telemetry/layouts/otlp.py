"""OTLP as JSON, as the collector's file exporter writes it: a request a line, or one in a file. It records no fault."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from pitfalls.telemetry.recording import JSON_LINES_TABLE, JSON_TABLE, LARGEST_JSON, Kind, Recording, Source

_BEGINNING = 4096  # bytes in which a file names what it holds
_ENDINGS = [f"{ending}{packed}" for ending in (".json", ".jsonl", ".ndjson") for packed in ("", ".gz")]
_ERROR_STATUS = "('2', 'STATUS_CODE_ERROR')"
_ERROR_SEVERITY = 17  # and above


def _items(plural: str, items: str) -> str:
    """What follows FROM for a row an `item`, with its `service`."""
    attributes = "json_extract(resource, '$.resource.attributes[*]')"
    names = f"list_filter({attributes}, lambda pair: json_extract_string(pair, '$.key') = 'service.name')"
    # The name is taken before the items are unnested, or the resource would be parsed again for each.
    return f"""(
        SELECT service, unnest(items) AS item
        FROM (
            SELECT {names}[1] ->> '$.value.stringValue' AS service, resource -> '$.scope{plural}[*].{items}[*]' AS items
            FROM (
                SELECT unnest(json -> '$.resource{plural}[*]') AS resource
                FROM {JSON_TABLE}
            )
        )
    )"""


_QUERIES = {
    (b'"resourceSpans"', Kind.SPANS): f"""
        SELECT (item ->> 'startTimeUnixNano')::BIGINT / 1e9, service,
               item ->> 'traceId', item ->> 'spanId', item ->> 'parentSpanId', item ->> 'name',
               ((item ->> 'endTimeUnixNano')::BIGINT - (item ->> 'startTimeUnixNano')::BIGINT) / 1e9,
               coalesce((item ->> '$.status.code') IN {_ERROR_STATUS}, false)
        FROM {_items("Spans", "spans")}""",
    (b'"resourceLogs"', Kind.LOGS): f"""
        SELECT coalesce(nullif(item ->> 'timeUnixNano', '0'), item ->> 'observedTimeUnixNano')::BIGINT / 1e9, service,
               item ->> 'traceId', item ->> 'spanId',
               try_cast(item ->> 'severityNumber' AS INT) >= {_ERROR_SEVERITY}
                   OR regexp_matches(item ->> 'severityNumber', '^SEVERITY_NUMBER_(ERROR|FATAL)')
                   OR upper(item ->> 'severityText') IN ('ERROR', 'FATAL'),
               item ->> '$.body.stringValue'
        FROM {_items("Logs", "logRecords")}""",
    (b'"resourceMetrics"', Kind.METRICS): f"""
        SELECT (point ->> 'timeUnixNano')::BIGINT / 1e9, service, name,
               coalesce(point ->> 'asDouble', point ->> 'asInt')
        FROM (
            SELECT service, item ->> 'name' AS name, unnest(item -> '$.*.dataPoints[*]') AS point
            FROM {_items("Metrics", "metrics")}
        )""",
}


def recordings(folder: Path) -> list[Recording]:
    """A file may hold several kinds, so each that begins as OTLP does is read for all three."""
    sources = []
    for file in sorted(file for ending in _ENDINGS for file in folder.rglob(f"*{ending}")):
        if table := _table_for(file):
            sources += [Source(kind, file, query.replace(JSON_TABLE, table)) for (_, kind), query in _QUERIES.items()]
    return [Recording(folder.name, sources, [])] if sources else []


def _table_for(file: Path) -> str | None:
    """None if the file is not OTLP. It is read by lines if one of its first two is a whole request."""
    table = None
    open_file = gzip.open if file.suffix == ".gz" else open
    with suppress(OSError, EOFError, zlib.error), open_file(file, "rb") as opened:
        if _names_a_kind(opened.read(_BEGINNING)):
            table = JSON_TABLE
            opened.seek(0)
            if any(_is_a_request(opened.readline(LARGEST_JSON)) for _ in range(2)):
                table = JSON_LINES_TABLE
    return table


def _names_a_kind(text: bytes) -> bool:
    return any(marker in text for marker, _ in _QUERIES)


def _is_a_request(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return line.startswith(b"{") and _names_a_kind(line)
