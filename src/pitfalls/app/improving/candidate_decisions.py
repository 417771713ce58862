"""What people do with candidates for new pitfalls: list, accept and reject them. `Workbench` calls these."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from pitfalls.app.judging.definitions_file import add_definitions
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.wordings import stored_entries
from pitfalls.runs_db.proposals.candidates import load_candidates, placed_notes, set_rejected
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.candidate import Candidate
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.own_pitfalls import Entries

_FEWEST_RUNS = 2  # a flaw that was noted once is no pattern
_WORDS = ("name", "category", "question", "counts", "does_not_count")
_COLUMNS = ["candidate", "status", "runs", *_WORDS, "author", "run_id", "step", "quote", "run_ids"]


def list_candidates(store: Store, filters: Filters = ALL_RUNS) -> pd.DataFrame:
    """One row a candidate with notes on two runs or more, the commonest first and the rejected last.

    `run_id`, `step` and `quote` give one example. The judge notes only a run's worst flaws, so `runs` is a floor.
    """
    with store.reading():
        candidates = load_candidates(store)
        notes = placed_notes(store, filters)
        accepted = _pitfall_ids(store)
    rows: list[dict[Any, Any]] = []
    for candidate in candidates:
        own = notes[notes["candidate"] == candidate.id]
        if len(own) >= _FEWEST_RUNS:
            example = own.iloc[0].to_dict()
            standing = {"status": _status(candidate, accepted), "runs": len(own), "run_ids": " ".join(own["run_id"])}
            rows.append(asdict(candidate) | example | standing)
    rows.sort(key=lambda row: (row["status"] == "rejected", -row["runs"]))
    return pd.DataFrame(rows, columns=_COLUMNS)


def accept_candidates(store: Store, ids: Sequence[str]) -> list[str]:
    """Writes them to the file of definitions. One that is there already keeps the wording that it has there."""
    accepted = _pitfall_ids(store)
    defined = stored_entries(store)
    entries: Entries = {}
    for candidate in find_candidates(store, ids):
        if candidate.id not in accepted:
            words = {key: str(getattr(candidate, key)) for key in _WORDS}
            entries[candidate.id] = defined[candidate.id] | {"enabled": True} if candidate.id in defined else words
    if not entries:
        return []
    changes = add_definitions(store, entries)
    set_rejected(store, list(entries), False)
    return changes


def reject_candidates(store: Store, ids: Sequence[str]) -> None:
    """An accepted one is switched off. It goes on collecting notes, so that it is not proposed again."""
    chosen = [candidate.id for candidate in find_candidates(store, ids)]
    defined = stored_entries(store)
    if taken_back := {name: defined[name] | {"enabled": False} for name in chosen if name in defined}:
        add_definitions(store, taken_back)
    set_rejected(store, chosen, True)


def find_candidates(store: Store, names: Sequence[str]) -> list[Candidate]:
    """By their ids or names, in any case."""
    known = {}
    for candidate in load_candidates(store):
        known[candidate.name.casefold()] = candidate
        known[candidate.id.casefold()] = candidate
    for name in names:
        if name.casefold() not in known:
            raise PitfallsError(f'There is no candidate "{name}". `pitfalls discover` lists them.')
    return [known[name.casefold()] for name in names]


def _pitfall_ids(store: Store) -> set[str]:
    return {pitfall.id for pitfall in catalogue(store)}


def _status(candidate: Candidate, accepted: Collection[str]) -> str:
    if candidate.id in accepted:
        return "accepted"
    return "rejected" if candidate.rejected else "proposed"
