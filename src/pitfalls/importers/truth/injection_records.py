"""What was injected: a table of the user's, or a dataset's own record. `app/causes/` reads them here."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from pitfalls.importers.files.csv_tables import read_table
from pitfalls.importers.files.json_values import as_name, as_objects, as_time, at
from pitfalls.importers.files.listing import unpacked
from pitfalls.importers.files.source import Notes, Source, cause_of
from pitfalls.importers.files.typed_times import days_come_first, read_time
from pitfalls.importers.truth.injections import injected_faults
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile
from pitfalls.taxonomy.injection import Injection
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE

_REQUIRED = ("case_id", "service", "kind", "start")
_ALIASES = {
    "case": "case_id",
    "component": "service",
    "fault_kind": "kind",
    "fault_type": "kind",
    "start_time": "start",
}
_ALIASES |= {"end_time": "end"}


def read_injection_table(path: Path) -> list[Injection]:
    """A CSV file or a workbook. Anything unclear refuses it whole."""
    notes = Notes()
    with _naming(path), unpacked([Source(path, path.name)], notes) as files:
        if not files:
            raise UnreadableFile(notes.skipped[0][1] if notes.skipped else "it is empty")
        rows = read_table(files[0].text(), _REQUIRED, aliases=_ALIASES)
        day_first = days_come_first([cells.get(name, "") for _, cells in rows for name in ("start", "end")])
        injections = []
        for line, cells in rows:
            try:
                injections.append(_of_row(cells, day_first))
            except UnreadableFile as error:
                raise UnreadableFile(f"line {line}: {error}") from None
        for case, count in Counter(injection.case_id for injection in injections).items():
            if count > 1:
                raise UnreadableFile(f'the case "{case}" has {count} rows; give each injection a case_id of its own')
        if not injections:
            raise UnreadableFile("it has no rows")
    return injections


def read_record(path: Path, recording: str) -> list[Injection]:
    """A dataset's own file, known by its name. A case is named as that dataset's other tools name it."""
    with _naming(path):
        text = Source(path, path.name).text()
        if path.name == "inject_time.txt":
            service, _, kind = path.resolve().parent.parent.name.rpartition("_")
            return [Injection(case_id=recording, service=service, kind=kind, start=_time(text.strip()))]
        if path.name == "injection.json":
            return _of_openrca2(json.loads(text), path.with_name("env.json"), recording)
        if path.name == "record.csv":
            return _of_openrca(text)
        return _of_nezha(json.loads(text))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (UnreadableFile, OSError) as error:
        raise PitfallsError(f"{path}: {cause_of(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise PitfallsError(f"{path} is not valid JSON: {error}.") from None


def _of_row(cells: dict[str, str], day_first: bool | None) -> Injection:
    for name in _REQUIRED:
        if not cells[name]:
            raise UnreadableFile(f"the {name} is empty")
    start = _time(cells["start"], day_first)
    end = _time(cells["end"], day_first) if cells.get("end") else None
    if end and end <= start:
        raise UnreadableFile("the end is not after the start")
    return Injection(case_id=cells["case_id"], service=cells["service"], kind=cells["kind"], start=start, end=end)


def _time(text: str, day_first: bool | None = None, zone: tzinfo = UTC) -> datetime:
    time = read_time(text, day_first)
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _of_nezha(by_hour: object) -> list[Injection]:
    """`inject_time` is in UTC. The `inject_timestamp` beside it is often hours off."""
    injections = []
    for listed in by_hour.values() if isinstance(by_hour, dict) else [by_hour]:
        for fault in as_objects(listed):
            start = _time(as_name(fault.get("inject_time")))
            pod, kind = as_name(fault.get("inject_pod")), as_name(fault.get("inject_type"))
            injections.append(Injection(case_id=f"{start:%Y-%m-%d_%H%M%S}", service=pod, kind=kind, start=start))
    return injections


def _of_openrca(text: str) -> list[Injection]:
    """Row n is case n. Its `datetime` is in UTC+8."""
    injections = []
    for number, (_, cells) in enumerate(read_table(text, ("component", "reason"))):
        start = _time(cells.get("timestamp") or cells.get("datetime", ""), zone=OPENRCA_ZONE)
        injections.append(Injection(case_id=str(number), service=cells["component"], kind=cells["reason"], start=start))
    return injections


def _of_openrca2(record: object, env_file: Path, case: str) -> list[Injection]:
    """The times are those of env.json, where it has them. Of several faults in one case, each gets a number."""
    env = json.loads(Source(env_file, env_file.name).text()) if env_file.exists() else {}
    times = []
    for in_env, in_record in (("ABNORMAL_START", "start_time"), ("ABNORMAL_END", "end_time")):
        time = _time(as_name(at(env, in_env))) if at(env, in_env) else as_time(at(record, in_record))
        times.append(time.replace(tzinfo=time.tzinfo or UTC) if time else None)
    start, end = times
    faults = injected_faults(record)
    if not start or not faults:
        raise UnreadableFile("it does not say what was injected, or when")
    injections = []
    for fault in faults:
        what = {"service": fault["service"], "kind": fault["fault_kind"], "other_end": fault["target_service"]}
        injections.append(Injection(case_id=case, start=start, end=end, **what))
    if len(injections) == 1:
        return injections
    return [replace(injection, case_id=f"{case}.{number}") for number, injection in enumerate(injections, 1)]
