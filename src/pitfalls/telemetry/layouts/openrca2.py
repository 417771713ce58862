"""OpenRCA 2.0 (OperationsPAI): a folder a case, with `normal_*.parquet`, `abnormal_*.parquet` and `injection.json`."""

from pathlib import Path

from pitfalls.telemetry.recording import Kind, Recording, Source

_QUERIES = {
    ("traces", Kind.SPANS): """
        SELECT epoch_us(time) / 1e6, service_name, trace_id, span_id, parent_span_id, span_name, duration / 1e9,
               lower("attr.status_code") LIKE '%error'
        FROM read_parquet(FILE)""",
    ("logs", Kind.LOGS): """
        SELECT epoch_us(time) / 1e6, service_name, trace_id, span_id,
               upper(level) IN ('ERROR', 'SEVERE', 'FATAL'), message
        FROM read_parquet(FILE)""",
    ("metrics", Kind.METRICS): "SELECT epoch_us(time) / 1e6, service_name, metric, value FROM read_parquet(FILE)",
}


def recordings(folder: Path) -> list[Recording]:
    found = []
    for case in sorted({file.parent for file in folder.rglob("abnormal_*.parquet")}):
        sources = []
        for (name, kind), query in _QUERIES.items():
            for period in ("normal", "abnormal"):
                file = case / f"{period}_{name}.parquet"
                if file.exists():
                    sources.append(Source(kind, file, query, fault_free=period == "normal"))
        found.append(Recording(case.name, sources, sorted(case.glob("injection.json"))))
    return found
