"""Appending and reading labels. Rules, judges, reviewers and label files all store theirs with `add_labels`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from pitfalls.runs_db.connection import Parameters
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.verdicts import opinions_sql, refresh_verdicts
from pitfalls.runs_db.portions import portion_count
from pitfalls.runs_db.runs.run_rows import as_json
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.label import Label

if TYPE_CHECKING:
    import pandas as pd

_LABEL_FIELDS = tuple(each.name for each in fields(Label))
_ORDER_OF_RUNS = "r.source, r.run_id"


@dataclass(slots=True)
class Standing:
    """Where one pitfall of one run stands."""

    effective: Label | None = None  # the label that counts
    machine: Label | None = None  # what would count if no person had looked
    in_rate: bool = False  # the effective label enters the pitfall's rate
    disputed: bool = False  # people tie
    history: list[Label] = field(default_factory=list)  # every label ever given, oldest first


def now() -> datetime:
    """UTC without a zone, as the store keeps times."""
    return datetime.now(UTC).replace(tzinfo=None)


def add_labels(store: Store, labels: Sequence[Label]) -> None:
    """Append labels and bring their runs' verdicts up to date. A label of a removed run is dropped."""
    if not labels:
        return
    with store.writing() as db:
        named_runs = list({label.run_id for label in labels})
        stored_runs = set(db.column("SELECT run_id FROM runs WHERE run_id IN (SELECT unnest(?))", [named_runs]))
        if not stored_runs:
            return
        kept = [label for label in labels if label.run_id in stored_runs]
        first_id = db.next_number("labels", "label_id")
        time = now()
        rows = [_label_row(label, label_id, time) for label_id, label in enumerate(kept, first_id)]
        db.insert("labels", rows)
        refresh_verdicts(db, stored_runs)


def standings(store: Store, run_id: str) -> dict[str, Standing]:
    """The standing of each pitfall that the run has ever had a label for, by the pitfall's id."""
    with store.reading() as db:
        label_rows = db.records("SELECT * FROM labels WHERE run_id = ? ORDER BY label_id", [run_id])
        verdict_rows = db.records("SELECT * FROM verdicts WHERE run_id = ?", [run_id])
    labels = {row["label_id"]: label_from_row(row) for row in label_rows}
    by_pitfall = {}
    for row in verdict_rows:
        effective = labels.get(row["label_id"])
        by_pitfall[row["pitfall"]] = Standing(
            effective=replace(effective, cause=row["cause"]) if effective else None,
            machine=labels.get(row["machine_label_id"]),
            in_rate=row["in_rate"],
            disputed=row["disputed"],
        )
    for label in labels.values():
        # A pitfall whose labels were all withdrawn has a history and no verdict.
        standing = by_pitfall.setdefault(label.pitfall, Standing())
        standing.history.append(label)
    return by_pitfall


def opinions(store: Store, run_ids: Sequence[str]) -> list[Label]:
    """The labels of these runs that still stand, oldest first."""
    if not run_ids:
        return []
    standing = opinions_sql("run_id IN (SELECT unnest($ids))")
    with store.reading() as db:
        rows = db.records(f"{standing} ORDER BY label_id", {"ids": list(run_ids)})
    return [label_from_row(row) for row in rows]


def list_labels(store: Store, filters: Filters = ALL_RUNS, *, everything: bool = False) -> "pd.DataFrame":
    """The effective labels, or every label ever given. `step`, `part` and `quote` are the first occurrence's."""
    with store.reading() as db:
        return db.frame(*_list_query(filters, everything))


def list_labels_in_parts(store: Store, filters: Filters, *, everything: bool) -> Iterator["pd.DataFrame"]:
    """The same, sorted a portion of the runs at a time. DuckDB fails to sort long texts within a limit on memory."""
    where, parameters = filters.where()
    with store.reading() as db:
        ids = db.column(f"SELECT run_id FROM runs r WHERE {where} ORDER BY {_ORDER_OF_RUNS}", parameters)
        if not ids:
            yield from db.frames(*_list_query(filters, everything))
            return
        size = math.ceil(len(ids) / portion_count(len(ids)))
        for start in range(0, len(ids), size):
            portion = Filters(run_id=tuple(ids[start : start + size]))
            yield from db.frames(*_list_query(portion, everything))


def _list_query(filters: Filters, everything: bool) -> tuple[str, Parameters]:
    where, parameters = filters.where()
    join = "LEFT JOIN" if everything else "JOIN"
    query = f"""
        SELECT r.run_id, r.source, l.pitfall, l.verdict, l.origin, l.author,
               (occurrences ->> '$[0].step')::BIGINT AS step,
               occurrences ->> '$[0].quote' AS quote,
               l.reason,
               occurrences ->> '$[0].part' AS part,
               l.confidence, l.certain, l.presence_only, l.unverified, l.split, l.queue, l.withdrawn,
               verdicts.label_id IS NOT NULL AS effective,
               coalesce(verdicts.in_rate, false) AS in_rate,
               coalesce(verdicts.disputed, false) AS disputed,
               l.definition, l.remarks, l.time, l.occurrences, r.model, r.domain, r.config, r.synthetic,
               l.against, l.cause
        FROM labels l
        JOIN runs r USING (run_id)
        {join} verdicts USING (label_id, run_id)
        WHERE {where}
        ORDER BY {_ORDER_OF_RUNS}, l.pitfall, l.label_id"""
    return query, parameters


def label_from_row(row: Mapping[str, Any]) -> Label:
    values = {name: row[name] for name in _LABEL_FIELDS}
    values["occurrences"] = msgspec.json.decode(row["occurrences"])
    values["against"] = msgspec.json.decode(row["against"])
    return msgspec.convert(values, Label)


def _label_row(label: Label, label_id: int, stored_at: datetime) -> dict[str, Any]:
    steps = {occurrence.step for occurrence in label.occurrences if occurrence.step is not None}
    row = {name: getattr(label, name) for name in _LABEL_FIELDS}
    return row | {
        "label_id": label_id,
        "occurrences": as_json(label.occurrences),
        "against": as_json(label.against),
        "first_step": min(steps, default=None),
        "step_count": len(steps),
        "time": label.time or stored_at,
    }
