"""Writing, renaming and removing runs. The import job and the commands of the same names call it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.labels.label_rows import now
from pitfalls.runs_db.labels.verdicts import refresh_verdicts
from pitfalls.runs_db.runs.among_runs import refresh_among_runs
from pitfalls.runs_db.runs.arrivals import ENTRY_COLUMNS, Entry, entry_of
from pitfalls.runs_db.runs.files_read import forget_files
from pitfalls.runs_db.runs.graded_scores import ever_graded
from pitfalls.runs_db.runs.run_rows import as_json, run_row, step_rows
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.identity import Arrival
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.run_names import UNNAMED, with_names

_THESE = "run_id IN (SELECT unnest(?))"
_RENAMES_SETTING = "renames"  # for each column, the present name of every name that was changed
_EVIDENCE = ("steps", "conclusion", "answer", "truth", "ending")  # when one of these changes, a judge is asked again


def write_entries(
    store: Store, entries: Sequence[Entry], words: Sequence[Mapping[str, str]], leaks: Collection[str]
) -> None:
    """Store the entries' runs, in place of the rows that they had.

    `words` has the `words_row` of each, and `leaks` the ids of those that read the truth.
    """
    with store.writing() as db:
        changed_earlier = _delete_rows(db, [entry.run_id for entry in entries if entry.before])
        time = now()
        runs = []
        steps = []
        for entry in entries:
            if entry.run is None:
                continue
            changed_at = changed_earlier[entry.run_id] if _same_evidence(entry.before, entry.run) else time
            facts = {"leak": entry.run_id in leaks, "changed_at": changed_at}
            runs.append(run_row(entry.run) | _identity_columns(entry) | facts)
            steps += step_rows(entry.run)
        db.insert("runs", runs)
        db.insert("steps", steps)
        db.insert("run_words", words)
        refresh_among_runs(db)
        if graded := ever_graded(db, changed_earlier):
            refresh_verdicts(db, graded)
        _absorb(store, [entry for entry in entries if entry.absorbed])


def write_came_with(store: Store, entries: Sequence[Entry]) -> None:
    """Store what these runs came with, and leave the rest of their rows alone."""
    if not entries:
        return
    ids = "\0".join(entry.run_id for entry in entries)  # DuckDB takes one string far quicker than a long list
    values = "\0".join(as_json(entry.known.came_with) for entry in entries)
    statement = """
        UPDATE runs SET came_with = given.value
        FROM (SELECT unnest(string_split(?, chr(0))) AS id, unnest(string_split(?, chr(0))) AS value) given
        WHERE run_id = given.id"""
    with store.writing() as db:
        db.execute(statement, [ids, values])


def entries_of(store: Store, runs: Sequence[Run]) -> list[Entry]:
    """The entries of stored runs, ready to be given a changed `run` and written."""
    by_id = {run.id: run for run in runs}
    with store.reading() as db:
        rows = db.records(f"SELECT {ENTRY_COLUMNS} FROM runs WHERE {_THESE}", [list(by_id)])
    entries = [entry_of(row) for row in rows]
    for entry in entries:
        entry.run = entry.before = by_id[entry.run_id]
    return entries


def stored_keys(store: Store, ids: Sequence[str]) -> dict[tuple[str, str, str], tuple[str, ...]]:
    """The keys of these runs, by (id, model, config)."""
    if not ids:
        return {}
    with store.reading() as db:
        rows = db.rows(f"SELECT run_id, model, config, keys FROM runs WHERE {_THESE}", [list(ids)])
    return {(run_id, model, config): tuple(keys.split()) for run_id, model, config, keys in rows}


def rename(store: Store, column: str, old: str, new: str) -> int:
    """Give a model, domain or config another name, which may be in use. Runs that arrive later get it too."""
    _check_renamable(column)
    if not new.strip():
        raise PitfallsError("The new name is empty.")
    with store.writing() as db:
        count: int = db.value(f"UPDATE runs SET {column} = ? WHERE {column} = ?", [new, old])
        if not count:
            raise PitfallsError(f'No run has the {column} "{old}".')
        renames = db.setting(_RENAMES_SETTING, {})
        renames[column] = _with_rename(renames.get(column, {}), old, new)
        db.set_setting(_RENAMES_SETTING, renames)
        refresh_among_runs(db)
        forget_files(store)
    return count


def undo_rename(store: Store, column: str, name: str) -> dict[str, int]:
    """Give the runs that were renamed to `name` the names that they came with. Gives how many got each."""
    _check_renamable(column)
    first_name = f"(came_with ->> '$.names.{column}')"
    were_renamed = f"{column} = ? AND {first_name} <> {column}"
    with store.writing() as db:
        counting = f"SELECT {first_name}, count(*) FROM runs WHERE {were_renamed} GROUP BY 1 ORDER BY 1"
        counts = dict(db.rows(counting, [name]))
        if not counts:
            raise PitfallsError(f'No run was renamed to the {column} "{name}".')
        db.execute(f"UPDATE runs SET {column} = {first_name} WHERE {were_renamed}", [name])
        renames = db.setting(_RENAMES_SETTING, {})
        renames[column] = {old: new for old, new in renames.get(column, {}).items() if new != name}
        db.set_setting(_RENAMES_SETTING, renames)
        refresh_among_runs(db)
        forget_files(store)
    return counts


def renamed(store: Store, runs: Sequence[Run], *, but: Collection[str]) -> list[Run]:
    """The runs with earlier renames applied, except to the columns in `but`."""
    renames = _renames(store)
    return [_after_renames(run, renames, but) for run in runs]


def following_renames(store: Store, arrivals: Sequence[Arrival]) -> Sequence[Arrival]:
    """The arrivals with earlier renames applied, except to the names that the user has just typed."""
    renames = _renames(store)
    if not renames:
        return arrivals
    renamed_arrivals = []
    for arrival in arrivals:
        typed = arrival.came_with.given - arrival.overruling
        renamed_arrivals.append(replace(arrival, run=_after_renames(arrival.run, renames, typed)))
    return renamed_arrivals


def count_human_labels(store: Store, ids: Sequence[str]) -> int:
    with store.reading() as db:
        return int(db.value(f"SELECT count(*) FROM labels WHERE origin = 'human' AND {_THESE}", [list(ids)]))


def remove_runs(store: Store, ids: Sequence[str]) -> None:
    """Delete runs, and every row of any table that is about them. Importing their files again brings them back."""
    with store.writing() as db:
        tables = db.rows(
            """SELECT table_name FROM duckdb_columns() JOIN duckdb_tables() USING (table_oid, table_name, database_name)
               WHERE database_name = 'store' AND column_name = 'run_id'"""
        )
        for (table,) in tables:
            db.execute(f"DELETE FROM {table} WHERE {_THESE}", [list(ids)])
        refresh_among_runs(db)
        forget_files(store)


def _delete_rows(db: Connection, ids: list[str]) -> dict[str, datetime]:
    """Make room for new versions of these runs. Gives the time at which each one's evidence last changed."""
    if not ids:
        return {}
    changed_at = dict(db.rows(f"SELECT run_id, changed_at FROM runs WHERE {_THESE}", [ids]))
    for table in ("runs", "steps", "run_words"):
        db.execute(f"DELETE FROM {table} WHERE {_THESE}", [ids])
    return changed_at


def _renames(store: Store) -> dict[str, dict[str, str]]:
    with store.reading() as db:
        return dict(db.setting(_RENAMES_SETTING, {}))


def _after_renames(run: Run, renames: Mapping[str, Mapping[str, str]], but: Collection[str]) -> Run:
    for column, present_names in renames.items():
        name = getattr(run, column)
        if column not in but and name in present_names:
            run = with_names(run, {column: present_names[name]})
    return run


def _check_renamable(column: str) -> None:
    if column not in UNNAMED:
        raise PitfallsError(f'Only a model, a domain or a config can be renamed, not a "{column}".')


def _identity_columns(entry: Entry) -> dict[str, Any]:
    keys = " ".join(sorted(entry.keys))
    return {"keys": keys, "slot": entry.slot, "digest": entry.digest, "came_with": as_json(entry.known.came_with)}


def _same_evidence(before: Run | None, run: Run) -> bool:
    return before is not None and all(getattr(before, part) == getattr(run, part) for part in _EVIDENCE)


def _absorb(store: Store, entries: Sequence[Entry]) -> None:
    """Remove the runs that turned out to be one of these, which take over their judges' and people's labels."""
    heirs: dict[str, str] = {}
    for entry in entries:
        heirs |= dict.fromkeys(entry.absorbed, entry.run_id)
    if not heirs:
        return
    statement = """
        UPDATE labels SET run_id = heirs.heir
        FROM (SELECT unnest(?) AS absorbed, unnest(?) AS heir) heirs
        WHERE run_id = heirs.absorbed AND origin <> 'rule'"""
    with store.writing() as db:
        db.execute(statement, [list(heirs), list(heirs.values())])
        remove_runs(store, list(heirs))
        refresh_verdicts(db, set(heirs.values()))


def _with_rename(present_names: Mapping[str, str], old: str, new: str) -> dict[str, str]:
    """After a to b and then b to c, both a and b lead to c. A name that is in use again leads nowhere."""
    updated = {old: new}
    for first_name, present_name in present_names.items():
        updated.setdefault(first_name, new if present_name == old else present_name)
    updated.pop(new, None)
    return updated
