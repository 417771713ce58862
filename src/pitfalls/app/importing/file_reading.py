"""From opened files to runs that are ready to store. The stage of `import_job` that workers share."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice

from pitfalls.app.importing.import_options import ImportOptions
from pitfalls.app.importing.input_files import FILES_IN_A_TASK, InputFile, InputFiles
from pitfalls.app.importing.naming import Namer
from pitfalls.app.importing.preparing import Ready, characters_in, made_ready
from pitfalls.app.importing.worker_pool import WorkerPool
from pitfalls.importers.detection import UNCLAIMED, Detected, tied_together
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.formats.mapped_fields import mapped_names
from pitfalls.importers.formats.mapped_records import read_mapped
from pitfalls.importers.formats.openrca.joining import Joiner
from pitfalls.importers.formats.openrca.table_reading import Lookup, TableFacts, Tables
from pitfalls.importers.registry import Format, formats
from pitfalls.runs_db.runs.readings import ReadBy
from pitfalls.taxonomy.identity import MAPPED, Arrival, Evidence, content_digest
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run_names import CameWith, all_names, is_named

Progress = Callable[[int, int], None]  # (files read, files in all)

BYTES_IN_A_TASK = 4 * 2**20
# A worker hands over all of a task's runs at once. A larger task is read in this process, a few runs at a time.
MOST_BYTES_FOR_A_WORKER = 48 * 2**20
# Of one run. Finding its words can take forty bytes of memory for each character.
MOST_CHARACTERS = 50_000_000
MOST_STEPS = 100_000
_RUNS_IN_A_PIECE = 50
_LONGEST_NAME = 80
_DIGEST_LENGTH = 16


@dataclass(frozen=True, slots=True)
class Bundle:
    """Plain files of one format that have to be read together."""

    members: list[Detected]
    holder: str  # the name of the input file that what comes of them is recorded with
    changed: datetime  # when one of them last did, in UTC


@dataclass(slots=True)
class Task:
    """As many bundles as are worth one trip to a worker."""

    bundles: list[Bundle] = field(default_factory=list)
    files: int = 0
    size: int = 0  # bytes


@dataclass(frozen=True, slots=True)
class Piece:
    """Some of a bundle's runs. Its last piece has the notes and the lookups."""

    holder: str
    runs: list[Ready]
    files_read: int  # since the piece before
    skipped: Sequence[tuple[str, str]] = ()
    warnings: Sequence[tuple[str, str]] = ()
    lookups: Sequence[Lookup] = ()


@dataclass(frozen=True, slots=True)
class Context:
    """All that reading needs besides the files. A worker is sent it with each task."""

    options: ImportOptions
    pitfalls: Sequence[Pitfall]
    openrca: TableFacts | None


def read_runs(
    files: InputFiles,
    bundles: Sequence[Bundle],
    tables: Tables | None,
    options: ImportOptions,
    pitfalls: Sequence[Pitfall],
    pool: WorkerPool,
    progress: Progress,
) -> Iterator[Ready]:
    """The runs in the opened files, in an order that does not depend on the workers. Their notes go to `files`."""
    context = Context(options, pitfalls, tables.facts if tables else None)
    tasks = _tasks(bundles)
    by_name = {file.source.name: file for file in files.opened}
    files_in_all = sum(len(file.members) for file in files.opened)
    files_read = files_in_all - sum(task.files for task in tasks)  # the tables, and those that no format wants
    for piece in _pieces(tasks, context, pool):
        holder = by_name[piece.holder]
        holder.record.skipped += piece.skipped
        holder.openrca.lookups += piece.lookups
        files.warnings += piece.warnings
        files_read += piece.files_read
        progress(min(files_read, files_in_all), files_in_all)
        yield from piece.runs

    tables_file = files.first_with_tables
    if tables and tables_file:
        notes = Notes(warnings=files.warnings)
        namer = Namer(options, notes)
        joiner = Joiner(tables.facts, options.given_names, notes)
        for arrival in joiner.unlogged_arrivals(tables.rows, files.lookups()):
            yield made_ready(namer.named(arrival), pitfalls, tables_file.source.name)
    if files_in_all:
        progress(files_in_all, files_in_all)


def bundles_of(files: InputFiles, options: ImportOptions, earlier: Sequence[ReadBy]) -> list[Bundle]:
    """What there is to read: OpenRCA's first, and then each format's in its turn.

    `earlier` are the stored runs of other readers. A file that was read with a map is not read without one.
    """
    mapped_earlier = {run.source: run.reader for run in earlier if MAPPED in run.reader and not options.map}
    held: list[tuple[Detected, InputFile]] = []
    for file in files.opened:
        for member in file.members:
            name = member.source.name
            is_table = member.kind is not None and member.kind.is_table
            if member.kind and options.map:
                files.warnings.append((name, "--map does not apply to OpenRCA's files"))
            if member.refusal or is_table:
                continue
            if name in mapped_earlier:
                _, _, expressions = mapped_earlier[name].partition(MAPPED)
                file.record.skipped.append((name, f"its stored runs were read with{MAPPED}{expressions}; give a map"))
            else:
                held.append((member, file))
    groups = tied_together(held, ties_of=lambda pair: pair[0].ties)
    return sorted(map(_bundle, groups), key=_turn)


def _bundle(group: Sequence[tuple[Detected, InputFile]]) -> Bundle:
    members = [member for member, _ in group]
    holders = [holder for _, holder in group]
    changed_ns = max(max(holder.record.modified_ns, holder.record.changed_ns) for holder in holders)
    changed = datetime.fromtimestamp(changed_ns / 1e9, UTC).replace(tzinfo=None)
    return Bundle(members, holders[0].source.name, changed)


def _turn(bundle: Bundle) -> int:
    format_number = bundle.members[0].format_number
    return -1 if format_number is None else format_number


def _tasks(bundles: Sequence[Bundle]) -> list[Task]:
    tasks: list[Task] = []
    for bundle in bundles:
        if not tasks or tasks[-1].size >= BYTES_IN_A_TASK or tasks[-1].files >= FILES_IN_A_TASK:
            tasks.append(Task())
        task = tasks[-1]
        task.bundles.append(bundle)
        for member in bundle.members:
            task.files += 1
            with suppress(OSError):  # reading it will say why
                task.size += member.source.path.stat().st_size
    return tasks


def _pieces(tasks: Sequence[Task], context: Context, pool: WorkerPool) -> Iterator[Piece]:
    small_tasks = [task for task in tasks if task.size <= MOST_BYTES_FOR_A_WORKER]
    results = pool.map(partial(_read_whole_task, context), small_tasks)
    for task in tasks:
        if task.size <= MOST_BYTES_FOR_A_WORKER:
            yield from next(results)
        else:
            yield from _read_task(context, task)


def _read_whole_task(context: Context, task: Task) -> list[Piece]:
    return list(_read_task(context, task))


def _read_task(context: Context, task: Task) -> Iterator[Piece]:
    known_formats = formats()
    for bundle in task.bundles:
        yield from _read_bundle(context, bundle, known_formats)


def _read_bundle(context: Context, bundle: Bundle, known_formats: Sequence[Format]) -> Iterator[Piece]:
    newly_read: list[int] = []
    notes = Notes(on_read=newly_read.append)
    lookups: list[Lookup] = []
    format_number = bundle.members[0].format_number
    if format_number is None:
        arrivals = _openrca_arrivals(context, bundle, notes, lookups)
    else:
        its_format = None if format_number == UNCLAIMED else known_formats[format_number]
        arrivals = _arrivals(its_format, bundle, context.options, notes)

    arrivals = _within_limits(arrivals, notes)
    namer = Namer(context.options, notes)
    while some := list(islice(arrivals, _RUNS_IN_A_PIECE)):
        runs = [made_ready(namer.named(arrival), context.pitfalls, bundle.holder) for arrival in some]
        yield Piece(bundle.holder, runs, sum(newly_read))
        newly_read.clear()
    for member in bundle.members:
        notes.name_encoding(member.source)
    yield Piece(bundle.holder, [], sum(newly_read), notes.skipped, notes.warnings, lookups)


def _within_limits(arrivals: Iterator[Arrival], notes: Notes) -> Iterator[Arrival]:
    for arrival in arrivals:
        run = arrival.run
        if len(run.steps) > MOST_STEPS:
            excess = f"more than {MOST_STEPS:,} steps"
        elif characters_in(run) > MOST_CHARACTERS:
            excess = f"more than {MOST_CHARACTERS:,} characters"
        else:
            yield arrival
            continue
        notes.skipped.append((run.source, f"its run of case {run.case_id[:_LONGEST_NAME]} has {excess}"))


def _openrca_arrivals(context: Context, bundle: Bundle, notes: Notes, lookups: list[Lookup]) -> Iterator[Arrival]:
    assert context.openrca is not None
    run_files = [(member.source, member.kind) for member in bundle.members if member.kind]
    joiner = Joiner(context.openrca, context.options.given_names, notes)
    for arrival in joiner.logged_arrivals(run_files, lookups):
        came_with = CameWith(files={arrival.run.source: ""}, reader=context.options.formats_version)
        yield replace(arrival, came_with=came_with, file_changed=bundle.changed)


def _arrivals(its_format: Format | None, bundle: Bundle, options: ImportOptions, notes: Notes) -> Iterator[Arrival]:
    """The runs of a format other than OpenRCA's, or of none. Each is known by its id, or else by its content."""
    sources = {member.source.name: member.source for member in bundle.members}
    digest_of = cache(lambda name: _digest(sources[name]) if name in sources else "")
    importer = its_format.importer if its_format else None
    if field_map := options.field_map:
        runs = read_mapped(importer, list(sources.values()), field_map, notes)
    else:
        assert importer is not None
        runs = importer.read(list(sources.values()), notes)
    evidence = Evidence.ID if its_format and its_format.ids_are_proof else Evidence.OPENING
    mapped = mapped_names(options.map)
    for run in runs:
        run_id = run.id or stable_id(content_digest(run))
        yield Arrival(
            replace(run, id=run_id),
            keys=(stable_id(run_id),),
            evidence=evidence,
            start_may_differ=bool(its_format and its_format.starts_may_differ),
            came_with=CameWith(files={run.source: digest_of(run.source)}, reader=options.reader),
            overruling=frozenset(key for key in mapped if is_named(key, all_names(run).get(key))),
            file_changed=bundle.changed,
        )


def _digest(source: Source) -> str:
    """Tells a file that is imported again, or a copy of it, from one that merely has some equal lines."""
    try:
        with source.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError:
        return ""
