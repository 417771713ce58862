"""Planning, drawing and withdrawing an audit, and its sheet. `Workbench` and the Review page call this."""

from collections.abc import Sequence
from dataclasses import fields, replace

import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.table_notes import with_notes
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels.audits import (
    drawable_runs,
    list_audit,
    list_audits,
    record_draw,
    record_scope,
    withdraw_runs,
)
from pitfalls.runs_db.store import Store
from pitfalls.stats.corrected import expected_half_width
from pitfalls.stats.intervals import wilson
from pitfalls.stats.sampling import draw
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.plurals import counted

_SHEET_COLUMNS = [
    *("audit_id", "run_id", "pitfall", "human_verdict", "note"),
    *("question", "source", "model", "domain", "config", "chance"),
]
_PLANNED_SIZES = (30, 50, 100, 150, 300, 500, 1000)
# The plan's columns, each with the share of the judge's verdicts that it takes to be right.
_PLANNED_JUDGES = {"judge_95": 0.95, "judge_85": 0.85}
_NOTHING_TO_AUDIT = "There is nothing to audit: no run with steps matches, or all are in an audit already."


def plan_audit(store: Store, filters: Filters = ALL_RUNS) -> pd.DataFrame:
    """`runs judge_95 judge_85 no_judge`: half the width of a corrected rate's interval, for audits of some sizes."""
    with store.reading():
        runs = drawable_runs(store, filters)
        audits = list_audits(store)
    judged = int(runs["judged"].sum())
    sizes = [size for size in _PLANNED_SIZES if size < len(runs)]
    if 0 < len(runs) <= _PLANNED_SIZES[-1]:
        sizes.append(len(runs))

    plan = pd.DataFrame({"runs": sizes}, dtype=int)
    for column, accuracy in _PLANNED_JUDGES.items():
        plan[column] = expected_half_width(len(runs), plan["runs"], accuracy)
    plan["no_judge"] = 0.5 - wilson(plan["runs"] / 2, plan["runs"]).low
    notes = [
        f"A corrected rate of these {counted(len(runs), 'run')} will be within about this much either way, if the "
        "judge is right 95% or 85% of the time, or there is none. That is for a rate of 50% and a case a run.",
        "A rate by model or domain has only its own share of the audited runs.",
    ]
    if 0 < judged < len(runs):
        notes.append(f"The judge has read {judged:,} of them. The figures with a judge need it to read all.")
    for audit in audits.to_dict("records"):
        drawn = counted(audit["drawn"], "run")
        notes.append(f"Audit {audit['audit_id']} has {drawn}, {audit['reviewed']:,} of them reviewed.")
    return with_notes(plan, notes if sizes else [_NOTHING_TO_AUDIT])


def draw_audit(store: Store, size: int, seed: int = 0, filters: Filters = ALL_RUNS) -> pd.DataFrame:
    """The sheet of the audit with this seed and these filters, drawn or enlarged until it has `size` runs.

    Another seed draws another audit, from the runs that are left. All audits count together.
    """
    if size < 1:
        raise PitfallsError("An audit needs at least one run.")
    audit_id = _audit_id(seed, filters)
    with store.writing():
        lacking = size - len(list_audit(store, audit_id))
        summary = f"Audit {audit_id} was drawn before."
        if lacking > 0:
            summary = _enlarge(store, audit_id, lacking, seed, filters)
        runs = list_audit(store, audit_id).head(size)
        if runs.empty:
            raise PitfallsError(_NOTHING_TO_AUDIT)
        return with_notes(_sheet(runs, catalogue(store)), [summary])


def withdraw_audit(store: Store, audit_id: str, keep: int = 0) -> str:
    """Give an audit's runs back to triage, and say what was done.

    Its first `keep` runs stay, and those that review has reached. So no label is lost, and no figure moves.
    """
    with store.writing():
        audits = list_audits(store).set_index("audit_id")
        if audit_id not in audits.index:
            raise PitfallsError(f'There is no audit "{audit_id}". The store has: {", ".join(audits.index) or "none"}.')
        withdrawn = withdraw_runs(store, audit_id, keep)
    drawn, reviewed, withdrawable = audits.loc[[audit_id]].to_numpy(int)[0]
    summary = f"Withdrew {counted(withdrawn, 'run')} from audit {audit_id}."
    if withdrawn < drawn:
        summary += f" It keeps {drawn - withdrawn:,}, of which {reviewed:,} reviewed."
    if passed_over := drawn - reviewed - withdrawable:
        summary += f" Reviewers passed over {passed_over:,}, which stay so that the sample is still random."
    return summary


def audit_sheet(store: Store) -> pd.DataFrame:
    """Every drawn run and pitfall, with `human_verdict` and `note` to fill in, and no machine's verdict."""
    with store.reading():
        return _sheet(list_audit(store), catalogue(store))


def _audit_id(seed: int, filters: Filters) -> str:
    """Only the filters that are set name the audit, so that it keeps its id when a new kind of filter is added."""
    chosen = []
    for field in fields(Filters):
        value = getattr(filters, field.name)
        if value != getattr(ALL_RUNS, field.name):
            chosen.append((field.name, sorted(value) if isinstance(value, tuple) else value))
    return stable_id(seed, *sorted(chosen), prefix="a")


def _enlarge(store: Store, audit_id: str, more: int, seed: int, filters: Filters) -> str:
    """Draw `more` runs, and say what was drawn from."""
    runs = drawable_runs(store, filters)
    kind = "runs with steps"
    undrawn = runs["chance"].isna()
    if not undrawn.any():
        return "No run is left to draw."
    if replace(filters, model=(), domain=(), config=()) != ALL_RUNS:
        record_scope(store, audit_id, runs["run_id"])
    if (runs["judged"] & undrawn).sum() >= more:  # an audit of runs that no judge has read cannot correct the judge
        runs = runs[runs["judged"]]
        kind = "runs that a judge has read"

    drawn = draw(runs, more, seed)
    record_draw(store, audit_id, drawn)
    new = int(drawn["new"].sum())
    summary = f"Drew {new:,} of the {len(runs):,} {kind} for audit {audit_id}."
    if new < more:
        summary += " No more are left."
    best, worst = (100 * expected_half_width(len(runs), len(drawn), right) for right in _PLANNED_JUDGES.values())
    return f"{summary} Reviewed, that buys about ±{best:.0f} points with a judge 95% right, and ±{worst:.0f} with 85%."


def _sheet(runs: pd.DataFrame, pitfalls: Sequence[Pitfall]) -> pd.DataFrame:
    """A row for each run and pitfall, and one for the grade of each answer that needs it."""
    asked = [(pitfall.id, pitfall.question) for pitfall in (GRADE_QUESTION, *pitfalls)]
    items = runs.merge(pd.DataFrame(asked, columns=["pitfall", "question"]), how="cross")
    items = items[items["needs_grade"] | (items["pitfall"] != GRADE)].reset_index(drop=True)
    return items.assign(human_verdict="", note="")[_SHEET_COLUMNS]
