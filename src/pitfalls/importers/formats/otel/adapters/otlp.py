"""OpenTelemetry's own spans and log records: OTLP JSON, and the flat JSON that the SDKs and their users write."""

import base64
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pitfalls.importers.files.json_values import (
    Object,
    as_name,
    as_number,
    as_object,
    as_objects,
    as_text,
    as_time,
    at,
    first,
)
from pitfalls.importers.formats.otel.span_records import Entry, Event, LogRecord, Span

_START_KEYS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_END_KEYS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_PARENT_KEYS = ("parentSpanId", "parent_span_id", "parent_id", "parentId")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_STATUS_ERROR = 2


def holds(record: Object) -> bool:
    has_content = "attributes" in record or "startTimeUnixNano" in record or "timeUnixNano" in record
    return has_content and bool(_own_id(record, "spanId", "span_id"))


def entries(record: Object) -> Iterator[Entry]:
    is_log_record = "name" not in record and first(record, *_START_KEYS) is None
    yield Entry(trace_of(record), partial(_log_record if is_log_record else span_of, record))


def trace_of(record: Object) -> str:
    return _own_id(record, "traceId", "trace_id")


def span_of(record: Object) -> Span:
    events = [_event(each) for each in as_objects(first(record, "events", "span_events"))]
    return Span(
        id=_own_id(record, "spanId", "span_id"),
        parent=_hex(first(record, *_PARENT_KEYS) or at(record, "parent", "span_id")),
        name=as_name(record.get("name")),
        start=as_time(first(record, *_START_KEYS)),
        end=as_time(first(record, *_END_KEYS)),
        attributes=attributes_of(record.get("attributes")),
        error=_error(record, events),
        events=events,
        resource=resource_of(record),
    )


def resource_of(record: Object) -> Object:
    """The attributes of the process that a span, or a batch of spans, is from."""
    resource = as_object(record.get("resource"))
    return attributes_of(resource.get("attributes", resource))


def attributes_of(pairs: Any) -> Object:
    """Attributes by their key, from an object or from a list of {"key": …, "value": …}."""
    if isinstance(pairs, dict):
        return dict(pairs)
    return {as_name(pair.get("key")): _untyped(pair.get("value")) for pair in as_objects(pairs)}


def exception_in(events: list[Event]) -> str:
    """The message of the first exception that was logged."""
    for event in events:
        if event.name == "exception":
            return as_text(first(event.fields, "exception.message", "exception.type"))
    return ""


def _log_record(record: Object) -> LogRecord:
    return LogRecord(_own_id(record, "spanId", "span_id"), _event(record))


def _event(record: Object) -> Event:
    attributes = attributes_of(record.get("attributes"))
    name = first(record, "name", "eventName", "event_name") or attributes.get("event.name")
    return Event(as_name(name), attributes | as_object(_untyped(record.get("body"))))


def _error(record: Object, events: list[Event]) -> str | None:
    status = record.get("status")
    code = first(status, "code", "status_code") or first(record, "status_code", "statusCode", "status")
    if as_number(code) != _STATUS_ERROR and "ERROR" not in as_name(code).upper():
        return None
    message = first(status, "message", "description") or first(record, "status_message", "statusMessage")
    return as_text(message) or exception_in(events)


def _own_id(record: Object, *keys: str) -> str:
    return _hex(first(record, *keys) or first(record.get("context"), *keys))


def _hex(value: Any) -> str:
    """OTLP says hex, but protobuf's own JSON writes base64. An id that is a number stays in its digits."""
    text = as_name(value).removeprefix("0x")
    if _BASE64_ID.fullmatch(text):
        return base64.b64decode(text).hex()
    return text.lower()


def _untyped(typed: Any) -> Any:
    """The value in one of OTLP's wrappers, such as {"stringValue": "a"}."""
    if not isinstance(typed, dict) or len(typed) > 1:
        return typed
    for kind, value in typed.items():
        if kind.startswith("array"):
            return [_untyped(item) for item in as_objects(at(value, "values"))]
        if kind.startswith("kvlist"):
            return attributes_of(at(value, "values"))
        return value if kind.lower().endswith("value") else typed
    return None
