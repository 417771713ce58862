"""Nezha (IntelligentDDS/Nezha): `rca_data/<day>/` with its faults, and `construct_data/<day>/` without any."""

from pathlib import Path

from pitfalls.telemetry.recording import (
    CSV_TABLE,
    SERVICE_OF_POD,
    Kind,
    Recording,
    Source,
    header_of,
    says_error,
    wide_metrics,
)

_SERVICE = SERVICE_OF_POD.format("PodName")
_SPANS = f"""
    SELECT StartTimeUnixNano::BIGINT / 1e9, {_SERVICE}, TraceID, SpanID, ParentID, OperationName,
           (EndTimeUnixNano::BIGINT - StartTimeUnixNano::BIGINT) / 1e9, NULL
    FROM {CSV_TABLE}"""
_LOGS = f"SELECT TimeUnixNano::BIGINT / 1e9, {_SERVICE}, TraceID, SpanID, {says_error('Log')}, Log FROM {CSV_TABLE}"
_METRICS = {
    "PodName": wide_metrics("Time, TimeStamp, PodName", "TimeStamp", _SERVICE),
    "ServiceName": wide_metrics("Time, TimeStamp, ServiceName", "TimeStamp", "ServiceName"),
}


def recordings(folder: Path) -> list[Recording]:
    """All days are one, since a day's fault-free minute alone is a thin baseline."""
    sources = []
    for part, fault_free in (("construct_data", True), ("rca_data", False)):
        for kind, name, query in ((Kind.SPANS, "trace", _SPANS), (Kind.LOGS, "log", _LOGS)):
            files = sorted(folder.glob(f"{part}/*/{name}/*.csv"))
            sources += [Source(kind, file, query, fault_free) for file in files]
    for file in sorted(folder.glob("rca_data/*/metric/*.csv")):
        sources += [Source(Kind.METRICS, file, _METRICS[name]) for name in _METRICS if name in header_of(file)]
    records = sorted(folder.glob("rca_data/*/*fault_list.json"))
    return [Recording(folder.name, sources, records)] if sources else []
