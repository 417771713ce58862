"""`pitfalls incidents --from`: injected faults as a dataset for `run`, in which only the telemetry tells the answer.

Every case has the same file names, a place in a shuffled order, and a range with margins of chance length.
The time is never asked for, since many datasets hold traces only around their faults.
"""

import json
import random
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import pandas as pd

from pitfalls.agent.dataset import MANIFEST
from pitfalls.agent.incidents import filling, scoring_points
from pitfalls.app.causes.graph_files import write_graphs
from pitfalls.app.causes.telemetry_folder import TelemetryFolder
from pitfalls.app.causes.verifying_paths import verify_all
from pitfalls.importers.secrets import mask_text
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE
from pitfalls.telemetry.baseline import GUARD
from pitfalls.telemetry.excerpts import UNITS, excerpt, load_all
from pitfalls.telemetry.paths import Verification, window_of
from pitfalls.telemetry.reading import Period

_TASK = "task_6"  # the component and the reason
_MINUTES_BEFORE = (4, 20)
_MINUTES_AFTER = (1, 8)
_TEXTS = ("value", "operation_name")  # the columns that can hold a secret


def write_real_incidents(
    folder: Path, source: Path, injections: Path | None, count: int | None, seed: int, unverified: bool
) -> list[str]:
    """Only faults with a verified path become cases, unless `unverified`. Gives what the user has to be told."""
    dataset = TelemetryFolder.at(source)
    with filling(folder):
        verifications = verify_all(dataset, injections)
        wanted = [each for each in verifications if each.verified or unverified]
        alone = [each for each in wanted if not _beside(each, verifications)]
        if not alone:
            raise PitfallsError(
                f"No fault in {source} has a verified path and its time to itself. See `pitfalls paths`."
            )
        chance = random.Random(seed)
        cases = chance.sample(alone, min(count or len(alone), len(alone)))
        ranges = [_range(case, verifications, chance) for case in cases]
        services = _write_telemetry(folder, dataset, cases, ranges)
        kinds = sorted({each.injection.kind for each in verifications})
        _write_questions(folder, cases, ranges, {"components": services, "reasons": kinds})

    notes = dataset.notes()
    if left_out := len(verifications) - len(wanted):
        notes.append(f"Left out, since `pitfalls paths` verifies no path for them: {left_out:,} faults.")
    if in_doubt := sum(not case.verified for case in cases):
        notes.append(f"Cases without a verified path, whose telemetry may not show the fault: {in_doubt:,}.")
    if crowded := len(wanted) - len(alone):
        notes.append(f"Left out, since another fault ran at the same time: {crowded:,} faults.")
    return [*notes, f"Wrote {len(cases):,} incidents, with their graphs in {folder / 'graphs'}."]


def _neighbours(case: Verification, everything: Sequence[Verification]) -> tuple[Period, list[Period]]:
    """The case's window, and those of the other faults in its recording."""
    known = [each.injection for each in everything if each.recording == case.recording]
    return window_of(case.injection, known), [window_of(other, known) for other in known if other != case.injection]


def _beside(case: Verification, everything: Sequence[Verification]) -> bool:
    window, others = _neighbours(case, everything)
    return any(window.overlaps(other) for other in others)


def _range(case: Verification, everything: Sequence[Verification], chance: random.Random) -> Period:
    """Whole minutes around the fault, short of any other."""
    window, others = _neighbours(case, everything)
    start = window.start - 60 * chance.randint(*_MINUTES_BEFORE)
    start = max([start, *(other.end + GUARD for other in others if other.start < window.start)])
    end = window.end + 60 * chance.randint(*_MINUTES_AFTER)
    end = min([end, *(other.start - GUARD for other in others if other.start > window.start)])
    return Period(min(start, window.start) // 60 * 60, -(-max(end, window.end) // 60) * 60)


def _write_telemetry(
    folder: Path, dataset: TelemetryFolder, cases: Sequence[Verification], ranges: Sequence[Period]
) -> list[str]:
    """Gives the services that the traces show."""
    services = {case.service for case in cases}
    for recording in dataset.recordings:
        numbers = [number for number, case in enumerate(cases) if case.recording == recording.name]
        if not numbers:
            continue
        with dataset.reading(recording, [ranges[number] for number in numbers]) as telemetry:
            load_all(telemetry)
            for number in numbers:
                for name, table in excerpt(telemetry, ranges[number]):
                    file = folder / "telemetry" / f"case_{number}" / name
                    file.parent.mkdir(parents=True, exist_ok=True)
                    _masked(table).to_csv(file, index=False)
                    services.update(table["cmdb_id"].unique() if "parent_span" in table else ())
    return sorted(services)


def _masked(table: pd.DataFrame) -> pd.DataFrame:
    for name in set(_TEXTS).intersection(table.select_dtypes(exclude="number")):
        table[name] = table[name].map({text: mask_text(text)[0] for text in table[name].dropna().unique()})
    return table


def _write_questions(
    folder: Path, cases: Sequence[Verification], ranges: Sequence[Period], candidates: dict[str, list[str]]
) -> None:
    name = folder.resolve().name
    (folder / MANIFEST).write_text(json.dumps({"name": name, **candidates}, indent=2) + "\n", encoding="utf-8")
    write_graphs(folder / "graphs", {f"{name}/{number}": case for number, case in enumerate(cases)})
    records = []
    queries = []
    for number, (case, period) in enumerate(zip(cases, ranges, strict=True)):
        began = case.injection.start.astimezone(OPENRCA_ZONE)
        record = {"level": "service", "component": case.service, "timestamp": int(began.timestamp())}
        record |= {"datetime": f"{began:%Y-%m-%d %H:%M:%S}", "reason": case.injection.kind}
        records.append(record)
        question = _question(number, period)
        queries.append({"task_index": _TASK, "instruction": question, "scoring_points": scoring_points(_TASK, record)})
    pd.DataFrame(records).to_csv(folder / "record.csv", index=False)
    pd.DataFrame(queries).to_csv(folder / "query.csv", index=False)  # last, so that half a dataset is none


def _question(number: int, period: Period) -> str:
    start, end = (datetime.fromtimestamp(time, OPENRCA_ZONE) for time in period)
    when = f"On {start:%B} {start.day}, {start.year}, between {start:%H:%M} and {end:%H:%M}"
    where = (
        f"Its telemetry is in telemetry/case_{number}, where any file named *_normal.csv is from a time without faults."
    )
    return f"{when}, the system had one failure. {where} {UNITS} Find the root cause's component and reason."
