"""What the telemetry said of each run's edges, kept for the run's page. `app/causes/checking_stories.py` writes it."""

from collections.abc import Mapping, Sequence

import msgspec

from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.edge_check import EdgeCheck
from pitfalls.taxonomy.run import Run


def keep_edge_checks(store: Store, checks: Mapping[str, Sequence[EdgeCheck]]) -> None:
    """By the run's id. They replace that run's earlier ones."""
    rows = [{"run_id": run_id, "checks": msgspec.json.encode(checks[run_id]).decode()} for run_id in checks]
    with store.writing() as db:
        db.execute("DELETE FROM edge_checks WHERE run_id IN (SELECT unnest(?::VARCHAR[]))", [list(checks)])
        db.insert("edge_checks", rows)


def edge_checks_of(store: Store, run: Run) -> list[EdgeCheck]:
    """Those of the edges that its answer still has."""
    with store.reading() as db:
        kept = db.column("SELECT checks FROM edge_checks WHERE run_id = ?", [run.id])
    checks = msgspec.json.decode(kept[0], type=list[EdgeCheck]) if kept else []
    return [check for check in checks if (check.cause, check.effect) in run.answer.edges]
