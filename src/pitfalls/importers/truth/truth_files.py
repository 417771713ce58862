"""Reading truth and scores: tables, JSON by case, causal graphs, and OpenRCA's dataset. `truth_table` calls it."""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pitfalls.importers.files.csv_tables import column_name, has_columns, headings_of, read_table
from pitfalls.importers.files.json_files import records
from pitfalls.importers.files.json_values import Object, as_objects
from pitfalls.importers.files.listing import list_files, unpacked
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.files.typed_times import days_come_first
from pitfalls.importers.formats.openrca.known_cases import Cases
from pitfalls.importers.formats.openrca.result_tables import QUERY_COLUMNS, read_records
from pitfalls.importers.formats.openrca.tree import dataset_place
from pitfalls.importers.truth.truth_columns import Columns, Layout, key_headings, refuse_what_is_no_truth
from pitfalls.importers.truth.truth_entries import KEYS, Entry, entry_of, key_of
from pitfalls.taxonomy.diagnosis import Truth
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile

_GRAPH = "causal_graph.json"
_INJECTION = "injection.json"
_RECORDS = "record.csv"
_QUERIES = "query.csv"
_DATASET_FILES = (_GRAPH, _RECORDS, _QUERIES)
_PARTNERS = {_GRAPH: _INJECTION, _RECORDS: _QUERIES, _QUERIES: _RECORDS}  # what is read with a file, if it is beside it
_OPENRCA_RECORD_COLUMNS = ("level", "component", "reason", "timestamp")


def read_entries(path: Path, encoding: str | None, layout: Layout, remarks: Notes) -> list[Entry]:
    """All that a file, folder or archive says. Anything unclear refuses it whole. How it was read goes to `remarks`."""
    problems = Notes()
    entries: list[Entry] = []
    unpacking = Notes(skipped=problems.skipped, warnings=remarks.warnings)
    with unpacked(_sources(path, encoding, layout, problems), unpacking) as files:
        by_name = {source.name: source for source in files}
        for source in _wanted(path, files, layout):
            with problems.reading(source):
                entries += _entries(source, by_name, layout, remarks)
                remarks.name_encoding(source)
    if found := problems.skipped + problems.warnings:
        name, problem = found[0]
        separator = ", " if problem.startswith("line") else ": "
        raise PitfallsError(f"{name}{separator}{problem}. Nothing was imported.")
    if not any(entry.truth or entry.is_open or entry.score is not None for entry in entries):
        wanted = f"{_GRAPH} or {_RECORDS}" if path.is_dir() else "component, reason, time or score for any case"
        hint = "--names finds other files in a folder." if path.is_dir() else "--map component=COLUMN says where it is."
        raise PitfallsError(f"{path} has no {wanted}. {hint} Nothing was imported.")
    return entries


def _sources(path: Path, encoding: str | None, layout: Layout, problems: Notes) -> list[Source]:
    paths = [path]
    partner = _PARTNERS.get(path.name)
    if partner and path.with_name(partner).is_file():
        paths.append(path.with_name(partner))
    sources = list_files(paths, problems, encoding)
    if not path.is_dir():
        return sources
    if layout.names:
        return [source for source in sources if layout.from_path(source.name) or source.file_name == _INJECTION]
    return [source for source in sources if source.file_name in (*_DATASET_FILES, _INJECTION)]  # the rest is telemetry


def _wanted(path: Path, files: list[Source], layout: Layout) -> list[Source]:
    """The files that hold truth: those that the user's template fits, else a dataset's own, else all."""
    if layout.names is None:
        return [source for source in files if source.file_name in _DATASET_FILES] or files
    fitting = [source for source in files if layout.from_path(source.name)]
    if not fitting:
        raise PitfallsError(f"--names {layout.names.template} fits no file of {path}. Nothing was imported.")
    return fitting


def _entries(source: Source, files: Mapping[str, Source], layout: Layout, remarks: Notes) -> Iterator[Entry]:
    """The entries of one file. `files` has all of them by name, for finding its partner."""
    head = source.head
    may_be_openrcas = not layout.map and not layout.names
    if head.lstrip().startswith(("{", "[")) or source.name.endswith((".json", ".jsonl")):
        yield from _json_entries(source, files.get(f"{source.folder}/{_INJECTION}"), layout, remarks)
    elif may_be_openrcas and has_columns(head, QUERY_COLUMNS):
        yield from _query_entries(source, files.get(f"{source.folder}/{_RECORDS}"))
    elif may_be_openrcas and has_columns(head, _OPENRCA_RECORD_COLUMNS) and not has_columns(head, ["case_id"]):
        if f"{source.folder}/{_QUERIES}" not in files:  # else it is read with the queries
            yield from _record_entries(source)
    else:
        yield from _table_entries(source, layout, remarks)


def _table_entries(source: Source, layout: Layout, remarks: Notes) -> Iterator[Entry]:
    text = source.text()
    from_path = layout.from_path(source.name)
    required = _key_column(text, layout, from_path)
    rows = read_table(text, required)
    columns = Columns(headings_of(text, required), layout, from_path)
    records_by_line = {line: columns.record(cells) for line, cells in rows}
    _require_mapped(layout, list(records_by_line.values()))
    remarks.warn(source, columns.account())

    day_first = days_come_first([str(record.get("time", "")) for record in records_by_line.values()])
    for line, record in records_by_line.items():
        try:
            yield entry_of(record, f"{source.name}, line {line}", day_first)
        except PitfallsError as error:
            raise UnreadableFile(f"line {line}: {error}") from None


def _key_column(table: str, layout: Layout, from_path: Mapping[str, str]) -> list[str]:
    """The column that says which runs a row is about, by which the header is found. None if the user has told."""
    for name in key_headings(layout):
        if has_columns(table, [name]):
            return [name]
    is_told = any(key in from_path or key in layout.mapped for key in KEYS)
    return [] if is_told else ["case_id"]


def _require_mapped(layout: Layout, found: list[Object]) -> None:
    """A truth that lacks a part which the user asked for would be too easy to match."""
    for field in layout.mapped:
        if layout.map and not any(field in record or field in record["tags"] for record in found):
            raise UnreadableFile(layout.map.why_nothing(field))


def _json_entries(source: Source, injection: Source | None, layout: Layout, remarks: Notes) -> Iterator[Entry]:
    from_path = layout.from_path(source.name)
    found = []
    accounts = []
    for line, value in records(source, _refuse):
        if isinstance(value, dict):
            refuse_what_is_no_truth(value, layout)
        is_bare_graph = isinstance(value, dict) and "nodes" in value and not key_of(value)
        if is_bare_graph:  # its folder names its case
            value = {**value, "case_id": posixpath.basename(source.folder)}
            if injection:
                _, value["injection"] = next(records(injection, _refuse))
        is_a_record = "case_id" in from_path or (layout.map and layout.map.values(value))
        for members in [value] if is_a_record and isinstance(value, dict) else _json_records(value):
            members = members if isinstance(members, dict) else {}
            columns = Columns(list(members), layout, from_path)
            record = columns.record({column_name(name): member for name, member in members.items()})
            found.append(record)
            if not is_bare_graph:
                accounts.append(columns.account())
            try:
                yield entry_of(record, f"{source.name}, line {line}")
            except PitfallsError as error:
                case = f" (case {key_of(record)})" if key_of(record) else ""
                raise UnreadableFile(f"line {line}{case}: {str(error).rstrip('.')}") from None
    _require_mapped(layout, found)
    if accounts:
        remarks.warn(source, max(accounts, key=len))  # that of the fullest record


def _json_records(value: Any) -> list[Any]:
    """A value can be a record, a list of them, an object around such a list, or an object with a member a case."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or key_of(value):
        return [value]
    if len(value) == 1:
        (only_member,) = value.values()
        listed = as_objects(only_member)
        if listed and all(key_of(record) for record in listed):
            return listed
    return [{**_as_record(member), "case_id": case} for case, member in value.items()]


def _as_record(member: Any) -> Object:
    """What stands under a case's name, as a record."""
    if isinstance(member, dict):
        return member
    if isinstance(member, list):
        return {"faults": member}
    if isinstance(member, str):
        return {"component": member}
    return {"score": member}


def _refuse(problem: str) -> None:
    """A bad line in a file of runs is left out. In truth, it refuses the file."""
    raise UnreadableFile(problem.partition(", so ")[0])


def _query_entries(queries: Source, recorded: Source | None) -> Iterator[Entry]:
    """Row n of OpenRCA's query.csv is the dataset's case n."""
    dataset = _dataset_of(queries)
    faults = read_records(recorded.text()) if recorded else []
    text = queries.text()
    cases = Cases()
    cases.add_faults(dataset, faults)
    cases.add_queries(dataset, text, faults)
    for number, row in enumerate(read_table(text, QUERY_COLUMNS)):
        question = row.cells["instruction"]
        case = cases.get(question)
        yield Entry(place=queries.name, case=f"{dataset}/{number}", question=question, truth=case.truth, task=case.task)


def _record_entries(recorded: Source) -> Iterator[Entry]:
    """Row n of OpenRCA's record.csv is a fault of the dataset's case n."""
    dataset = _dataset_of(recorded)
    faults = read_records(recorded.text())
    cases = Cases()
    cases.add_faults(dataset, faults)
    for number, fault in enumerate(faults):
        truth = Truth(faults=tuple(cases.around(dataset, fault)))
        yield Entry(place=recorded.name, case=f"{dataset}/{number}", truth=truth)


def _dataset_of(source: Source) -> str:
    return dataset_place(source.name).dataset or posixpath.basename(source.folder)
