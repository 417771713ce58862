"""How far sources of labels agree: two with each other, or all reviewers. For `Workbench` and the report."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.table_notes import with_notes
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.label_pairs import (
    Basis,
    Side,
    has_audited,
    judge_hits,
    label_authors,
    pair_counts,
    reviewer_votes,
)
from pitfalls.runs_db.store import Store
from pitfalls.stats.agreement import CELLS, agreement, alpha
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.label import Origin

_FIGURES = ["n", "agreement", "kappa", "kappa_low", "kappa_high", "precision", "recall"]
_NEED_BOTH_VERDICTS = ["agreement", "kappa", "kappa_low", "kappa_high"]
_NEARLY_ALL = 0.9  # this and the next are shares of the runs that a judge assessed
_NEARLY_NONE = 0.025
_FEWEST_TO_WARN = 20  # runs
_MOST_AUTHORS = 20  # in a hint
_ORIGINS = {
    "rule": Origin.RULE,
    "rules": Origin.RULE,
    "judge": Origin.JUDGE,
    "judges": Origin.JUDGE,
    "human": Origin.HUMAN,
    "humans": Origin.HUMAN,
    "people": Origin.HUMAN,
}
_RESTS_ON = {
    Basis.AUDIT: "People's labels are those of the blind audit alone.",
    Basis.UNQUEUED: "There are no audit labels, so this rests on labels that are neither blind nor a random sample. "
    "Triage is left out. Draw an audit for a figure to publish.",
    Basis.ALL: "This rests on every run that both have assessed.",
}


@dataclass(frozen=True, slots=True)
class Agreement:
    """One source of labels held against another."""

    sides: tuple[Side, Side]  # precision and recall take the second as right
    basis: Basis  # which of people's labels were used
    table: pd.DataFrame  # one row a pitfall, with the caveats and the warnings as notes
    warnings: list[str]  # of pitfalls on which a judge says nearly always the same

    @property
    def is_weak(self) -> bool:
        """Whether people's labels here are neither blind nor a random sample."""
        return self.basis is Basis.UNQUEUED


def agreement_between(store: Store, a: str, b: str, filters: Filters = ALL_RUNS) -> Agreement:
    """`a` held against `b`, each an origin or an author. People meet a machine with their audit labels alone."""
    with store.reading():
        authors = label_authors(store)
        side_a = _find_side(a, authors)
        side_b = _find_side(b, authors)
        if side_a == side_b:
            raise PitfallsError(f'Both names stand for "{side_a}". Choose two different sources.')
        sides = (side_a, side_b)
        basis = _basis(store, sides)
        counts = pair_counts(store, sides, basis, filters).set_index("pitfall")
        pitfalls = [pitfall.id for pitfall in catalogue(store)]
        judges = [side for side in sides if side.origin is Origin.JUDGE] or [Side(Origin.JUDGE)]
        hits = pd.concat(judge_hits(store, judge, filters) for judge in judges).drop_duplicates()
    warnings = _lopsided_warnings(hits[hits["pitfall"].isin(pitfalls)])
    if GRADE in counts.index:  # a right answer counts as present, and any other as absent
        pitfalls.append(GRADE)
    counts = counts.reindex(pitfalls).astype(float).fillna(0).astype(int)

    table = agreement(counts.reset_index())
    table.loc[table["a_one_sided"] > 0, [*_NEED_BOTH_VERDICTS, "recall"]] = np.nan
    table.loc[table["b_one_sided"] > 0, [*_NEED_BOTH_VERDICTS, "precision"]] = np.nan
    table = table[["pitfall", *_FIGURES, *CELLS]].assign(a=str(side_a), b=str(side_b), basis=basis.value)
    return Agreement(sides, basis, with_notes(table, _caveats(sides, basis, table) + warnings), warnings)


def reviewer_agreement(store: Store, filters: Filters = ALL_RUNS) -> pd.DataFrame:
    """`pitfall n alpha`: Krippendorff's alpha among all reviewers, over the n runs that two or more assessed."""
    with store.reading():
        votes = reviewer_votes(store, filters)
        pitfalls = catalogue(store)
    rows = []
    for pitfall in pitfalls:
        items = votes[votes["pitfall"] == pitfall.id]
        rows.append((pitfall.id, len(items), alpha(items["present"], items["absent"])))
    return pd.DataFrame(rows, columns=["pitfall", "n", "alpha"])


def _basis(store: Store, sides: tuple[Side, Side]) -> Basis:
    people = [side for side in sides if side.origin is Origin.HUMAN]
    if len(people) != 1:
        return Basis.ALL
    return Basis.AUDIT if has_audited(store, people[0]) else Basis.UNQUEUED


def _caveats(sides: tuple[Side, Side], basis: Basis, table: pd.DataFrame) -> list[str]:
    a, b = sides
    caveats = [f'Precision and recall are those of "{a}", with "{b}" taken as right. {_RESTS_ON[basis]}']
    if not table["n"].any():
        caveats.append("No run has been assessed by both.")
    one_sided = (table["n"] > 0) & table["agreement"].isna()
    if one_sided.any():
        caveats.append("A rule that can only prove presence has no kappa: only its hits are checked.")
    return caveats


def _lopsided_warnings(hits: pd.DataFrame) -> list[str]:
    """A label that is always, or never, present separates no runs, and agreement on it looks better than it is."""
    hits = hits[hits["assessed"] >= _FEWEST_TO_WARN]
    share = hits["present"] / hits["assessed"]
    kinds = [
        (share >= _NEARLY_ALL, "nearly all runs", "That separates no runs: check whether the question is too broad."),
        (share <= _NEARLY_NONE, "nearly no run", "That may be true: check whether the judge misses cases."),
    ]
    warnings = []
    for is_lopsided, how_often, advice in kinds:
        for author, own in hits[is_lopsided].groupby("author"):
            found = ", ".join(f"{row.pitfall} ({row.present:,} of {row.assessed:,})" for row in own.itertuples())
            warnings.append(f'Warning: "{author}" finds in {how_often}: {found}. {advice}')
    return warnings


def _find_side(name: str, authors: list[Side]) -> Side:
    """An origin, or an author: in any case, and a judge also without its prompt's version or its provider."""
    wanted = name.strip().casefold()
    if wanted in _ORIGINS:
        return Side(_ORIGINS[wanted])

    shortened = re.compile(rf"(.*/)?{re.escape(wanted)}(@.*)?")
    exact = [side for side in authors if name in (side.author, _in_full(side))]
    in_another_case = [side for side in authors if side.author.casefold() == wanted]
    in_short = [side for side in authors if shortened.fullmatch(side.author.casefold())]
    matches = exact or in_another_case or in_short
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise PitfallsError(f'"{name}" could be {" or ".join(map(_in_full, matches))}. Say which.')
    known = ", ".join(side.author for side in authors[:_MOST_AUTHORS]) or "none"
    raise PitfallsError(f'"{name}" is neither an origin (rule, judge, human) nor an author. The store has: {known}.')


def _in_full(side: Side) -> str:
    return f"{side.origin}:{side.author}"
