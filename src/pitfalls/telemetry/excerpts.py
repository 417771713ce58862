"""A period of a recording as tables in OpenRCA's layout, which `layouts/openrca.py` reads again."""

from collections.abc import Iterator

import pandas as pd

from pitfalls.telemetry.layouts.openrca import FAULT_FREE
from pitfalls.telemetry.reading import Period, Telemetry
from pitfalls.telemetry.recording import Kind

_FILES = {
    Kind.SPANS: (
        "trace/trace_span",
        """round(time * 1e3, 3) AS timestamp, service AS cmdb_id, trace_id, span_id, parent_id AS parent_span,
           operation AS operation_name, (seconds * 1e6)::BIGINT AS duration,
           CASE failed WHEN true THEN 'error' WHEN false THEN 'ok' END AS status_code""",
    ),
    Kind.LOGS: (
        "log/log_service",
        """round(time, 3) AS timestamp, service AS cmdb_id, trace_id, span_id,
           if(is_error, 'error', 'other') AS log_name, text AS value""",
    ),
    Kind.METRICS: ("metric/metric_service", "time::BIGINT AS timestamp, service AS cmdb_id, name AS kpi_name, value"),
}
UNITS = "A span's duration is in microseconds."


def load_all(telemetry: Telemetry) -> None:
    for kind in _FILES:
        telemetry.load(kind)


def excerpt(telemetry: Telemetry, period: Period) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each file's name and rows, after `load_all`. What the dataset calls fault-free gets files of its own."""
    parts = {"": f"NOT fault_free AND {period.sql}", f"_{FAULT_FREE}": "fault_free"}
    for kind, (name, columns) in _FILES.items():
        for ending, where in parts.items():
            table = telemetry.db.execute(f"SELECT {columns} FROM {kind} WHERE {where} ORDER BY time").df()
            if not table.empty:
                yield f"{name}{ending}.csv", table
