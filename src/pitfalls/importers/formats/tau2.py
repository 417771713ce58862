"""tau2-bench's results. A run is one simulation, in which the agent talks to a simulated user.

They are in one file, or in results.json and a file for each simulation under simulations/.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile

from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.chat.messages import Message, joined, read_message, unread_message
from pitfalls.importers.chat.record_files import tell_left_out
from pitfalls.importers.chat.step_building import conversation_of
from pitfalls.importers.files.json_files import first_objects, objects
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
)
from pitfalls.importers.files.source import Notes, Source
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Ending, Run

_HEADER_FILE = "results.json"
_SIMULATION_KEYS = {"id", "task_id", "termination_reason", "reward_info"}
_ENDINGS = {  # `ending_of` knows the others, such as max_steps
    "user_stop": Ending.ANSWERED,
    "agent_stop": Ending.ANSWERED,
    "user_error": Ending.UNFINISHED,  # this and the next two are no failure of the agent's
    "infrastructure_error": Ending.UNFINISHED,
    "unexpected_error": Ending.UNFINISHED,
}


def claims(source: Source) -> bool:
    return any(_is_results(each) or _is_simulation(each) for each in first_objects(source)[:1])


def ties(source: Source) -> set[str]:
    """A simulation's own file is read with the results.json that names its model."""
    is_spread = source.file_name == _HEADER_FILE or source.folder.endswith("/simulations")
    return {_results_folder(source)} if is_spread else set()


def read(sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
    setups: dict[str, Object] = {}  # by folder
    for source in sorted(sources, key=lambda source: source.file_name != _HEADER_FILE):
        with notes.reading(source):
            folder = _results_folder(source)
            for record in objects(source, partial(notes.warn, source)):
                if not _is_results(record):
                    yield from _runs([record], setups.get(folder, {}), source, notes)
                    continue
                setups[folder] = record["info"]
                has_files_beside = any(other.folder == f"{folder}/simulations" for other in sources)
                if record.get("simulations") or not has_files_beside:
                    yield from _runs(as_objects(record.get("simulations")), record["info"], source, notes)


def _is_results(record: Object) -> bool:
    return {"agent_info", "user_info"} <= as_object(record.get("info")).keys()


def _is_simulation(record: Object) -> bool:
    return record.keys() >= _SIMULATION_KEYS


def _results_folder(source: Source) -> str:
    return source.folder if source.file_name == _HEADER_FILE else source.folder.removesuffix("/simulations")


def _runs(simulations: list[Object], setup: Object, source: Source, notes: Notes) -> Iterator[Run]:
    problems = []
    for simulation in simulations:
        try:
            yield _run(simulation, setup, source)
        except UnreadableFile as error:
            problems.append(f"simulation {as_name(simulation.get('id'))}: {error}")
    tell_left_out(problems, source, notes, any_read=len(problems) < len(simulations))


def _run(simulation: Object, setup: Object, source: Source) -> Run:
    policy = as_text(simulation.get("policy") or at(setup, "environment_info", "policy"))
    recorded = as_objects(simulation.get("messages"))
    # Every simulation opens with the same greeting, which no model wrote.
    after_greeting = dropwhile(_is_greeting, recorded) if any(map(_is_from_user, recorded)) else recorded
    conversation = conversation_of([Message("system", policy), *map(_message, after_greeting)])
    domain = as_name(at(setup, "environment_info", "domain_name"))
    task = as_name(simulation.get("task_id"))
    trial = as_integer(simulation.get("trial"))
    reason = as_name(simulation.get("termination_reason"))
    ending = _ENDINGS.get(reason) or ending_of(reason)
    is_spoken = bool(simulation.get("ticks")) and not recorded
    return conversation.run(
        "tau2",
        as_name(simulation.get("id")) or conversation.opening(),
        task,
        trial,
        source=source.name,
        model=as_name(at(setup, "agent_info", "llm")),
        domain=domain,
        case_id=joined(domain, task, between="/"),
        sample=trial,
        recorded_score=as_share(at(simulation, "reward_info", "reward")),
        ending=ending if reason else None,
        ending_note="" if ending is Ending.ANSWERED else reason,
        started=as_time(simulation.get("start_time") or simulation.get("timestamp")),
        duration=as_number(simulation.get("duration")),
        cost=as_number(simulation.get("agent_cost")),
        unread='the spoken conversation under "ticks"' if is_spoken else "",
    )


def _is_greeting(message: Object) -> bool:
    return message.get("role") == "assistant" and not message.get("tool_calls")


def _is_from_user(message: Object) -> bool:
    return message.get("role") == "user"


def _message(recorded: Object) -> Message | None:
    """What the agent saw of a message. The user has tools and tokens of its own, which are not the agent's."""
    if _is_from_user(recorded):
        return Message("user", as_text(recorded.get("content")))
    if recorded.get("requestor") == "user":
        return None
    return read_message({**recorded, "tool_call_id": recorded.get("id")}) or unread_message(recorded)
