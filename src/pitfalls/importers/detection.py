"""Telling the format of each file, and which files have to be read together. The import job calls it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pitfalls.importers.field_map import FieldMap
from pitfalls.importers.files.source import TOO_DEEP, Source, cause_of
from pitfalls.importers.formats.mapped_records import is_mapped_table
from pitfalls.importers.formats.openrca import file_kinds
from pitfalls.importers.formats.openrca.file_kinds import Kind
from pitfalls.importers.registry import Format, formats
from pitfalls.taxonomy.errors import UnreadableFile

_Item = TypeVar("_Item")

UNCLAIMED = 1_000_000  # the format's number of a file that only the user's --map can read
_UNKNOWN_FORMAT = "not a trace in a known format"
_UNKNOWN_RECORDS = f"{_UNKNOWN_FORMAT}; if it holds runs, --map can say where things are, and if truth, use --truth"
_RECORD_ENDINGS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx")


@dataclass(frozen=True, slots=True)
class Detected:
    """What a look at one plain file showed. At most one of `kind` and `format_number` is set."""

    source: Source
    kind: Kind | None = None  # which of OpenRCA's files it is
    format_number: int | None = None  # its format's place in `registry.formats`
    ties: frozenset[str] = frozenset()  # files that share one are read together
    refusal: str = ""  # why no format wants it


def detect(sources: Sequence[Source], field_map: FieldMap | None = None) -> list[Detected]:
    """Offer each file to OpenRCA, then to the other formats in their order, and last to the user's map."""
    known_formats = formats()
    detected = [_detect(source, known_formats) for source in sources]
    if field_map is None:
        return detected
    return [_with_map(file, field_map) for file in detected]


def tied_together(items: Sequence[_Item], ties_of: Callable[[_Item], Iterable[str]]) -> list[list[_Item]]:
    """The items in groups that are linked by their ties, directly or through others. Their order is kept.

    >>> tied_together(["ab", "x", "cd", "bc"], ties_of=set)
    [['ab', 'cd', 'bc'], ['x']]
    """
    leaders = list(range(len(items)))  # following these from an item ends at the leader of its group

    def leader_of(position: int) -> int:
        while leaders[position] != position:
            leaders[position] = leaders[leaders[position]]  # shortens the way for the next time
            position = leaders[position]
        return position

    first_with_tie: dict[str, int] = {}
    for position, item in enumerate(items):
        for tie in ties_of(item):
            first = first_with_tie.setdefault(tie, position)
            leaders[leader_of(position)] = leader_of(first)

    groups: dict[int, list[_Item]] = {}
    for position, item in enumerate(items):
        groups.setdefault(leader_of(position), []).append(item)
    return list(groups.values())


def _detect(source: Source, known_formats: Sequence[Format]) -> Detected:
    refusal = _UNKNOWN_RECORDS if source.name.lower().endswith(_RECORD_ENDINGS) else _UNKNOWN_FORMAT
    try:
        if kind := file_kinds.kind_of(source):
            return Detected(source, kind=kind, ties=frozenset([file_kinds.tie_of(source, kind)]))
        if not source.head.strip():
            refusal = "the file is empty"
    except (UnreadableFile, OSError) as error:
        refusal = cause_of(error)  # a format may still want it, as Inspect's wants a zip
    for number, offered in enumerate(known_formats):
        try:
            if offered.importer.claims(source):
                return Detected(source, format_number=number, ties=_ties(source, offered, number))
        except (UnreadableFile, OSError):
            continue
        except RecursionError:
            refusal = TOO_DEEP
    return Detected(source, refusal=refusal)


def _with_map(file: Detected, field_map: FieldMap) -> Detected:
    is_the_users_table = file.kind is not None and file.kind.is_table and is_mapped_table(file.source, field_map)
    if file.refusal.startswith(_UNKNOWN_FORMAT) or is_the_users_table:
        return Detected(file.source, format_number=UNCLAIMED)
    return file


def _ties(source: Source, its_format: Format, format_number: int) -> frozenset[str]:
    """With the format's number before each, so that files of two formats are never tied."""
    try:
        return frozenset(f"{format_number} {tie}" for tie in its_format.ties(source))
    except (UnreadableFile, OSError, RecursionError):
        return frozenset()  # reading the file will say what is wrong with it
