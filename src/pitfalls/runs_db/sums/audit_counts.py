"""The counts behind corrected rates: what the machine said of all runs, and what people found in the audited ones.

`app/review/corrected_rates.py` hands them to `stats.vouching`. Only reviewed runs play a part in them, so drawing or
withdrawing others moves no figure.

A *stratum* is the runs of one model, domain and config that the same narrowed audits could draw. A *source* is one
judge, the certain rules or the heuristic rules.
"""

from typing import TYPE_CHECKING

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import group_keys, grouped_runs
from pitfalls.runs_db.labels.audits import AUDIT_LABEL, REVIEWED, people_sql
from pitfalls.runs_db.store import Store

if TYPE_CHECKING:
    import pandas as pd

_SOURCE = """
    CASE WHEN machine_verdict = 'not_assessable' THEN machine_author || ' as not assessable'
         WHEN machine_in_rate IS NOT TRUE THEN 'no machine'
         WHEN machine_origin = 'judge' THEN 'judge ' || machine_author
         WHEN machine_label_id IN (SELECT label_id FROM labels WHERE certain) THEN 'certain rules'
         ELSE 'heuristic rules'
    END"""


def audit_findings(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """One row for each reviewed audit item: the columns `by`, and `pitfall stratum source machine_present found`."""
    where, parameters = filters.where()
    query = f"""
        SELECT {group_keys(by)} pitfall, stratum, source, machine_present, found
        FROM ({_items_sql(by, f"{where} AND run_id IN ({REVIEWED})")})
        JOIN ({people_sql(AUDIT_LABEL)}) USING (run_id, pitfall)"""
    with store.reading() as db:
        return db.frame(query, parameters)


def machine_counts(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """What the machine alone says, for each group, audited pitfall, stratum and source.

    Further columns: has_verdict (false for the runs that it left unlabelled or could not assess); runs; present;
    in_raw_rate (runs that the raw rate counts, perhaps through a person's label).
    """
    where, parameters = filters.where()
    query = f"""
        SELECT {group_keys(by)} pitfall, stratum, source, has_verdict,
               count(*) AS runs,
               count(*) FILTER (machine_present) AS present,
               count(*) FILTER (in_rate) AS in_raw_rate
        FROM ({_items_sql(by, where)})
        GROUP BY ALL
        ORDER BY ALL"""
    with store.reading() as db:
        return db.frame(query, parameters)


def machine_sums_by_case(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """For each group and pitfall, the arguments of stats.intervals.design_effect over the machine's verdicts."""
    keys = group_keys(by)
    where, parameters = filters.where()
    query = f"""
        WITH per_case AS (
            SELECT {keys} pitfall, count(*) AS size, count(*) FILTER (machine_verdict = 'present') AS hits
            FROM {grouped_runs(by)} r
            JOIN verdicts USING (run_id)
            WHERE machine_in_rate AND {where}
            GROUP BY {keys} pitfall, case_key
        )
        SELECT {keys} pitfall,
               sum(hits) AS present,
               sum(size) AS total,
               sum(hits * hits) AS present_sq,
               sum(hits * size) AS "cross",
               sum(size * size) AS total_sq
        FROM per_case
        GROUP BY ALL"""
    with store.reading() as db:
        return db.frame(query, parameters)


def _items_sql(by: str, where: str) -> str:
    """A query with a row for each audited pitfall of each run that has steps, or a verdict in a rate."""
    keys = group_keys(by)
    return f"""
        WITH scopes AS (
            SELECT run_id, list(audit_id ORDER BY audit_id) AS audit_ids
            FROM audit_scopes
            WHERE audit_id IN (SELECT audit_id FROM audit_runs WHERE run_id IN ({REVIEWED}))
            GROUP BY ALL
        ),
        chosen AS (
            SELECT {keys} run_id, steps, hash(model, domain, config, audit_ids) AS stratum
            FROM {grouped_runs(by)} r
            LEFT JOIN scopes USING (run_id)
            WHERE {where}
        )
        SELECT {keys} run_id, pitfall, stratum, in_rate,
               {_SOURCE} AS source,
               machine_in_rate IS TRUE AS has_verdict,
               has_verdict AND machine_verdict = 'present' AS machine_present
        FROM chosen
        CROSS JOIN (SELECT DISTINCT pitfall FROM labels WHERE {AUDIT_LABEL})
        LEFT JOIN verdicts USING (run_id, pitfall)
        WHERE steps > 0 OR machine_in_rate"""
