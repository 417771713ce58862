"""Langfuse's traces and observations: from its download button, its API, its exports, or its SDK's own spans."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pitfalls.importers.files.json_values import (
    Object,
    as_name,
    as_object,
    as_objects,
    as_text,
    as_time,
    at,
    decoded,
    first,
    loads,
    total,
)
from pitfalls.importers.formats.otel import span_records as names
from pitfalls.importers.formats.otel.span_records import Entry, Span

_KINDS = {"GENERATION": "LLM", "SPAN": None, "EVENT": None}  # its other types have OpenInference's names
_TYPES = {*_KINDS, "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}
_KEYS_OF_A_TRACE = ("bookmarked", "htmlPath", "html_path")
_SDK_PREFIX = "langfuse.observation."


def holds(record: Object) -> bool:
    return _is_observation(record) or _is_trace(record)


def entries(record: Object) -> Iterator[Entry]:
    if _is_observation(record):
        yield Entry(as_name(first(record, "traceId", "trace_id")), partial(_observation, record))
        return
    trace = as_name(record.get("id"))
    yield Entry(trace, partial(_whole_trace, record))
    for observation in as_objects(record.get("observations")):
        yield Entry(trace, partial(_observation, observation))


def translate(spans: list[Span]) -> None:
    """The SDK sends OpenTelemetry spans, with an observation's fields among their attributes."""
    for span in spans:
        if _SDK_PREFIX + "type" in span.attributes:
            fields = _spelt_alike({key.removeprefix(_SDK_PREFIX): value for key, value in span.attributes.items()})
            span.fill(_attributes(fields))
            span.error = _error(fields) if span.error is None else span.error


def _is_observation(record: Object) -> bool:
    if as_name(record.get("type")).upper() not in _TYPES or "id" not in record:
        return False
    return record.keys() >= {"traceId", "startTime"} or record.keys() >= {"trace_id", "level"}


def _is_trace(record: Object) -> bool:
    if "id" not in record:
        return False
    if "timestamp" in record and any(key in record for key in _KEYS_OF_A_TRACE):
        return True
    observations = as_objects(record.get("observations"))
    return bool(observations) and as_name(observations[0].get("type")).upper() in _TYPES


def _whole_trace(record: Object) -> Span:
    """The trace's own input and output, as one more root beside its observations."""
    start = as_time(record.get("timestamp"))
    span = Span(f"trace {as_name(record.get('id'))}", name=as_name(record.get("name")), start=start, end=start)
    span.fill(
        {
            names.INPUT: _unquoted(record.get("input")),
            names.OUTPUT: _unquoted(record.get("output")),
            names.METADATA: record.get("metadata"),
            **_of_the_trace(record),
        }
    )
    return span


def _observation(record: Object) -> Span:
    fields = _spelt_alike(record)
    span = Span(
        id=as_name(fields.get("id")),
        parent=as_name(fields.get("parentobservationid")),
        name=as_name(fields.get("name")),
        start=as_time(fields.get("starttime")),
        end=as_time(fields.get("endtime")),
        error=_error(fields),
    )
    span.fill(_attributes(fields) | _of_the_trace(fields))
    sent = as_object(decoded(at(decoded(fields.get("metadata")), "attributes")))  # if it arrived over OTLP
    span.fill({key: value for key, value in sent.items() if "token" not in key})
    return span


def _of_the_trace(record: Object) -> Object:
    """What the user said of the whole trace, under the names that the SDK sends it by."""
    said = {f"langfuse.{name}": record.get(name) for name in ("environment", "release", "version")}
    return said | {names.TAGS: first(record, "tags", "tracetags")}


def _spelt_alike(record: Object) -> Object:
    """The API writes startTime, and the Python SDK and the export to blob storage write start_time."""
    return {key.replace("_", "").lower(): value for key, value in record.items()}


def _error(fields: Object) -> str | None:
    return as_text(fields.get("statusmessage")) if fields.get("level") == "ERROR" else None


def _attributes(fields: Object) -> Object:
    own_type = as_name(fields.get("type")).upper()
    cost = first(fields, "totalcost", "calculatedtotalcost") or at(decoded(fields.get("costdetails")), "total")
    return {
        names.KIND: _KINDS.get(own_type, own_type),
        names.INPUT: _without_schemas(_unquoted(fields.get("input"))),
        names.OUTPUT: _unquoted(fields.get("output")),
        names.MODEL: first(fields, "model", "providedmodelname", "model.name"),
        names.TOKENS_IN: _tokens(fields, "input", "prompttokens"),
        names.TOKENS_OUT: _tokens(fields, "output", "completiontokens"),
        names.COST: cost,
        names.METADATA: fields.get("metadata"),
    }


def _tokens(fields: Object, direction: str, older_key: str) -> int | None:
    """Each token is in one bucket, such as input or input_cached_tokens. Langfuse adds up those with the word."""
    buckets = as_object(decoded(fields.get("usagedetails")))
    counts = [count for bucket, count in buckets.items() if direction in bucket]
    older_count = at(fields, "usage", direction) or first(fields, f"{direction}usage", older_key)
    return total(*counts) or total(older_count)


def _unquoted(value: Any) -> Any:
    """Downloads and exports keep a text as JSON in a string."""
    try:
        return loads(value) if isinstance(value, str) and value.startswith('"') else value
    except ValueError:
        return value


def _without_schemas(given: Any) -> Any:
    """The LangChain integration adds each tool's schema to the prompt, as a message in the tool's name."""
    messages = decoded(given)
    if not isinstance(messages, list):
        return given
    return [message for message in messages if not _is_schema(message)]


def _is_schema(message: Any) -> bool:
    if at(message, "role") != "tool" or at(message, "tool_call_id"):
        return False
    return first(at(message, "content"), "function", "input_schema", "parameters") is not None
