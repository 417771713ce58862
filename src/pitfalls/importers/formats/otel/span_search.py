"""Finding the spans in a file, whichever tool wrote them, and putting a trace's together. `agent_traces` calls it."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from pitfalls.importers.files.csv_tables import has_columns, read_table
from pitfalls.importers.files.json_files import first_objects, objects
from pitfalls.importers.files.json_values import Object, as_objects
from pitfalls.importers.files.source import Source
from pitfalls.importers.formats.otel.adapters import (
    any_agent_spans,
    jaeger_spans,
    langfuse_observations,
    langsmith_runs,
    mlflow_spans,
    otlp,
    phoenix_spans,
)
from pitfalls.importers.formats.otel.span_records import Entry, LogRecord, Span
from pitfalls.taxonomy.errors import UnreadableFile

# In the order in which a record is offered to them. Phoenix's spans would pass for plain ones.
_LAYOUTS = (phoenix_spans, otlp, jaeger_spans, langsmith_runs, langfuse_observations)
_DIALECTS = (mlflow_spans, any_agent_spans, langfuse_observations)

# The keys under which files keep their spans, or the objects around their spans.
_CONTAINERS = (
    *("trace", "traces", "data", "result", "batches", "resourceSpans", "resource_spans", "resourceLogs"),
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "spans", "logRecords"),
    *("observations", "runs"),
)


def holds_spans(source: Source) -> bool:
    for value in first_objects(source):
        if "resourceSpans" in value or "resourceLogs" in value:
            return True
        if any(entry.trace or langsmith_runs.holds(value) for entry in _entries_in(value)):
            return True
    return _is_langfuse_table(source)


def find_entries(source: Source, warn: Callable[[str], None]) -> Iterator[Entry]:
    """Every span and log record of a file. Those that do not name their trace come last."""
    without_trace = []
    for record in _records(source, warn):
        for entry in _entries_in(record):
            if entry.trace:
                yield entry
            else:
                without_trace.append(entry)
    yield from _traced_by_parents(without_trace)


def spans_of(entries: Iterable[Entry]) -> list[Span]:
    """One trace's spans, each once and in the order in which they began, with their log records as events."""
    by_id: dict[str, Span] = {}
    logs = []
    for entry in entries:
        found = entry.read()
        if isinstance(found, LogRecord):
            logs.append(found)
        elif found.id not in by_id or _fullness(found) >= _fullness(by_id[found.id]):
            by_id[found.id] = found
    for log in logs:
        if log.span_id in by_id:
            by_id[log.span_id].events.append(log.event)
    spans = sorted(by_id.values(), key=lambda span: (span.order, span.end or datetime.max))
    for dialect in _DIALECTS:
        dialect.translate(spans)
    return spans


def _fullness(span: Span) -> tuple[bool, int]:
    """A span can be exported while it is running and again later, or with and without its content."""
    return span.end is not None, len(span.attributes)


def _records(source: Source, warn: Callable[[str], None]) -> Iterable[Object]:
    if not _is_langfuse_table(source):
        return objects(source, warn)
    rows = read_table(source.text(), {"id", "type", "trace_id"}, aliases={"traceid": "trace_id"}, warn=warn)
    return [row.cells for row in rows]


def _is_langfuse_table(source: Source) -> bool:
    try:
        heading = source.head.partition("\n")[0]
    except UnreadableFile:
        return False
    if heading.lstrip().startswith(("{", "[")) or "parentobservationid" not in heading.replace("_", "").lower():
        return False
    return has_columns(heading, {"id", "type", "level"})


def _entries_in(value: Object) -> Iterator[Entry]:
    for layout in _LAYOUTS:
        if layout.holds(value):
            yield from layout.entries(value)
            return
    for key in _CONTAINERS:
        if member := value.get(key):
            for child in [member] if isinstance(member, dict) else as_objects(member):
                yield from _entries_in(_with_resource(child, value))


def _with_resource(child: Object, container: Object) -> Object:
    """OTLP and Jaeger describe a process once, around all its spans."""
    resource = container.get("resource") or jaeger_spans.resource_of(child, container)
    return {"resource": resource, **child} if resource else child


def _traced_by_parents(entries: list[Entry]) -> Iterator[Entry]:
    """Where a dump gives only each run's parent, the trace is the root's id, as LangSmith has it."""
    found = [entry.read() for entry in entries]
    ancestors = {span.id: span.parent for span in found if isinstance(span, Span) and span.parent}
    for entry, span in zip(entries, found, strict=True):
        if isinstance(span, Span) and span.parent:
            yield entry._replace(trace=_root(span.id, ancestors))
        else:
            yield entry


def _root(span_id: str, ancestors: dict[str, str]) -> str:
    """The span's furthest ancestor. It is noted for each span on the way, so that no way is walked twice."""
    on_the_way = set()
    while span_id in ancestors and span_id not in on_the_way:
        on_the_way.add(span_id)
        span_id = ancestors[span_id]
    ancestors.update(dict.fromkeys(on_the_way, span_id))
    return span_id
