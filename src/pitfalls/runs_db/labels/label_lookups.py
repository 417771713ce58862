"""What `labels import` checks a file of labels against: which runs there are, and what was loaded before."""

from collections.abc import Collection

from pitfalls.runs_db.labels.label_rows import label_from_row
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.label import Label


def run_sources(store: Store) -> dict[str, str]:
    """The file that each run came from, by the run's id."""
    with store.reading() as db:
        return dict(db.rows("SELECT run_id, source FROM runs"))


def label_authors(store: Store) -> list[str]:
    with store.reading() as db:
        return db.column("SELECT DISTINCT author FROM labels ORDER BY author")


def label_histories(store: Store, run_ids: Collection[str], authors: Collection[str]) -> list[Label]:
    """Every label that these authors ever gave these runs, under their names in any letter case, oldest first."""
    query = """
        SELECT *
        FROM labels
        WHERE run_id IN (SELECT unnest(?::VARCHAR[]))
          AND lower(author) IN (SELECT lower(unnest(?::VARCHAR[])))
        ORDER BY label_id"""
    with store.reading() as db:
        rows = db.records(query, [list(run_ids), list(authors)])
    return [label_from_row(row) for row in rows]
