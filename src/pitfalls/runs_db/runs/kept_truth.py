"""The rows of truth files, kept for runs that arrive later. `app/importing/truth_joining.py` writes and reads them."""

from collections.abc import Collection, Mapping

from pitfalls.runs_db.store import Store


def keep_truth(store: Store, file_name: str, entries: Mapping[str, str]) -> None:
    """`entries` are JSON, by what each is about. They replace the earlier ones that were about the same."""
    with store.writing() as db:
        db.execute("DELETE FROM kept_truth WHERE about IN (SELECT unnest(?::VARCHAR[]))", [list(entries)])
        number = db.next_number("kept_truth", "number")
        rows = [{"about": about, "number": number, "file": file_name, "entry": entries[about]} for about in entries]
        db.insert("kept_truth", rows)


def kept_truth(store: Store) -> list[tuple[str, list[str]]]:
    """Each file's name with its entries, the last loaded first."""
    with store.reading() as db:
        return db.rows("SELECT file, list(entry) FROM kept_truth GROUP BY number, file ORDER BY number DESC")


def without_truth(store: Store, run_ids: Collection[str]) -> list[str]:
    query = "SELECT run_id FROM runs WHERE truth = 'null' AND run_id IN (SELECT unnest(?::VARCHAR[]))"
    with store.reading() as db:
        return db.column(query, [list(run_ids)])
