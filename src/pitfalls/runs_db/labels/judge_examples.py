"""People's corrections that can be examples in a judge's prompt, and those that were. `app/judging/` picks them."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from pitfalls.runs_db.labels.label_rows import label_from_row
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.grade import NOT_PITFALLS
from pitfalls.taxonomy.label import Label

# An audited run is never an example, since the judge is tested on it.
_AUDITED_RUNS = "SELECT run_id FROM audit_runs UNION SELECT run_id FROM labels WHERE queue = 'audit'"
_MOST_CORRECTIONS = 500


class Example(NamedTuple):
    run_id: str  # the run that was corrected
    text: str  # as it stands in the prompt


class Correction(NamedTuple):
    machine: Label
    person: Label  # the label that overrules it


def corrections(store: Store) -> list[Correction]:
    """Where people overruled the machine, outside audits. Those with a reason come first, and then the recent ones."""
    query = f"""
        SELECT verdicts.machine_label_id, label_id
        FROM verdicts
        JOIN labels USING (label_id)
        WHERE verdicts.origin = 'human'
          AND verdicts.verdict <> verdicts.machine_verdict
          AND verdicts.machine_verdict <> 'not_assessable'
          AND verdicts.pitfall NOT IN {NOT_PITFALLS}
          AND verdicts.run_id NOT IN ({_AUDITED_RUNS})
        ORDER BY labels.reason = '', label_id DESC
        LIMIT {_MOST_CORRECTIONS}"""
    with store.reading() as db:
        id_pairs = db.rows(query)
        label_ids = list(chain.from_iterable(id_pairs))
        rows = db.records("SELECT * FROM labels WHERE label_id IN (SELECT unnest(?::BIGINT[]))", [label_ids])
    labels = {row["label_id"]: label_from_row(row) for row in rows}
    return [Correction(labels[machine_id], labels[person_id]) for machine_id, person_id in id_pairs]


def kept_examples(store: Store, author: str | None = None) -> list[Example]:
    """This judge's examples, or else the last that any judge got. A run that was audited since is left out."""
    query = f"""
        SELECT run_id, text
        FROM judge_examples
        WHERE run_id NOT IN ({_AUDITED_RUNS})
          AND author = coalesce(?, (SELECT arg_max(author, number) FROM judge_examples))
        ORDER BY number"""
    with store.reading() as db:
        rows = db.rows(query, [author])
    return [Example(run_id, text) for run_id, text in rows]


def keep_examples(store: Store, author: str, examples: Sequence[Example]) -> None:
    """Record the examples in this judge's prompt, in place of its earlier ones."""
    with store.writing() as db:
        db.execute("DELETE FROM judge_examples WHERE author = ?", [author])
        first_number = db.next_number("judge_examples", "number")
        rows = [
            {"number": number, "author": author, "run_id": example.run_id, "text": example.text}
            for number, example in enumerate(examples, first_number)
        ]
        db.insert("judge_examples", rows)
