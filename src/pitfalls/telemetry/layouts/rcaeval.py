"""RCAEval (phamquiluan/RCAEval): `<service>_<fault>/<repeat>/` with `inject_time.txt`, and in RE2 and RE3 traces."""

from pathlib import Path

from pitfalls.telemetry.recording import CSV_TABLE, Kind, Recording, Source, says_error, wide_metrics

# The status is gRPC's or HTTP's, written as a float.
_SPANS = f"""
    SELECT startTime::DOUBLE / 1e6, serviceName, traceID, spanID, parentSpanID, operationName, duration::DOUBLE / 1e6,
           statusCode::DOUBLE <> 0 AND statusCode::DOUBLE NOT BETWEEN 100 AND 399
    FROM {CSV_TABLE}"""
_LOGS = f"SELECT timestamp::DOUBLE / 1e9, container_name, NULL, NULL, {says_error('message')}, message FROM {CSV_TABLE}"
_METRICS = wide_metrics("time", "time", "split_part(name, '_', 1)", "name[strpos(name, '_') + 1 :]")  # as cart_cpu
_METRIC_FILES = ("simple_metrics.csv", "simple_data.csv", "metrics.csv", "data.csv")  # the first that is there


def recordings(folder: Path) -> list[Recording]:
    found = []
    for record in sorted(folder.rglob("inject_time.txt")):
        case = record.resolve().parent
        sources = [Source(Kind.SPANS, case / "traces.csv", _SPANS), Source(Kind.LOGS, case / "logs.csv", _LOGS)]
        metrics = [Source(Kind.METRICS, case / name, _METRICS) for name in _METRIC_FILES if (case / name).exists()]
        sources = [source for source in sources if source.file.exists()] + metrics[:1]
        found.append(Recording(f"{case.parent.name}_{case.name}", sources, [record]))
    return found
