"""What a record says beside its messages: the case, the score, the ending. Message lists and their kin call it."""

from datetime import datetime
from typing import Any

from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.chat.messages import Message, joined, read_usage
from pitfalls.importers.chat.step_building import Conversation, time_span
from pitfalls.importers.files.json_values import (
    Object,
    as_integer,
    as_name,
    as_number,
    as_object,
    as_share,
    as_text,
    as_time,
    at,
    decoded,
    first,
)
from pitfalls.importers.files.source import Source
from pitfalls.importers.metadata_tags import plain_values, tags_in, words
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

CASE_KEYS = ("case_id", "case", "task_id", "problem_id", "instance_id", "fault_id", "incident_id")
ANSWER_KEYS = ("final_response", "final_answer", "structured_response")
_SAMPLE_KEYS = ("sample", "trial", "epoch")
_SCORE_KEYS = ("score", "reward", "correct", "resolved", "is_correct")
_STATUS_KEYS = ("termination_reason", "exit_status", "stop_reason", "end_reason", "finish_reason", "status")
_START_KEYS = ("started", "started_at", "start_time", "startedAt", "startTime", "start_timestamp")
# When the record was written, which is the nearest thing to a start that many logs have.
_WRITTEN_KEYS = ("created_at", "createdAt", "created", "create_time", "timestamp", "ts", "time", "datetime", "date")
TIME_KEYS = (*_START_KEYS, *_WRITTEN_KEYS)
_NAME_KEYS = ("model", "domain", "config", "difficulty")
# Metadata with a field of its own, which makes no tag.
_TAKEN_KEYS = {
    *(*CASE_KEYS, *_SAMPLE_KEYS, *_SCORE_KEYS, *_STATUS_KEYS, *_NAME_KEYS),
    *map(words, (*TIME_KEYS, "ttr")),
} - {"incident_id"}
_LIKELY_YEARS = range(2000, 2100)
_OUT_OF_STEPS = "Sorry, need more steps to process this request."  # LangGraph says it, in the model's name


def run_of_record(
    record: Object, messages: list[Message], conversation: Conversation, source: Source, **known: Any
) -> Run:
    """The run of a conversation, completed from the record that held its `messages`, and then with `known`."""
    about = _about(record)
    case = as_name(first(about, *CASE_KEYS))
    dataset = as_name(first(about, "dataset", "kg_id"))
    sample = as_integer(first(about, *_SAMPLE_KEYS))
    names = {name: as_name(about.get(name)) for name in _NAME_KEYS}
    handed_in = as_text(first(record, *ANSWER_KEYS))
    tokens_in, tokens_out = read_usage(record.get("usage") or at(record, "response", "usage"))
    fields = {
        **names,
        "source": source.name,
        "case_id": joined(dataset, case, between="/") if case else _incident_in(record),
        "tags": tags_of(record),
        "sample": sample,
        "conclusion": conversation.conclusion or handed_in,
        "answer": parse_answer(handed_in) or None,
        "recorded_score": as_share(first(about, *_SCORE_KEYS)),
        "cost": as_number(first(about, "cost", "total_cost") or at(about, "model_stats", "instance_cost")),
        "tokens_in": tokens_in,
        "tokens_out": tokens_out,
        **_times(record, messages),
        **_stop(about, messages),
    }
    identity = (names["model"], names["config"], case, sample, own_id(record), conversation.opening())
    return conversation.run("messages", *identity, **(fields | known))


def own_id(record: Object) -> str:
    return as_name(first(record, "run_id", "session_id", "id"))


def tags_of(record: Object) -> dict[str, str]:
    """From its `metadata` and its `tags`."""
    return tags_in(_metadata(record), but_for=_TAKEN_KEYS)


def start_of(record: Object) -> datetime | None:
    """When the record says that its run began."""
    return _first_date(_about(record), _START_KEYS)


def time_of_writing(record: Object) -> datetime | None:
    """The record's own, or that of the provider's response in it."""
    return _first_date(_about(record), _WRITTEN_KEYS) or _first_date(record.get("response"), _WRITTEN_KEYS)


def error_of(record: Object) -> str:
    """The error with which the harness, or the provider, stopped the run."""
    return as_text(first(record, "error", "exception") or at(record, "response", "error") or None)


def score_out_of_range(record: Object) -> float | None:
    """The record's score, if it is a number that cannot be taken."""
    score = first(_about(record), *_SCORE_KEYS)
    return as_number(score) if as_share(score) is None else None


def _about(record: Object) -> Object:
    return {**as_object(record.get("info")), **as_object(record.get("metadata")), **record}


def _metadata(record: Object) -> Object:
    metadata = as_object(decoded(record.get("metadata")))
    return metadata | {"tags": record["tags"]} if record.get("tags") else metadata


def _incident_in(record: Object) -> str:
    """Its id in another spelling, such as incident.id or incidentId."""
    named = {words(key): value for key, value in plain_values(_metadata(record)).items()}
    return as_name(first(named, "incident_id", "incident"))


def _times(record: Object, messages: list[Message]) -> dict[str, Any]:
    """`started` and `duration`: the record's own, or else those of its messages."""
    of_messages = time_span(filter(_is_a_date, (message.time for message in messages)))
    only_adds_to_a_run = not messages and own_id(record)  # such as its score, which is written later
    written = None if only_adds_to_a_run else time_of_writing(record)
    return {
        "started": start_of(record) or of_messages.get("started") or written,
        "duration": as_number(first(_about(record), "duration", "ttr")) or of_messages.get("duration"),
    }


def _first_date(fields: Any, keys: tuple[str, ...]) -> datetime | None:
    return next(filter(_is_a_date, (as_time(at(fields, key)) for key in keys)), None)


def _is_a_date(time: datetime | None) -> bool:
    """Some harnesses count seconds from the run's start, which would be read as 1970."""
    return time is not None and time.year in _LIKELY_YEARS


def _stop(about: Object, messages: list[Message]) -> dict[str, Any]:
    """`ending` and `ending_note`, where the run did not simply end with its answer."""
    if error := error_of(about):
        return {"ending": ending_of(error), "ending_note": error}
    for key in _STATUS_KEYS:
        status = as_name(about.get(key))
        ending = ending_of(status)
        if ending is not Ending.UNKNOWN:
            return {"ending": ending, "ending_note": f"{key}: {status}"}
    last = messages[-1] if messages else Message("user")
    if last.text == _OUT_OF_STEPS:
        return {"ending": Ending.MAX_STEPS, "ending_note": last.text}
    if last.cut_off:
        return {"ending_note": "the last reply was cut off at the model's limit on tokens"}
    return {}
