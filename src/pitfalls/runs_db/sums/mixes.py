"""What some runs are made of, for telling what else differs between two sides. For `app/results/confounders.py`."""

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import TAG
from pitfalls.runs_db.store import Store

Mix = dict[tuple[str, str], float]  # the share of the runs, by (a name that `--by` takes, a value)


def mix_of(store: Store, filters: Filters) -> Mix:
    where, parameters = filters.where()
    of_names = f"""
        WITH chosen AS (SELECT model, domain, config, task, difficulty, tags FROM runs r WHERE {where}),
        named AS (
            UNPIVOT (SELECT * EXCLUDE (tags) FROM chosen) ON COLUMNS(*) INTO NAME name VALUE value
            UNION ALL
            SELECT '{TAG}' || tag.key, tag.value
            FROM (SELECT unnest(map_entries(tags::JSON::MAP(VARCHAR, VARCHAR))) AS tag FROM chosen)
        )
        SELECT name, value, count(*) / (SELECT count(*) FROM chosen)
        FROM named
        WHERE value <> ''
        GROUP BY name, value
        ORDER BY name, value"""
    with store.reading() as db:
        return {(name, value): share for name, value, share in db.rows(of_names, parameters)}
