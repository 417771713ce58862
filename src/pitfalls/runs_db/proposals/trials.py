"""Keeping the trials of `pitfalls evolve`, and finding the runs that were made with a harness."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import msgspec

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

NO_HARNESS = "off"  # the version of a run that was made without one


def load_trials(store: Store) -> list[Trial]:
    with store.reading() as db:
        return msgspec.convert(db.records("FROM trials ORDER BY dataset, number"), list[Trial])


def save_trial(store: Store, trial: Trial) -> None:
    with store.writing() as db:
        db.execute("DELETE FROM trials WHERE dataset = ? AND number = ?", [trial.dataset, trial.number])
        db.insert("trials", [asdict(trial)])


def driven_runs(store: Store, filters: Filters) -> "pd.DataFrame":
    """A row for each run that `pitfalls run` had an outside agent make, the oldest first.

    Columns: run_id, case_id, case_key, domain, config, synthetic, ending, agent, version, and model, which is empty
    where the agent chose it. A run that timed out may not say which that was, and still belongs with the others.
    """
    where, parameters = filters.where()
    query = f"""
        SELECT run_id, case_id, case_key, domain, config, synthetic, ending,
               settings ->> 'agent' AS agent, settings ->> 'harness' AS version,
               if((settings ->> 'model') = 'default', '', model) AS model
        FROM runs r
        WHERE {where} AND (settings ->> 'harness') IS NOT NULL AND (settings ->> 'agent') IS NOT NULL
        ORDER BY changed_at, run_id"""
    with store.reading() as db:
        return db.frame(query, parameters)
