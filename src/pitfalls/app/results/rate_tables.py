"""Pitfall rates and accuracy: the tables of `stats` and `scores`, for `Workbench` and the report.

The store adds up the counts (`runs_db/sums/counts.py`), and `stats/rates.py` turns them into rates with intervals.
"""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.side_by_side import SCORED, WITH_STEPS, with_shared_figures, with_tags_named
from pitfalls.app.results.table_notes import notes_of, synthetic_note, with_notes
from pitfalls.app.review.corrected_rates import unchecked_note, with_corrected
from pitfalls.app.review.corrected_scores import with_corrected_strict
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.grouping import groups
from pitfalls.runs_db.labels.audits import audited_runs
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.counts import decisive_counts, run_counts, verdict_counts
from pitfalls.stats.rates import accuracy, pitfall_rates, with_decisive_shares

_NO_RUNS = "No runs match."


@dataclass(frozen=True, slots=True)
class RatesAndScores:
    """Both tables for one grouping of the runs."""

    rates: pd.DataFrame
    scores: pd.DataFrame


def rates(store: Store, by: str = "", filters: Filters = ALL_RUNS, *, corrected: bool = False) -> pd.DataFrame:
    """Pitfall rates for each group of `by`, such as "model,domain". The columns are stats.rates.RATE_COLUMNS."""
    table = _rates(store, by, filters)
    notes = _rate_notes(table) + notes_of(table)
    if corrected:
        table = with_corrected(store, table, by, filters)
        notes += unchecked_note(table)
    return with_tags_named(_with_shared_rates(store, with_notes(table, notes), by, filters))


def scores(store: Store, by: str = "", filters: Filters = ALL_RUNS, *, corrected: bool = False) -> pd.DataFrame:
    """Accuracy for each group of `by`. The columns are stats.rates.SCORE_COLUMNS."""
    table = _scores(store, by, filters)
    if corrected:
        table = with_notes(with_corrected_strict(store, table, by, filters), notes_of(table))
    return with_tags_named(_with_shared_scores(store, table, by, filters))


def overview(store: Store, filters: Filters) -> dict[str, RatesAndScores]:
    """The Overview's tables from one pass over the store: for all runs (under ""), by "model" and by "domain".

    Where there is an audit, it corrects the rates of all runs.
    """
    groupings = ["", "model", "domain"]
    keys = ["level", "model", "domain"]  # `level` is the place in `groupings` that a row belongs to
    with store.reading():
        runs = run_counts(store, groupings, filters)
        verdicts = verdict_counts(store, groupings, filters)
        decided = decisive_counts(store, groupings, filters)
        pitfalls = catalogue(store)
        audited = audited_runs(store)
    every_rate = with_decisive_shares(pitfall_rates(runs, verdicts, keys, pitfalls), decided, keys)
    every_score = accuracy(runs, keys)

    def rows_of(table: pd.DataFrame, by: str) -> pd.DataFrame:
        own = table[table["level"].astype(int) == groupings.index(by)]
        other_keys = [key for key in keys if key != by]
        return own.drop(columns=other_keys).reset_index(drop=True)

    tables = {by: RatesAndScores(rows_of(every_rate, by), rows_of(every_score, by)) for by in groupings}
    overall = tables[""].rates
    if audited and not runs.empty:
        overall = with_corrected(store, overall, "", filters)
    tables[""] = replace(
        tables[""], rates=with_notes(overall, _rate_notes(overall) + _partly_read_note(rows_of(runs, "")))
    )
    return tables


def models_on_shared_cases(store: Store, by_model: RatesAndScores, filters: Filters) -> RatesAndScores:
    """The Overview's tables by model, with each figure also on the cases that all have. That takes a second pass."""
    return RatesAndScores(
        _with_shared_rates(store, by_model.rates, "model", filters),
        _with_shared_scores(store, by_model.scores, "model", filters),
    )


def _rates(store: Store, by: str, filters: Filters) -> pd.DataFrame:
    with store.reading():
        runs = run_counts(store, [by], filters)
        verdicts = verdict_counts(store, [by], filters)
        decided = decisive_counts(store, [by], filters)
        pitfalls = catalogue(store)
    table = with_decisive_shares(pitfall_rates(runs, verdicts, groups(by), pitfalls), decided, groups(by))
    return with_notes(table, _partly_read_note(runs))


def _scores(store: Store, by: str, filters: Filters) -> pd.DataFrame:
    runs = run_counts(store, [by], filters)
    table = accuracy(runs, groups(by))
    return with_notes(table, _score_notes(runs) + _partly_read_note(runs))


def _with_shared_rates(store: Store, table: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    make = partial(_rates, store, by)
    return with_shared_figures(store, table, by, filters, make=make, figures=("assessed", "rate"), counting=WITH_STEPS)


def _with_shared_scores(store: Store, table: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    make = partial(_scores, store, by)
    figures = ("scored", "strict", "partial")
    return with_shared_figures(store, table, by, filters, make=make, figures=figures, counting=SCORED)


def _rate_notes(table: pd.DataFrame) -> list[str]:
    if table.empty:
        return [_NO_RUNS]
    first_pitfall = table["pitfall"].iloc[0]
    each_group = table[table["pitfall"] == first_pitfall]
    notes = synthetic_note(each_group)

    provider_errors = each_group["provider_errors"].sum()
    if provider_errors:
        notes.append(f"Runs ended by an error of the model's API, counted here: {provider_errors:,}.")

    totals = table.groupby("pitfall")[["assessed", "unlabelled"]].sum()
    awaits_labels = (totals["assessed"] == 0) & (totals["unlabelled"] > 0)
    if awaits_labels.any():
        advice = "They need the judge (pitfalls classify) or a reviewer."
        notes.append(f"Pitfalls without a rate: {awaits_labels.sum():,}. {advice}")
    return notes


def _score_notes(table: pd.DataFrame) -> list[str]:
    if table.empty:
        return [_NO_RUNS]
    notes = synthetic_note(table) + _grade_notes(table)
    if differing := table["differs"].sum():
        notes.append(f"Runs whose score differs from the one that the harness recorded: {differing:,}.")
    if leaking := table["leaks"].sum():
        notes.append(f"Runs whose code read the truth: {leaking:,}.")
    if near_misses := table["misses_by_case"].sum():
        notes.append(f"Answers that differ from the truth only in letter case, which counts as wrong: {near_misses:,}.")
    return notes


def _grade_notes(runs: pd.DataFrame) -> list[str]:
    """What the scores rest on, where a program could not give them all."""
    total = runs.select_dtypes("integer").sum()
    notes = []
    if total["by_judge"] or total["by_human"]:
        notes.append(
            f"Of the {total['scored']:,} scores, {total['by_judge']:,} are a judge's grades and {total['by_human']:,} "
            "are people's. A partial grade counts as 0.5."
        )
    reworded = total["by_wording"]
    if unread := total["awaiting_grade"] - reworded:
        notes.append(f"Answers in prose, unscored until the judge (pitfalls classify) grades them: {unread:,}.")
    if reworded:
        notes.append(f"Answers whose reason is in other words, and misses until it is graded: {reworded:,}.")
    if total["awaiting_truth"]:
        notes.append(f"Runs that await their truth: {total['awaiting_truth']:,}.")
    if total["graded_earlier"]:
        notes.append(f"Runs whose truth or answer has changed since a person graded them: {total['graded_earlier']:,}.")
    return notes


def _partly_read_note(runs: pd.DataFrame) -> list[str]:
    partly_read = runs["partly_read"].sum()
    if not partly_read:
        return []
    return [f"Runs whose record was only partly read: {partly_read:,}. Each says on its page what was not."]
