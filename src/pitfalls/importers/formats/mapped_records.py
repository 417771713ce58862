"""Reading files with the user's `--map`: records of a home-made harness, and those that a format reads already.

The import job calls `read_mapped` in place of a format's `read`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from pitfalls.importers.chat.messages import read_message
from pitfalls.importers.chat.record_fields import start_of, tags_of, time_of_writing
from pitfalls.importers.field_map import FieldMap
from pitfalls.importers.files.csv_tables import NO_VALUE, column_name, headings_of, read_table
from pitfalls.importers.files.json_files import first_records, records
from pitfalls.importers.files.json_values import Object, as_object, as_objects, as_text, decoded
from pitfalls.importers.files.source import Importer, Notes, Source
from pitfalls.importers.formats import message_lists, run_lines
from pitfalls.importers.formats.mapped_fields import has_substance, with_fields
from pitfalls.importers.formats.record_pairing import positions_of
from pitfalls.importers.formats.run_fields import BAD_VALUE, SHORT_NAMES, known_fields, run_from
from pitfalls.importers.formats.run_lines import Lines
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Run

# A home-made record's members of these names need no --map.
_PLAIN_FIELDS = ("model", "domain", "config", "case_id", "sample", "question", "conclusion")
_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm")
_DEEPEST_WRAPPING = 3
_FROM_A_LIST = re.compile(r"\[[]*?:\d]")  # a projection, filter or slice; [a, b] makes a list of a record's members
_NO_SUBSTANCE = "--map gives it no messages, steps, conclusion, answer, ranking, score or ending"
_ONE_MESSAGE = "--map messages gives one message and no list; if the whole file is one run, begin it with []"


class _Record(NamedTuple):
    line: int
    members: Object
    values: Object  # what the map finds in it, by field


def read_mapped(
    importer: Importer | None, sources: Sequence[Source], field_map: FieldMap, notes: Notes
) -> Iterator[Run]:
    """The runs in files that are tied together. `importer` is the format that claims them, if one does."""
    says_where_steps_are = bool({"messages", "steps"} & field_map.expressions.keys())
    if importer is message_lists and has_substance(field_map.expressions) and _is_refused(sources[0]):
        importer = None
    if importer is None or importer is run_lines or (says_where_steps_are and _finds_steps(sources[0], field_map)):
        for source in sources:
            with notes.reading(source):
                yield from _read_records(source, field_map, notes, are_ours=importer is run_lines)
        return

    runs_by_source = defaultdict(list)
    for run in importer.read(sources, notes):
        runs_by_source[run.source].append(run)
    for source in sources:
        if runs := runs_by_source.pop(source.name, None):
            yield from _with_map(runs, source, field_map, notes)
    yield from chain.from_iterable(runs_by_source.values())


def is_mapped_table(source: Source, field_map: FieldMap) -> bool:
    """Whether the map describes the runs in this table, so that it is the user's own whatever its headings suggest."""
    with suppress(UnreadableFile, OSError):
        found = _fields_in(record.values for record in _records(source, field_map, Notes()))
        return has_substance(found) and found == field_map.expressions.keys()
    return False


def _is_refused(source: Source) -> bool:
    """The message-list format also claims files that it cannot read, to say why. Those are left to the map."""
    return next(message_lists.read([source], Notes()), None) is None


def _finds_steps(source: Source, field_map: FieldMap) -> bool:
    with suppress(UnreadableFile, OSError, RecursionError):
        return any({"messages", "steps"} & record.values.keys() for record in _records(source, field_map, Notes()))
    return False


def _read_records(source: Source, field_map: FieldMap, notes: Notes, *, are_ours: bool) -> Iterator[Run]:
    """A run for each record. `are_ours` says that they are our own lines, whose other fields count as well."""
    lines = Lines(source)
    found: Counter[str] = Counter()
    count = 0
    all_records = _records(source, field_map, notes)
    for record in all_records if are_ours else _if_they_are_runs(all_records, field_map):
        count += 1
        found.update(record.values.keys())
        try:
            base = _our_run(record, source, lines) if are_ours else _home_made_run(record, source)
            run = with_fields(base, record.values, lines.unknown)
        except BAD_VALUE as error:
            lines.leave_out(record.line, error)
        else:
            has_own_id = "id" in record.values or (are_ours and "id" in record.members)
            yield lines.counted(_with_failures_known(run, record), has_own_id=has_own_id)
    lines.report(notes)
    _say_what_was_not_found(source, field_map, found, count, notes)


def _if_they_are_runs(all_records: Iterator[_Record], field_map: FieldMap) -> Iterator[_Record]:
    """All the records if one of them is a run, since a run that failed has nothing to show. Raises if none is."""
    seen = []
    for record in all_records:
        seen.append(record)
        if has_substance(record.values) or (record.values and "conclusion" in record.members):
            return chain(seen, all_records)
    found = _fields_in(record.values for record in seen)
    reasons = [field_map.why_nothing(field) for field in field_map.expressions if field not in found]
    raise UnreadableFile(f"not a trace in a known format, and {'; '.join(reasons) or _NO_SUBSTANCE}")


def _our_run(record: _Record, source: Source, lines: Lines) -> Run:
    """The line without the fields that are mapped, whose own values may be of any shape."""
    if "messages" in record.values:
        return _home_made_run(record, source)
    mapped = {SHORT_NAMES.get(field, field) for field in record.values} - {"tags", "settings"}
    own = {field: value for field, value in known_fields(record.members, {}).items() if field not in mapped}
    run = run_lines.completed(run_from(own, lines.unknown), source, says_how_it_ended="ending" in own)
    return run if "id" in own else replace(run, id=_id_of(record))


def _home_made_run(record: _Record, source: Source) -> Run:
    """What a record gives before the map's other fields are set: its messages, and its plain names."""
    if not record.values and not record.members.keys() & set(_PLAIN_FIELDS):
        raise UnreadableFile("--map finds nothing in it")
    run = Run(source=source.name)
    if "messages" in record.values:
        messages = decoded(record.values["messages"])
        if isinstance(messages, dict) and read_message(messages):
            raise UnreadableFile(_ONE_MESSAGE)
        unread = "what --map gives as its messages holds no reply of an agent" if messages else ""
        run = message_lists.run_of(record.members | {"messages": messages}, source) or replace(run, unread=unread)
    started = run.started or start_of(record.members) or time_of_writing(record.members)
    run = replace(run, id=_id_of(record), started=started, tags=tags_of(record.members))
    plain = {}
    for field in _PLAIN_FIELDS:
        if record.members.get(field) not in (None, "") and not getattr(run, field):
            plain[field] = record.members[field]
    with suppress(*BAD_VALUE):  # a member that only shares its name with a field
        return with_fields(run, plain, {})
    return run


def _id_of(record: _Record) -> str:
    """It does not depend on the map, so that a better map finds the same runs again."""
    return stable_id("record", as_text(record.members))


def _with_failures_known(run: Run, record: _Record) -> Run:
    """Steps that were put together by an expression show a failed call only if it asks for that."""
    if "steps" not in record.values or "marks_failures" in record.values:
        return run
    steps = as_objects(decoded(record.values["steps"]))
    return replace(run, marks_failures=any({"failed", "exit_code", "errors"} & step.keys() for step in steps))


def _with_map(runs: Sequence[Run], source: Source, field_map: FieldMap, notes: Notes) -> Iterator[Run]:
    """The runs that a format has read from one file, with the mapped fields of their records."""
    try:
        values_of_runs = _values_of_runs(runs, source, field_map)
    except (UnreadableFile, OSError, RecursionError) as error:
        notes.warn(source, f"--map was not applied: {error}")
        yield from runs
        return
    problems = []
    for run, values in zip(runs, values_of_runs, strict=True):
        try:
            yield with_fields(run, values, {})
        except BAD_VALUE as error:
            problems.append(str(error))
            yield run
    if problems:
        notes.warn(source, f"--map was not applied to {len(problems):,} of its runs: {problems[0]}")
    found = Counter(chain.from_iterable(values_of_runs))
    _say_what_was_not_found(source, field_map, found, len(runs), notes)


def _values_of_runs(runs: Sequence[Run], source: Source, field_map: FieldMap) -> list[Object]:
    """The map's values for each of a file's runs."""
    found = list(_records(source, field_map, Notes(), len(runs)))
    if len(runs) == 1 or len(found) == 1:  # the records are the run's events, or the record is about all the runs
        latest_values: Object = {}
        for record in found:
            latest_values |= record.values
        return [latest_values for _ in runs]
    positions = positions_of(runs, [record.members for record in found])
    return [{} if position is None else found[position].values for position in positions]


def _say_what_was_not_found(source: Source, field_map: FieldMap, found: Counter[str], runs: int, notes: Notes) -> None:
    for field in field_map.expressions:
        if not found[field]:
            notes.warn(source, field_map.why_nothing(field))
        elif found[field] < runs:
            notes.warn(source, f"{field_map.why_nothing(field)} in {runs - found[field]:,} of its {runs:,} runs")


def _records(source: Source, field_map: FieldMap, notes: Notes, runs: int | None = None) -> Iterator[_Record]:
    """The rows of a table, or the objects in a file of JSON. `runs` is how many a format found in it."""
    if source.name.lower().endswith(_TABLE_ENDINGS):
        yield from _rows(source, field_map, notes)
    elif not first_records(source):
        raise UnreadableFile("not a trace in a known format, and --map reads only JSON and tables")
    elif _picks_from_a_list(field_map):
        yield from _event_lists(source, field_map, notes)
    else:
        for line, members in _objects(source, field_map, notes, runs):
            yield _Record(line, members, _values_in(members, field_map))


def _values_in(record: Any, field_map: FieldMap) -> Object:
    return {field: value for field, value in field_map.values(record).items() if value != ""}


def _picks_from_a_list(field_map: FieldMap) -> bool:
    """Whether the messages or steps are picked from a list, as by `[].message`. No single record is a list."""
    return any(_FROM_A_LIST.match(field_map.expressions.get(field, "")) for field in ("messages", "steps"))


def _event_lists(source: Source, field_map: FieldMap, notes: Notes) -> Iterator[_Record]:
    """Each list in the file as one record, and its other lines together as one more."""
    loose = []
    for line, value in records(source, partial(notes.warn, source)):
        if isinstance(value, list):
            yield _event_list(line, value, field_map)
        else:
            loose.append(value)
    if loose:
        yield _event_list(1, loose, field_map)


def _event_list(line: int, events: list[Any], field_map: FieldMap) -> _Record:
    """A projection that matches nothing gives an empty list, which is no value here."""
    values = {field: value for field, value in _values_in(events, field_map).items() if value != []}
    return _Record(line, {"events": events}, values)


def _rows(source: Source, field_map: FieldMap, notes: Notes) -> Iterator[_Record]:
    """Each cell is there under its heading, and under that in one spelling. JSON in a cell can be looked into."""
    text = source.text()
    columns = {expression: column_name(expression) for expression in field_map.expressions.values()}
    headings = headings_of(text, columns.values())
    required = set(columns.values()).intersection(map(column_name, headings))
    for row in read_table(text, required, warn=partial(notes.warn, source)):
        cells = {name: decoded(cell) for name, cell in row.cells.items()}
        as_written = {heading: cells.get(column_name(heading)) for heading in headings if heading}
        as_in_the_map = {expression: cells[name] for expression, name in columns.items() if name in cells}
        members = cells | as_written
        found = field_map.values(members | as_in_the_map)
        values = {field: value for field, value in found.items() if str(value).lower() not in NO_VALUE}
        yield _Record(row.line, members, values)


def _objects(source: Source, field_map: FieldMap, notes: Notes, runs: int | None) -> Iterator[tuple[int, Object]]:
    values = records(source, partial(notes.warn, source))
    first_two = list(islice(values, 2))
    is_one_document = len(first_two) == 1
    for line, value in chain(first_two, values):
        if is_one_document and isinstance(value, dict) and runs != 1:
            found = _unwrapped(value, field_map, runs)
        else:
            found = as_objects(value if isinstance(value, list) else [value])
        for members in found:
            yield line, members


def _unwrapped(document: Object, field_map: FieldMap, runs: int | None) -> list[Object]:
    """The document itself, or a collection of records in it if the map finds more in those."""
    if runs is None and {"messages", "steps"} & field_map.values(document).keys():
        return [document]
    collections = [[document]]
    collections += [found for found in _collections(document, _DEEPEST_WRAPPING) if len(found) >= (runs or 1)]
    return max(collections, key=lambda found: len(_fields_in(map(field_map.values, found))))


def _collections(holder: Object, depth: int) -> Iterator[list[Object]]:
    """Each list of objects in `holder`, and each object of objects by case. They inherit the values around them."""
    around = {name: value for name, value in holder.items() if not isinstance(value, dict | list)}
    inner = {name: value for name, value in holder.items() if isinstance(value, dict)}
    if len(inner) > 1 and len(inner) == len(holder):
        yield [{"case_id": name} | members for name, members in inner.items()]
    for value in holder.values():
        if items := as_objects(value):
            yield [around | item for item in items]
        elif depth > 1:
            for found in _collections(as_object(value), depth - 1):
                yield [around | item for item in found]


def _fields_in(values_of_records: Iterable[Object]) -> set[str]:
    return set(chain.from_iterable(values_of_records))
