"""What a trace's spans say of the whole run: its case, config and other names, and its tags. `trace_runs` calls it."""

import re
from typing import Any

from pitfalls.importers.files.json_values import Object, as_integer, as_object, decoded, first
from pitfalls.importers.formats.otel import span_contents as contents
from pitfalls.importers.formats.otel.acts import Act
from pitfalls.importers.formats.otel.span_contents import Kind
from pitfalls.importers.formats.otel.span_records import METADATA, TAGS, Span
from pitfalls.importers.metadata_tags import plain_values, tags_in, words

# A message list's task_id and instance_id are not among them: in spans, frameworks and clouds use those for their own.
_CASE_KEYS = ("case_id", "case", "incident_id", "incident", "problem_id", "fault_id")
_CONFIG_KEYS = ("config", "config_name", "agent_config")
_NAME_KEYS = {"case_id", "case", *_CONFIG_KEYS, "domain", "difficulty", "sample", "model"}  # these make no tag

# Where libraries put the user's own fields: in one attribute, or each in an attribute with this beginning.
_USERS_OWN = re.compile(
    r"(?:metadata|langfuse\.(?:trace|observation)\.metadata|langsmith\.metadata|ai\.telemetry\.metadata"
    r"|traceloop\.association\.properties)(?:\.(.+))?"
)
_RENAMED = {
    **dict.fromkeys((TAGS, "langfuse.trace.tags", "langfuse.tags", "langsmith.span.tags"), "tags"),
    **{f"langfuse.{name}": name for name in ("environment", "release", "version")},
}
# Langfuse keeps in an observation's metadata what it was sent over OTLP.
_SENT_ATTRIBUTE = re.compile(r"(?:attributes|resourceAttributes)\.(.+)")
# The namespaces of the conventions and of instrumentation libraries. A user's own attributes are outside them.
_INSTRUMENTATION = re.compile(
    r"(?:gen_?ai|llm|ai|openinference|input|output|tool|tool_call|embedding|retrieval|reranker|graph|mcp|openai"
    r"|anthropic|mlflow|langfuse|langsmith|traceloop|logfire|smolagents|crewai|gcp|aws|azure|pydantic_ai|claude_code"
    r"|copilot|copilot_chat|github\.copilot|otel|telemetry|scope|span|internal|sampler|process|host|os|container|k8s"
    r"|faas|http|url|user_agent|server|client|peer|net|network|db|rpc|messaging|code|thread|exception|error|event"
    r"|session|user|enduser|terminal|operation|resource|service\.instance)\..+"
    r"|(?:crew|pydantic_ai|tool)_.+|agent[._](?:name|id)|model_name|model_request_parameters|task_id|otel_.+"
)
_WORTH_KEEPING = ("k8s.cluster.name", "k8s.namespace.name", "gen_ai.agent.version")  # they say where and which


def names_and_tags(spans: list[Span], acts: list[Act]) -> dict[str, Any]:
    """The fields of the run that they give."""
    fields = _fields_of_the_run(spans, acts)
    named = {words(key): value for key, value in reversed(fields.items())}
    case_of_any_span = next(filter(None, map(contents.case_named_by, spans)), "")
    return {
        "case_id": case_of_any_span or first(named, *_CASE_KEYS),
        "config": first(named, *_CONFIG_KEYS),
        "domain": named.get("domain"),
        "difficulty": named.get("difficulty"),
        "sample": as_integer(named.get("sample")),
        "tags": tags_in(fields, but_for=_NAME_KEYS),
    }


def _fields_of_the_run(spans: list[Span], acts: list[Act]) -> dict[str, str]:
    """Those of the spans around all its acts, then those that all its model calls share, then its process's.

    What only one call says is about that step: a tool that looks up an old incident does not name this one.
    """
    around = _spans_around(spans, acts)
    sources = [_users_fields(span.attributes) for span in around]
    sources.append(_shared_by([act.span for act in acts if act.kind is Kind.MODEL]))
    sources += [_users_fields(span.resource) for span in (acts[0].span, *around)]
    fields: dict[str, str] = {}
    for source in sources:
        for key, value in source.items():
            fields.setdefault(key, value)
    return fields


def _spans_around(spans: list[Span], acts: list[Act]) -> list[Span]:
    """The roots, and the spans that hold every act, in the order in which they began."""
    parents = {span.id: span.parent for span in spans}
    around_all = set.intersection(*(_with_ancestors(act.span.id, parents) for act in acts))
    around = [span for span in spans if span.id in around_all or not span.parent]
    return [span for span in around if contents.kind_of(span) not in (Kind.TOOL, Kind.MODEL)]


def _with_ancestors(span_id: str, parents: dict[str, str]) -> set[str]:
    found = set()
    while span_id in parents and span_id not in found:
        found.add(span_id)
        span_id = parents[span_id]
    return found


def _shared_by(spans: list[Span]) -> dict[str, str]:
    shared = _users_fields(spans[0].attributes) if spans else {}
    for span in spans[1:]:
        if shared:
            own = _users_fields(span.attributes)
            shared = {key: value for key, value in shared.items() if own.get(key) == value}
    return shared


def _users_fields(attributes: Object) -> dict[str, str]:
    fields: dict[str, str] = {}
    for key, value in attributes.items():
        if own := _USERS_OWN.fullmatch(key):
            fields |= _in_metadata({own[1]: _unquoted(value)} if own[1] else as_object(decoded(value)))
        elif key in _RENAMED:
            fields |= plain_values({_RENAMED[key]: value})
        elif not _is_the_instrumentations(key):
            fields |= _without_instrumentation(plain_values({key: value}))
    if fields.get("environment") == "default":  # Langfuse's word for none
        del fields["environment"]
    if fields.get("service.name", "").startswith("unknown_service"):  # the SDKs' word for none
        del fields["service.name"]
    return fields


def _in_metadata(metadata: Object) -> dict[str, str]:
    fields: dict[str, str] = {}
    for key, value in plain_values(metadata).items():
        if sent := _SENT_ATTRIBUTE.fullmatch(key):
            fields |= _without_instrumentation({sent[1].removeprefix(f"{METADATA}."): value})
        elif not key.startswith("scope."):
            fields[key] = value
    return fields


def _unquoted(value: Any) -> Any:
    """Langfuse's SDK writes each value of metadata as JSON, so a text comes in quotes."""
    is_quoted = isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"'
    listed = decoded(f"[{value}]") if is_quoted else None
    return listed[0] if isinstance(listed, list) else value


def _without_instrumentation(fields: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in fields.items() if not _is_the_instrumentations(key)}


def _is_the_instrumentations(key: str) -> bool:
    return key not in _WORTH_KEEPING and bool(_INSTRUMENTATION.fullmatch(key))
