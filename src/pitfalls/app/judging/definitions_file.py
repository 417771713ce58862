"""The TOML file of a user's own pitfalls, and keeping the store in step with it.

Commands, pages and `Workbench` call `load_definitions` when they open a store.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pitfalls.app.judging.store_pitfalls import defined
from pitfalls.app.user_files import read_bytes, replacing
from pitfalls.importers.files.text import decode
from pitfalls.runs_db.labels import wordings
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.labels.verdicts import switch_off
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.own_pitfalls import Entries, with_own
from pitfalls.taxonomy.pitfall import Pitfall

if TYPE_CHECKING:
    import pandas as pd


def definitions_file(store: Store) -> Path:
    return store.path.with_suffix(".definitions.toml")


def load_definitions(store: Store) -> list[str]:
    """Bring the file's pitfalls into the store, and say what changed. Without a file, the store keeps those it has."""
    path = definitions_file(store)
    if not path.exists():
        return []
    entries = _entries(str(path), read_bytes(path))
    after = with_own(entries)
    if after == defined(store):
        return []
    with store.writing():
        before = with_own(wordings.stored_entries(store))
        wordings.keep_entries(store, entries, (*PITFALLS, *after))
        switch_off(store, [pitfall.id for pitfall in after if not pitfall.enabled])
        own = after[len(PITFALLS) :]
        _mark_unassessable(store, [pitfall for pitfall in own if pitfall not in before])
    return list(_changes(before, after))


def import_definitions(store: Store, name: str, data: bytes) -> list[str]:
    """Add another file's pitfalls to the store's own file. They take the place of those with the same id."""
    entries = _entries(name, data)
    if not entries:
        raise PitfallsError(f"{name} holds no pitfall.")
    return add_definitions(store, entries)


def add_definitions(store: Store, entries: Entries) -> list[str]:
    """New entries are appended, so the file keeps its comments. A file that must be rewritten is kept as .bak."""
    import tomli_w

    path = definitions_file(store).resolve()
    with store.writing():  # so that two writers take turns
        data = read_bytes(path) if path.exists() else tomli_w.dumps(wordings.stored_entries(store)).encode()
        old = _entries(str(path), data)
        with_own(old | entries)  # raises, before anything is written, if they do not go together
        changes_an_entry = any(old[pitfall] != entries[pitfall] for pitfall in old.keys() & entries.keys())
        if changes_an_entry:
            Path(f"{path}.bak").write_bytes(data)
            text = tomli_w.dumps(old | entries)
        else:
            added = tomli_w.dumps({pitfall: entry for pitfall, entry in entries.items() if pitfall not in old})
            text = f"{decode(data).rstrip()}\n\n{added}".strip() + "\n"
        with replacing(path) as draft:
            draft.write_text(text, "utf-8")
    return load_definitions(store)


def list_definitions(store: Store, *, everything: bool = False) -> "pd.DataFrame":
    """One row for each wording in force, or ever used: pitfall, source, current, labels, outdated, and the words.

    `labels` counts the effective labels of judges and people that answered it; `outdated`, those of the same
    pitfall that answered another.
    """
    import pandas as pd

    with store.reading():
        pitfalls = defined(store)
        counts = wordings.labels_by_wording(store)
        kept = wordings.kept_wordings(store) if everything else []
    rows = {}
    for pitfall in pitfalls:
        in_force = {"needs": " ".join(pitfall.needs), "current": True, "enabled": pitfall.enabled}
        rows[pitfall.id, pitfall.version] = wordings.wording(pitfall) | in_force
    for row in kept:
        rows.setdefault((row["pitfall"], row["version"]), row | {"needs": None, "current": False, "enabled": False})
    for (pitfall_id, version), row in rows.items():
        row["source"] = _source(pitfall_id, version)
        row["labels"] = counts.get((pitfall_id, version), 0)
        row["outdated"] = _outdated(counts, pitfall_id, version) if row["current"] else 0
    columns = ["pitfall", "source", "current", "labels", "outdated", *wordings.WORDING_COLUMNS, "needs", "enabled"]
    return pd.DataFrame(list(rows.values()), columns=columns)


def _source(pitfall_id: str, version: str) -> str:
    for built_in in PITFALLS:
        if built_in.id == pitfall_id:
            return "built-in" if built_in.version == version else "reworded"
    return "own"


def _outdated(counts: Mapping[tuple[str, str], int], pitfall_id: str, version: str) -> int:
    """The labels of this pitfall that answered another wording. One that names no wording is never outdated."""
    outdated = 0
    for (counted_id, answered), count in counts.items():
        if counted_id == pitfall_id and answered not in ("", version):
            outdated += count
    return outdated


@lru_cache(maxsize=4)
def _entries(name: str, data: bytes) -> Entries:
    """The checked entries of a file. `name` is for errors."""
    text = ""
    try:
        # Text pasted from a web page or a chat brings no-break spaces and code fences.
        text = re.sub(r"(?m)^```\w*$", "", decode(data).replace("\xa0", " "))
        entries = tomllib.loads(text)
        with_own(entries)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ' Text goes in straight quotes ("), not curly ones.' if "= “" in text or "= ‘" in text else ""
        raise PitfallsError(f"{name} is not valid TOML: {error}.{hint}") from None
    except PitfallsError as error:
        raise PitfallsError(f"{name}: {error}") from None
    return entries


def _mark_unassessable(store: Store, pitfalls: Sequence[Pitfall]) -> None:
    """Labels the runs that lack what these pitfalls need as not assessable, as an import would have."""
    from pitfalls.classifiers.rules.rulebook import apply_rules

    if not pitfalls:
        return
    earlier = wordings.unassessable_labels(store, [pitfall.id for pitfall in pitfalls])
    labels = []
    for run_ids in wordings.runs_by_what_they_hold(store):
        [example] = load_runs(store, run_ids[:1])  # it speaks for all that hold the same, so few are loaded
        for label in apply_rules(example, pitfalls):
            labels += [replace(label, run_id=run_id) for run_id in run_ids]
    lacking = {(label.run_id, label.pitfall) for label in labels}
    # A judge's label is withdrawn too, or it would never read the runs that meet the new needs.
    no_longer_true = [label for label in earlier if (label.run_id, label.pitfall) not in lacking]
    withdrawn = [replace(label, withdrawn=True, time=None) for label in no_longer_true]
    add_labels(store, labels + withdrawn)


def _changes(before: Sequence[Pitfall], after: Sequence[Pitfall]) -> Iterator[str]:
    from pitfalls.classifiers.rules.rulebook import RULES

    old = {pitfall.id: pitfall for pitfall in before}
    for pitfall in after:
        was = old.pop(pitfall.id, None)
        if was is None:
            yield f"Added the pitfall {pitfall.id}. `pitfalls classify` will ask about it."
        elif was.enabled != pitfall.enabled:
            yield f"Switched {pitfall.id} {'on' if pitfall.enabled else 'off'}. Its labels are kept."
        elif was.version != pitfall.version:
            rules = " Its rules go on applying the built-in wording." if pitfall.id in RULES else ""
            yield f"Reworded {pitfall.id}. Earlier labels count until `pitfalls classify` has asked again.{rules}"
        elif was != pitfall:
            yield f"Changed {pitfall.id}. Its wording is the same, so its labels stand."
    for pitfall_id in old:
        yield f"Took out {pitfall_id}. Its labels stay in the store, and count again if it comes back."
