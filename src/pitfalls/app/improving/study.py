"""A study: an agent works through a dataset, and each run is stored as it ends.

`Workbench.run_agent` calls this, with the study that `study_setup.py` has planned.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from pitfalls.agent.dataset import Case, Dataset
from pitfalls.agent.drivers.driver import Driver
from pitfalls.agent.settings import OutsideSettings, Settings
from pitfalls.app.importing.storing import add_runs
from pitfalls.app.improving.study_agents import Agent, OutsideAgent, ReferenceAgent
from pitfalls.llm.traffic import kind_of_wait
from pitfalls.llm.workers import in_threads
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.proposals.trials import NO_HARNESS
from pitfalls.runs_db.runs.run_changes import renamed
from pitfalls.runs_db.runs.run_queries import iter_runs, run_ids
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError, describe
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answer_scores import score

_MOST_FAILURES_IN_A_ROW = 5
_REFERENCE = "the reference agent"  # its runs record no agent
_AGENT_CHOSE_THE_MODEL = {"model": "default"}  # among the settings of a run that was made without --model


@dataclass(frozen=True, slots=True, kw_only=True)
class Study:
    """The runs that are to be made."""

    dataset: Dataset
    cases: Sequence[Case]  # those of the dataset that were chosen, in the order of work
    model: str  # as litellm or the outside agent names it; empty lets an outside agent choose
    config: str  # the experiment's name
    settings: Settings | OutsideSettings  # the switches and limits
    samples: int = 1  # runs for each case
    secrets: Sequence[Path] = ()  # the truth and the store, which the agent must not reach


@dataclass
class StudyReport:
    """What a study has done so far. Printing it gives the closing report."""

    config: str
    earlier: int  # runs that the store already had
    missing: int  # runs still to be made
    made: int = 0  # new runs
    right: int = 0  # of those, the fully right ones
    cost: float | None = None  # US dollars, if that is known
    cost_remark: str = ""  # what `cost` leaves out or assumes
    for_review: list[str] = field(default_factory=list)  # ids of runs whose answer failed verification twice
    stopped: str = ""  # why runs are missing

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", ${self.cost:.2f} spent"
        earlier = f" {self.earlier:,} more were there already." if self.earlier else ""
        lines = [f'Config "{self.config}": {self.made:,} new runs, {self.right:,} fully right{cost}.{earlier}']
        if self.cost_remark:
            lines.append(self.cost_remark)
        if self.for_review:
            lines.append(f"These failed verification, and a person should look: {', '.join(self.for_review)}")
        return "\n".join(lines)


def choose_cases(dataset: Dataset, rows: Sequence[int] = (), limit: int | None = None) -> list[Case]:
    """In a random order that is the same every time, so that configs which stop early still share their cases."""
    last_row = len(dataset.cases) - 1
    for row in rows:
        if not 0 <= row <= last_row:
            raise PitfallsError(f"{dataset.name} has no case {row}. Its cases are 0 to {last_row}.")
    cases = [dataset.cases[row] for row in set(rows)] or dataset.cases
    return sorted(cases, key=lambda case: stable_id("study", case.id))[:limit]


def run_study(
    store: Store,
    study: Study,
    *,
    api_base: str | None = None,
    budget: float | None = None,
    concurrency: int = 1,
    on_run: Callable[[Run, StudyReport], None] = lambda run, report: None,
    on_wait: Callable[[str], None] = lambda sentence: None,
) -> StudyReport:
    """Makes the runs that the store lacks. Runs in progress when the study stops are dropped, and made anew later."""
    named = renamed(store, [Run(model=study.model, config=study.config)], but=())[0]
    todo = _missing(store, study, named)
    wanted = len(study.cases) * study.samples
    report = StudyReport(named.config, earlier=wanted - len(todo), missing=len(todo))
    if not todo:
        return report
    no_more = threading.Event()  # no run starts, and those in progress may finish
    agent = _agent_of(study, api_base, budget)

    def make(slot: tuple[Case, int]) -> Run:
        case, sample = slot
        run = agent.investigate(case)
        source = f"{named.config}/{case.id}-{sample}"
        run = replace(run, config=named.config, sample=sample, source=source)
        if study.model:
            return replace(run, model=named.model)
        chosen = renamed(store, [Run(model=run.model, config=study.config)], but=())[0]
        return replace(run, model=chosen.model, settings=run.settings | _AGENT_CHOSE_THE_MODEL)

    def outcomes() -> Iterator[Run | Exception]:
        told = {""}  # the kinds of wait, since the last run ended
        for finished in in_threads(make, todo, min(concurrency, len(todo)), no_more):
            wait = agent.waiting()
            if kind_of_wait(wait) not in told:
                told.add(kind_of_wait(wait))
                on_wait(wait)
            for _, outcome in finished:
                told = {""}
                yield outcome

    try:
        _collect(store, outcomes(), report, on_run, no_more)
    except KeyboardInterrupt:
        report.stopped = "Interrupted."
    finally:
        no_more.set()
        agent.stop()
    report.cost, report.cost_remark = agent.spending()
    return report


def _agent_of(study: Study, api_base: str | None, budget: float | None) -> Agent:
    if isinstance(study.settings, Settings):
        return ReferenceAgent(study.dataset, study.settings, study.model, api_base, budget)
    if api_base:
        raise PitfallsError("--api-base is for the reference agent. Give the address in your agent's own settings.")
    driver = Driver(study.dataset, study.settings, study.model, study.secrets)
    return OutsideAgent(driver, study.settings, study.model, budget)


def _missing(store: Store, study: Study, named: Run) -> list[tuple[Case, int]]:
    """A run that the model's API ended says little about the agent, so it does not count as made."""
    questions = {case.id: case.question for case in study.cases}
    made = set()
    for run in iter_runs(store, run_ids(store, Filters(config=(named.config,))), steps=False):
        _require_same(run, study.settings.recorded)
        if questions.get(run.case_id, run.question) != run.question:
            raise PitfallsError(
                f"The store has {run.case_id} with another question. If this is another dataset, give it another "
                'folder name, or a "name" in its dataset.json.'
            )
        has_the_model = run.model == named.model if study.model else "model" in run.settings
        if has_the_model and run.ending is not Ending.PROVIDER_ERROR:
            made.add((run.case_id, run.sample))
    wanted = product(range(study.samples), study.cases)
    return [(case, sample) for sample, case in wanted if (case.id, sample) not in made]


def _require_same(stored: Run, settings: dict[str, str]) -> None:
    """Runs of one config are compared as one experiment, so they must all be made in one way."""
    changes = []
    settings = {"agent": _REFERENCE} | settings
    earlier = {"agent": _REFERENCE} | stored.settings
    for name, value in settings.items():
        before = earlier.get(name, value)
        if before != value:
            changes.append(f"--{name.replace('_', '-')} was {before} and is now {value}")
    was_imported = "max_steps" not in stored.settings
    if changes or was_imported:
        how = "they were imported" if was_imported else "; ".join(changes)
        advice = "Name a new one with --config."
        if settings.get("harness", NO_HARNESS) != NO_HARNESS:
            advice += " `evolve` takes no name: keep the earlier options, or edit the harness to begin a new version."
        raise PitfallsError(f'The config "{stored.config}" has runs made in another way ({how}). {advice}')


def _collect(
    store: Store,
    outcomes: Iterable[Run | Exception],
    report: StudyReport,
    on_run: Callable[[Run, StudyReport], None],
    no_more: threading.Event,
) -> None:
    """After a failure no run starts, and those in progress may finish."""
    failures = 0
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            report.stopped = report.stopped or describe(outcome)
        else:
            failures = failures + 1 if outcome.ending is Ending.PROVIDER_ERROR else 0
            _keep(store, outcome, report)
            on_run(outcome, report)
            if failures >= _MOST_FAILURES_IN_A_ROW:
                report.stopped = f"{failures} runs in a row failed: {_sentence(outcome.ending_note)}"
        if report.stopped:
            no_more.set()


def _sentence(note: str) -> str:
    return " ".join(note.split()).rstrip(".") + "."


def _keep(store: Store, run: Run, report: StudyReport) -> None:
    """Store and count a run. One that the model's API ended is not counted, and is stored only if it has steps."""
    failed = run.ending is Ending.PROVIDER_ERROR
    if run.steps or not failed:
        with store.writing():  # another study may have taken the config's name since this one began
            one_of_the_config = run_ids(store, Filters(config=(run.config,)))[:1]
            for other in iter_runs(store, one_of_the_config, steps=False):
                _require_same(other, run.settings)
            add_runs(store, [run])
    if failed:
        return
    report.made += 1
    report.missing -= 1
    result = score(run)
    if result and result.value == 1:
        report.right += 1
    if run.needs_review:
        report.for_review.append(run.id)
