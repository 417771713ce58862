"""The run of one trace: its conversation, and what the spans say of its model, tokens, time and ending.

`agent_traces` calls it.
"""

from collections import Counter
from typing import Any, NamedTuple

from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.chat.messages import Message
from pitfalls.importers.chat.step_building import Conversation, time_span
from pitfalls.importers.files.json_values import as_number, as_text, total
from pitfalls.importers.files.source import Source
from pitfalls.importers.formats.otel import span_contents as contents
from pitfalls.importers.formats.otel.act_conversations import UNKNOWN_REPLIES, conversation_of_acts
from pitfalls.importers.formats.otel.acts import Act, acts_of
from pitfalls.importers.formats.otel.payloads import is_statement, named_answer
from pitfalls.importers.formats.otel.span_contents import Kind
from pitfalls.importers.formats.otel.span_messages import output_of, prompt_of
from pitfalls.importers.formats.otel.span_records import Span
from pitfalls.importers.formats.otel.trace_names import names_and_tags
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

_OUT_OF_STEPS = ("Agent stopped due to", "Sorry, need more steps to process")  # LangChain gives these as the answer


class NoActs(UnreadableFile):
    """No span of the trace is a model's, a tool's or an agent's. Most traces of a service are of this kind."""


class _Stop(NamedTuple):
    ending: Ending
    note: str


def run_of_trace(trace: str, spans: list[Span], source: Source) -> Run:
    """Raises UnreadableFile if the trace shows nothing that an agent did."""
    acts = acts_of(spans)
    if not acts:
        raise NoActs("none of its spans is marked as a call of a model or a tool; were the inner ones exported too?")
    conversation = conversation_of_acts(acts)
    roots = [span for span in spans if not span.parent]
    _add_question(conversation, roots)
    _add_answer(conversation, roots)
    _note_missing_replies(conversation, acts)
    stop = _stop(spans, acts, conversation.conclusion)
    if stop is None and not any(conversation.steps()):
        raise UnreadableFile(_why_empty(conversation))
    return conversation.run(
        "otel",
        trace,
        cut_short=Ending.UNFINISHED if _is_still_running(spans) else Ending.UNKNOWN,
        source=source.name,
        model=_model(spans, acts),
        all_attempts=all(turn.result for turn in conversation.turns[:-1] if turn.call),
        ending=stop.ending if stop else None,
        ending_note=stop.note if stop else None,
        **names_and_tags(spans, acts),
        **_usage(spans),
        **time_span([span.start for span in spans] + [span.end for span in spans]),
    )


def _add_question(conversation: Conversation, roots: list[Span]) -> None:
    """The root's input, where no prompt was recorded."""
    for root in roots:
        if not conversation.question:
            conversation.question += [message.text for message in prompt_of(root) if message.role == "user"][-1:]


def _add_answer(conversation: Conversation, roots: list[Span]) -> None:
    """The root's output, where the replies end without a conclusion, or with one that is not the diagnosis."""
    for root in roots:
        if root.error is not None or contents.kind_of(root) in (Kind.MODEL, Kind.TOOL):
            continue
        answer = _answer_of(root)
        said = conversation.conclusion
        if answer and (not said or (parse_answer(answer) and not parse_answer(said))):
            conversation.add(Message("assistant", answer))


def _answer_of(root: Span) -> str:
    """Empty if the root gave back data of another kind, such as a status."""
    output = output_of(root)
    last = output[-1] if output else Message("user")
    ends_with_reply = last.role == "assistant" and not last.calls
    for text in (last.text if ends_with_reply else "", named_answer(contents.raw_output(root))):
        if is_statement(text):
            return text
    return ""


def _note_missing_replies(conversation: Conversation, acts: list[Act]) -> None:
    """With neither replies nor tools' spans, the agent may have made any number of calls unseen."""
    if not conversation.turns and not any(act.is_reply for act in acts):
        missing = sum(act.lacks_its_reply for act in acts)
        conversation.unread["calls of a model whose replies were not recorded"] += missing


def _why_empty(conversation: Conversation) -> str:
    if conversation.unread[UNKNOWN_REPLIES]:
        return "its spans hold no tool call, and the model's replies have a shape that is not known"
    return "its spans hold no tool call and no message of a model; was content capture switched on?"


def _model(spans: list[Span], acts: list[Act]) -> str:
    """The one that the agent itself called most, or else the one that any span names most."""
    called = [contents.model_of(act.span) for act in acts if act.kind is Kind.MODEL]
    counts = Counter(filter(None, called)) or Counter(filter(None, map(contents.model_of, spans)))
    return max(counts, key=counts.__getitem__, default="")


def _usage(spans: list[Span]) -> dict[str, Any]:
    """A run's `tokens_in`, `tokens_out` and `cost`."""
    parents = {span.id: span.parent for span in spans}
    tokens = {span.id: contents.tokens_of(span) for span in spans}
    costs = {span.id: contents.cost_of(span) for span in spans}
    counted = _innermost([span_id for span_id in tokens if any(tokens[span_id])], parents)
    priced = _innermost([span_id for span_id in costs if costs[span_id]], parents)
    return {
        "tokens_in": total(*(tokens[span_id].sent for span_id in counted)),
        "tokens_out": total(*(tokens[span_id].received for span_id in counted)),
        "cost": as_number(sum(costs[span_id] for span_id in priced)) or None,
    }


def _innermost(span_ids: list[str], parents: dict[str, str]) -> list[str]:
    """Those that have none of the others inside them. Outer spans repeat or sum the usage of inner ones."""
    outer: set[str] = set()
    for span_id in span_ids:
        ancestor = parents[span_id]
        while ancestor and ancestor not in outer:
            outer.add(ancestor)
            ancestor = parents.get(ancestor, "")
    return [span_id for span_id in span_ids if span_id not in outer]


def _is_still_running(spans: list[Span]) -> bool:
    """A span is exported when it ends, so the root comes last. Some tools show it earlier, without an end."""
    outermost = [span for span in spans if _is_outermost(span)]
    has_open_root = any(span.start and not span.end for span in outermost)
    return has_open_root or not outermost


def _is_outermost(span: Span) -> bool:
    """An agent's span counts too, since its parent is often in another service's file."""
    return not span.parent or contents.kind_of(span) is Kind.AGENT


def _stop(spans: list[Span], acts: list[Act], conclusion: str) -> _Stop | None:
    """How an error or a limit ended the run. None if none did."""
    if conclusion.startswith(_OUT_OF_STEPS):
        return _Stop(Ending.MAX_STEPS, conclusion)
    if not conclusion:
        outermost = [span for span in spans if _is_outermost(span)]
        return _provider_failure(acts[-1].span) or _failure_among(outermost)
    stop = _failure_among([span for span in spans if not span.parent])
    was_only_a_remark = stop and stop.ending is not Ending.UNKNOWN and not parse_answer(conclusion)
    return stop if was_only_a_remark else None


def _provider_failure(last: Span) -> _Stop | None:
    if contents.kind_of(last) is not Kind.MODEL or last.error is None:
        return None
    note = last.error or as_text(last.attributes.get("error.type"))
    is_full = ending_of(note) is Ending.CONTEXT_OVERFLOW
    return _Stop(Ending.CONTEXT_OVERFLOW if is_full else Ending.PROVIDER_ERROR, note)


def _failure_among(spans: list[Span]) -> _Stop | None:
    for span in spans:
        if span.error and contents.kind_of(span) is not Kind.TOOL:
            return _Stop(ending_of(span.error), span.error)
    return None
