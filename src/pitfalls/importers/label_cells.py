"""What the cells of one row of a labels table mean, however they were typed. `label_files` calls it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import TypeVar
from unicodedata import normalize

import msgspec

from pitfalls.importers.files.csv_tables import Row, column_name, parse_number
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE, verdicts_for
from pitfalls.taxonomy.label import PITFALL_VERDICTS, Label, Occurrence, Origin, Queue, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Part

Cells = Mapping[str, str]  # by column
_Choice = TypeVar("_Choice")

# The words that a cell may hold, as `column_name` spells them.
_YES = ("yes", "y", "true", "t", "1", "1_0", "1_00", "wahr", "vrai", "是")
_NO = ("no", "n", "false", "f", "0", "0_0", "0_00", "falsch", "faux", "否")
_BOOLEANS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_VERDICTS = {
    **{verdict.value: verdict for verdict in PITFALL_VERDICTS},
    **dict.fromkeys(["n_a", "unassessable"], Verdict.NOT_ASSESSABLE),  # a bare NA may be R's empty cell
    **dict.fromkeys(_YES, Verdict.PRESENT),
    **dict.fromkeys(_NO, Verdict.ABSENT),
}
_GRADES = {
    **{verdict.value: verdict for verdict in verdicts_for(GRADE)},
    "correct": Verdict.RIGHT,
    "partly": Verdict.PARTIAL,
    "incorrect": Verdict.WRONG,
    "n_a": Verdict.NOT_ASSESSABLE,
}
_ORIGINS = {origin.value: origin for origin in Origin}
_QUEUES = {queue.value: queue for queue in Queue}
_PARTS = {part.value: part for part in Part}

_FLAGS = ("certain", "presence_only", "unverified", "split", "withdrawn")
_CONFIDENCE = {True: 0.9, False: 0.6}  # what a `sure` column stands for
_GUARD = re.compile(r"^'(?='*(?:\s*[=+\-@]|\t))")  # exports put it before text that a spreadsheet would run
_EMPTY = ("na", "n/a", "nan", "null", "none", "-")  # how R, pandas and people write an empty cell
_OFTEN_EMPTY_COLUMNS = ("step", "confidence", "part", "queue", "cause")
_REVIEWERS_COLUMNS = ("run_id", "source", "pitfall", "human_verdict", "reviewer", "note")
_MOST_STEPS = 2**31


def own_cells(row: Row) -> Cells:
    """The cells that describe the row's label. Beside a `human_verdict`, a `verdict` is somebody else's."""
    cells = {name: _GUARD.sub("", cell).replace("\0", "") for name, cell in row.cells.items()}
    for name in _OFTEN_EMPTY_COLUMNS:
        if cells.get(name, "").lower() in _EMPTY:
            cells[name] = ""
    if "human_verdict" not in cells:
        return cells
    if "verdict" in cells:  # the reviewer saw it, so the row is no part of a blind audit either
        cells = {name: cells.get(name, "") for name in _REVIEWERS_COLUMNS}
    return {**cells, "verdict": cells["human_verdict"], "origin": Origin.HUMAN}


def label_of(cells: Cells, run_id: str, pitfall: Pitfall, reviewer: str) -> Label:
    """The label in a row that has a verdict. Raises PitfallsError for a cell that is unclear."""
    if pitfall.id == GRADE:
        verdict = _choice(cells, "verdict", _GRADES, "right, partial, wrong or not_assessable")
    else:
        verdict = _choice(cells, "verdict", _VERDICTS, "present, absent or not_assessable")
    assert verdict is not None
    stated_origin = _choice(cells, "origin", _ORIGINS, "rule, judge or human")
    author = _author(cells, stated_origin, reviewer)
    origin = stated_origin or Origin.HUMAN
    queue = _queue(cells, origin)
    flags = {name: bool(_choice(cells, name, _BOOLEANS, "true or false")) for name in _FLAGS}
    return Label(
        run_id=run_id,
        pitfall=pitfall.id,
        verdict=verdict,
        origin=origin,
        author=author,
        reason=cells.get("reason") or cells.get("note", ""),
        confidence=_confidence(cells),
        occurrences=_occurrences(cells),
        against=_listed(cells.get("against", "")),
        definition=cells.get("definition") or pitfall.version,
        certain=flags["certain"] and origin is Origin.RULE,
        presence_only=flags["presence_only"] and origin is Origin.RULE,
        unverified=flags["unverified"],
        split=flags["split"],
        withdrawn=flags["withdrawn"],
        queue=queue,
        remarks=cells.get("remarks", ""),
        time=_time(cells.get("time", "")),
    )


def _author(cells: Cells, origin: Origin | None, reviewer: str) -> str:
    """A machine's label must never pass for a person's, so whatever is unclear here is refused."""
    stated_author = cells.get("author")
    if origin is None and stated_author and stated_author != reviewer:
        raise PitfallsError(f'is "{stated_author}" a rule, a judge or a human? Say so in a column named origin')
    if author := stated_author or cells.get("reviewer"):
        return author
    if origin not in (None, Origin.HUMAN):
        raise PitfallsError(f"a {origin}'s label needs its name in a column named author")
    if not reviewer:
        raise PitfallsError("whose label is this? Give a reviewer's name (--reviewer), or origin and author columns")
    return reviewer


def _queue(cells: Cells, origin: Origin) -> Queue:
    stated_queue = _choice(cells, "queue", _QUEUES, "audit, triage or adjudication")
    if origin is not Origin.HUMAN:
        return Queue.NONE
    if cells.get("audit_id"):
        return Queue.AUDIT
    return stated_queue or Queue.NONE


def _time(cell: str) -> datetime | None:
    """It only helps to recognise an exported label, so one that a spreadsheet has rewritten is no fault."""
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    return None


def _choice(cells: Cells, column: str, choices: Mapping[str, _Choice], expected: str) -> _Choice | None:
    """The choice that a cell names, or None if it is empty."""
    cell = cells.get(column)
    if not cell:
        return None
    word = column_name(normalize("NFKC", cell[:100]))
    is_doubtful = cell.startswith(("-", "?", "#")) or cell.endswith("?")  # such as -1, #N/A or "yes?"
    if not word or word not in choices or is_doubtful:
        raise PitfallsError(f'the {column} is "{cell[:60]}", and should be {expected}')
    return choices[word]


def _confidence(cells: Cells) -> float | None:
    cell = cells.get("confidence")
    if not cell:
        sure = _choice(cells, "sure", _BOOLEANS, "true or false")
        return None if sure is None else _CONFIDENCE[sure]
    number = parse_number(cell)
    if number is None or not 0 <= number <= 1:
        raise PitfallsError(f'the confidence is "{cell[:60]}", and should be a number from 0 to 1')
    return number


def _occurrences(cells: Cells) -> tuple[Occurrence, ...]:
    step = _step(cells.get("step", ""))
    part = _choice(cells, "part", _PARTS, f"one of {', '.join(Part)}")
    quote = cells.get("quote", "")
    listed = _listed(cells.get("occurrences", ""))  # an export lists them all; `step` and `quote` are the first
    if listed and listed[0].step == step:
        return listed
    if step is None and not quote:
        return ()
    return (Occurrence(step=step, part=part, quote=quote),)


def _listed(cell: str) -> tuple[Occurrence, ...]:
    """The places that an export wrote into one cell. None, if a spreadsheet has cut the cell short."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(cell, type=tuple[Occurrence, ...])
    return ()


def _step(cell: str) -> int | None:
    if not cell:
        return None
    number = parse_number(cell.casefold().removeprefix("step"))
    if number is None or not number.is_integer() or not 0 <= number < _MOST_STEPS:
        raise PitfallsError(f'the step is "{cell[:60]}", and should be one whole number')
    return int(number)
