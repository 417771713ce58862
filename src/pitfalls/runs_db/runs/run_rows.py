"""Turning a Run into its rows of `runs`, `steps` and `run_words` when it is stored, and back when it is read."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from pitfalls.runs_db.word_search import search_columns
from pitfalls.taxonomy.diagnosis import Answer, Truth, Window
from pitfalls.taxonomy.run import Ending, Run, Step, StepError
from pitfalls.taxonomy.scoring.answer_scores import Score, misses_by_letter_case, scoring

# The fields that are stored as they are, in a column of the same name.
_PLAIN_RUN_FIELDS = (
    "source",
    "model",
    "domain",
    "config",
    "case_id",
    "sample",
    "task",
    "difficulty",
    "recorded_score",
    "started",
    "duration",
    "tokens_in",
    "tokens_out",
    "cost",
    "synthetic",
    "zone",
    "needs_review",
    "all_attempts",
    "marks_failures",
    "unread",
    "question",
    "briefing",
    "conclusion",
    "ending_note",
)
_PLAIN_STEP_FIELDS = (
    "number",
    "agent",
    "analysis",
    "instruction",
    "tool",
    "code",
    "output",
    "failed",
    "exit_code",
    "summary",
)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def run_row(run: Run) -> dict[str, Any]:
    """The columns of `runs` that follow from the run alone, its score among them."""
    row = {name: getattr(run, name) for name in _PLAIN_RUN_FIELDS}
    row |= score_columns(run)
    return row | {
        "run_id": run.id,
        "case_key": run.case_id,  # until `refresh_among_runs` has seen it
        "misses_by_case": misses_by_letter_case(run),
        "fault": _true_reasons(run.truth),
        "ending": run.ending.value,
        "steps": len(run.steps),
        "tool_calls": run.tool_calls,
        "tokens": _total_tokens(run),
        "time_window": as_json(run.window),
        "answer": as_json(run.answer),
        "truth": as_json(run.truth),
        "settings": as_json(run.settings),
        "tags": as_json(run.tags),
    }


def score_columns(run: Run) -> dict[str, Any]:
    """As they are before any grade."""
    basis, result = scoring(run)
    return {
        "basis": basis.value,
        "graded_by": "",
        "outcome": _outcome(result),
        "score": result and result.value,
        "ungraded_score": result and result.value,
        "score_time": result and result.time,
        "score_component": result and result.component,
        "score_reason": result and result.reason,
    }


def step_rows(run: Run) -> list[dict[str, Any]]:
    rows = []
    for step in run.steps:
        row = {name: getattr(step, name) for name in _PLAIN_STEP_FIELDS}
        rows.append(row | {"run_id": run.id, "user_text": step.user, "errors": as_json(step.errors)})
    return rows


def words_row(run: Run) -> dict[str, str]:
    """The row of `run_words`: everything by which a search can find the run."""
    texts = [run.id, run.source, run.case_id]
    texts += [str(fault) for fault in run.answer.faults]
    if run.truth:
        texts += [str(fault) for fault in run.truth.faults]
    texts += [step.tool for step in run.steps]
    texts += [text for _, _, text in run.parts()]
    return {"run_id": run.id, **search_columns(texts)}


def run_from_rows(row: Mapping[str, Any], steps: Sequence[Mapping[str, Any]]) -> Run:
    plain_fields = {name: row[name] for name in _PLAIN_RUN_FIELDS}
    return Run(
        id=row["run_id"],
        ending=Ending(row["ending"]),
        window=msgspec.json.decode(row["time_window"], type=Window | None),
        answer=msgspec.json.decode(row["answer"], type=Answer),
        truth=msgspec.json.decode(row["truth"], type=Truth | None),
        settings=msgspec.json.decode(row["settings"], type=dict[str, str]),
        tags=msgspec.json.decode(row["tags"], type=dict[str, str]),
        steps=tuple(_step_from_row(step) for step in steps),
        **plain_fields,
    )


def _step_from_row(row: Mapping[str, Any]) -> Step:
    plain_fields = {name: row[name] for name in _PLAIN_STEP_FIELDS}
    errors = msgspec.json.decode(row["errors"], type=tuple[StepError, ...])
    return Step(user=row["user_text"], errors=errors, **plain_fields)


def _outcome(result: Score | None) -> str:
    if result is None:
        return "unscored"
    if result.value == 1:
        return "right"
    if result.value == 0:
        return "wrong"
    return "partial"


def _true_reasons(truth: Truth | None) -> str:
    """Such as "disk full + high CPU usage". Runs are grouped by this as their `fault`."""
    if truth is None:
        return ""
    reasons = {fault.reason for fault in truth.faults if fault.reason}
    return " + ".join(sorted(reasons))


def _total_tokens(run: Run) -> int | None:
    known = [count for count in (run.tokens_in, run.tokens_out) if count is not None]
    return sum(known) if known else None
