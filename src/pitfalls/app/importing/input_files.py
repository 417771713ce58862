"""The files of one import, and which of them have to be read. The first stages of `import_job`.

A file is read if it is new or has changed, or if it is tied to one that is. For the others, the store's record of
their last reading stands.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from pitfalls.app.importing.worker_pool import WorkerPool
from pitfalls.importers.detection import Detected, detect, tied_together
from pitfalls.importers.field_map import FieldMap
from pitfalls.importers.files.archives import unpack
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.formats.openrca.file_kinds import Kind, agent_of
from pitfalls.importers.formats.openrca.table_reading import Lookup, TableFacts, Tables, read_tables
from pitfalls.runs_db.runs.arrivals import known_outcomes
from pitfalls.runs_db.runs.files_read import FileRead, files_read, remember_files
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.ids import stable_id

FILES_IN_A_TASK = 200


@dataclass(slots=True)
class OpenRcaMemo:
    """What has to be remembered of OpenRCA's files, since its logs and tables depend on each other."""

    has_tables: bool = False
    agents: set[str] = field(default_factory=set)  # whose logs, prompt files or notebooks it holds
    lookups: list[Lookup] = field(default_factory=list)  # one for each logged run
    tables_said: str = ""  # a digest of what the tables said about those


@dataclass(slots=True)
class InputFile:
    """A file that the user's paths lead to. It may be an archive."""

    source: Source
    record: FileRead  # of its last reading; once it is opened, of this one
    openrca: OpenRcaMemo = field(default_factory=OpenRcaMemo)
    is_opened: bool = False  # it is read in this import
    members: list[Detected] = field(default_factory=list)  # once it is opened: itself, or the plain files in it

    @property
    def is_new_or_changed(self) -> bool:
        """Its record is blank until `remember` has given it the digest of its group."""
        return not self.record.group_digest

    @property
    def is_openrca(self) -> bool:
        return self.openrca.has_tables or bool(self.openrca.agents)


class InputFiles:
    """All the files of one import. Opening one unpacks it into `scratch`, tells its format, and marks it to be read."""

    def __init__(
        self,
        store: Store,
        sources: Sequence[Source],
        reader: str,
        pool: WorkerPool,
        scratch: Path,
        field_map: FieldMap | None,
    ) -> None:
        remembered = files_read(store, reader, [source.name for source in sources])
        self.all = [_input_file(source, reader, remembered.get(source.name)) for source in sources]
        self.warnings: list[tuple[str, str]] = []  # (file, what was left out or guessed)
        self._store = store
        self._pool = pool
        self._scratch = scratch
        self._detect = partial(detect, field_map=field_map)

    @property
    def opened(self) -> list[InputFile]:
        return [file for file in self.all if file.is_opened]

    @property
    def first_with_tables(self) -> InputFile | None:
        """What comes of OpenRCA's tables is recorded with this file."""
        return next((file for file in self.all if file.openrca.has_tables), None)

    def open_changed(self) -> None:
        """Open the files that are new or changed, and those that have to be read with them."""
        self._open([file for file in self.all if file.is_new_or_changed])  # only now are their ties known
        outdated = []
        for group in self._groups():
            digest = self._digest_of(group)
            if any(file.record.group_digest != digest for file in group):
                outdated += group
        self._open(outdated)
        if any(file.is_openrca for file in self.opened):  # a log needs the tables
            self._open_with_their_groups([file for file in self.all if file.openrca.has_tables])

    def read_openrca_tables(self, names: Mapping[str, str]) -> Tables | None:
        """Read OpenRCA's tables, and open the logs of which they now say something else. None if none has changed."""
        openrca_files = [file for file in self.all if file.is_openrca]
        tables_file = self.first_with_tables
        if not openrca_files or (tables_file and not tables_file.is_opened):
            return None
        sources: dict[Kind, list[Source]] = defaultdict(list)
        notes = Notes(tables_file.record.skipped if tables_file else [], self.warnings)
        logged_agents = set()
        for file in openrca_files:
            logged_agents |= file.openrca.agents
            for member in file.members:
                if member.kind and member.kind.is_table:
                    sources[member.kind].append(member.source)
                    notes.name_encoding(member.source)
        tables = read_tables(sources, logged_agents, known_outcomes(self._store), names, notes)
        self._open_with_their_groups([file for file in openrca_files if _is_behind(file.openrca, tables.facts)])
        return tables

    def lookups(self) -> list[Lookup]:
        """Those of every run that OpenRCA logged, whether it was read now or earlier."""
        found = []
        for file in self.all:
            found += file.openrca.lookups
        return found

    def remember(self, tables: Tables | None) -> None:
        """Record the files that were read. Call it once their runs are stored."""
        # An archive that gave no members is tried again next time, since the disk may have been full.
        read = [file for file in self.all if file.members]
        if not read:
            return
        for group in self._groups():
            if any(file.members for file in group):
                digest = self._digest_of(group)
                for file in group:
                    file.record.group_digest = digest
        for file in read:
            if tables and file.is_openrca:
                file.openrca.tables_said = tables.facts.digest_for(file.openrca.lookups)
                file.record.memo = msgspec.json.encode(file.openrca).decode()
        remember_files(self._store, [file.record for file in read])

    def _groups(self) -> list[list[InputFile]]:
        return tied_together(self.all, ties_of=lambda file: file.record.ties)

    def _digest_of(self, group: list[InputFile]) -> str:
        """Changes when one of these tied files changes, comes or goes."""
        bearing_on_it = group
        if any(file.openrca.has_tables for file in group):  # any log can take one of their rows
            bearing_on_it = group + [file for file in self.all if file.is_openrca]
        return stable_id(*(file.record.stamp for file in bearing_on_it))

    def _open_with_their_groups(self, files: Sequence[InputFile]) -> None:
        wanted = {file.source.name for file in files if not file.is_opened}
        if not wanted:
            return
        tied = []
        for group in self._groups():
            if any(file.source.name in wanted for file in group):
                tied += group
        self._open(tied)

    def _open(self, files: Sequence[InputFile]) -> None:
        holders: list[InputFile] = []
        members: list[Source] = []
        for file in files:
            if file.is_opened:
                continue
            file.is_opened = True
            file.record = FileRead(*file.record.stamp)
            file.openrca = OpenRcaMemo()
            for member in unpack(file.source, self._scratch, Notes(file.record.skipped, self.warnings)):
                holders.append(file)
                members.append(member)
        tasks = [members[start : start + FILES_IN_A_TASK] for start in range(0, len(members), FILES_IN_A_TASK)]
        detected = []
        for result in self._pool.map(self._detect, tasks):
            detected += result
        for file, found in zip(holders, detected, strict=True):
            _add_member(file, found)


def _input_file(source: Source, reader: str, remembered: FileRead | None) -> InputFile:
    """The file with the record of its last reading if that still holds, or else with a blank one."""
    try:
        status = os.stat(source.path)  # noqa: PTH116
        blank = FileRead(source.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, reader)
    except OSError:  # opening it will say why
        blank = FileRead(source.name, 0, 0, 0, reader)
    if remembered is None or remembered.stamp != blank.stamp:
        return InputFile(source, blank)
    if not remembered.memo:
        return InputFile(source, remembered)
    return InputFile(source, remembered, msgspec.json.decode(remembered.memo, type=OpenRcaMemo))


def _add_member(file: InputFile, member: Detected) -> None:
    file.members.append(member)
    file.record.ties += [stable_id(tie) for tie in member.ties]
    if member.refusal:
        file.record.skipped.append((member.source.name, member.refusal))
    elif member.kind and member.kind.is_table:
        file.openrca.has_tables = True
    elif member.kind:
        file.openrca.agents.add(agent_of(member.source))


def _is_behind(memo: OpenRcaMemo, facts: TableFacts) -> bool:
    """Whether the tables say something else about a file's runs than when it was read."""
    return bool(memo.lookups) and memo.tables_said != facts.digest_for(memo.lookups)
