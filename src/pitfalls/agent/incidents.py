"""Writing synthetic incidents as a dataset in OpenRCA's layout, for `Workbench` and `pitfalls incidents`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from pitfalls.agent.dataset import MANIFEST
from pitfalls.agent.simulation import CALLS, EFFECTS, ENTRY, SECONDS, Incident, simulate
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE
from pitfalls.taxonomy.scoring.questions import asked_by

_FIRST_DAY = datetime(2024, 3, 4, tzinfo=OPENRCA_ZONE)
_HOURS = (1, 6, 13, 20)  # of each day's incidents; the first two fall on the day before in UTC
_TASKS = ("task_7", "task_6", "task_5", "task_4", "task_3", "task_2", "task_1")  # taken in turn
_WORDS_IN_QUESTION = {"time": "occurrence datetime", "component": "component", "reason": "reason"}
# OpenRCA's own scorer finds the truth by these very sentences.
_SCORING_POINTS = {
    "time": "The only root cause occurrence time is within 1 minutes (i.e., <=1min) of {datetime}\n",
    "component": "The only predicted root cause component is {component}\n",
    "reason": "The only predicted root cause reason is {reason}\n",
}


def write_incidents(folder: Path, count: int, seed: int = 0) -> None:
    """Fill a new or empty folder. Incident n depends on the seed and n alone, so a larger count extends a dataset."""
    with filling(folder):
        _write_dataset(folder, count, seed)


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """For writing a dataset to a folder, which has to be new or empty."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise PitfallsError(f"{folder} is not empty. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise PitfallsError(f"{folder}: {error.strerror}.") from error


def scoring_points(task: str, record: Mapping[str, object]) -> str:
    """What a row of query.csv says of the truth in this row of record.csv."""
    return "".join(_SCORING_POINTS[element].format(**record) for element in asked_by(task))


def _write_dataset(folder: Path, count: int, seed: int) -> None:
    manifest = {"name": f"synthetic/seed-{seed}", "synthetic": True, "components": [*CALLS], "reasons": [*EFFECTS]}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    records = []
    queries = []
    for row in range(count):
        rng = np.random.default_rng([seed, row])
        day, place_in_day = divmod(row, len(_HOURS))
        hour = _FIRST_DAY + timedelta(days=day, hours=_HOURS[place_in_day])
        incident = _draw_incident(hour, rng)
        _append_telemetry(folder / "telemetry" / f"{hour:%Y_%m_%d}", simulate(incident, rng))
        record = _record_row(incident, hour)
        records.append(record)
        queries.append(_query_row(_TASKS[row % len(_TASKS)], hour, record))
    pd.DataFrame(records).to_csv(folder / "record.csv", index=False)
    pd.DataFrame(queries).to_csv(folder / "query.csv", index=False)  # last, so that half a dataset is none


def _draw_incident(hour: datetime, rng: np.random.Generator) -> Incident:
    """A fault within the hour's second half. The first half shows what is normal."""
    minutes_past_half = int(rng.integers(3, 19))
    component = str(rng.choice([name for name in CALLS if name != ENTRY]))
    reason = str(rng.choice([*EFFECTS]))
    minutes_long = int(rng.integers(5, 9))
    start = SECONDS // 2 + 60 * minutes_past_half
    end = start + 60 * minutes_long
    return Incident(origin=int(hour.timestamp()), component=component, reason=reason, start=start, end=end)


def _append_telemetry(day_folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """The incidents of one day share its files."""
    for name, table in tables.items():
        path = day_folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, mode="a", header=not path.exists(), index=False)


def _record_row(incident: Incident, hour: datetime) -> dict[str, object]:
    """The truth, as a row of record.csv."""
    began = hour + timedelta(seconds=incident.start)
    return {
        "level": "pod",
        "component": incident.component,
        "timestamp": incident.origin + incident.start,
        "datetime": f"{began:%Y-%m-%d %H:%M:%S}",
        "reason": incident.reason,
    }


def _query_row(task: str, hour: datetime, record: Mapping[str, object]) -> dict[str, str]:
    """The question about the hour's second half and how to score it, as a row of query.csv."""
    asked = asked_by(task)
    wanted = _listed([_WORDS_IN_QUESTION[element] for element in asked])
    day = f"{hour:%B} {hour.day}, {hour.year}"
    window = f"between {hour:%H}:30 and {hour.hour + 1:02}:00"
    question = f"On {day}, {window}, the synthetic shop had one failure. Find the root cause's {wanted}."
    return {"task_index": task, "instruction": question, "scoring_points": scoring_points(task, record)}


def _listed(words: list[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    if not others:
        return last
    return f"{', '.join(others)} and {last}"
