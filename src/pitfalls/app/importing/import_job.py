"""The import job: from paths to stored runs, with a report of what became of every file.

`import_paths` is the whole way, stage by stage. The command, the dashboard and `Workbench` all call it.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pitfalls
from pitfalls.app.importing.file_reading import Progress, bundles_of, read_runs
from pitfalls.app.importing.import_options import AnyPath, ImportOptions
from pitfalls.app.importing.import_report import ImportReport
from pitfalls.app.importing.input_files import InputFiles
from pitfalls.app.importing.rereading import files_read_together, reconcile
from pitfalls.app.importing.storing import Stored, add_ready, apply_changed_rules, revise_runs, rules_state
from pitfalls.app.importing.truth_joining import join_kept_truth, join_truth
from pitfalls.app.importing.worker_pool import WorkerPool
from pitfalls.app.judging.store_pitfalls import as_ruled
from pitfalls.importers import registry
from pitfalls.importers.files.listing import list_files
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.files.text import check_encoding
from pitfalls.importers.formats.mapped_fields import check_fields
from pitfalls.importers.truth.truth_columns import Layout
from pitfalls.importers.truth.truth_table import TruthTable, read_truth
from pitfalls.runs_db.runs.readings import ReadBy, partly_read, read_by_others, read_from, twins_among
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.run_names import Names, with_names

__all__ = [
    "ImportReport",
    "Progress",
    "check_options",
    "find_files",
    "import_files",
    "import_paths",
    "import_with",
    "rename_runs",
]

# What follows the store's path in the paths of the files that are kept beside it.
_BESIDE_THE_STORE = re.compile(
    r"|\.(lock|wal|new|new\.wal|format-\d+\.bak|job\.\w+|definitions\.toml|(replies|inbox)[/\\].*)"
)
_NAMING_OPTIONS = "--model, --domain, --config, --tag"


def import_paths(
    store: Store, paths: Sequence[AnyPath], *, progress: Progress | None = None, **given: Any
) -> ImportReport:
    """Import the runs in files, folders and archives, reading only the files that are new or changed.

    `given` are the fields of `ImportOptions`.
    """
    return import_with(store, paths, ImportOptions(**given), progress)


def import_with(
    store: Store, paths: Sequence[AnyPath], options: ImportOptions, progress: Progress | None
) -> ImportReport:
    check_options(options, has_runs=bool(paths))
    truth_table = _read_truth(options, paths)  # first, so that a bad one stops everything
    notes = Notes()
    sources = find_files(store, paths, options, notes)
    if not options.dry_run:
        report, _ = _import(store, sources, truth_table, options, notes, progress or _show_nothing)
        return report

    from pitfalls.app.importing.previewing import preview, scratch_copy  # only a dry run needs to print tables

    with scratch_copy(store) as copy:
        report, run_ids = _import(copy, sources, truth_table, options, notes, progress or _show_nothing)
        return replace(report, dry_run=True, preview=preview(copy, run_ids if paths else None))


def import_files(
    store: Store,
    files: Sequence[Source],
    options: ImportOptions,
    notes: Notes,
    progress: Progress | None,
    *,
    once: bool = False,
) -> ImportReport:
    """Import files that a feed has found. With `once` they will not come again as they are, so none is remembered."""
    report, _ = _import(store, files, None, options, notes, progress or _show_nothing, once=once)
    return report


def rename_runs(store: Store, names_by_run: Mapping[str, Names]) -> int:
    """Give stored runs the names that an import proposed for them. Gives how many changed."""
    return len(revise_runs(store, list(names_by_run), lambda run: with_names(run, names_by_run[run.id])))


def check_options(options: ImportOptions, *, has_runs: bool) -> None:
    """Refuse bad options before anything is stored."""
    check_encoding(options.encoding)
    _ = options.path_names, options.field_map  # making them checks them
    if has_runs:
        check_fields(options.map)
    elif options.tags:
        raise PitfallsError("--tag is for the runs that are imported, so name their files. A truth file can hold tags.")


def _read_truth(options: ImportOptions, paths: Sequence[AnyPath]) -> TruthTable | None:
    if not options.truth:
        return None
    layout = Layout() if paths else Layout(options.path_names, options.field_map)
    return read_truth(Path(options.truth), options.encoding, layout)


def find_files(store: Store, paths: Sequence[AnyPath], options: ImportOptions, notes: Notes) -> list[Source]:
    """Every file under the paths, but for the truth's and the store's own."""
    truth_path = Path(options.truth).absolute() if options.truth else None
    store_path = str(store.path)
    sources = []
    for source in list_files(map(Path, paths), notes, options.encoding):
        path = str(source.path)
        is_the_stores = path.startswith(store_path) and _BESIDE_THE_STORE.fullmatch(path.removeprefix(store_path))
        if is_the_stores or source.path == truth_path:
            continue
        if options.shown_from:
            source = replace(source, name=source.name.removeprefix(f"{options.shown_from.as_posix()}/"))
        sources.append(source)
    return sources


def _import(
    store: Store,
    sources: Sequence[Source],
    truth_table: TruthTable | None,
    options: ImportOptions,
    listing_notes: Notes,
    progress: Progress,
    *,
    once: bool = False,
) -> tuple[ImportReport, set[str]]:
    """Gives the report, and the ids of the runs that the files hold."""
    with tempfile.TemporaryDirectory(prefix="pitfalls-") as scratch, WorkerPool() as pool:
        files = InputFiles(store, sources, _files_reader(store, options), pool, Path(scratch), options.field_map)
        files.open_changed()
        tables = files.read_openrca_tables(options.names_for_tables)
        earlier = read_by_others(store, options.reader) if files.opened and not once else []
        bundles = bundles_of(files, options, earlier)
        earlier = list(dict.fromkeys(earlier + read_from(store, files_read_together(bundles))))
        stored = add_ready(store, read_runs(files, bundles, tables, options, as_ruled(store), pool, progress))
    gone = reconcile(store, bundles, earlier, stored)
    stored.repeated |= twins_among(store, stored.added)

    for file in files.opened:
        file.record.runs = [stored.present_id(run_id) for run_id in stored.ids_by_file[file.source.name]]
    run_ids = set(chain.from_iterable(file.record.runs for file in files.all))
    report = _report(store, files, run_ids, stored, listing_notes)
    report.warnings += _remarks_on(stored, gone)
    _override_names(store, stored, options, report)
    is_settled = bool(stored.added) or not (report.to_rename or report.not_renamed)
    has_said_all = report.runs and is_settled and not report.misfits  # or the same import must say the same again
    if has_said_all and not once:
        files.remember(tables)

    report.ruled_again = apply_changed_rules(store, stored)
    if truth_table:
        report.warnings += truth_table.remarks
        joined = join_truth(store, truth_table)
        report.warnings.append((truth_table.file_name, str(joined)))
        report.with_truth = joined.matched
    report.warnings += join_kept_truth(store, stored.added | stored.completed)
    return report, run_ids


def _files_reader(store: Store, options: ImportOptions) -> str:
    """A digest of all that decides what comes of a file, besides the file itself."""
    installed_at = Path(pitfalls.__file__).stat().st_ctime_ns  # an install from git can keep its version numbers
    names = sorted(options.given_names.items()), sorted(options.tags.items()), options.names
    return stable_id(registry.versions(), installed_at, rules_state(store), names, options.reader, options.encoding)


def _show_nothing(_files_read: int, _files_in_all: int) -> None:
    pass


def _report(store: Store, files: InputFiles, run_ids: set[str], stored: Stored, listing_notes: Notes) -> ImportReport:
    """The files that were not read again count with what came of them last time."""
    skipped = list(listing_notes.skipped)
    for file in files.all:
        skipped += file.record.skipped
    return ImportReport(
        added=len(stored.added),
        completed=len(stored.completed),
        unchanged=len(run_ids - stored.added - stored.completed),
        secrets=stored.secrets,
        skipped=skipped,
        warnings=list(dict.fromkeys(files.warnings)),  # every run of an agent remarks on the same guess
        unread=[(run.source, run.what) for run in partly_read(store) if run.run_id in run_ids],
        repeated=len(stored.repeated),
        renamed=len(stored.renamed),
    )


def _remarks_on(stored: Stored, gone: Sequence[ReadBy]) -> list[tuple[str, str]]:
    """What the user has to know in order to trust the number of runs."""
    remarks = []
    for source, count in Counter(stored.repeated.values()).items():
        remark = "were added, though the store has their like under other names or from another file"
        remarks.append((source, f"{count:,} of its runs {remark}; if they are the same runs, remove one set"))
    for run in gone:
        remarks.append((run.source, f"it no longer gives the stored run {run.run_id}, which was kept"))
    if stored.joined:
        remark = f"{counted(stored.joined, 'stored run')} turned out to be part of another, which has their labels now"
        remarks.append(("read again", remark))
    return remarks


def _override_names(store: Store, stored: Stored, options: ImportOptions, report: ImportReport) -> None:
    """Names that the user gives are meant for the new runs. If there are none, they replace guesses and fill gaps."""
    proposed = {run_id: override.names for run_id, override in stored.overrides.items() if override.names}
    refused = {run_id for run_id, override in stored.overrides.items() if override.refused}
    # An import that is only repeated has no new runs either, but its names have had their use.
    were_for_others = bool(stored.added) or any(override.came_so for override in stored.overrides.values())
    if were_for_others:
        refused |= proposed.keys()
    elif options.asks_first:
        report.to_rename = proposed
    elif proposed:
        report.renamed += rename_runs(store, proposed)
        remark = f"replaced the guessed names of {len(proposed):,} stored runs; `pitfalls rename --undo` goes back"
        report.warnings.append((_NAMING_OPTIONS, remark))
    if refused:
        report.not_renamed = len(refused)
        report.warnings.append((_NAMING_OPTIONS, "named only the new runs; `pitfalls rename` changes stored ones"))
