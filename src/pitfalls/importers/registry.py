"""The formats that `pitfalls import` knows: our own, and those that other packages add."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from pitfalls.importers.files.source import Importer, Source
from pitfalls.importers.formats import atif
from pitfalls.importers.formats.standalone import FORMATS, KNOWN_BY_ID, STREAMED
from pitfalls.taxonomy.errors import PitfallsError

ENTRY_POINTS = "pitfalls.importers"

# Raise it when a built-in format would make other runs of the same files. They are then read again.
VERSION = 3

# ATIF comes first, as a Harbor trial holds its run in other formats too.
_BUILT_IN: list[Importer] = [atif, *FORMATS]


@dataclass(frozen=True)
class Format:
    """An importer, and which of its files it has to be given together.

    A tie is a name that such files have in common, such as a session's id. A built-in format whose runs can span
    files has a function `ties`. The others get their files one at a time, and an added one gets all of them at once.
    """

    importer: Importer
    ties: Callable[[Source], Iterable[str]]

    @property
    def ids_are_proof(self) -> bool:
        """Whether two records with one id are one run, even if their steps differ."""
        return self.importer in KNOWN_BY_ID

    @property
    def starts_may_differ(self) -> bool:
        """Whether two records of one run can give different starts."""
        return self.importer in STREAMED


def formats() -> list[Format]:
    """In the order in which a file is offered to them. Added ones come first, so that they can take over a format."""
    added = [Format(_load(entry), _all_tied) for entry in _added()]
    built_in = [Format(importer, getattr(importer, "ties", _none_tied)) for importer in _BUILT_IN]
    return added + built_in


def importers() -> list[Importer]:
    return [each.importer for each in formats()]


def versions() -> list[str]:
    """The version of the built-in formats, and the name and version of each added one."""
    found = [str(VERSION)]
    for entry in _added():
        package_version = entry.dist.version if entry.dist else ""
        found.append(f"{entry.value} {package_version}")
    return found


def _added() -> list[EntryPoint]:
    return _added_on(tuple(sys.path))


@cache  # the search reads every installed package's metadata, and each task of an import asks
def _added_on(_search_path: tuple[str, ...]) -> list[EntryPoint]:
    return sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name)


def _load(entry: EntryPoint) -> Importer:
    described = f'The importer "{entry.name}" ({entry.value})'
    try:
        importer: Importer = entry.load()
    except Exception as error:
        raise PitfallsError(f"{described} does not load: {error}") from error
    if not (hasattr(importer, "claims") and hasattr(importer, "read")):
        raise PitfallsError(f"{described} needs the functions claims and read.")
    return importer


def _all_tied(_source: Source) -> list[str]:
    return ["all"]


def _none_tied(_source: Source) -> list[str]:
    return []
