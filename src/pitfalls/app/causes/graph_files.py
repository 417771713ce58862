"""Verified paths as `causal_graph.json` files, which `import --truth` reads."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from pitfalls.app.user_files import replacing
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.injection import Effect
from pitfalls.telemetry.paths import Hop, Verification

_FILE = "causal_graph.json"
_MADE_BY = "pitfalls paths"
_MEASURES = {Effect.SLOW: "share of slow calls", Effect.FAILED: "share of failed calls"}


def write_graphs(folder: Path, by_case: Mapping[str, Verification]) -> None:
    """A case that is not verified gets no file, and loses one that an earlier call wrote. Other graphs are kept."""
    files = {case: folder / _folder_name(case) / _FILE for case in by_case}
    try:
        for file in files.values():
            if file.exists() and _MADE_BY.encode() not in file.read_bytes():
                raise PitfallsError(f"{file} is someone else's graph. Name another folder; nothing was written.")
        for case, found in by_case.items():
            if not found.verified:
                files[case].unlink(missing_ok=True)
                continue
            files[case].parent.mkdir(parents=True, exist_ok=True)
            with replacing(files[case]) as draft:
                draft.write_text(json.dumps(_graph(case, found), indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise PitfallsError(f"{error.filename or folder}: {error.strerror}.") from None


def _folder_name(case: str) -> str:
    """A level for each part between slashes, and never a way out of the folder."""
    return re.sub(r"(?:^|(?<=/))[./]|/$", lambda found: f"%{ord(found[0]):X}", quote(case, safe=" /"))


def _graph(case: str, found: Verification) -> dict[str, object]:
    """A file's folder names its case, where it can."""
    services = dict.fromkeys([found.service, *(end for hop in found.hops for end in (hop.cause, hop.effect))])
    fault = {"service": found.service, "fault_kind": found.injection.kind, "target_service": found.injection.other_end}
    return {
        **({} if _folder_name(case) == case and "/" not in case else {"case_id": case}),
        "faults": [{key: value for key, value in fault.items() if value}],
        "root_causes": [{"component": found.service, "verified_by": _MADE_BY}],
        "alarm_nodes": [{"component": service} for service in found.alarms],
        "nodes": [{"component": service} for service in services],
        "edges": [{"source": hop.cause, "target": hop.effect, "evidence": _evidence(hop)} for hop in found.hops],
    }


def _evidence(hop: Hop) -> dict[str, object]:
    counted = hop.departure
    start, end = (datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds") for time in counted.stretch)
    waits = {"wait_before": counted.wait_before, "wait_during": counted.wait_during}
    return {
        "measure": _MEASURES[counted.effect],
        "before": counted.affected_before / counted.calls_before,
        "during": counted.affected_during / counted.calls_during,
        "calls_before": counted.calls_before,
        "affected_before": counted.affected_before,
        "calls_during": counted.calls_during,
        "affected_during": counted.affected_during,
        **{name: None if math.isnan(seconds) else round(seconds, 6) for name, seconds in waits.items()},
        "p": counted.p,
        "start": start,
        "end": end,
        "query": hop.query,
    }
