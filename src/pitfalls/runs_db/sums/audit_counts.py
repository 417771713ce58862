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
from pitfalls.runs_db.labels.verdicts import as_found
from pitfalls.runs_db.store import Store

if TYPE_CHECKING:
    import pandas as pd

# A query for the verdicts of the runs in `chosen`. A run without steps counts only where it is in the machine's rate.
_VERDICTS = """
    SELECT *, machine_label_id IN (SELECT label_id FROM labels WHERE certain) AS certain
    FROM verdicts
    JOIN chosen USING (run_id)
    WHERE has_steps OR machine_in_rate"""
# Expressions on those.
_SOURCE = """
    CASE WHEN machine_verdict = 'not_assessable' THEN machine_author || ' as not assessable'
         WHEN NOT machine_in_rate THEN 'no machine'
         WHEN machine_origin = 'judge' THEN 'judge ' || machine_author
         WHEN certain THEN 'certain rules'
         ELSE 'heuristic rules'
    END"""
_MACHINE_PRESENT = f"machine_in_rate AND {as_found('machine_verdict')} = 'present'"


def audit_findings(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """One row for each reviewed audit item: the columns `by`, and `pitfall stratum source machine_present found`."""
    where, parameters = filters.where()
    query = f"""
        WITH chosen AS ({_chosen_sql(by, f"{where} AND run_id IN ({REVIEWED})")})
        SELECT {group_keys(by)} pitfall, stratum, {_SOURCE} AS source, {_MACHINE_PRESENT} AS machine_present, found
        FROM ({_VERDICTS})
        JOIN ({people_sql(AUDIT_LABEL)}) USING (run_id, pitfall)"""
    with store.reading() as db:
        return db.frame(query, parameters)


def machine_counts(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """What the machine alone says, for each group, pitfall, stratum and source.

    Further columns: has_verdict (false for the runs that it left unlabelled or could not assess); runs; present;
    in_raw_rate (runs that the raw rate counts, perhaps through a person's label).
    """
    cell = f"{group_keys(by)} pitfall, stratum"
    where, parameters = filters.where()
    query = f"""
        WITH chosen AS MATERIALIZED ({_chosen_sql(by, where)}),
        -- Sources are named only after counting, which is twice as quick.
        kinds AS (
            SELECT {cell}, has_steps, machine_verdict, machine_origin, machine_author, machine_in_rate, certain,
                   count(*) AS size,
                   count(*) FILTER (in_rate) AS raw
            FROM ({_VERDICTS})
            GROUP BY ALL
        ),
        -- A run without any label has no row in `verdicts`. So all runs count as such, less those that have one.
        parts AS (
            SELECT {cell}, {_SOURCE} AS source, machine_in_rate AS has_verdict, size, raw,
                   if({_MACHINE_PRESENT}, size, 0) AS hits
            FROM kinds
            UNION ALL
            SELECT {cell}, 'no machine', false, size, 0, 0
            FROM (SELECT {group_keys(by)} stratum, count(*) AS size FROM chosen WHERE has_steps GROUP BY ALL)
            CROSS JOIN (SELECT DISTINCT pitfall FROM kinds)
            UNION ALL
            SELECT {cell}, 'no machine', false, -size, 0, 0
            FROM kinds
            WHERE has_steps
        )
        SELECT {cell}, source, has_verdict,
               sum(size)::BIGINT AS runs,
               sum(hits)::BIGINT AS present,
               sum(raw)::BIGINT AS in_raw_rate
        FROM parts
        GROUP BY ALL
        HAVING runs > 0
        ORDER BY ALL"""
    with store.reading() as db:
        return db.frame(query, parameters)


def machine_sums_by_case(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """For each group and pitfall, the arguments of stats.intervals.design_effect over the machine's verdicts."""
    keys = group_keys(by)
    where, parameters = filters.where()
    query = f"""
        WITH per_case AS (
            SELECT {keys} pitfall, count(*) AS size, count(*) FILTER ({_MACHINE_PRESENT}) AS hits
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


def _chosen_sql(by: str, where: str) -> str:
    """A query for the runs that meet `where`: the columns `by`, and `run_id has_steps stratum`."""
    return f"""
        WITH scopes AS (
            SELECT run_id, list(audit_id ORDER BY audit_id) AS audit_ids
            FROM audit_scopes
            WHERE audit_id IN (SELECT audit_id FROM audit_runs WHERE run_id IN ({REVIEWED}))
            GROUP BY ALL
        )
        SELECT {group_keys(by)} run_id, steps > 0 AS has_steps, hash(model, domain, config, audit_ids) AS stratum
        FROM {grouped_runs(by)} r
        LEFT JOIN scopes USING (run_id)
        WHERE {where}"""
