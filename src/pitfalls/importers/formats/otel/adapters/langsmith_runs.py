"""LangSmith's runs, which are spans: as `list_runs` gives them, or as trees with `child_runs`."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pitfalls.importers.files.json_values import Object, as_name, as_object, as_objects, as_text, as_time, at, first
from pitfalls.importers.formats.otel import span_records as names
from pitfalls.importers.formats.otel.span_records import Entry, Span

_KINDS = {"chat_model": "llm"}  # its other types have OpenInference's names
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KEYS_OF_ANY_DUMP = {"name", "start_time", "inputs", "outputs"}


def holds(record: Object) -> bool:
    """A dump of a few chosen fields counts too, so that it is refused for what it lacks."""
    if "run_type" in record:
        return _run_id(record) != "" and ("inputs" in record or "trace_id" in record)
    return record.keys() >= _KEYS_OF_ANY_DUMP and bool(_UUID.fullmatch(_run_id(record)))


def entries(record: Object) -> Iterator[Entry]:
    trace = _trace(record)
    yield Entry(trace, partial(_span, record))
    for child in as_objects(record.get("child_runs")):
        yield from entries({**child, "trace_id": trace, "parent_run_id": _run_id(record)})


def _run_id(record: Object) -> str:
    return as_name(first(record, "id", "run_id"))


def _trace(record: Object) -> str:
    """A trace has the id of its root, with which `dotted_order` begins too."""
    if trace := _given(record, "trace_id"):
        return trace
    if root := _UUID.search(_given(record, "dotted_order")):
        return root[0]
    shows_its_place = "parent_run_id" in record or "child_runs" in record
    return _run_id(record) if shows_its_place and not _given(record, "parent_run_id") else ""


def _given(record: Object, key: str) -> str:
    """Scripts write ids with `str()`, which makes "None" of a missing one."""
    text = as_text(record.get(key))
    return "" if text == "None" else text


def _span(record: Object) -> Span:
    span = Span(
        id=_run_id(record),
        parent=_given(record, "parent_run_id"),
        name=as_name(record.get("name")),
        start=as_time(record.get("start_time")),
        end=as_time(record.get("end_time")),
        error=_given(record, "error") or None,
    )
    if span.error is None and record.get("status") == "error":
        span.error = ""
    span.fill(_attributes(record))
    return span


def _attributes(record: Object) -> Object:
    run_type = as_name(record.get("run_type")).lower().removeprefix("runtypeenum.")
    kind = _KINDS.get(run_type, run_type)
    extra = as_object(record.get("extra"))
    metadata = extra.get("metadata") or record.get("metadata")
    model = at(metadata, "ls_model_name") or first(extra.get("invocation_params"), "model", "model_name")
    model = model or at(record, "inputs", "model")
    return {
        names.KIND: kind or "chain",
        names.INPUT: _without_wrapper(record.get("inputs"), "input"),
        names.OUTPUT: _without_wrapper(record.get("outputs"), "output"),
        names.MODEL: model if kind == "llm" else None,
        names.TOKENS_IN: record.get("prompt_tokens") or None,
        names.TOKENS_OUT: record.get("completion_tokens") or None,
        names.COST: record.get("total_cost"),
        names.CALL_ID: extra.get("tool_call_id"),
        names.METADATA: metadata,
        names.TAGS: _users_tags(record.get("tags")),
    }


def _users_tags(tags: Any) -> list[Any] | None:
    """LangChain adds tags of its own, which say where in a chain a run stands."""
    if not isinstance(tags, list):
        return None
    return [tag for tag in tags if not as_name(tag).startswith(("seq:", "graph:", "map:", "langsmith:"))]


def _without_wrapper(value: Any, key: str) -> Any:
    """Inputs and outputs must be objects, so any other value is kept as {"input": …} or {"output": …}."""
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value
