"""Keeping lessons, the places that they came from, and every version of the accepted set, for `app/improving/`."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING

import msgspec

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.labels.label_rows import now
from pitfalls.runs_db.runs.run_rows import as_json
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.lesson import Lesson, Source, Status

if TYPE_CHECKING:
    import pandas as pd


def load_lessons(store: Store, *, compared: bool | None = None) -> list[Lesson]:
    """Oldest first, without those that were merged into another.

    `compared` keeps only those that have, or have not, been checked for duplicates.
    """
    query = """
        SELECT *
        FROM lessons
        WHERE merged_into = '' AND compared = coalesce(?, compared)
        ORDER BY number"""
    with store.reading() as db:
        rows = db.records(query, [compared])
    return msgspec.convert(rows, list[Lesson])


def load_sources(store: Store) -> dict[str, list[Source]]:
    """The places that each lesson came from, by the lesson's id. Those in failed runs come first."""
    with store.reading() as db:
        rows = db.records("SELECT DISTINCT * FROM lesson_sources ORDER BY failed DESC, run_id, step, quote")
    sources = defaultdict(list)
    for row in rows:
        occurrence = msgspec.convert(row, Occurrence)
        sources[row["lesson"]].append(Source(row["run_id"], row["failed"], occurrence))
    return dict(sources)


def add_lessons(store: Store, proposals: Sequence[tuple[Lesson, Sequence[Source]]], *, compared: bool = False) -> None:
    """Store lessons with their sources. A lesson that the store has already only gains the sources."""
    with store.writing() as db:
        # The sources of a merged lesson go to the one that it was merged into.
        kept_as = dict(db.rows("SELECT id, coalesce(nullif(merged_into, ''), id) FROM lessons"))
        lesson_rows = []
        source_rows = []
        for lesson, sources in proposals:
            if lesson.id not in kept_as:
                kept_as[lesson.id] = lesson.id
                lesson_rows.append(asdict(lesson) | {"number": len(kept_as), "compared": compared, "merged_into": ""})
            for source in sources:
                row = {"lesson": kept_as[lesson.id], "run_id": source.run_id, "failed": source.failed}
                source_rows.append(row | asdict(source.occurrence))
        db.insert("lessons", lesson_rows)
        db.insert("lesson_sources", source_rows)


def merge_lessons(store: Store, compared: Collection[str], into: Mapping[str, str]) -> None:
    """Record a check for duplicates. `into` gives, for each duplicate's id, that of the lesson which is kept.

    A duplicate that someone has decided on in the meantime stays.
    """
    merge = "UPDATE lessons SET merged_into = ? WHERE id = ? AND status = 'proposed' AND NOT compared"
    with store.writing() as db:
        for duplicate, kept in into.items():
            rows_merged = db.value(merge, [kept, duplicate])
            if rows_merged:
                db.execute("UPDATE lesson_sources SET lesson = ? WHERE lesson = ?", [kept, duplicate])
        db.execute("UPDATE lessons SET compared = true WHERE id IN (SELECT unnest(?))", [list(compared)])


def update_lessons(store: Store, lessons: Sequence[Lesson], *, reviewer: str, change: str) -> int | None:
    """Store what a person decided. If the accepted set has changed, keep it as a version and give its number."""
    with store.writing() as db:
        for lesson in lessons:
            _overwrite(db, lesson)
        accepted = [lesson for lesson in load_lessons(store) if lesson.status is Status.ACCEPTED]
        if accepted == accepted_lessons(store):
            return None
        version = _latest_version(db) + 1
        row = {
            "version": version,
            "time": now().replace(microsecond=0),
            "reviewer": reviewer,
            "change": change,
            "lessons": as_json(accepted),
        }
        db.insert("lesson_versions", [row])
    return version


def accepted_lessons(store: Store, version: int | None = None) -> list[Lesson]:
    """The accepted set of this version, or of the latest. Version 0 is the empty set."""
    with store.reading() as db:
        latest = _latest_version(db)
        if version is None:
            version = latest
        if not 0 <= version <= latest:
            raise PitfallsError(f"There is no version {version} of the lessons. The latest is {latest}.")
        stored = db.value("SELECT lessons FROM lesson_versions WHERE version = ?", [version])
    return msgspec.json.decode(stored or "[]", type=list[Lesson])


def lessons_ever_accepted(store: Store) -> list[Lesson]:
    """Each wording that any version of the accepted set held."""
    with store.reading() as db:
        versions = db.column("SELECT lessons FROM lesson_versions ORDER BY version")
    lessons = chain.from_iterable(msgspec.json.decode(stored, type=list[Lesson]) for stored in versions)
    return list(dict.fromkeys(lessons))


def list_versions(store: Store) -> "pd.DataFrame":
    """One row a version, the latest first: version, time, reviewer, change, accepted (how many lessons)."""
    query = """
        SELECT version, time, reviewer, change, json_array_length(lessons)::BIGINT AS accepted
        FROM lesson_versions
        ORDER BY version DESC"""
    with store.reading() as db:
        return db.frame(query)


def _latest_version(db: Connection) -> int:
    return int(db.value("SELECT count(*) FROM lesson_versions"))


def _overwrite(db: Connection, lesson: Lesson) -> None:
    """A lesson that a person has decided on stands by itself, and is no longer checked for duplicates."""
    values = msgspec.to_builtins(lesson)
    assignments = [f'"{name}" = ${name}' for name in values if name != "id"]
    statement = f"""
        UPDATE lessons
        SET {", ".join(assignments)}, compared = true, merged_into = ''
        WHERE id = $id"""
    db.execute(statement, values)
