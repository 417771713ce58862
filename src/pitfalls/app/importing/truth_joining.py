"""Joining a file of truth or scores to the store's runs. The last stage of `import_job`.

What the file says is also kept, and given to the runs that arrive later without a truth of their own.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from pitfalls.app.importing.storing import revise_runs
from pitfalls.app.importing.written_cells import plain_cell
from pitfalls.importers.secrets import mask_run, masked_record
from pitfalls.importers.truth.truth_entries import Entry
from pitfalls.importers.truth.truth_table import TruthTable, with_truth
from pitfalls.runs_db.runs.kept_truth import keep_truth, kept_truth, without_truth
from pitfalls.runs_db.runs.run_queries import iter_runs, run_handles, runs_of_incidents
from pitfalls.runs_db.runs.run_rows import as_json
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.diagnosis import Fault
from pitfalls.taxonomy.identity import TRUTH_FILE, UNNAMED
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.answer_scores import Basis, misses_by_letter_case, scoring

_MOST_CASES_NAMED = 5
_LONGEST_NAME = 60


@dataclass(frozen=True, slots=True)
class TruthReport:
    """What a truth file did to the store. Printing it gives the remark for the import's report."""

    matched: int  # runs that the file is about
    changed: int  # of those, the ones of which it said something new
    in_prose: int  # of those matched, the ones whose answer needs a reader
    open_cases: int  # cases of which the file says that the cause is not known yet
    misses_by_case: int  # of those matched, the ones whose answer differs from the truth only in letter case
    without_component: int  # of those matched, the ones that answer a component which the truth does not check
    unmatched_cases: list[str]  # cases in the file that no run has

    def __str__(self) -> str:
        remarks = [f"it is about {self.matched:,} of the store's runs, and changed {self.changed:,}"]
        if self.in_prose:
            remarks.append(f"{self.in_prose:,} of them are in prose, and unscored until they are graded")
        if self.open_cases:
            remarks.append(f"{self.open_cases:,} of its cases have no known cause yet")
        if self.misses_by_case:
            remarks.append(f"{self.misses_by_case:,} answers miss only by letter case, and count as wrong")
        if self.without_component:
            remarks.append(f"it gives no component, so {self.without_component:,} answers are scored without theirs")
        if self.unmatched_cases:
            shown = [case[:_LONGEST_NAME] for case in self.unmatched_cases[:_MOST_CASES_NAMED]]
            if len(self.unmatched_cases) > len(shown):
                shown.append("…")
            unmatched = f"{len(self.unmatched_cases):,} of its cases match no run's case_id ({', '.join(shown)})"
            remarks.append(f"{unmatched}, and their truth is kept for runs that come later")
        return "; ".join(remarks)


def join_truth(store: Store, table: TruthTable) -> TruthReport:
    """Give every run that the table is about its truth."""
    table = _with_incidents_as_runs(store, table)
    table = _with_stored_spellings(store, table)
    matched = _runs_it_is_about(store, table)
    matched_cases = {_case_of(table, run) for run in matched}
    ids = [run.id for run in matched]
    changed = _give_truth(store, table, matched)
    keep_truth(store, table.file_name, _entries_to_keep(table, matched))

    joined = list(iter_runs(store, ids, steps=False))
    return TruthReport(
        matched=len(matched),
        changed=len(changed),
        in_prose=sum(map(_answers_in_prose, joined)),
        open_cases=sum(entry.is_open for _, entry in table),
        misses_by_case=sum(map(misses_by_letter_case, joined)),
        without_component=sum(map(_component_goes_unchecked, joined)),
        unmatched_cases=sorted(table.cases - matched_cases),
    )


def join_kept_truth(store: Store, run_ids: Collection[str]) -> list[tuple[str, str]]:
    """Give these runs, where they have no truth, that of the files loaded earlier. Gives a remark on each such file."""
    remarks = []
    waiting = without_truth(store, run_ids) if run_ids else []
    for file_name, entries in kept_truth(store) if waiting else []:
        table = TruthTable([msgspec.json.decode(entry, type=Entry) for entry in entries], file_name, [])
        matched = _runs_it_is_about(store, table, waiting)
        if changed := _give_truth(store, table, matched):
            remarks.append((file_name, f"it was loaded earlier, and is about {len(changed):,} of the new runs"))
            waiting = list(set(waiting) - changed)
    return remarks


def _with_incidents_as_runs(store: Store, table: TruthTable) -> TruthTable:
    """An incident of a recurring alert has a name in lists that its runs do not carry, so they are named by id."""
    incidents = runs_of_incidents(store)
    if table.cases.isdisjoint(incidents):
        return table
    entries = []
    for case, entry in table:
        entries += [replace(entry, case="", run_id=run_id) for run_id in incidents.get(case, [])] or [entry]
    return TruthTable(entries, table.file_name, table.remarks)


def _with_stored_spellings(store: Store, table: TruthTable) -> TruthTable:
    """A table of `pitfalls runs` joins the reasons and rounds the scores. Unedited, they are the run's own."""
    named = [entry.run_id for _, entry in table if entry.run_id]
    if not named:
        return table
    runs = {run.id: run for run in iter_runs(store, named, steps=False)}
    entries = [_as_stored(entry, runs[entry.run_id]) if entry.run_id in runs else entry for _, entry in table]
    return TruthTable(entries, table.file_name, table.remarks)


def _as_stored(entry: Entry, run: Run) -> Entry:
    if entry.score is not None and run.recorded_score is not None and math.isclose(entry.score, run.recorded_score):
        entry = replace(entry, score=run.recorded_score)
    if entry.truth is None or run.truth is None:
        return entry
    faults = entry.truth.faults
    gives_only_reasons = all(fault == Fault(reason=fault.reason) for fault in faults)
    reasons = sorted({fault.reason for fault in run.truth.faults} - {""})
    if gives_only_reasons and _reason_words(fault.reason for fault in faults) == _reason_words(reasons):
        stored_faults = tuple(Fault(reason=reason) for reason in reasons)
        return replace(entry, truth=replace(entry.truth, faults=stored_faults))
    return entry


def _reason_words(reasons: Iterable[str]) -> set[str]:
    """A reason that holds " + " itself comes back in pieces."""
    return {plain_cell(piece) for reason in reasons for piece in reason.split("+")} - {""}


def _runs_it_is_about(store: Store, table: TruthTable, among: Sequence[str] | None = None) -> list[Run]:
    """Without their steps."""
    of_its_cases = [handles.run_id for handles in run_handles(store, among) if table.case_for(*handles)]
    return [run for run in iter_runs(store, of_its_cases, steps=False) if table.entries(run)]


def _case_of(table: TruthTable, run: Run) -> str | None:
    return table.case_for(run.case_id, run.id, run.source, run.tags)


def _give_truth(store: Store, table: TruthTable, runs: Sequence[Run]) -> set[str]:
    """Gives the ids of the runs that it changed."""
    ranking_configs = {run.config for run in runs if run.answer.ranking}
    return revise_runs(store, [run.id for run in runs], partial(_joined, table, ranking_configs))


def _entries_to_keep(table: TruthTable, matched: Sequence[Run]) -> dict[str, str]:
    """As JSON, by what each is about. Nothing is kept that could be given to the wrong run."""
    domains = {_case_of(table, run): run.domain for run in matched if run.domain != UNNAMED["domain"]}
    kept = {}
    for case, entry in table:
        entry = masked_record(entry)
        about = as_json([entry.run_id or entry.case or entry.question, entry.only])
        if not entry.run_id:  # another run of the case has a score of its own
            entry = replace(entry, score=None)
        if case in domains and not entry.run_id:  # another dataset may have a case of this name too
            only = {"domain": domains[case], **dict(entry.only)}
            entry = replace(entry, only=tuple(only.items()))
        if entry.truth or entry.is_open or entry.score is not None:
            kept[about] = as_json(entry)
    return kept


def _joined(table: TruthTable, ranking_configs: set[str], run: Run) -> Run:
    joined = with_truth(run, table, among_rankings=run.config in ranking_configs)
    if joined == run:
        return run
    masked, _ = mask_run(replace(joined, settings=run.settings | {TRUTH_FILE: table.file_name}))
    return masked


def _component_goes_unchecked(run: Run) -> bool:
    """A column of components that was not recognised would show this way."""
    if run.truth is None or run.truth.asked:
        return False
    answers_one = any(fault.component for fault in run.answer.faults)
    return answers_one and not any(fault.component for fault in run.truth.faults) and not _answers_in_prose(run)


def _answers_in_prose(run: Run) -> bool:
    return scoring(run)[0] is Basis.PROSE
