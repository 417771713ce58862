"""The spans in the body of an OTLP request, each as a record that stands alone. `receiver` calls it."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from pitfalls.app.feeding.inbox import TracedSpan
from pitfalls.importers.files.json_values import Object, as_objects, first, loads
from pitfalls.importers.formats.otel.adapters import otlp


def spans_in_protobuf(body: bytes) -> list[TracedSpan]:
    """Raises ValueError. Protobuf's own way to JSON takes several times as long as this walk."""
    try:
        request = TracesData.FromString(body)  # the same on the wire as ExportTraceServiceRequest
    except DecodeError:
        raise ValueError("it is not an OTLP request in protobuf") from None
    spans = []
    for process in request.resource_spans:
        resource = _attributes(process.resource.attributes)
        for scope in process.scope_spans:
            spans += [_traced(_record(span), resource) for span in scope.spans]
    return spans


def spans_in_json(body: bytes) -> list[TracedSpan]:
    """Raises ValueError."""
    try:
        request = loads(body.decode())
    except ValueError:
        raise ValueError("it is not JSON") from None
    if request != {} and not isinstance(first(request, "resourceSpans", "resource_spans"), list):
        raise ValueError("it has no list of resourceSpans")
    spans = []
    for process in _members(request, "resourceSpans", "resource_spans"):
        resource = otlp.resource_of(process)
        for scope in _members(process, "scopeSpans", "scope_spans", "instrumentationLibrarySpans"):
            spans += [_traced(_with_plain_attributes(span), resource) for span in _members(scope, "spans")]
    return spans


def _traced(record: Object, resource: Object) -> TracedSpan:
    trace = otlp.trace_of(record)
    if not trace or not otlp.holds(record):
        raise ValueError("a span lacks its own id or its trace's")
    return TracedSpan(trace, record | {"resource": {"attributes": resource}})


def _members(value: Object, *keys: str) -> Iterator[Object]:
    yield from as_objects(first(value, *keys))


def _with_plain_attributes(record: Object) -> Object:
    """With each value under its key, a key can give a secret away. Links are not read, so they are not kept."""
    plain = {key: value for key, value in record.items() if key != "links"}
    plain["attributes"] = otlp.attributes_of(record.get("attributes"))
    plain["events"] = [
        event | {"attributes": otlp.attributes_of(event.get("attributes"))} for event in _members(record, "events")
    ]
    return plain


def _record(span: Span) -> Object:
    return {
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parentSpanId": span.parent_span_id.hex(),
        "name": span.name,
        "startTimeUnixNano": span.start_time_unix_nano or None,
        "endTimeUnixNano": span.end_time_unix_nano or None,
        "attributes": _attributes(span.attributes),
        "events": [{"name": event.name, "attributes": _attributes(event.attributes)} for event in span.events],
        "status": {"code": span.status.code, "message": span.status.message},
    }


def _attributes(pairs: Iterable[KeyValue]) -> Object:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(typed: AnyValue) -> Any:
    match typed.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in typed.array_value.values]
        case "kvlist_value":
            return _attributes(typed.kvlist_value.values)
        case "bytes_value":
            return typed.bytes_value.decode("utf-8", "replace")
        case kind:
            return getattr(typed, kind)
