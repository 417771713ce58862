"""The dashboard's `Workbench`: the same door, and besides it what only a screen needs. No logic here either.

These methods give the records that pages draw, and change with the pages. So they are no part of the public API.
"""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd

from pitfalls.app.importing.label_import import Loaded, import_labels
from pitfalls.app.improving import lessons
from pitfalls.app.jobs import background
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.app.judging.classifying import LATEST
from pitfalls.app.judging.definitions_file import load_definitions
from pitfalls.app.judging.store_pitfalls import pitfall_names
from pitfalls.app.listing_workbench import ListingWorkbench
from pitfalls.app.results import comparing, findings, rate_tables, trends
from pitfalls.app.results.run_list import Listing, Row, RunList, rows_of, run_list, table_of_list
from pitfalls.app.results.story import Story, story_of
from pitfalls.app.review import quality
from pitfalls.app.review.auditing import audit_sheet
from pitfalls.app.review.sitting import Sitting, asked_in
from pitfalls.app.review.verifying import Grounds, take_back, verify
from pitfalls.app.selection import Only, filters_of
from pitfalls.app.workbench import PathLike
from pitfalls.classifiers.evidence.claims import Claim, claims
from pitfalls.classifiers.evidence.coverage import Coverage, coverage
from pitfalls.classifiers.evidence.leaks import find_leaks
from pitfalls.runs_db.labels import review_queues
from pitfalls.runs_db.labels.audits import audited_runs, list_audits
from pitfalls.runs_db.labels.label_pairs import Side, label_authors
from pitfalls.runs_db.labels.verdicts import chosen_judge
from pitfalls.runs_db.proposals.candidates import count_notes, placed_notes
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons
from pitfalls.runs_db.runs.edge_checks import edge_checks_of
from pitfalls.runs_db.runs.run_lists import right_runs_of_the_case
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import closest_pair
from pitfalls.runs_db.sums.timeline import latest_two
from pitfalls.stats.attribution import Attribution
from pitfalls.stats.gate import Gate
from pitfalls.taxonomy.edge_check import EdgeCheck
from pitfalls.taxonomy.label import Occurrence, Queue
from pitfalls.taxonomy.lesson import Lesson, Source
from pitfalls.taxonomy.run import Run


class PageWorkbench(ListingWorkbench):
    """Pages get theirs from `dashboard.context.workbench()`."""

    def __init__(self, path: PathLike) -> None:
        """A broken file of definitions must not keep the pages from opening, so it is not loaded here."""
        self._store = Store(path)

    # Every page

    def load_definitions(self) -> None:
        """Take up any edit of the file of definitions."""
        load_definitions(self._store)

    def stamp(self) -> tuple[int, ...]:
        """Changes whenever the store does; a key for caches."""
        return self._store.stamp()

    def pitfall_names(self) -> dict[str, str]:
        """By id, in the catalogue's order."""
        return pitfall_names(self._store)

    # Overview

    def overview(self, **only: Unpack[Only]) -> dict[str, rate_tables.RatesAndScores]:
        """Rates and scores of all runs (under ""), by "model" and by "domain"."""
        return rate_tables.overview(self._store, filters_of(self._store, only))

    def period_for(self, **only: Unpack[Only]) -> str:
        """What a trend of these runs goes by: day, week or month. Empty if they span too little for one."""
        return trends.period_for(self._store, filters_of(self._store, only))

    def trend(self, by: str, measure: str, **only: Unpack[Only]) -> trends.Trend:
        """Accuracy, or a pitfall's rate, in each period."""
        return trends.trend(self._store, by, measure, filters_of(self._store, only))

    def models_on_shared_cases(
        self, by_model: rate_tables.RatesAndScores, **only: Unpack[Only]
    ) -> rate_tables.RatesAndScores:
        """Adds to those tables of `overview` the figures on the cases that all models have."""
        return rate_tables.models_on_shared_cases(self._store, by_model, filters_of(self._store, only))

    def model_or_framework(self, level: float, **only: Unpack[Only]) -> Attribution:
        """The table of `findings("models")`, with each model's rates for its chart."""
        return findings.model_or_framework(self._store, filters_of(self._store, only), level)

    # Runs

    def run_list(self, listing: Listing, also: str = "") -> RunList:
        """The ids of a whole list, in its order. The run `also` is given its place there even if it does not match."""
        return run_list(self._store, listing, also)

    def rows_of(self, ids: Sequence[str], search: str, reviewer: str) -> list[Row]:
        return rows_of(self._store, ids, search, reviewer)

    def runs_of_list(self, listing: Listing) -> pd.DataFrame:
        """The table of `runs`, with the list's rows in the list's order."""
        return table_of_list(self._store, listing)

    def right_runs_of_the_case(self, run_id: str) -> dict[str, str]:
        """Of a failed run: each one's model and config by its id, the most alike first."""
        return right_runs_of_the_case(self._store, run_id)

    def give_label(self, run_id: str, pitfall: str, verdict: str, reviewer: str, grounds: Grounds | None) -> None:
        """`add_label`, with a step, a quote and a reason."""
        verify(self._store, run_id, pitfall, verdict, reviewer, grounds)

    def take_back(self, run_id: str, pitfall: str, reviewer: str) -> None:
        take_back(self._store, run_id, pitfall, reviewer)

    def story(self, name: str, reviewer: str = "") -> Story:
        """A run with the labels that this reviewer may see."""
        return story_of(self._store, name, reviewer)

    def edge_checks(self, run: Run) -> list[EdgeCheck]:
        """What `process` last found with telemetry."""
        return edge_checks_of(self._store, run) if run.answer.edges else []

    @staticmethod
    def evidence_of(run: Run) -> tuple[Coverage, list[Claim]]:
        """What `coverage` and `claims` make tables of."""
        return coverage(run), claims(run)

    @staticmethod
    def leaks_of(run: Run, leak_names: Sequence[str]) -> Sequence[Occurrence]:
        """Where the run's code read the truth."""
        return find_leaks(run, leak_names)

    # Review and Quality

    def sitting(self, reviewer: str, queue: Queue, question: str, **only: Unpack[Only]) -> Sitting:
        """Begin or resume a reviewer's work on a queue: on one pitfall or the decisive step, or else on all."""
        asked = (question,) if question else asked_in(self._store, queue)
        desk = review_queues.Desk(reviewer, queue, asked, filters_of(self._store, only))
        return Sitting(self._store, desk)

    def audited_runs(self) -> int:
        """How many runs have been drawn for audits."""
        return len(audited_runs(self._store))

    def audits(self) -> pd.DataFrame:
        """A row an audit: audit_id, and how many runs are `drawn`, `reviewed` and `withdrawable`."""
        return list_audits(self._store)

    def audit_sheet(self) -> pd.DataFrame:
        """The sheet of all audits together."""
        return audit_sheet(self._store)

    def overlap(self) -> float:
        """The share of runs that a second reviewer is given too."""
        return review_queues.overlap(self._store)

    def set_overlap(self, share: float) -> None:
        review_queues.set_overlap(self._store, share)

    def label_authors(self) -> list[Side]:
        """Everyone who has given a label, the most recent first."""
        return label_authors(self._store)

    def agreement_of(self, a: str, b: str, **only: Unpack[Only]) -> quality.Agreement:
        """The table of `agreement`, with what it rests on."""
        return quality.agreement_between(self._store, a, b, filters_of(self._store, only))

    # Compare and Improve

    def closest_pair(self, kind: str, **only: Unpack[Only]) -> Sequence[str]:
        """The two configs, or models, that are likeliest to be meant for comparing."""
        return closest_pair(self._store, kind, filters_of(self._store, only))

    def latest_two(self, kind: str, **only: Unpack[Only]) -> Sequence[str]:
        """Those to compare where no two share a case. `kind` may also be tag:KEY."""
        return latest_two(self._store, kind, filters_of(self._store, only))

    def comparison(self, a: str, b: str, **only: Unpack[Only]) -> comparing.Comparison:
        """Both tables of `compare`, and the pairs of runs behind them."""
        return comparing.compare(self._store, a, b, filters_of(self._store, only))

    def gate_checks(
        self, before: str, after: str, margin: float, cost_margin: float, **only: Unpack[Only]
    ) -> tuple[Gate, list[str]]:
        """What `gate` makes a table of, and the caveats."""
        filters = filters_of(self._store, only)
        return comparing.gate(self._store, before, after, filters, margin=margin, cost_margin=cost_margin)

    def count_notes(self, **only: Unpack[Only]) -> tuple[int, int]:
        """How many notes the judge has left, and on how many runs."""
        return count_notes(self._store, filters_of(self._store, only))

    def candidate_notes(self, **only: Unpack[Only]) -> pd.DataFrame:
        """The notes that belong to a candidate: candidate, run_id, step, part, quote, flaw."""
        return placed_notes(self._store, filters_of(self._store, only))

    def sourced_lessons(self) -> list[tuple[Lesson, list[Source]]]:
        """Each lesson with the places in runs that it came from."""
        return lessons.sourced_lessons(self._store)

    def accepted_lessons(self) -> list[Lesson]:
        return accepted_lessons(self._store)

    # Data

    def import_uploaded_labels(self, name: str, data: bytes, reviewer: str) -> Loaded:
        """`import_labels`, for a file that is in memory."""
        return import_labels(self._store, name, data, reviewer)

    def chosen_judge(self) -> str:
        """What was last given to `use_judge`."""
        return chosen_judge(self._store) or LATEST

    # Background jobs

    def start_job(self, order: Order, *, trusted: bool) -> None:
        """In a process that outlives the page. A visitor who is not `trusted` cannot choose the model's server."""
        background.start_job(self._store, order, trusted=trusted)

    def job_status(self, kind: Kind) -> background.JobStatus | None:
        """Of the last job of this kind."""
        return background.job_status(self._store, kind)

    def stop_job(self, kind: Kind) -> None:
        background.stop_job(self._store, kind)

    def settle_renaming(self, *, rename: bool) -> None:
        """Do or drop the renaming that the last import proposed."""
        background.settle_renaming(self._store, rename=rename)
