"""The files that imports have read, and what came of each. With them, the next import reads only what has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from pitfalls.runs_db.store import Store

_LISTS = ("ties", "runs", "skipped")  # the columns that are kept as JSON


@dataclass(slots=True)
class FileRead:
    """A file as it was when it was read. An archive is one file, and answers for all its members."""

    name: str
    size: int
    modified_ns: int
    changed_ns: int  # copying over a file can keep its size and its time of modification, but not this
    reader: str  # a digest of the readers' and the rules' versions, and of the user's options
    group_digest: str = ""  # of the files that it was read with
    ties: list[str] = field(default_factory=list)  # files that share one are read together
    runs: list[str] = field(default_factory=list)  # ids; those of files read together stand with the first
    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, why it gave nothing), likewise
    memo: str = ""  # what else its format needs to know of it while it stays unread

    @property
    def stamp(self) -> tuple[str, int, int, int, str]:
        """While this stays the same, reading the file would give the same."""
        return self.name, self.size, self.modified_ns, self.changed_ns, self.reader


def files_read(store: Store, reader: str, names: Sequence[str]) -> dict[str, FileRead]:
    """Those of these files that this version of the reader has read, by name."""
    query = "SELECT * FROM files_read WHERE reader = ? AND name IN (SELECT unnest(string_split(?, chr(0))))"
    with store.reading() as db:
        rows = db.records(query, [reader, "\0".join(names)])
    for row in rows:
        for column in _LISTS:
            row[column] = msgspec.json.decode(row[column])
    return {file.name: file for file in msgspec.convert(rows, list[FileRead])}


def remember_files(store: Store, files: Sequence[FileRead]) -> None:
    """Store these in place of what was known of the same files."""
    rows = msgspec.to_builtins(files)
    for row in rows:
        for column in _LISTS:
            row[column] = msgspec.json.encode(row[column]).decode()
    names = "\0".join(file.name for file in files)  # DuckDB takes one string far quicker than a long list
    with store.writing() as db:
        db.execute("DELETE FROM files_read WHERE name IN (SELECT unnest(string_split(?, chr(0))))", [names])
        db.insert("files_read", rows)


def forget_files(store: Store) -> None:
    """Make the next import read every file again."""
    with store.writing() as db:
        db.execute("DELETE FROM files_read")
