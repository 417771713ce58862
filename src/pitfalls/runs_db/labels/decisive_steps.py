"""The decisive steps that count, as SQL for the queries that list, filter and count runs."""

from collections.abc import Sequence

from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE

# A condition on `runs`: those of which a decisive step can be asked.
FAILED_WITH_STEPS = "outcome IN ('wrong', 'partial') AND steps > 0"

DECISIVE_COLUMNS = "decisive_step, decisive_pitfall, decisive_reason"


def failed_among(store: Store, run_ids: Sequence[str]) -> set[str]:
    """Those of these runs of which a decisive step can be asked."""
    query = f"SELECT run_id FROM runs WHERE run_id IN (SELECT unnest(?::VARCHAR[])) AND {FAILED_WITH_STEPS}"
    with store.reading() as db:
        return set(db.column(query, [list(run_ids)]))


def decisive_steps_sql(database: str = "") -> str:
    """A query with a row for each failed run that was read for its decisive step: run_id, label_id, step and cause.

    The last two are NULL where a person found that no single step lost the run. A label stops counting when a
    corrected truth makes its run right. `database` stands before each table's name.
    """
    return f"""
        SELECT run_id, label_id,
               CASE WHEN verdict = 'present' THEN coalesce(first_step, steps) END AS step,
               CASE WHEN verdict = 'present' THEN nullif(cause, '') END AS cause
        FROM {database}verdicts
        JOIN {database}runs USING (run_id)
        WHERE pitfall = '{DECISIVE}' AND verdict <> 'not_assessable' AND {FAILED_WITH_STEPS}"""


def with_decisive(database: str = "") -> str:
    """What follows `FROM runs`, to give each run the DECISIVE_COLUMNS."""
    return f"""
        LEFT JOIN (
            SELECT decided.run_id, step AS decisive_step, decided.cause AS decisive_pitfall, reason AS decisive_reason
            FROM ({decisive_steps_sql(database)}) decided
            JOIN (FROM {database}labels WHERE pitfall = '{DECISIVE}') USING (label_id)
        ) USING (run_id)"""
