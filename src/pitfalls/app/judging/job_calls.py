"""What `Workbench`'s methods that call a model have in common: the keywords that they take, and what they give back."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitfalls.app.selection import Only, filters_of
from pitfalls.llm.traffic import WAITING, kind_of_wait
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.store import Store

if TYPE_CHECKING:
    from pitfalls.app.judging.model_job import CallOptions, JobReport

JobProgress = Callable[[int, int, str], None]  # done, in all, and a line with the failures, the cost and any wait


@dataclass(frozen=True, slots=True)
class ProgressLine:
    """The line that a `JobProgress` gets, taken apart for a terminal or a page that shows a wait by itself."""

    count: str
    wait: str  # empty while nothing holds the job up

    @classmethod
    def of(cls, text: str) -> "ProgressLine":
        count, is_waiting, rest = text.partition(f". {WAITING}")
        return cls(count, WAITING + rest if is_waiting else "")

    @property
    def kind_of_wait(self) -> str:
        return kind_of_wait(self.wait)


class Calls(Only, total=False):
    """The filters, and how the model is called. docs/models.md explains the flags of the same names."""

    api_base: str | None
    concurrency: int
    timeout: float  # seconds for the whole of one call
    budget: float | None  # US dollars
    dry_run: bool  # only count the tokens and the cost
    write_requests: str | os.PathLike[str] | None  # write a Batch API file instead of calling
    read_responses: str | os.PathLike[str] | None  # load that batch's responses
    progress: JobProgress | None
    stop: threading.Event | None  # once it is set, the job ends within seconds


@dataclass(frozen=True, slots=True)
class JobOutcome:
    """What became of a job. Printing it gives the closing report."""

    done: int  # runs that were judged, or tasks that were answered
    left: int  # what the same call would still do, besides the failed ones
    failed: dict[str, str]  # the cause, by run or task
    cost: float | None  # US dollars spent, or estimated in a dry run; None if a model's price is not known
    interrupted: bool  # the user stopped it
    open_requests: int  # requests that were counted or written, and have no response yet
    estimate: str  # of a dry run: its tokens and cost
    notes: list[str]  # the rest of the closing report

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.estimate, *self.notes]))


@dataclass(frozen=True, slots=True)
class JobSetup:
    """The keywords of `Calls`, sorted into what the jobs take."""

    filters: Filters
    options: "CallOptions"
    progress: Callable[["JobReport"], None]
    stop: threading.Event | None

    def outcome(self, summary: str, report: "JobReport", thing: str) -> JobOutcome:
        """`summary` is the job's own sentence, and `thing` what it works on, such as "run"."""
        notes = [summary, self._calls_note(report), *report.warnings]
        if report.failed:
            notes.append(f"Failed {thing}s: {len(report.failed):,}")
            notes += [f"  {topic}: {cause}" for topic, cause in report.failed.items()]
        if report.stopped:
            notes.append(f"{report.stopped} The same command does the {report.left:,} {thing}s that are left.")
        return JobOutcome(
            done=report.done,
            left=report.left,
            failed=report.failed,
            cost=None if report.unpriced else report.cost,
            interrupted=report.interrupted,
            open_requests=len(report.open_requests),
            estimate=report.estimate_text(thing) if self.options.dry_run else "",
            notes=[note for note in notes if note],
        )

    def _calls_note(self, report: "JobReport") -> str:
        requests = len(report.open_requests)
        if self.options.dry_run:
            return ""
        if self.options.write_requests:
            return f"Wrote {requests:,} requests (~{report.tokens_in:,} tokens) to {self.options.write_requests}"
        if self.options.read_responses and requests:
            return f"Requests that are still open: {requests:,}. --write-requests writes them."
        if self.options.live and report.total:
            return f"Cost: {report.cost_text()}."
        return ""


def job_setup(store: Store, calls: Calls) -> JobSetup:
    from pitfalls.app.judging.model_job import CallOptions

    given: dict[str, Any] = dict(calls)
    tell = given.pop("progress", None)
    stop = given.pop("stop", None)
    for name in ("write_requests", "read_responses"):
        if given.get(name):
            given[name] = Path(given[name])
    options = {field.name: given.pop(field.name) for field in fields(CallOptions) if field.name in given}

    def progress(report: "JobReport") -> None:
        if tell:
            tell(report.total - report.left + report.prepared, report.total, report.progress_text())

    return JobSetup(filters_of(store, given), CallOptions(**options), progress, stop)
