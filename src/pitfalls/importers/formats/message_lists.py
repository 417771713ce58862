"""Lists of chat messages, as a tool-calling loop keeps them: alone, one on each line, or in a record.

This format is asked last. It claims whatever has messages in it, so that it can say why it refuses some.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

from pitfalls.importers.chat import record_fields
from pitfalls.importers.chat.accounting import lost_text, marked_unread
from pitfalls.importers.chat.messages import Message, read_message, read_messages, text_of, unread_message
from pitfalls.importers.chat.record_files import id_of_repeat, tell_left_out
from pitfalls.importers.chat.step_building import Conversation, conversation_of
from pitfalls.importers.files.json_files import first_records, records
from pitfalls.importers.files.json_values import Object, as_object, as_objects, first
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.formats.message_search import LIST_KEYS, Found, find_lists, own_list, resembles_messages
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Ending, Run

_HINT = (
    "if each record is a run, say where its parts are with --map messages=EXPRESSION or --map steps=EXPRESSION; "
    "if the whole file is one, begin the expression with []"
)
_QUESTION_KEYS = ("question", "task", "query", "prompt")
# Text under these keys is about the run, such as its grading, and no part of what the agent did.
_ABOUT_THE_RUN = (
    *record_fields.ANSWER_KEYS,
    *("info", "metadata", "ground_truth", "truth", "expected", "expected_output", "reference", "rubric"),
    *("evaluation", "judge", "feedback", "traceback"),
)
_REPLY_KEYS = ("output", "outputs", "response", "completion", "result", "final_output")
_WRITTEN_CALL = re.compile(
    r"""
    ``` | ^Act(?:ion)?: | </(?: tool_call | function | execute\w{0,20} | command | code )>
    | </\w{1,40}>\s{0,9}\Z   # the reply ends with a tag, which in Cline is the tool's name
    | \A\s{0,9}\{\s{0,20}"    # the reply is JSON
    """,
    re.MULTILINE | re.VERBOSE,
)
_START_OF_A_CUT_LIST = 200  # characters in which its first message shows


def claims(source: Source) -> bool:
    for value in first_records(source):
        if read_message(value) or any(find_lists(value)) or _has_cut_list(value) or resembles_messages(value):
            return True
    return False


def read(sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
    for source in sources:
        with notes.reading(source):
            yield from _File(source, notes).runs()


def run_of(record: Any, source: Source) -> Run | None:
    """The run in one JSON record, with its messages under "messages". None if the record holds no run."""
    if found := own_list(record):
        with suppress(UnreadableFile):
            return _accounted_for(record, [_run(replace(found, chosen=True), source)])[0]
    return None


@dataclass(frozen=True, slots=True)
class _Seen:
    """The latest record of a file among those that open alike."""

    length: int  # of its list of messages
    digest: int  # of that list
    started: datetime | None


@dataclass
class _File:
    """Reads one file. A line is a record with runs in it, or one message."""

    source: Source
    notes: Notes
    problems: list[str] = field(default_factory=list)  # why records gave no run
    occurrences: Counter[str] = field(default_factory=Counter)  # of each id
    latest: dict[str, _Seen] = field(default_factory=dict)  # by id

    def runs(self) -> Iterator[Run]:
        """A run with only a case, such as a skipped one, is alike in every model's file. So its id names the file.

        It does so by the file's first run that has steps, since the file may be moved or grow.
        """
        first_id = ""
        empty_runs = []
        for run in self._runs_as_recorded():
            if run.steps or run.question or run.model or run.config:
                first_id = first_id or run.id
                yield run
            else:
                empty_runs.append(run)
        for run in empty_runs:
            yield replace(run, id=stable_id(run.id, first_id))
        self.problems.sort(key=lambda problem: _HINT not in problem)  # an unknown layout explains the other problems
        tell_left_out(self.problems, self.source, self.notes, any_read=bool(first_id or empty_runs))

    def _runs_as_recorded(self) -> Iterator[Run]:
        loose: list[tuple[int, Any]] = []  # the lines that hold no list
        for line, value in records(self.source, partial(self.notes.warn, self.source)):
            lists = _without_snapshots(list(find_lists(value)))
            if lists:
                yield from self._runs_of(line, value, lists)
            elif isinstance(value, dict) and any(key in value for key in LIST_KEYS):
                yield from self._runs_of(line, value, [_without_known_messages(value)])
            else:
                loose.append((line, value))
        if any(read_message(value) for _, value in loose):
            for line, values in _loose_conversations(loose):
                yield from self._runs_of(line, values, [Found({}, read_messages(values))])
        else:
            for line, value in loose:
                if unknown := unread_message(value):
                    self.problems.append(f"line {line}: it holds {unknown.unread[0]}; {_HINT}")
                elif resembles_messages(value):
                    self.problems.append(f"line {line}: it holds messages of an unknown shape; {_HINT}")

    def _runs_of(self, line: int, value: Any, lists: list[Found]) -> list[Run]:
        runs = []
        for found in lists:
            try:
                run = _run(found, self.source)
            except UnreadableFile as error:
                self.problems.append(f"line {line}: {error}")
                continue
            score = record_fields.score_out_of_range(found.record)
            if score is not None:
                self.notes.warn(self.source, f"the score {score:g} is not between 0 and 1, so it was left out")
            runs.append(self._among_its_like(run, found))
        return _accounted_for(value, runs) if len(runs) == len(lists) else runs

    def _among_its_like(self, run: Run, found: Found) -> Run:
        """Records that open alike are different runs, unless one goes on from the other, as logged requests do.

        Each of those has its own time of writing, and the run began with the first.
        """
        messages = found.messages
        has_own_id = bool(record_fields.own_id(found.record))
        before = self.latest.get(run.id)
        goes_on = before and before.length < len(messages) and before.digest == _digest(messages[: before.length])
        if not goes_on:
            self.occurrences[run.id] += 1
        if before and (goes_on or has_own_id) and run.started == record_fields.time_of_writing(found.record):
            run = replace(run, started=before.started or run.started)
        self.latest[run.id] = _Seen(len(messages), _digest(messages), run.started)
        return run if has_own_id else replace(run, id=id_of_repeat(run.id, self.occurrences[run.id]))


def _without_snapshots(lists: list[Found]) -> list[Found]:
    """A record can keep its conversation as it stood after each reply, as ToolBench's do. Only the last is a run."""
    kept = []
    for found, following in pairwise(lists):
        length = len(found.messages)
        goes_on = length < len(following.messages) and found.messages == following.messages[:length]
        if not (goes_on and found.record == following.record):
            kept.append(found)
    return kept + lists[-1:]


def _run(found: Found, source: Source) -> Run:
    if found.objection:
        raise UnreadableFile(f"{found.objection}; {_HINT}")
    record = found.record
    messages = [*found.messages, *_replies_beside(record)]
    briefing = Message("system", text_of(first(record, "system", "system_prompt", "instructions")))
    conversation = conversation_of([briefing, *messages])
    question = first(record, *_QUESTION_KEYS)
    if not conversation.question and isinstance(question, str):
        conversation.question.append(question)
    _count_written_calls(messages, conversation)
    _count_results_without_calls(conversation)
    run = record_fields.run_of_record(record, messages, conversation, source)
    return _with_missed_reply(run, record)


def _with_missed_reply(run: Run, record: Object) -> Run:
    """The run, marked if it seems to have no conclusion only because that stands beside its messages."""
    if run.conclusion or run.ending is not Ending.UNKNOWN:
        return run
    for key in _REPLY_KEYS:
        reply = record.get(key)
        if reply and isinstance(reply, str):
            return marked_unread(run, f'"{key}", which may be the conclusion (--map conclusion=EXPRESSION takes it)')
    return run


def _count_results_without_calls(conversation: Conversation) -> None:
    """Their calls are in a reply's text or in a layout that we do not know, so no rule would see them."""
    for turn in conversation.turns:
        if turn.result and not turn.call:
            conversation.unread["results whose call was not found"] += 1


def _count_written_calls(messages: list[Message], conversation: Conversation) -> None:
    """Some agents write their calls in their text, and get the results in the user's name with nothing to mark them.

    We cannot tell those from a chat about code, so they stay a chat, and the run says that calls may be missing.
    """
    if any(turn.call or turn.result for turn in conversation.turns):
        return
    for reply, following in pairwise(messages):
        if reply.role == "assistant" and following.role == "user" and _WRITTEN_CALL.search(reply.text):
            conversation.unread["calls that seem to be written in a reply, and answered in the user's name"] += 1


def _replies_beside(record: Object) -> list[Message]:
    """A logged request has the provider's response beside it."""
    response = as_object(record.get("response")) or record
    chosen = [choice.get("message") for choice in as_objects(response.get("choices"))[:1]]
    whole = [response] if response is not record and response.get("role") == "assistant" else []  # Anthropic's
    return read_messages(chosen) + read_messages(response.get("output")) + read_messages(whole)


def _accounted_for(value: Any, runs: list[Run]) -> list[Run]:
    lost = lost_text(value, runs, ignoring=_ABOUT_THE_RUN)
    if not lost:
        return runs
    return [marked_unread(run, lost) for run in runs]


def _loose_conversations(lines: list[tuple[int, Any]]) -> list[tuple[int, list[Any]]]:
    """Single messages in conversations, each with its first line. The opening system prompt again begins a new one."""
    conversations: list[tuple[int, list[Any]]] = []
    opening = None
    replied = False
    for line, value in lines:
        message = read_message(value)
        begins_anew = replied and message and message.role == "system" and message.text == opening
        if begins_anew or not conversations:
            conversations.append((line, []))
            replied = False
        conversations[-1][1].append(value)
        if message:
            opening = message.text if opening is None else opening
            replied = replied or message.role == "assistant"
    return conversations


def _without_known_messages(record: Object) -> Found:
    """A record whose list is empty may still have an outcome. One whose list we do not understand is refused."""
    for key in LIST_KEYS:
        unknown = list(filter(None, map(unread_message, as_objects(record.get(key)))))
        if unknown:
            return Found(record, unknown, key)
    return Found(record, [])


def _digest(messages: list[Message]) -> int:
    return hash(tuple((message.text, repr(message.calls)) for message in messages))


def _has_cut_list(value: Any) -> bool:
    """A list that is kept as a string cannot be decoded from the file's beginning alone."""
    text = first(value, *LIST_KEYS)
    if not isinstance(text, str) or not text.startswith("[{"):
        return False
    return any(key in text[:_START_OF_A_CUT_LIST] for key in ('"role"', '"lc"'))
