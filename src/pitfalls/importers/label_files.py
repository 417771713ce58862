"""Reading labels from a table: an export, a filled audit sheet, or a list that somebody typed.

`app.importing.label_import` calls it. What the cells of one row mean is in `label_cells`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from pitfalls.importers.files.csv_tables import Row, read_table
from pitfalls.importers.files.text import decode
from pitfalls.importers.label_cells import Cells, label_of, own_cells
from pitfalls.taxonomy.decisive import DECISIVE, decision_of
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile
from pitfalls.taxonomy.label import Label, Origin, Verdict
from pitfalls.taxonomy.pitfall import Pitfall, find_pitfall

_ALIASES = {"run": "run_id", "pitfall_id": "pitfall", "pitfall_name": "pitfall", "label": "verdict"}
_ONE_OF_EACH = (("run_id", "source"), ("verdict", "human_verdict"))  # a table needs a column of each pair
_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_MOST_BAD_ROWS = 5  # that are named one by one


@dataclass(frozen=True)
class Known:
    """What the rows of a file can refer to."""

    sources: Mapping[str, str]  # each run's file, by run id
    catalogue: Sequence[Pitfall]  # and the decisive step
    audited: Collection[str] = ()  # the ids of the runs that were drawn for an audit


class _LabelOnLine(NamedTuple):
    line: int
    label: Label


def read_labels(data: bytes, known: Known, reviewer: str = "", encoding: str | None = None) -> list[Label]:
    """The labels in the rows that have a verdict. `reviewer` is the author of those that name none.

    Raises UnreadableFile with the line and cause of the first few bad rows.
    """
    text = decode(data, encoding)
    if _JSON.match(text):
        raise UnreadableFile("this is JSON, and labels load from CSV or .xlsx")
    rows = read_table(text, {"pitfall"}, aliases=_ALIASES)
    if not rows:
        return []
    columns = rows[0].cells.keys()
    for pair in _ONE_OF_EACH:
        if not columns & pair:
            raise UnreadableFile(f"no column named {' or '.join(pair)}")
    labels = _labels_in(rows, known, reviewer)
    return labels if "presence_only" in columns else _mark_presence_only(labels)


def _labels_in(rows: Sequence[Row], known: Known, reviewer: str) -> list[Label]:
    runs = _RunFinder(known.sources)
    pitfall_named = cache(partial(find_pitfall, catalogue=known.catalogue))
    found: dict[tuple[object, ...], _LabelOnLine] = {}
    bad_rows = []
    for row in rows:
        cells = own_cells(row)
        if not cells.get("verdict"):
            continue
        try:
            label = label_of(cells, runs.find(cells), pitfall_named(cells["pitfall"][:200]), reviewer)
            if label.pitfall == DECISIVE:
                label = _with_cause(label, cells.get("cause", ""), pitfall_named)
            if cells.get("audit_id") and label.run_id not in known.audited:
                raise PitfallsError(f"run {label.run_id} was not drawn for an audit in this store")
            # Rows with a time are a history, in which an author can change their mind. Others make one opinion.
            opinion = (label.run_id, label.pitfall, label.origin, label.author, label.queue)
            key = (row.line,) if cells.get("time") else opinion
            found[key] = _merged(found[key], label) if key in found else _LabelOnLine(row.line, label)
        except PitfallsError as error:
            on_one_line = " ".join(str(error).split())
            bad_rows.append(f"line {row.line}: {on_one_line.rstrip('.')}")
    if bad_rows:
        named = bad_rows[:_MOST_BAD_ROWS]
        if len(bad_rows) > len(named):
            named.append(f"and {len(bad_rows) - len(named):,} more bad rows")
        raise UnreadableFile("\n".join(named))
    return [label for _, label in found.values()]


def _with_cause(label: Label, cause: str, pitfall_named: Callable[[str], Pitfall]) -> Label:
    """A decisive step, with the pitfall that its row names as being at work there."""
    if label.verdict is not Verdict.PRESENT:
        return label
    if not label.occurrences:
        raise PitfallsError("a decisive step needs its number in a column named step")
    if cause.lower() in ("", "none"):
        return label
    pitfall = pitfall_named(cause[:200])
    if pitfall.id == DECISIVE:
        raise PitfallsError(f'the cause is "{cause[:60]}", and should be a pitfall or empty')
    return replace(label, cause=pitfall.id)


def _merged(earlier: _LabelOnLine, label: Label) -> _LabelOnLine:
    """Rows that repeat a verdict each add a place where it shows."""
    line, first = earlier
    if first.verdict is not label.verdict:
        raise PitfallsError(
            f"{label.pitfall} is {label.verdict} here, and {first.verdict} for the same run on line {line}"
        )
    if decision_of(first) != decision_of(label):
        raise PitfallsError(f"line {line} gives the same run another decisive step")
    distinct_occurrences = dict.fromkeys(first.occurrences + label.occurrences)
    return _LabelOnLine(line, replace(first, occurrences=tuple(distinct_occurrences)))


def _mark_presence_only(labels: list[Label]) -> list[Label]:
    """Where the file does not say, a rule that is never seen to say "absent" must not enter a rate."""
    two_sided = {(label.author, label.pitfall) for label in labels if label.verdict is Verdict.ABSENT}
    marked = []
    for label in labels:
        if label.origin is Origin.RULE and label.verdict is Verdict.PRESENT:
            label = replace(label, presence_only=(label.author, label.pitfall) not in two_sided)
        marked.append(label)
    return marked


class _RunFinder:
    """Finds the run that a row names by its id, or by the end of its file's path."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._ids_by_file_name: dict[str, list[str]] = defaultdict(list)
        for run_id, source in sources.items():
            self._ids_by_file_name[source.rpartition("/")[2]].append(run_id)
        self._ending_in = cache(self._search)

    def find(self, cells: Cells) -> str:
        run_id = cells.get("run_id", "")
        source = cells.get("source", "")
        for spelling in (run_id, run_id.lower()):
            if spelling in self._sources:
                return spelling
        matches = self._ending_in(source) if source else []
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise PitfallsError(
                f'{len(matches)} runs have a source that ends in "{source}". Give more of it, or the run_id'
            )
        if run_id:
            raise PitfallsError(f'no run in the store has the id "{run_id[:60]}"')
        if source:
            raise PitfallsError(f'no run in the store has a source that ends in "{source[-200:]}"')
        raise PitfallsError("the row names no run")

    def _search(self, source: str) -> list[str]:
        ending = "/" + source.replace("\\", "/").removeprefix("./").lstrip("/")
        same_file_name = self._ids_by_file_name.get(ending.rpartition("/")[2], [])
        return [run_id for run_id in same_file_name if f"/{self._sources[run_id]}".endswith(ending)]
