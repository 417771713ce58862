"""The runs behind a figure that no filter describes, such as a cell of a confusion table. For `run_list.py`.

A link names the figure and not its runs, so it stays short, and opens all that the figure counts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.comparing import can_pair
from pitfalls.app.results.findings import runs_with_both
from pitfalls.app.results.sides import pair_sides
from pitfalls.app.review.quality import agreement_between
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.label_pairs import paired_runs
from pitfalls.runs_db.runs.run_lists import runs_that_name_a_step
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import measured_runs
from pitfalls.stats.attribution import compared_runs
from pitfalls.stats.pairing import shared
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.pitfall import Pitfall, find_pitfall
from pitfalls.taxonomy.plurals import counted

# The cells of a confusion table, with whether each side found the pitfall.
CELLS = {"both_present": (True, True), "only_a": (True, False), "only_b": (False, True), "both_absent": (False, False)}


@dataclass(frozen=True, slots=True)
class Figure:
    """One number or point on a page. What `a`, `b` and `part` mean depends on its kind."""

    kind: str  # one of _KINDS
    measure: str  # a pitfall's id; in a comparison also "accuracy"
    a: str = ""
    b: str = ""
    part: str = ""

    @property
    def pitfalls(self) -> tuple[str, ...]:
        """Those whose labels decide which runs it counts."""
        return (self.measure, self.a) if self.kind == "together" else (self.measure,)


@dataclass(frozen=True, slots=True)
class Behind:
    run_ids: frozenset[str]
    meaning: str  # a sentence that says which runs these are


def runs_behind(store: Store, figure: Figure, filters: Filters) -> Behind:
    """`filters` are those under which the figure was shown."""
    find = _KINDS[member(_KINDS, figure.kind, "figure")]
    with store.reading():
        return find(store, figure, filters)


def _of_a_model(store: Store, figure: Figure, filters: Filters) -> Behind:
    """`a` is the model."""
    pitfall = _pitfall(store, figure.measure)
    runs = compared_runs(measured_runs(store, filters, [pitfall]), pitfall)
    own = runs[runs.model == figure.a]
    present = own.run_id[own[f"has_{pitfall.id}"] == 1]
    among = f"the {counted(len(own), 'assessed run')} of {figure.a} on cases that it shares with another model"
    return Behind(frozenset(present), f"With “{pitfall.name}”, among {among}.")


def _together(store: Store, figure: Figure, filters: Filters) -> Behind:
    """`a` is the other pitfall."""
    first, other = _pitfall(store, figure.measure), _pitfall(store, figure.a)
    ids = runs_with_both(store, filters, first.id, other.id)
    return Behind(frozenset(ids), f"With both “{first.name}” and “{other.name}”.")


def _located(store: Store, figure: Figure, filters: Filters) -> Behind:
    pitfall = _pitfall(store, figure.measure)
    ids = runs_that_name_a_step(store, filters, pitfall.id)
    return Behind(frozenset(ids), f"With a label of “{pitfall.name}” that names a step.")


def _in_agreement(store: Store, figure: Figure, filters: Filters) -> Behind:
    """`a` and `b` are the sources of labels, and `part` is one of CELLS."""
    pitfall = _pitfall(store, figure.measure)
    a_found, b_found = CELLS[member(CELLS, figure.part, "cell")]
    found = agreement_between(store, figure.a, figure.b, filters)
    runs = paired_runs(store, found.sides, found.basis, filters, pitfall.id)
    ids = runs["run_id"][(runs["a"] == a_found) & (runs["b"] == b_found)]
    a, b = found.sides
    words = {True: "present", False: "absent"}
    return Behind(frozenset(ids), f"“{pitfall.name}” is {words[a_found]} for {a}, and {words[b_found]} for {b}.")


def _in_comparison(store: Store, figure: Figure, filters: Filters) -> Behind:
    """`a` and `b` are the sides, and `part` is "a" or "b" for the runs of one alone."""
    pitfalls = [] if figure.measure == "accuracy" else [_pitfall(store, figure.measure)]
    column = f"has_{pitfalls[0].id}" if pitfalls else "accuracy"
    sides = pair_sides(store, figure.a, figure.b, filters, pitfalls)
    keys = ["case_id", sides.like] if shared(sides.a.runs, sides.b.runs, sides.like) else ["case_id"]
    a, b = (side.runs.dropna(subset=column) for side in (sides.a, sides.b))
    paired = {"a": a.merge(b[keys].drop_duplicates()), "b": b.merge(a[keys].drop_duplicates())}
    if not can_pair(sides):
        paired = {"a": a, "b": b}
    names = {"a": sides.a.name, "b": sides.b.name}

    chosen = [member(paired, figure.part, "side")] if figure.part else list(paired)
    runs = pd.concat([paired[side] for side in chosen])
    which = f"With “{pitfalls[0].name}”" if pitfalls else "Fully right"
    among = f"the {counted(len(runs), 'run')} of {' and '.join(names[side] for side in chosen)}"
    meaning = f"{which}, among {among} on the {counted(runs.case_id.nunique(), 'case')} compared."
    return Behind(frozenset(runs.run_id[runs[column] == 1]), meaning)


def _pitfall(store: Store, name: str) -> Pitfall:
    return find_pitfall(name, catalogue(store))


_KINDS: dict[str, Callable[[Store, Figure, Filters], Behind]] = {
    "models": _of_a_model,
    "together": _together,
    "located": _located,
    "agreement": _in_agreement,
    "comparison": _in_comparison,
}
