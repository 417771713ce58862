"""Did a change help? Two sides against each other, and a change at the gate. `Workbench` calls these."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pitfalls.app.improving.case_split import fixed_split
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.confounders import what_else_differs
from pitfalls.app.results.regression_check import checked
from pitfalls.app.results.sides import Sides, listed, pair_sides, unscored_caveat
from pitfalls.app.results.table_notes import with_notes
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import judges
from pitfalls.stats import comparison, pairing
from pitfalls.stats import gate as gating
from pitfalls.stats.paired import ALPHA
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.run_names import UNNAMED_CASE

_FEW_CASES = 30
_MOST_CASES = 0.8  # sides that share a smaller part of their cases may have been picked
_NO_MOVE = -2  # below any difference of two accuracies, for pairs in which one is unscored


@dataclass(frozen=True, slots=True)
class Comparison:
    """Side b held against side a: on the cases that they share, or else on all their own."""

    a: str  # the side's name
    b: str
    table: pd.DataFrame  # a row a measure; see stats.comparison.compare, and `check`: a regression_check.Check
    changed: pd.DataFrame  # a row for each case that was fixed or broken; see stats.comparison.changed_cases
    pairs: pd.DataFrame  # the runs that have a partner: side ("a" or "b") run_id case_id like accuracy
    caveats: list[str]  # what weakens the comparison

    @property
    def is_paired(self) -> bool:
        """If not, `changed` and `pairs` are empty."""
        return not self.pairs.empty

    @property
    def fixed(self) -> int:
        return int((self.changed.change == "fixed").sum())

    @property
    def broken(self) -> int:
        return len(self.changed) - self.fixed

    def measures(self, change: str) -> list[str]:
        """The measures in which b is "better", or "worse", beyond chance."""
        return list(self.table.measure[self.table.change == change])

    def contrasting_runs(self, case_id: str) -> tuple[dict[str, str], dict[str, str]]:
        """Each side's runs of a case, described by id. The first of each are partners that differ, if any do."""
        runs = self.pairs[self.pairs.case_id == case_id].sort_values("run_id")
        a = runs[runs.side == "a"]
        b = runs[runs.side == "b"]

        partners = a.merge(b, on="like", suffixes=("_a", "_b"))
        moved = partners.accuracy_b - partners.accuracy_a
        if b.accuracy.mean() < a.accuracy.mean():
            moved = -moved
        clearest = partners.iloc[int(moved.fillna(_NO_MOVE).argmax())]

        outcomes = runs.accuracy.map({1.0: "right", 0.0: "failed"}).fillna("unscored")
        described = {}
        for like, outcome, run_id in zip(runs["like"], outcomes, runs.run_id, strict=True):
            described[run_id] = " · ".join(filter(None, [like, outcome, run_id]))
        runs_of_a = {run_id: described[run_id] for run_id in (clearest.run_id_a, *a.run_id)}
        runs_of_b = {run_id: described[run_id] for run_id in (clearest.run_id_b, *b.run_id)}
        return runs_of_a, runs_of_b


def compare(
    store: Store, a: str, b: str, filters: Filters = ALL_RUNS, measures: Sequence[str] = (), margins: Sequence[str] = ()
) -> Comparison:
    """Two sides, in these measures or else in all. `margins` say by how much each may get worse."""
    pitfalls = catalogue(store)
    known = comparison.measures_of(pitfalls)
    chosen = [member(known, measure, "measure") for measure in dict.fromkeys(measures)]
    return compare_sides(store, pair_sides(store, a, b, filters, pitfalls), chosen, margins)


def compare_sides(store: Store, sides: Sides, measures: Sequence[str], margins: Sequence[str] = ()) -> Comparison:
    shown = measures or comparison.measures_of(catalogue(store))
    pairs = _runs_with_a_partner(sides)
    changed = comparison.changed_cases(sides.pairing)
    if _is_paired_study(sides, pairs):
        table = comparison.compare(sides.pairing, shown)
        caveats = _few_cases(sides, pairs.case_id.nunique()) + sides.caveats
    else:
        pairs, changed = pairs.iloc[:0], changed.iloc[:0]
        table = comparison.compare_unpaired(sides.a.runs, sides.b.runs, shown)
        caveats = what_else_differs(store, sides) + unscored_caveat(sides.a, sides.b)
    caveats += _other_judges(store, sides, table)

    is_pitfall = ~table.measure.isin(["accuracy", *comparison.AMOUNTS])
    if lacking := (is_pitfall & table.p.isna()).sum():
        caveats.append(f"Pitfalls not compared, because they have no verdict on both sides: {lacking}.")
    checks, remarks = checked(table, sides, margins, named=bool(measures))
    table["check"] = [check.value for check in checks]
    return Comparison(sides.a.name, sides.b.name, table, changed, pairs, caveats + remarks)


def comparison_table(found: Comparison, *, cases: bool) -> pd.DataFrame:
    """The table of `compare`: the measures or the changed cases, with the outcome and the caveats as notes."""
    better = ", ".join(found.measures("better")) or "nothing"
    worse = ", ".join(found.measures("worse")) or "nothing"
    notes = [
        headline(found),
        f"Beyond chance, better: {better}. Worse: {worse}.",
        *_perhaps_chance(found.table),
        *found.caveats,
    ]
    return with_notes(found.changed if cases else found.table, notes)


def headline(found: Comparison) -> str:
    if found.is_paired:
        return f"Against {found.a} (a), {found.b} (b) fixed {found.fixed:,} cases and broke {found.broken:,}."
    return (
        f"{found.a} (a) and {found.b} (b) met different cases, so the test is unpaired, and harder cases on one side "
        "would look like a change. If they did meet the same, give those the same case_id."
    )


def gate(
    store: Store,
    before: str,
    after: str,
    filters: Filters = ALL_RUNS,
    *,
    margin: float = gating.MARGIN,
    cost_margin: float = gating.COST_MARGIN,
) -> tuple[gating.Gate, list[str]]:
    """Whether to keep a change, and the caveats. The margins are fractions: 0.05 is five points."""
    gating.require_margins(margin, cost_margin)
    sides = pair_sides(store, before, after, filters)
    return gating.gate(sides.pairing, fixed_split(store), margin, cost_margin), sides.caveats


def gate_table(found: gating.Gate, caveats: list[str]) -> pd.DataFrame:
    """The table of `gate`: a row a check, with the caveats, each check's reason and the decision as notes."""
    decision = f"Decision: {found.decision.replace('_', ' ')}."
    if found.decision is gating.Decision.NOT_ENOUGH_RUNS:
        decision += f" {what_it_takes(found)}"
    reasons = [check.reason for check in found.checks] if found.has_pairs else []
    return with_notes(found.table(), [*caveats, *reasons, decision])


def what_it_takes(found: gating.Gate) -> str:
    """What would let a gate that has not enough runs decide."""
    if not found.has_pairs:
        return "The sides share no scored case. Run the same cases on both, or compare them without pairs."
    return f"It takes about {found.more_cases:,} more cases in all."


def _perhaps_chance(table: pd.DataFrame) -> list[str]:
    """Why a row whose interval leaves out zero can lack the word "better" or "worse"."""
    measures = table.measure[(table.p < ALPHA) & (table.change == "")]
    if measures.empty:
        return []
    tests = table.p.notna().sum()
    return [f"The interval leaves out zero, but among {tests} measures that may be chance: {', '.join(measures)}."]


def _runs_with_a_partner(sides: Sides) -> pd.DataFrame:
    columns = ["run_id", "case_id", sides.like, "accuracy"]
    runs = pd.concat(
        [sides.a.runs[columns].assign(side="a"), sides.b.runs[columns].assign(side="b")], ignore_index=True
    )
    runs["like"] = runs[sides.like] if pairing.shared(sides.a.runs, sides.b.runs, sides.like) else ""
    share_of_a = (runs.side == "a").groupby([runs.case_id, runs["like"]]).transform("mean")
    on_both_sides = share_of_a.between(0, 1, inclusive="neither")
    return runs.loc[on_both_sides, ["side", "run_id", "case_id", "like", "accuracy"]]


def can_pair(sides: Sides) -> bool:
    return _is_paired_study(sides, _runs_with_a_partner(sides))


def _is_paired_study(sides: Sides, pairs: pd.DataFrame) -> bool:
    """A few questions that two sides happen to share, such as alerts that fired again, are no paired study."""
    shared = pairs.case_id.drop_duplicates()
    if shared.empty:
        return False
    fewest_cases = min(side.runs.case_id.nunique() for side in (sides.a, sides.b))
    return 2 * len(shared) >= fewest_cases or not shared.str.contains(UNNAMED_CASE).all()


def _few_cases(sides: Sides, shared: int) -> list[str]:
    a = sides.a.runs.case_id.nunique()
    b = sides.b.runs.case_id.nunique()
    if shared < _FEW_CASES:
        return [f"The sides share few cases ({shared}, of {a:,} and {b:,}). Only a very large difference could show."]
    if shared < _MOST_CASES * max(a, b):
        return [
            f"The sides share only {shared:,} of their {a:,} and {b:,} cases. If those were picked for having failed, "
            "any second try would look better."
        ]
    return []


def _other_judges(store: Store, sides: Sides, table: pd.DataFrame) -> list[str]:
    with store.reading():
        judges_of_a = judges(store, sides.a.filters)
        judges_of_b = judges(store, sides.b.filters)
    compared = table.measure[table.p.notna()]
    unlike = [pitfall for pitfall in compared if judges_of_a.get(pitfall) != judges_of_b.get(pitfall)]
    if not unlike:
        return []

    names = []
    for side in (judges_of_a, judges_of_b):
        authors: set[str] = set()
        for pitfall in unlike:
            authors.update(side.get(pitfall, ()))
        names.append(listed(sorted(authors)) or "no judge")
    return [
        f"The sides were labelled by different judges ({' against '.join(names)}), which alone can move the rate "
        f"of: {listed(unlike)}."
    ]
