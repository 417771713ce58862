"""The list of runs as one reader may see it, for the Runs page. It gives away no label that an audit keeps blind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.figure_runs import Figure, runs_behind
from pitfalls.app.review.cards import hidden_by_run
from pitfalls.app.selection import Only, filters_of
from pitfalls.runs_db.runs.run_lists import ListedRun, listed_runs, sorted_ids
from pitfalls.runs_db.runs.run_queries import list_runs, load_runs
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.word_search import match_pattern
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Part, Run

__all__ = ["Listing", "Row", "RunList", "match_pattern", "rows_of", "run_list", "table_of_list"]

_AROUND_A_MATCH = 70  # characters


@dataclass(frozen=True, slots=True)
class Listing:
    """What a list is asked to hold."""

    shared: Only  # the filters that all pages have, under which `figure` was shown
    own: Only  # those of the Runs page alone
    figure: Figure | None
    sort: str
    reviewer: str


@dataclass(frozen=True, slots=True)
class RunList:
    ids: list[str]  # in order
    withheld: int  # runs that match by a label which this reader may not see yet; they are not among `ids`
    meaning: str  # which runs the figure stands for, if there is one


@dataclass(frozen=True, slots=True)
class Match:
    """The first place where a search matched, with the text around it."""

    step: int | None
    part: Part
    before: str
    text: str
    after: str


@dataclass(frozen=True, slots=True)
class Row:
    run: ListedRun
    pitfalls: list[Pitfall]  # those that are present, in the catalogue's order
    decisive: Pitfall | None
    is_blind: bool  # some of its labels are kept from this reader
    match: Match | None


def run_list(store: Store, listing: Listing, also: str = "") -> RunList:
    """The run `also` is listed in its place even if it does not match, so that it has neighbours."""
    filters = filters_of(store, {**listing.shared, **listing.own})
    with store.reading():
        hidden = hidden_by_run(store, listing.reviewer)
        ids = sorted_ids(store, filters, listing.sort, also=also, blind=hidden)
    meaning = ""
    if listing.figure:
        behind = runs_behind(store, listing.figure, filters_of(store, listing.shared))
        ids = [run_id for run_id in ids if run_id in behind.run_ids or run_id == also]
        meaning = behind.meaning

    chosen_by = {filters.pitfall, *(listing.figure.pitfalls if listing.figure else ())}
    revealed = {run_id for run_id, pitfalls in hidden.items() if filters.decisive or chosen_by & pitfalls}
    listed = [run_id for run_id in ids if run_id not in revealed or run_id == also]
    return RunList(listed, len(ids) - len(listed), meaning)


def table_of_list(store: Store, listing: Listing) -> pd.DataFrame:
    """The table of `runs`, with the list's rows in the list's order."""
    table = list_runs(store, filters_of(store, {**listing.shared, **listing.own}))
    return table.set_index("run_id").loc[run_list(store, listing).ids].reset_index()


def rows_of(store: Store, ids: Sequence[str], search: str, reviewer: str) -> list[Row]:
    """One page of a list."""
    pattern = match_pattern(search)
    with store.reading():
        pitfalls = {pitfall.id: pitfall for pitfall in catalogue(store)}
        hidden = hidden_by_run(store, reviewer)
        runs = listed_runs(store, ids)
        matches = {run.id: _first_match(run, pattern) for run in load_runs(store, ids)} if pattern else {}
    rows = []
    for run in runs:
        kept_back = hidden.get(run.run_id, set())
        if kept_back:
            run = replace(run, decisive_step=None, decisive_pitfall=None, decisive_reason=None)
        present = [pitfall for name, pitfall in pitfalls.items() if name in run.pitfalls and name not in kept_back]
        decisive = pitfalls.get(run.decisive_pitfall or "")
        rows.append(Row(run, present, decisive, bool(kept_back), matches.get(run.run_id)))
    return rows


def _first_match(run: Run, pattern: re.Pattern[str]) -> Match | None:
    for step, part, text in run.parts():
        if found := pattern.search(text):
            before = text[max(0, found.start() - _AROUND_A_MATCH) : found.start()]
            after = text[found.end() : found.end() + _AROUND_A_MATCH]
            return Match(step, part, before, found[0], after)
    return None
