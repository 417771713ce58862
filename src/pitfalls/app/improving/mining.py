"""Having a model propose lessons from the mining side's runs. `Workbench.propose_lessons` calls this."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from pitfalls.app.improving.case_split import mining_cases
from pitfalls.app.improving.lessons import known_answers
from pitfalls.app.judging.model_job import CallOptions, JobReport, ModelJob
from pitfalls.app.judging.plans import planned
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.classifiers.proposals.contrast import Coach, Contrast
from pitfalls.classifiers.proposals.duplicates import TOPIC, find_duplicates
from pitfalls.classifiers.proposals.similar_incidents import similar_pairs
from pitfalls.llm.asking import Asker
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.proposals.contrast_pairs import (
    contrasted,
    corrections,
    mark_contrasted,
    pairs_to_contrast,
    runs_to_pair,
)
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons, add_lessons, load_lessons, merge_lessons
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.lesson import Lesson, Status, in_force
from pitfalls.taxonomy.run import Run

PAIRS = 20  # by default; they give about as many lessons as a person will read in one sitting
_NEW_A_CALL = 80  # proposals that one call looks through for duplicates
_KNOWN_A_CALL = 200  # earlier lessons that it holds them against
_PAIRS_LOADED = 50  # at a time
_FAILED = ("wrong", "partial")


@dataclass(frozen=True, slots=True)
class _Plan:
    """What must be known to ask the same again, when responses come back in a file."""

    coach: Coach
    pairs: Sequence[tuple[str, str]]  # the ids of a failed run and of a right one, or "" for none


class NothingToContrast(PitfallsError):
    """No failed run of the mining side has a right run or a correction to be held against."""


def mine_lessons(
    store: Store,
    model: str,
    calls: CallOptions,
    *,
    filters: Filters = ALL_RUNS,
    limit: int = PAIRS,
    unpaired: bool = False,
    context: int | None = None,
    progress: Callable[[JobReport], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> tuple[str, JobReport]:
    """Contrasts the pairs that are left, then merges duplicates. Gives a summary, and what became of the calls.

    With `unpaired`, failed runs that no right run is like fill up the limit, each held against its truth.
    """

    def plan() -> _Plan:
        cases = mining_cases(store)
        corrected = corrections(store, cases, filters)
        partners = dict(_pairs(store, cases, filters, limit))
        for failed in runs_to_pair(store, cases, filters, _FAILED) if unpaired else ():
            partners.setdefault(failed, "")
        pairs = [(failed, partners.get(failed, "")) for failed in corrected | partners][:limit]
        if not pairs:
            raise NothingToContrast(
                "There is nothing to contrast. On the mining side, it takes a failed run with steps, and a right "
                "one with the same case, service, alert or kind of fault, or a reviewer's correction. "
                "You can still write a lesson: pitfalls lessons add TEXT"
            )
        accepted = in_force(accepted_lessons(store))
        notes = {failed: corrected[failed] for failed, _ in pairs if failed in corrected}
        coach = Coach(model=model, catalogue=catalogue(store), accepted=accepted, context=context, corrections=notes)
        return _Plan(coach, pairs)

    with ModelJob(store, calls, progress, stop, context) as job:
        job.claim("lessons")
        chosen = planned(store, "lessons", _Plan, plan if model else None, calls)
        before = {lesson.id for lesson in load_lessons(store)}
        done = contrasted(store, chosen.coach.model)
        left = [(failed, right) for failed, right in chosen.pairs if _reading(chosen.coach, failed) not in done]
        dropped = _contrast(store, job, chosen.coach, left)
        read = job.report.done
        if not (job.report.left or job.report.stopped):
            _merge(store, job, chosen.coach.model)
    new = [lesson for lesson in load_lessons(store) if lesson.id not in before]
    rejected = sum(lesson.status is Status.REJECTED for lesson in new)
    counts = {
        "Pairs of runs contrasted": read,
        "Contrasted before": len(chosen.pairs) - len(left),
        "New proposals": len(new) - rejected,
        "Rejected for giving away an answer": rejected,
        "Dropped, as the runs lack what they quote": dropped,
    }
    sentences = [f"{name}: {count:,}." for name, count in counts.items() if count]
    return " ".join(sentences), job.report


def _reading(coach: Coach, failed: str) -> str:
    """What marks a failed run as contrasted. One that a reviewer corrects afterwards is read again."""
    findings = coach.corrections.get(failed)
    return f"{failed} {stable_id(*findings, prefix='c')}" if findings else failed


def _pairs(store: Store, cases: Sequence[str], filters: Filters, limit: int) -> list[tuple[str, str]]:
    """Those of the same case or kind of fault, and where these are too few, incidents that are only alike."""
    pairs: list[tuple[str, str]] = list(pairs_to_contrast(store, cases, filters, limit))
    if len(pairs) >= limit:
        return pairs
    paired_cases = {run.case_id for run in load_runs(store, [failed for failed, _ in pairs], steps=False)}
    failed = load_runs(store, runs_to_pair(store, cases, filters, _FAILED), steps=False)
    right = load_runs(store, runs_to_pair(store, cases, ALL_RUNS, ["right"]), steps=False)
    pairs += similar_pairs([run for run in failed if run.case_id not in paired_cases], right)
    return pairs[:limit]


def _contrast(store: Store, job: ModelJob, coach: Coach, pairs: Sequence[tuple[str, str]]) -> int:
    """Store what the model proposes from each pair. Gives the number of proposals whose quotes were not found."""
    answers = known_answers(store)
    dropped = 0

    def checked(lesson: Lesson) -> Lesson:
        how = answers.given_away(lesson)
        if not how:
            return lesson
        return replace(lesson, status=Status.REJECTED, remarks=f"Gives away an answer. {how}")

    def save(contrasts: list[Contrast]) -> None:
        nonlocal dropped
        proposals = []
        for contrast in contrasts:
            proposals += [(checked(lesson), sources) for lesson, sources in contrast.proposals]
            dropped += contrast.dropped
        with store.writing():
            add_lessons(store, proposals)
            mark_contrasted(store, coach.model, [_reading(coach, contrast.failed_run) for contrast in contrasts])

    job.run(_loaded(store, job, pairs), len(pairs), coach.contrast, save)
    return dropped


def _loaded(
    store: Store, job: ModelJob, pairs: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, tuple[Run, Run | None]]]:
    """Each pair's runs, under the failed run's id."""
    for start in range(0, len(pairs), _PAIRS_LOADED):
        some = pairs[start : start + _PAIRS_LOADED]
        ids = list(chain.from_iterable(some))
        runs = {run.id: run for run in load_runs(store, ids)}
        for failed, right in some:
            if failed in runs and (right in runs or not right):
                yield failed, (runs[failed], runs.get(right))
            else:
                job.report.failed[failed] = "A run of this pair has been removed."


def _merge(store: Store, job: ModelJob, model: str) -> None:
    """A proposal that repeats one that a person has rejected is merged too, so that nobody is asked twice."""

    def ask(new: list[Lesson], asker: Asker) -> tuple[list[str], dict[str, str]]:
        return [lesson.id for lesson in new], find_duplicates(model, new, known, asker)

    while not (job.report.left or job.report.stopped or TOPIC in job.report.failed):
        waiting = sorted(load_lessons(store, compared=False), key=lambda lesson: lesson.id)
        proposals = [lesson for lesson in waiting if lesson.status is Status.PROPOSED][:_NEW_A_CALL]
        known = load_lessons(store, compared=True)[-_KNOWN_A_CALL:]
        if not proposals or len(proposals) + len(known) < 2 or job.options.dry_run:
            return
        job.run([(TOPIC, proposals)], 1, ask, lambda results: merge_lessons(store, *results[0]))
