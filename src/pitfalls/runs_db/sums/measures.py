"""What comparisons and findings in `app/results/` read: each run's measures, where pitfalls show, and cases' truths."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pitfalls.runs_db.connection import literal
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import group_keys, grouped_runs, groups
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.diagnosis import Truth, Window
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.pitfall import Pitfall

if TYPE_CHECKING:
    import pandas as pd

# 1 for a fully right run, 0 for another scored one, and NULL for the rest.
_ACCURACY = "CASE WHEN outcome <> 'unscored' THEN (outcome = 'right')::DOUBLE END"


class CaseTruth(NamedTuple):
    truth: Truth
    window: Window | None  # the time range that the question asks about
    dataset: str  # the part of its id before the last slash, or else its domain


def measured_runs(store: Store, filters: Filters, catalogue: Sequence[Pitfall]) -> "pd.DataFrame":
    """The table that stats.pairing describes. A record without steps has an unknown number of them.

    `cut_off` marks the runs that are unfinished, or that the model's API ended.
    """
    where, parameters = filters.where()
    pitfall_columns = [f'{_presence(pitfall)} AS "has_{pitfall.id}"' for pitfall in catalogue]
    query = f"""
        WITH chosen AS (
            SELECT rowid AS imported, run_id, case_key, model, config, outcome, steps, duration, tokens, cost, ending
            FROM runs r
            WHERE {where}
        ),
        by_run AS (
            SELECT imported, {", ".join(pitfall_columns)}
            FROM verdicts
            JOIN chosen USING (run_id)
            WHERE in_rate
            GROUP BY imported
        )
        SELECT run_id, case_key AS case_id, model, config,
               {_ACCURACY} AS accuracy,
               nullif(steps, 0)::DOUBLE AS steps,
               duration,
               tokens::DOUBLE AS tokens,
               cost,
               ending IN ('provider_error', 'unfinished') AS cut_off,
               by_run.* EXCLUDE (imported)
        FROM chosen
        LEFT JOIN by_run USING (imported)
        ORDER BY imported"""
    with store.reading() as db:
        return db.frame(query, parameters)


def _presence(pitfall: Pitfall) -> str:
    """An aggregate over a run's verdicts: 1, 0, or NULL where it has none on this pitfall."""
    return f"max(CASE WHEN pitfall = {literal(pitfall.id)} THEN verdict = 'present' END)::DOUBLE"


def judges(store: Store, filters: Filters) -> dict[str, set[str]]:
    """For each pitfall, the judges whose verdicts enter its rate; and under "accuracy", those that graded."""
    where, parameters = filters.where()
    query = f"""
        SELECT pitfall, list(DISTINCT machine_author)
        FROM verdicts
        JOIN runs r USING (run_id)
        WHERE in_rate AND machine_origin = 'judge' AND {where}
        GROUP BY pitfall"""
    with store.reading() as db:
        rows = db.rows(query, parameters)
    return {"accuracy" if pitfall == GRADE else pitfall: set(authors) for pitfall, authors in rows}


def step_figures(store: Store, filters: Filters) -> "pd.DataFrame":
    """Where each assessed pitfall shows.

    Columns: pitfall; located (runs whose label names a step); first_step, first_step_q1 and first_step_q3 (the median
    and quartiles of the first such step); steps (of all assessed runs); steps_present (at least one a present label).
    """
    where, parameters = filters.where()
    query = f"""
        WITH assessed AS (
            SELECT pitfall, steps,
                   CASE WHEN verdict = 'present' THEN first_step END AS step,
                   CASE WHEN verdict = 'present' THEN least(greatest(step_count, 1), steps) ELSE 0 END AS steps_hit
            FROM verdicts
            JOIN runs r USING (run_id)
            WHERE in_rate AND {where}
        )
        SELECT pitfall,
               count(step) AS located,
               median(step) AS first_step,
               quantile_cont(step, 0.25) AS first_step_q1,
               quantile_cont(step, 0.75) AS first_step_q3,
               sum(steps)::BIGINT AS steps,
               sum(steps_hit)::BIGINT AS steps_present
        FROM assessed
        GROUP BY pitfall"""
    with store.reading() as db:
        return db.frame(query, parameters)


def case_accuracy(store: Store, by: str, filters: Filters) -> "pd.DataFrame":
    """One row for each group and case that has a scored run. Columns: the groups, case_id, accuracy."""
    where, parameters = filters.where()
    query = f"""
        SELECT {group_keys(by)} case_key AS case_id, avg({_ACCURACY}) AS accuracy
        FROM {grouped_runs(by)} r
        WHERE outcome <> 'unscored' AND {where}
        GROUP BY ALL"""
    with store.reading() as db:
        return db.frame(query, parameters)


def case_truths(store: Store) -> dict[str, CaseTruth]:
    """By case. Where a case's runs differ, the fullest record counts: a complete truth, and then the longest."""
    query = """
        SELECT case_key,
               CASE WHEN contains(min(case_id), '/') THEN regexp_replace(min(case_id), '/[^/]*$', '')
                    ELSE min(domain) END,
               arg_max(truth, ((truth ->> 'complete') = 'true', length(truth), truth)),
               arg_max(time_window, (length(time_window), time_window))
        FROM runs
        WHERE truth <> 'null'
        GROUP BY case_key"""
    with store.reading() as db:
        rows = db.rows(query)
    truth_decoder = msgspec.json.Decoder(Truth)
    window_decoder = msgspec.json.Decoder(Window | None)
    by_case = {}
    for case_id, dataset, truth, window in rows:
        by_case[case_id] = CaseTruth(truth_decoder.decode(truth), window_decoder.decode(window), dataset)
    return by_case


def case_ids(store: Store, filters: Filters) -> list[str]:
    where, parameters = filters.where()
    with store.reading() as db:
        return db.column(f"SELECT DISTINCT case_key FROM runs r WHERE {where} ORDER BY case_key", parameters)


def closest_pair(store: Store, kind: str, filters: Filters) -> tuple[str, ...]:
    """The two configs, or models, that share the most cases, the earlier first. Empty when no two share any.

    `kind` is "config" or "model".
    """
    (column,) = groups(kind)
    where, parameters = filters.where()
    query = f"""
        WITH cases_run AS (
            SELECT DISTINCT {column} AS name, case_key
            FROM runs r
            WHERE {where}
        ),
        -- Where the runs do not say when they started, the order of import decides which is earlier.
        beginnings AS (
            SELECT {column} AS name, (min(started), min(rowid)) AS began
            FROM runs
            GROUP BY name
        ),
        dated AS (
            SELECT *
            FROM cases_run
            JOIN beginnings USING (name)
        )
        SELECT earlier.name, later.name
        FROM dated earlier
        JOIN dated later USING (case_key)
        WHERE earlier.began < later.began
        GROUP BY earlier.name, later.name, earlier.began, later.began
        ORDER BY count(*) DESC, earlier.began, later.began DESC
        LIMIT 1"""
    with store.reading() as db:
        rows = db.rows(query, parameters)
    return rows[0] if rows else ()
