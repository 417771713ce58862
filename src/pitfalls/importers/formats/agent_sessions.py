"""What the readers of coding agents share: from the sessions in some files to runs.

Claude Code, Codex, OpenCode, Gemini CLI, Copilot CLI, OpenHands and ADK each fill a `Session` for every conversation
in their files. `runs_of` then puts sub-agents under their callers, and joins a session to its own printed stream.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from pitfalls.importers.chat.accounting import holds_text
from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.chat.messages import Message
from pitfalls.importers.chat.step_building import Conversation, Turn, time_span
from pitfalls.importers.files.json_files import objects
from pitfalls.importers.files.json_values import Object, as_time
from pitfalls.importers.files.source import Notes, Source
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Ending, Run

NO_REPLY = "it holds no reply of an agent"


@dataclass(frozen=True, slots=True)
class Stop:
    """Why an agent stopped before it had answered."""

    ending: Ending
    note: str = ""  # the record's own words


@dataclass(eq=False)
class Session:
    """One agent's conversation, and what its record says beside the messages."""

    source: Source
    id: str = ""  # empty where the record has none
    parent_id: str = ""  # of a sub-agent: the session that started it
    is_stream: bool = False  # printed while the agent ran, so a stored file may hold the same session more fully
    conversation: Conversation = field(default_factory=Conversation)
    hand_offs: dict[str, Turn] = field(default_factory=dict)  # the turn that started each sub-agent, by its id
    stop: Stop | None = None
    times: list[datetime] = field(default_factory=list)  # of its events
    known: dict[str, Any] = field(default_factory=dict)  # fields of the run that the record gives outright

    def add(self, message: Message) -> None:
        """Take the next message. An agent that goes on has got over whatever stopped it."""
        self.conversation.add(message)
        if message.role == "assistant" and (message.text or message.thinking or message.calls):
            self.stop = None

    def fail(self, error: str, otherwise: Ending = Ending.UNKNOWN) -> None:
        """The harness reported this error. It ends the run unless the agent goes on."""
        self.stop = Stop(ending_of(error, otherwise), error)

    def note_time(self, value: Any) -> None:
        if time := as_time(value):
            self.times.append(time)

    def note_unread(self, what: str, value: Any) -> None:
        """Count something of an unknown kind against the run, unless there is no text in it to miss."""
        if holds_text(value):
            self.conversation.unread[what] += 1

    def call_ids(self) -> set[str]:
        return {turn.call.id for turn in self.conversation.turns if turn.call}


def head_of(source: Source) -> str:
    """The file's beginning, for `claims`, which is asked of binary files too. Empty for those."""
    try:
        return source.head
    except (UnreadableFile, OSError):
        return ""


def lines_of(source: Source, notes: Notes) -> list[Object]:
    """The file's objects. Bad lines are noted."""
    return list(objects(source, partial(notes.warn, source)))


def sessions_in(
    sources: Sequence[Source],
    notes: Notes,
    read_file: Callable[[Source, list[Object]], Iterable[Session]],
    objects_of: Callable[[Source, Notes], list[Object]] = lines_of,
) -> list[Session]:
    """The sessions that `read_file` finds in each file's objects. A file with none is noted."""
    sessions: list[Session] = []
    for source in sources:
        with notes.reading(source):
            found = list(read_file(source, objects_of(source, notes)))
            if not found:
                raise UnreadableFile(NO_REPLY)
            sessions += found
    return sessions


def runs_of(format_name: str, sessions: Sequence[Session], notes: Notes) -> Iterator[Run]:
    """A run for each main agent's session. `format_name` is part of every run's id."""
    sub_agents: defaultdict[str, list[Session]] = defaultdict(list)  # by the id of their parent
    for session in sessions:
        if session.parent_id:
            sub_agents[session.parent_id].append(session)
    main_sessions = _without_repeating_streams([session for session in sessions if not session.parent_id])

    problems: list[tuple[Source, str]] = []
    fruitful: set[Source] = set()
    seen: Counter[tuple[Source, str]] = Counter()
    for session in main_sessions:
        try:
            _attach_sub_agents(session, sub_agents)
            yield _run(format_name, session, seen)
            fruitful.add(session.source)
        except UnreadableFile as error:
            problems.append((session.source, str(error)))
        except RecursionError:
            problems.append((session.source, "its contents are nested too deeply"))

    for parent_id, orphans in sub_agents.items():
        problems += [(orphan.source, sub_agent_refusal(parent_id)) for orphan in orphans]
    for (source, problem), count in Counter(problems).items():
        if source in fruitful:
            notes.warn(source, f"{count:,} of its sessions gave no run: {problem}")
        else:
            notes.skip(source, problem)


def sub_agent_refusal(parent_id: str) -> str:
    return f"a sub-agent's part of session {parent_id}; import it with that session's file"


def note_missing_sub_agents(session: Session, count: int) -> None:
    """Their steps could hold any pitfall, so the run counts as partly read."""
    session.conversation.unread["sub-agents whose steps are in other files; import their folder"] += count


def _without_repeating_streams(sessions: list[Session]) -> list[Session]:
    """A stream whose calls are all in the stored session adds only what it says of the outcome."""
    stored = {session.id: session for session in sessions if session.id and not session.is_stream}
    kept = []
    for session in sessions:
        fuller = stored.get(session.id) if session.is_stream else None
        if fuller is None or not session.call_ids() <= fuller.call_ids():
            kept.append(session)
        elif _end_alike(session, fuller):
            fuller.known = session.known | fuller.known
            fuller.stop = session.stop or fuller.stop
    return kept


def _end_alike(stream: Session, stored: Session) -> bool:
    """False where the session was taken up again after the stream had ended, or the stream was cut off."""
    same_conclusion = stream.conversation.conclusion == stored.conversation.conclusion
    return same_conclusion and stream.call_ids() == stored.call_ids()


def _attach_sub_agents(session: Session, waiting: dict[str, list[Session]]) -> None:
    """Move the session's sub-agents out of `waiting`, each under the turn that started it or else to the end."""
    missing = dict(session.hand_offs)
    attached: set[str] = set()
    for sub_agent in waiting.pop(session.id, []):
        if sub_agent.id in attached and sub_agent.id != session.id:  # a copy of the same file
            continue
        attached.add(sub_agent.id)
        _attach_sub_agents(sub_agent, waiting)
        if turn := missing.pop(sub_agent.id, None):
            turn.sub_agent = sub_agent.conversation
        else:
            session.conversation.turns.append(Turn(sub_agent=sub_agent.conversation))
        if sub_agent.known.get("marks_failures") is False:
            session.known["marks_failures"] = False
        if cost := sub_agent.known.get("cost"):
            session.known["cost"] = session.known.get("cost", 0) + cost
    note_missing_sub_agents(session, len(missing))


def _run(format_name: str, session: Session, seen: Counter[tuple[Source, str]]) -> Run:
    known = time_span(session.times) | session.known
    if session.stop:
        known |= {"ending": session.stop.ending, "ending_note": session.stop.note}
    identity = [session.id] if session.id else _identity_without_id(session, seen)
    source_name = session.source.name
    return session.conversation.run(format_name, *identity, source=source_name, cut_short=Ending.UNFINISHED, **known)


def _identity_without_id(session: Session, seen: Counter[tuple[Source, str]]) -> list[object]:
    """When and how it began, which stays the same while its file grows; with no times, all that it did.

    Equal records in one file are numbered.
    """
    conversation = session.conversation
    when_or_what = min(session.times) if session.times else (list(conversation.steps()), conversation.conclusion)
    description = f"{session.known.get('case_id', '')} {when_or_what} {conversation.opening()}"
    seen[session.source, description] += 1
    return [description, seen[session.source, description]]
