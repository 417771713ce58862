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
from pitfalls.runs_db.proposals.contrast_pairs import contrasted, mark_contrasted, pairs_to_contrast, runs_to_pair
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons, add_lessons, load_lessons, merge_lessons
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.lesson import Lesson, Status, in_force
from pitfalls.taxonomy.run import Run

PAIRS = 20  # by default; they give about as many lessons as a person will read in one sitting
_NEW_A_CALL = 80  # proposals that one call looks through for duplicates
_KNOWN_A_CALL = 200  # earlier lessons that it holds them against
_PAIRS_LOADED = 50  # at a time


@dataclass(frozen=True, slots=True)
class _Plan:
    """What must be known to ask the same again, when responses come back in a file."""

    coach: Coach
    pairs: Sequence[tuple[str, str]]  # the ids of a failed run and of a right one


def mine_lessons(
    store: Store,
    model: str,
    calls: CallOptions,
    *,
    filters: Filters = ALL_RUNS,
    limit: int = PAIRS,
    context: int | None = None,
    progress: Callable[[JobReport], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> tuple[str, JobReport]:
    """Contrasts the pairs that are left, then merges duplicates. Gives a summary, and what became of the calls."""

    def plan() -> _Plan:
        pairs = _pairs(store, filters, limit)
        if not pairs:
            raise PitfallsError(
                "There is nothing to contrast. On the mining side, it takes a failed run with steps, and a right "
                "one with the same case, service, alert or kind of fault. "
                "You can still write a lesson: pitfalls lessons add TEXT"
            )
        accepted = in_force(accepted_lessons(store))
        coach = Coach(model=model, catalogue=catalogue(store), accepted=accepted, context=context)
        return _Plan(coach, pairs)

    with ModelJob(store, calls, progress, stop, context) as job:
        job.claim("lessons")
        chosen = planned(store, "lessons", _Plan, plan if model else None, calls)
        before = {lesson.id for lesson in load_lessons(store)}
        done = contrasted(store, chosen.coach.model)
        left = [(failed, right) for failed, right in chosen.pairs if failed not in done]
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


def _pairs(store: Store, filters: Filters, limit: int) -> list[tuple[str, str]]:
    """Those of the same case or kind of fault, and where these are too few, incidents that are only alike."""
    cases = mining_cases(store)
    pairs: list[tuple[str, str]] = list(pairs_to_contrast(store, cases, filters, limit))
    if len(pairs) >= limit:
        return pairs
    paired_cases = {run.case_id for run in load_runs(store, [failed for failed, _ in pairs], steps=False)}
    failed = load_runs(store, runs_to_pair(store, cases, filters, ["wrong", "partial"]), steps=False)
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
            mark_contrasted(store, coach.model, [contrast.failed_run for contrast in contrasts])

    job.run(_loaded(store, job, pairs), len(pairs), coach.contrast, save)
    return dropped


def _loaded(store: Store, job: ModelJob, pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[str, tuple[Run, Run]]]:
    """Each pair's runs, under the failed run's id."""
    for start in range(0, len(pairs), _PAIRS_LOADED):
        some = pairs[start : start + _PAIRS_LOADED]
        ids = list(chain.from_iterable(some))
        runs = {run.id: run for run in load_runs(store, ids)}
        for failed, right in some:
            if failed in runs and right in runs:
                yield failed, (runs[failed], runs[right])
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
