"""Our own format: one run on each line, as a JSON object with the fields of `Run`."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from pitfalls.importers.chat.record_fields import TIME_KEYS, start_of, time_of_writing
from pitfalls.importers.chat.step_building import window_of
from pitfalls.importers.files.json_files import first_objects, records
from pitfalls.importers.files.json_values import Object, as_object, as_objects
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.formats.run_fields import BAD_VALUE, FIELD_TYPES, UnknownFields, known_fields, run_from
from pitfalls.importers.metadata_tags import tags_in
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.identity import case_of
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

_SUBJECTS = {"question", "case_id", "conclusion"}  # a line has one of these
_OUTCOMES = {"conclusion", "recorded_score", "ending"}  # and one of these, unless it has steps
_STEP_PARTS = {"analysis", "instruction", "tool", "code", "output", "summary"}
_MOST_TOLD = 5  # bad lines, and unknown fields
_LONGEST_PROBLEM = 300
_LONGEST_NAME = 80
_READ_APART = {"metadata", *TIME_KEYS} - {"started"}  # no fields of a run, and yet of use


class Lines:
    """What has come of one file's lines so far."""

    def __init__(self, source: Source) -> None:
        self.unknown: UnknownFields = {}
        self._source = source
        self._problems: list[str] = []
        self._ids: Counter[str] = Counter()
        self._starts: dict[str, datetime | None] = {}  # by id

    def counted(self, run: Run, *, has_own_id: bool) -> Run:
        """The run with an id of its own: lines that are alike and have no id are repeats of a case, not copies."""
        self._ids[run.id] += 1
        if has_own_id or self._ids[run.id] == 1:
            return run
        return replace(run, id=stable_id(run.id, self._ids[run.id]))

    def dated(self, run: Run, record: Object) -> Run:
        """Without `started`, another time of its first line will do, such as `timestamp`. No id depends on that."""
        only_adds_to_a_run = "id" in record and not (run.steps or run.question)  # such as its score, written later
        if only_adds_to_a_run:
            return run
        started = self._starts.setdefault(run.id, run.started or start_of(record) or time_of_writing(record))
        return run if run.started else replace(run, started=started)

    def leave_out(self, line: int, why: Exception) -> None:
        self._problems.append(f"line {line}: {str(why)[:_LONGEST_PROBLEM]}")

    def report(self, notes: Notes) -> None:
        """Say what was left out. Raises if that was everything."""
        if not self._ids:
            raise UnreadableFile(self._problems[0] if self._problems else "it holds no runs")
        for problem in self._problems[:_MOST_TOLD]:
            notes.warn(self._source, f"{problem}, so the run was left out")
        if len(self._problems) > _MOST_TOLD:
            notes.warn(self._source, f"{len(self._problems) - _MOST_TOLD:,} more runs were left out")
        for name, kind in islice(self.unknown.items(), _MOST_TOLD):
            name = name[:_LONGEST_NAME]
            remark = f'a {kind.__name__.lower()} has no field "{name}", so it was left out'
            for close_name in difflib.get_close_matches(name, FIELD_TYPES[kind], n=1, cutoff=0.5):
                remark += f"; did you mean {close_name}?"
            notes.warn(self._source, remark)


def claims(source: Source) -> bool:
    return any(map(_is_run, first_objects(source)))


def read(sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
    for source in sources:
        with notes.reading(source):
            lines = Lines(source)
            for line, record in _records(source, notes):
                try:
                    run = _run(record, source, lines.unknown)
                except BAD_VALUE as error:
                    lines.leave_out(line, error)
                else:
                    yield lines.dated(lines.counted(run, has_own_id="id" in record), record)
            lines.report(notes)


def json_schema() -> Object:
    """The JSON Schema of one line."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Run)}


def completed(run: Run, source: Source, *, says_how_it_ended: bool) -> Run:
    """The run with the fields that follow from its others."""
    made_id = _made_id(run)
    has_answered = not says_how_it_ended and bool(run.conclusion or run.answer)
    return replace(
        run,
        id=run.id or made_id,
        source=source.name,
        case_id=run.case_id or case_of(run.question or made_id),
        window=run.window or window_of(run.question, run.conclusion),
        answer=run.answer or parse_answer(run.conclusion),
        ending=Ending.ANSWERED if has_answered else run.ending,
    )


def _records(source: Source, notes: Notes) -> Iterator[tuple[int, Any]]:
    """Each record with its line. A line can also hold a list of them."""
    for line, value in records(source, partial(notes.warn, source)):
        for record in value if isinstance(value, list) else [value]:
            yield line, record


def _is_run(record: Object) -> bool:
    is_another_formats = "messages" in record or "schema_version" in record
    if is_another_formats or not _SUBJECTS & record.keys():
        return False
    has_steps = any(_STEP_PARTS & step.keys() for step in as_objects(record.get("steps")))
    return has_steps or bool(_OUTCOMES & record.keys())


def _run(record: Any, source: Source, unknown: UnknownFields) -> Run:
    if not isinstance(record, dict) or not (_is_run(record) or as_objects(record.get("steps"))):
        raise UnreadableFile("a run needs steps, or a question or case_id with a conclusion or recorded_score")
    given = known_fields({name: value for name, value in record.items() if name not in _READ_APART}, unknown)
    run = completed(run_from(given, unknown), source, says_how_it_ended="ending" in given)
    return replace(run, tags=tags_in(as_object(record.get("metadata"))) | run.tags)


def _made_id(run: Run) -> str:
    """From the run's names and its first move, so that it stays the same while the run goes on."""
    if run.steps:
        first_step = run.steps[0]
        first_move = [first_step.analysis, first_step.instruction, first_step.code]
    else:
        first_move = [run.conclusion, str(run.recorded_score)]
    return stable_id(run.model, run.domain, run.config, run.case_id, run.sample, run.question, run.started, *first_move)
