"""The trajectories of Stratus, SREGym's own agent. A run is one problem, with all its stages.

A file has a line of metadata, and for each stage a line that starts it and its events. Each event repeats
the stage's messages so far.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pitfalls.importers.chat.messages import joined, read_messages
from pitfalls.importers.chat.step_building import Conversation, conversation_of
from pitfalls.importers.files.json_files import first_objects, objects
from pitfalls.importers.files.json_values import Object, as_name, as_time, first, total
from pitfalls.importers.files.source import Notes, Source
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Ending, Run, Step

_DIAGNOSING_STAGES = ("diagnosis", "localization")
_MADE_TO_ANSWER = "reached your step limit"


@dataclass
class _Problem:
    metadata: Object
    stages: list[Object] = field(default_factory=list)  # the last event of each


def claims(source: Source) -> bool:
    return any(_is_metadata(line) or _is_event(line) for line in first_objects(source))


def read(sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
    for source in sources:
        with notes.reading(source):
            problems = [problem for problem in _problems(source, notes) if problem.stages]
            if not problems:
                raise UnreadableFile("none of its stages has messages")
            for problem in problems:
                yield _run(problem, source)


def _is_metadata(line: Object) -> bool:
    return line.get("type") == "metadata" and "total_stages" in line


def _is_event(line: Object) -> bool:
    return line.get("type") == "event" and "stage" in line and "event_index" in line


def _problems(source: Source, notes: Notes) -> list[_Problem]:
    """Joined files hold several."""
    problems = [_Problem({})]
    current_stage = None
    for line in objects(source, partial(notes.warn, source)):
        if _is_metadata(line):
            problems.append(_Problem(line))
        if _is_metadata(line) or line.get("type") == "stage_start":  # a stage's name can come again
            current_stage = None
        elif _is_event(line) and line.get("messages"):
            stages = problems[-1].stages
            if as_name(line["stage"]) == current_stage:
                stages.pop()
            stages.append(line)
            current_stage = as_name(line["stage"])
    return problems


def _run(problem: _Problem, source: Source) -> Run:
    """The diagnosis is the run's answer. The repairs that follow it only add steps."""
    stages = [conversation_of(read_messages(event["messages"])) for event in problem.stages]
    names = [event["stage"] for event in problem.stages]
    diagnosing = [stage for stage, name in zip(stages, names, strict=True) if name in _DIAGNOSING_STAGES]
    diagnosis = diagnosing[-1] if diagnosing else stages[0]
    case = as_name(problem.metadata.get("problem_id"))
    written = as_name(first(problem.metadata, "timestamp_readable", "timestamp"))
    handed_in = [turn.handed_in for turn in diagnosis.turns if turn.handed_in]
    made_to_answer = [turn.user for turn in diagnosis.turns if _MADE_TO_ANSWER in turn.user]
    run = diagnosis.run(
        "stratus",
        case,
        written,
        diagnosis.opening(),
        source=source.name,
        case_id=case,
        started=as_time(written),
        conclusion=handed_in[-1] if handed_in else "",
        ending=Ending.MAX_STEPS if made_to_answer else None,
        ending_note=joined(*made_to_answer),
    )
    return _with_all_stages(run, stages, diagnosis)


def _with_all_stages(run: Run, stages: list[Conversation], diagnosis: Conversation) -> Run:
    """Each stage is a conversation of its own, since older files pair a result with its call by order alone."""
    steps = []
    unread = []
    for stage in stages:
        of_stage = stage.run(ending=Ending.UNKNOWN)
        own_steps = list(of_stage.steps)
        if own_steps and stage is not diagnosis:
            own_steps[0] = replace(own_steps[0], user=of_stage.question)
        ends_with_words = bool(stage.turns) and stage.turns[-1].handed_in is None and bool(stage.conclusion)
        if ends_with_words and stage is not diagnosis:
            own_steps.append(Step(analysis=stage.conclusion))
        steps += own_steps
        unread.append(of_stage.unread)
    return replace(
        run,
        steps=tuple(replace(step, number=number) for number, step in enumerate(steps, 1)),
        tokens_in=total(*(stage.tokens[0] for stage in stages)),
        tokens_out=total(*(stage.tokens[1] for stage in stages)),
        unread=joined(*unread, between="; "),
    )
