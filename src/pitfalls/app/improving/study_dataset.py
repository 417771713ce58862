"""Reading the questions, the truth and the candidates of a dataset in OpenRCA's layout, for `study_setup.py`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec

from pitfalls.agent.dataset import MANIFEST, Case, Dataset, find_telemetry
from pitfalls.agent.telemetry_description import describe
from pitfalls.app.user_files import read_text
from pitfalls.importers.files.csv_tables import Row, parse_number, read_table
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth, Window
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile
from pitfalls.taxonomy.scoring.answer_scores import score_answer
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE, openrca_time
from pitfalls.taxonomy.scoring.questions import asked_by, parse_scoring_points, parse_window

_EPOCH_SECONDS = (1e9, 1e10)  # the years 2001 to 2286
_MOST_HINTS = 5


class _Manifest(msgspec.Struct, forbid_unknown_fields=True):
    """A dataset's optional dataset.json."""

    name: str = ""  # in place of the folder's
    synthetic: bool = False
    components: tuple[str, ...] | None = None  # the candidates that the model is told of
    reasons: tuple[str, ...] | None = None


def read_dataset(folder: Path, *, describing: bool = True) -> Dataset:
    """Where dataset.json lists no candidates, they are all the components and reasons that the truth names."""
    query_file = folder / "query.csv"
    if not query_file.is_file():
        raise PitfallsError(f"{folder} is not a dataset: it has no query.csv. {_hint(folder)}")
    manifest = _manifest(folder / MANIFEST)
    name = manifest.name or _name(folder.resolve())
    recorded = _recorded_faults(folder / "record.csv")
    queries = _rows(query_file, {"instruction"})
    if not queries:
        raise PitfallsError(f"{query_file} has no questions.")

    cases = []
    faults = list(recorded)
    for number, row in enumerate(queries):
        case = _case(f"{name}/{number}", row, recorded, number, query_file)
        cases.append(case)
        if case.truth:
            faults += case.truth.faults
    telemetry = find_telemetry(folder)
    return Dataset(
        name=name,
        cases=tuple(cases),
        components=_candidates(manifest.components, {fault.component for fault in faults}),
        reasons=_candidates(manifest.reasons, {fault.reason for fault in faults}),
        telemetry=telemetry,
        description=describe(telemetry) if describing else "",
        synthetic=manifest.synthetic,
    )


def read_lessons(path: Path) -> str:
    if lessons := read_text(path).strip():
        return lessons
    raise PitfallsError(f"{path} holds no lessons.")


def _hint(folder: Path) -> str:
    query_files = [*folder.glob("*/query.csv"), *folder.glob("*/*/query.csv")]
    datasets = sorted(str(path.parent) for path in query_files)
    if not datasets:
        return "`pitfalls incidents FOLDER` makes one to try."
    return f"Did you mean {' or '.join(datasets[:_MOST_HINTS])}?"


def _name(folder: Path) -> str:
    """OpenRCA's Market has two datasets, each a level further down."""
    return f"Market/{folder.name}" if folder.name.startswith("cloudbed-") else folder.name


def _manifest(path: Path) -> _Manifest:
    try:
        return msgspec.json.decode(read_text(path), type=_Manifest) if path.exists() else _Manifest()
    except msgspec.DecodeError as error:
        raise PitfallsError(f"{path}: {error}.") from error


def _rows(path: Path, required: Collection[str]) -> list[Row]:
    try:
        return read_table(read_text(path).replace("\N{NO-BREAK SPACE}", " "), required)
    except UnreadableFile as error:
        raise PitfallsError(f"{path}, {error}.") from error


def _recorded_faults(record_file: Path) -> list[Fault]:
    if not record_file.exists():
        return []
    return [_fault(row) for row in _rows(record_file, {"component", "reason"})]


def _fault(row: Row) -> Fault:
    time = openrca_time(row.cells.get("datetime", ""))
    stamp = parse_number(row.cells.get("timestamp", "")) or 0
    earliest, latest = _EPOCH_SECONDS
    if time is None and earliest < stamp < latest:  # spreadsheets rewrite dates and leave numbers
        time = datetime.fromtimestamp(stamp, OPENRCA_ZONE).replace(tzinfo=None)
    return Fault(time=time, component=row.cells["component"], reason=row.cells["reason"])


def _case(case_id: str, row: Row, recorded: Sequence[Fault], number: int, query_file: Path) -> Case:
    """Row `number` of query.csv, which goes with the same row of record.csv."""
    question = row.cells.get("instruction", "")
    task = row.cells.get("task_index", "")
    points = row.cells.get("scoring_points", "")
    if not question:
        raise PitfallsError(f"{query_file}, line {row.line}: the instruction is empty.")
    truth = parse_scoring_points(points)
    if points and not truth:
        raise PitfallsError(f"{query_file}, line {row.line}: the scoring points are not worded as OpenRCA's are.")

    window = parse_window(question)
    of_the_row = tuple(recorded[number : number + 1])
    in_the_window = _within(recorded, window)
    if truth:
        truth = _completed(truth, [of_the_row, in_the_window])
    elif faults := in_the_window if window else of_the_row:
        truth = Truth(faults=faults, asked=asked_by(task))
    return Case(id=case_id, task=task, question=question, window=window, truth=truth)


def _completed(truth: Truth, recorded: Sequence[tuple[Fault, ...]]) -> Truth:
    """Scoring points name only what is asked for. The first of `recorded` that agrees with them adds the rest."""
    for faults in recorded:
        if score_answer(Answer(faults=faults), truth).value == 1:
            return replace(truth, faults=faults)
    return truth


def _within(recorded: Sequence[Fault], window: Window | None) -> tuple[Fault, ...]:
    if window is None:
        return ()
    inside = [fault for fault in recorded if fault.time and window.start <= fault.time < window.end]
    return tuple(dict.fromkeys(inside))


def _candidates(listed: tuple[str, ...] | None, true: set[str]) -> tuple[str, ...]:
    return tuple(sorted(true - {""})) if listed is None else listed
