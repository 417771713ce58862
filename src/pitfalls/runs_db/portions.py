"""Long reads, cut into portions of the runs. Each can be a unit of work of its own, so that nobody waits for long."""

import math
from collections.abc import Sequence

from pitfalls.runs_db.store import Store

_RUNS_IN_A_PORTION = 8000
_MOST_PORTIONS = 16  # each looks through whole tables, so more would make the work grow faster than the store


def portion_count(runs: int) -> int:
    return min(max(math.ceil(runs / _RUNS_IN_A_PORTION), 1), _MOST_PORTIONS)


def portions(store: Store) -> list[str]:
    """Conditions on `run_id`, of which every run meets exactly one."""
    with store.reading() as db:
        count = portion_count(db.value("SELECT count(*) FROM runs"))
    return [f"hash(run_id) % {count} = {number}" for number in range(count)]


def stored_together(store: Store, ids: Sequence[str]) -> list[list[str]]:
    """These runs, in groups that lie near each other in the file. Loading a run unpacks its neighbours' steps too."""
    query = f"""
        SELECT list(run_id)
        FROM runs
        WHERE run_id IN (SELECT unnest(?::VARCHAR[]))
        GROUP BY rowid // {_RUNS_IN_A_PORTION}"""
    with store.reading() as db:
        return db.column(query, [list(ids)])
