"""When the runs were made, and when their config changed. Trends and comparisons read it."""

from datetime import datetime
from typing import NamedTuple

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import group_keys, grouped_runs
from pitfalls.runs_db.store import Store

_MOST_CHANGES = 8


class Timeline(NamedTuple):
    first: datetime | None  # the earliest start; None if no run has one
    last: datetime | None
    undated: int  # runs without a start


class ConfigChange(NamedTuple):
    time: datetime
    config: str  # the one that ran from then on


def timeline(store: Store, filters: Filters) -> Timeline:
    where, parameters = filters.where()
    query = f"SELECT min(started), max(started), count(*) - count(started) FROM runs r WHERE {where}"
    with store.reading() as db:
        return Timeline(*db.rows(query, parameters)[0])


def config_changes(store: Store, filters: Filters) -> list[ConfigChange]:
    """Each run whose config is not that of the run before. Where configs take turns, only each one's first run."""
    where, parameters = filters.where()
    query = f"""
        WITH ordered AS (
            SELECT started, config,
                   config <> lag(config) OVER (ORDER BY started, config) AS is_change,
                   row_number() OVER (PARTITION BY config ORDER BY started) = 1 AS is_first
            FROM runs r
            WHERE started IS NOT NULL AND {where}
        )
        SELECT started, config
        FROM ordered
        WHERE is_change
        QUALIFY is_first OR count(*) OVER () <= {_MOST_CHANGES}
        ORDER BY started DESC
        LIMIT {_MOST_CHANGES}"""
    with store.reading() as db:
        return [ConfigChange(*row) for row in reversed(db.rows(query, parameters))]


def latest_two(store: Store, by: str, filters: Filters) -> list[str]:
    """The two configs, models or values of a tag that began last, the earlier first. Else by import."""
    where, parameters = filters.where()
    query = f"""
        SELECT {group_keys(by)} min(started) AS began, min(imported) AS imported
        FROM {grouped_runs(by)} r
        JOIN (SELECT run_id, rowid AS imported FROM runs) USING (run_id)
        WHERE {where}
        GROUP BY ALL
        ORDER BY began DESC, imported DESC"""
    with store.reading() as db:
        names = [name for name in db.column(query, parameters) if name]
    return names[:2][::-1]
