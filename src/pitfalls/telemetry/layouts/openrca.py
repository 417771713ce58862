"""OpenRCA (microsoft/OpenRCA): `telemetry/<day>/` and `record.csv`. Each of its systems has other columns."""

from pathlib import Path

from pitfalls.telemetry.recording import CSV_TABLE, Kind, Recording, Source, header_of, says_error

FAULT_FREE = "normal"  # ends the names of such files in the datasets that `pitfalls incidents --from` writes

# Its times come in seconds, milliseconds or nanoseconds, which their size tells apart.
_SECONDS = "{0}::DOUBLE / CASE WHEN {0}::DOUBLE > 1e17 THEN 1e9 WHEN {0}::DOUBLE > 1e11 THEN 1e3 ELSE 1 END"
_TIME = _SECONDS.format("timestamp")
# Market names a pod, such as cartservice-1 or cartservice2-0, and in metrics its node before a dot.
_OF_POD = r"regexp_replace(cmdb_id, '^node-\d+\.|2?-\d+$', '', 'g')"
# A node is a component of its own, and each pod's metric stays a series of its own within its service.
_MEASURED = rf"if(regexp_full_match(cmdb_id, 'node-\d+'), cmdb_id, {_OF_POD})"
_METRIC = f"if({_MEASURED} = cmdb_id, kpi_name, kpi_name || ' at ' || cmdb_id)"
_HAS_FAILED = "lower(status_code) NOT IN ('0', 'ok', 'unset') AND NOT regexp_matches(status_code, '^[23]\\d\\d$')"
_TRACED = "trace_id, span_id"

# What to select from a file, by a heading that tells its columns. The first that fits counts.
_SELECTIONS = {
    Kind.SPANS: {
        "parent_span": f"""{_TIME}, {_OF_POD}, trace_id, span_id, parent_span, operation_name,
                           duration::DOUBLE / 1e6, {_HAS_FAILED}""",
        "elapsedTime": f"""{_SECONDS.format("startTime")}, if(callType = 'JDBC', dsName, cmdb_id), traceId, id, pid,
                           coalesce(serviceName, callType), elapsedTime::DOUBLE / 1e3, lower(success) = 'false'""",
        "round_trip_ms": f"{_TIME}, cmdb_id, trace_id, span_id, parent_id, '', round_trip_ms::DOUBLE / 1e3, NULL",
        "parent_id": f"{_TIME}, cmdb_id, trace_id, span_id, parent_id, '', duration::DOUBLE / 1e3, NULL",
    },
    Kind.LOGS: {
        "span_id": f"{_TIME}, cmdb_id, {_TRACED}, log_name = 'error', value",
        "message": f"{_TIME}, cmdb_id, NULL, NULL, level = 'ERROR', message",
        "value": f"{_TIME}, {_OF_POD}, NULL, NULL, {says_error('value')}, value",
    },
    Kind.METRICS: {
        "kpi_name": f"{_TIME}, {_MEASURED}, {_METRIC}, try_cast(value AS DOUBLE)",
        "bomc_id": f"{_TIME}, cmdb_id, name, try_cast(value AS DOUBLE)",
    },
}
_FOLDERS = {Kind.SPANS: "trace", Kind.LOGS: "log", Kind.METRICS: "metric"}


def recordings(folder: Path) -> list[Recording]:
    """One a day. Files of metrics with a column for each are summaries of the traces, and are left alone."""
    found = []
    for day in sorted(folder.glob("telemetry/*")):
        sources = []
        for kind, selections in _SELECTIONS.items():
            for file in sorted(day.glob(f"{_FOLDERS[kind]}/*.csv")):
                header = header_of(file)
                fitting = [selection for heading, selection in selections.items() if heading in header]
                is_summary = kind is Kind.METRICS and len(header) > 1 and header[0].isprintable()
                if fitting or not is_summary:  # another file is tried, so that it is named as unreadable
                    selection = (fitting or list(selections.values()))[0]
                    query = f"SELECT {selection} FROM {CSV_TABLE}"
                    sources.append(Source(kind, file, query, file.stem.endswith(FAULT_FREE)))
        if sources:
            found.append(Recording(day.name, sources, sorted(folder.glob("record.csv"))))
    return found
