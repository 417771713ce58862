"""A study as one HTML page, which needs no script, no other file and no network. `Workbench.report` calls it.

This module gathers the tables, and `report.html` lays them out.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from pitfalls.app.html_templates import render
from pitfalls.app.judging.store_pitfalls import catalogue, questions
from pitfalls.app.results import rate_tables
from pitfalls.app.results.methods import methods_paragraph
from pitfalls.app.results.readable import (
    agreement_table,
    cases_differ,
    measure_text,
    ranged,
    rates_table,
    without_inapplicable,
)
from pitfalls.app.results.table_notes import notes_of
from pitfalls.app.review.quality import Agreement, agreement_between, reviewer_agreement
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.label_pairs import Basis
from pitfalls.runs_db.labels.label_rows import now
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.pitfall import Pitfall

_Row = dict[Hashable, Any]


@dataclass(frozen=True, slots=True)
class _Grouping:
    """The rates by model, by domain or by config."""

    by: str
    runs: dict[str, int]  # by the group's name
    cells: dict[tuple[str, str], _Row]  # the row of rates, by group and pitfall
    table: pd.DataFrame  # the same for reading, with intervals
    corrected: bool  # whether any rate is
    cases_differ: bool  # between the groups


def report_html(store: Store, filters: Filters) -> str:
    """The figures, the tables and a methods paragraph, all from one state of the store."""
    with store.reading():
        rates = without_inapplicable(rate_tables.rates(store, "", filters, corrected=True))
        pitfalls = [pitfall for pitfall in catalogue(store) if pitfall.id in set(rates["pitfall"])]
        if rates.empty:
            raise PitfallsError("No runs match, so there is nothing to report.")
        scores = {by: rate_tables.scores(store, by, filters) for by in ("model", "domain", "config")}
        groupings = [_grouping(store, filters, by, table, pitfalls) for by, table in scores.items() if len(table) > 1]
        against_people = agreement_between(store, "judge", "human", filters)
        judge = _publishable(against_people)
        methods = methods_paragraph(store, filters, rates, judge, reviewer_agreement(store, filters))

    sources = {"By rules": rates["by_rule"], "By the judge": rates["by_judge"], "By people": rates["by_human"]}
    return render(
        "results/report.html",
        today=now().date(),
        runs=rates["runs"].iloc[0],
        caveats=notes_of(rates),
        judge_warnings=against_people.warnings,
        decisive=_rows(rates[rates["decisive"] > 0].sort_values("decisive", ascending=False, kind="stable")),
        proofs=rates["rule_only"].any(),
        pitfalls=pitfalls,
        rates={row["pitfall"]: row for row in _rows(rates)},
        corrected=rates["corrected"].notna().any(),
        rates_table=rates_table(rates, "", pitfalls).assign(**sources),
        groupings=groupings,
        accuracy=_accuracy(scores["model"]),
        accuracy_notes=notes_of(scores["model"]),
        agreement=agreement_table(judge, questions(store)),
        methods=methods,
    )


def _grouping(store: Store, filters: Filters, by: str, scores: pd.DataFrame, pitfalls: Sequence[Pitfall]) -> _Grouping:
    rates = without_inapplicable(rate_tables.rates(store, by, filters, corrected=True))
    return _Grouping(
        by=by,
        runs=dict(zip(scores[by], scores["runs"], strict=True)),
        cells={(row[by], row["pitfall"]): row for row in _rows(rates)},
        table=rates_table(rates, by, pitfalls),
        corrected=bool(rates["corrected"].notna().any()),
        cases_differ=cases_differ(rates),
    )


def _publishable(found: Agreement) -> pd.DataFrame:
    """The rows of `agreement` that may be published: none, unless people's labels come from a blind audit."""
    if found.basis is not Basis.AUDIT:
        return found.table.iloc[:0]
    return found.table[found.table["n"] > 0]


def _accuracy(scores: pd.DataFrame) -> pd.DataFrame:
    table = scores[["model", "runs", "scored"]].rename(columns=str.capitalize)
    table["Fully right"] = ranged(scores, "strict", "ci_low", "ci_high")
    if cases_differ(scores):
        table["On shared cases"] = scores["shared_strict"].map(partial(measure_text, "accuracy"))
    return table


def _rows(table: pd.DataFrame) -> list[_Row]:
    """The rows with None for what is unknown, which a template can test for."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
