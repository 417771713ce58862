"""Jaeger's JSON, from its download button or from /api/traces."""

from collections.abc import Iterator
from functools import partial

from pitfalls.importers.files.json_values import Object, as_name, as_number, as_objects, as_text, as_time, at, first
from pitfalls.importers.formats.otel.adapters.otlp import attributes_of, exception_in
from pitfalls.importers.formats.otel.span_records import Entry, Event, Span

_TRACE_ID_DIGITS = 32  # Jaeger can leave out the leading zeros


def holds(record: Object) -> bool:
    return "spanID" in record and "operationName" in record


def entries(record: Object) -> Iterator[Entry]:
    trace = as_name(record.get("traceID")).lower()
    yield Entry(trace.zfill(_TRACE_ID_DIGITS) if trace else "", partial(_span, record))


def resource_of(record: Object, trace: Object) -> Object:
    """The attributes of a span's process, which its trace lists. Empty for any other record."""
    process = at(trace, "processes", as_name(record.get("processID")))
    return {"service.name": at(process, "serviceName"), **attributes_of(at(process, "tags"))} if process else {}


def _span(record: Object) -> Span:
    tags = attributes_of(record.get("tags"))
    events = [_event(log) for log in as_objects(record.get("logs"))]
    start = as_number(record.get("startTime"))  # in microseconds, as the duration is
    duration = as_number(record.get("duration")) or 0
    return Span(
        id=as_name(record.get("spanID")),
        parent=_parent(record),
        name=as_name(record.get("operationName")),
        start=as_time(start),
        end=as_time(start + duration) if start else None,
        attributes=tags,
        error=_error(tags, events),
        events=events,
        resource=attributes_of(record.get("resource")),
    )


def _parent(record: Object) -> str:
    """A link to another span is a reference too, of the type FOLLOWS_FROM."""
    for reference in as_objects(record.get("references")):
        if reference.get("refType") == "CHILD_OF":
            return as_name(reference.get("spanID"))
    return as_name(record.get("parentSpanID"))


def _event(log: Object) -> Event:
    fields = attributes_of(log.get("fields"))
    return Event(as_name(first(fields, "event", "event.name")), fields)


def _error(tags: Object, events: list[Event]) -> str | None:
    if tags.get("error") not in (True, "true") and tags.get("otel.status_code") != "ERROR":
        return None
    return as_text(tags.get("otel.status_description")) or exception_in(events)
