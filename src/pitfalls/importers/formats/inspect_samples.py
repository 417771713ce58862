"""One sample of an Inspect AI log as a run. `inspect_logs` calls it.

A sample tells its story twice. `messages` is the conversation as the agent last had it, and `events` is all that
happened, with the work of other agents and of the scorers.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.chat.messages import Message, joined, read_messages, text_of
from pitfalls.importers.chat.step_building import Conversation, conversation_of
from pitfalls.importers.files.json_values import (
    Object,
    as_integer,
    as_name,
    as_number,
    as_object,
    as_objects,
    as_share,
    as_text,
    as_time,
    at,
    first,
    total,
)
from pitfalls.importers.files.source import Source
from pitfalls.importers.metadata_tags import tags_in
from pitfalls.taxonomy.diagnosis import Truth
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

_ATTACHMENT = "attachment://"
_REPEATS_OF_THE_HISTORY = ("input", "call", "tools")  # in a model's event
_HAND_OFF = "transfer_to_"
_IN_NO_CALL = ""
_IN_A_SCORER = "scorer"
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_LIMITS = {  # every other limit is a budget, as one on steps is
    "time": Ending.TIMEOUT,
    "working": Ending.TIMEOUT,
    "context": Ending.CONTEXT_OVERFLOW,
    "operator": Ending.UNFINISHED,
}


def run_of_sample(spec: Object, sample: Object, source: Source) -> Run:
    """`spec` is the log's `eval`."""
    attachments = as_object(sample.pop("attachments", None))
    if attachments:
        sample = _resolved(sample, attachments)
    events = as_objects(sample.get("events"))
    task = as_name(spec.get("task"))
    case = as_name(sample.get("id"))
    epoch = as_integer(sample.get("epoch")) or 1
    place_in_log = (as_name(spec.get("run_id")), as_name(spec.get("task_id")), case, epoch)
    metadata = {**as_object(spec.get("metadata")), **as_object(sample.get("metadata"))}
    first_event = events[0] if events else {}
    return _conversation(sample, events).run(
        "inspect",
        as_name(sample.get("uuid")) or place_in_log,
        source=source.name,
        model=as_name(spec.get("model")),
        domain=as_name(metadata.get("domain")),
        difficulty=as_name(metadata.get("difficulty")),
        case_id=as_name(metadata.get("case_id")) or joined(task, case, between="/"),
        sample=epoch - 1,
        tags=tags_in({"tags": spec.get("tags"), **metadata}, but_for=("domain", "difficulty", "case_id")),
        task=task,
        truth=_truth(sample.get("target")),
        recorded_score=None if sample.get("invalidation") else _score(as_object(sample.get("scores"))),
        started=as_time(sample.get("started_at") or first_event.get("timestamp") or spec.get("created")),
        duration=as_number(sample.get("total_time")),
        marks_failures=True,  # a result leaves `error` out when there is none
        **_usage(as_object(sample.get("model_usage"))),
        **_stop(sample),
    )


def _resolved(value: Any, attachments: Object) -> Any:
    """The value with the long texts that Inspect keeps apart put back in."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        unused = _REPEATS_OF_THE_HISTORY if value.get("event") == "model" else ()
        return {key: _resolved(item, attachments) for key, item in value.items() if key not in unused}
    return value


def _conversation(sample: Object, events: list[Object]) -> Conversation:
    """The messages, and from the events what they lack: those that were trimmed, and the calls of other agents."""
    by_call = _messages_by_call(events)
    kept = read_messages(list(_own_messages(as_objects(sample.get("messages")), by_call)))
    happened = read_messages(by_call.pop(_IN_NO_CALL, []))
    opening = list(takewhile(lambda message: message.role in ("system", "user"), kept))
    rest = kept[len(opening) :]
    has_replies = any(message.role == "assistant" for message in rest)  # an agent that crashed hands none back
    rest = _trimmed_away(happened, rest) + rest if has_replies else happened
    if not any(message.role == "user" for message in opening):
        opening += _asked(sample.get("input"), briefed=bool(opening))
    conversation = conversation_of(opening + rest)
    _attach_sub_agents(conversation, by_call)
    return conversation


def _asked(given: Any, *, briefed: bool) -> list[Message]:
    """The sample's input, which is a string or a list of messages."""
    messages = read_messages(given) or [Message("user", as_text(given))]
    return [message for message in messages if not (briefed and message.role == "system")]


def _trimmed_away(happened: list[Message], kept: list[Message]) -> list[Message]:
    """The calls and results before the first call that was kept. When the context overflows, the oldest are dropped."""
    kept_ids: set[str] = set()
    for message in kept:
        kept_ids.update(call.id for call in message.calls)
    earlier = list(takewhile(lambda message: not any(call.id in kept_ids for call in message.calls), happened))
    while earlier and not earlier[-1].results:
        earlier.pop()
    return earlier


def _attach_sub_agents(conversation: Conversation, by_call: dict[str, list[Object]]) -> None:
    waiting = list(conversation.turns)
    while waiting:
        turn = waiting.pop()
        if turn.call and turn.call.id:
            name = turn.call.tool.removeprefix(_HAND_OFF)
            sub_agent = conversation_of(read_messages(by_call.pop(turn.call.id, [])), name)
            turn.sub_agent = sub_agent if sub_agent.turns else None
            waiting += sub_agent.turns


def _own_messages(messages: list[Object], by_call: dict[str, list[Object]]) -> Iterator[Object]:
    """After a hand-off the list retells the other agent's work as plain text, which the events have in full.

    The other agent's replies begin with its name in brackets, or keep the ids that they have in the events.
    """
    their_mark = ""
    their_ids: set[str] = set()
    for message in messages:
        if their_mark and message.get("role") == "assistant":
            is_theirs = as_name(message.get("id")) in their_ids or text_of(message.get("content")).startswith(
                their_mark
            )
            their_mark = their_mark if is_theirs else ""
        if their_mark:
            continue
        yield message
        tool = as_name(message.get("function"))
        theirs = by_call.get(as_name(message.get("tool_call_id")))
        if tool.startswith(_HAND_OFF) and theirs:
            their_mark = f"[{tool.removeprefix(_HAND_OFF)}]"
            their_ids = {as_name(each.get("id")) for each in theirs} - {""}


def _messages_by_call(events: list[Object]) -> dict[str, list[Object]]:
    """The replies and results in the events, by the id of the tool call within which they happened."""
    call_of_span: dict[str, str] = {}
    open_spans: defaultdict[str, deque[str]] = defaultdict(deque)  # by tool; they begin before their call has an id
    messages: defaultdict[str, list[Object]] = defaultdict(list)
    for event in events:
        kind = event.get("event")
        own_id = as_name(event.get("id"))
        within = call_of_span.get(as_name(event.get("span_id")), _IN_NO_CALL)
        if kind == "span_begin":
            inherited = call_of_span.get(as_name(event.get("parent_id")), _IN_NO_CALL)
            call_of_span[own_id] = _IN_A_SCORER if as_name(event.get("type")).startswith("scorer") else inherited
            if event.get("type") == "tool":
                open_spans[as_name(event.get("name"))].append(own_id)
        elif kind == "model":
            choices = as_objects(at(event, "output", "choices"))
            messages[within] += [as_object(choice.get("message")) for choice in choices[:1]]
        elif kind == "tool":
            messages[within].append({**event, "role": "tool", "content": event.get("result"), "tool_call_id": own_id})
            if spans := open_spans[as_name(event.get("function"))]:
                call_of_span[spans.popleft()] = own_id
    return messages


def _truth(target: Any) -> Truth | None:
    """The target, if it is a diagnosis."""
    targets = target if isinstance(target, list) else [target]
    faults = parse_answer(joined(*map(as_text, targets))).faults
    return Truth(faults=faults) if faults else None


def _score(scores: Object) -> float | None:
    """The first scorer's."""
    value = at(next(iter(scores.values()), None), "value")
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    elif isinstance(value, dict):
        value = first(value, "score", "reward", "accuracy", "correct")
    if isinstance(value, str) and value.lower() in _GRADES:
        return _GRADES[value.lower()]
    return as_share(value)


def _usage(by_model: Object) -> dict[str, Any]:
    """The run's tokens and cost. Whether `input_tokens` has the cached ones depends on the version."""
    usages = [as_object(usage) for usage in by_model.values()]
    tokens = total(*(usage.get("total_tokens") for usage in usages))
    tokens_out = total(*(usage.get("output_tokens") for usage in usages))
    cost = sum(as_number(usage.get("total_cost")) or 0 for usage in usages)
    tokens_in = tokens - (tokens_out or 0) if tokens else tokens
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "cost": cost or None}


def _stop(sample: Object) -> dict[str, Any]:
    """`ending` and `ending_note`, where the sample did not simply end with its answer."""
    if sample.get("invalidation"):  # someone struck it out, so it must count neither as right nor as wrong
        reason = as_text(at(sample, "invalidation", "reason"))
        return {"ending": Ending.UNFINISHED, "ending_note": joined("invalidated", reason, between=": ")}
    if error := as_text(at(sample, "error", "message")):
        return {"ending": ending_of(error), "ending_note": error}
    if kind := as_name(at(sample, "limit", "type")):
        note = f"{kind} limit of {as_name(at(sample, 'limit', 'limit'))} reached"
        return {"ending": _LIMITS.get(kind, Ending.MAX_STEPS), "ending_note": note}
    if any(choice.get("stop_reason") == "model_length" for choice in as_objects(at(sample, "output", "choices"))):
        return {"ending": Ending.CONTEXT_OVERFLOW, "ending_note": "stop reason: model_length"}
    return {}
