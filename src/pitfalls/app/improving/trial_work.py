"""The paid work of `evolving.py`: runs, judging and contrasts for any version of a harness, within one budget."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import pandas as pd

from pitfalls.agent.dataset import Case
from pitfalls.agent.drivers.harness_files import harness_version
from pitfalls.agent.settings import OutsideSettings
from pitfalls.app.improving.case_split import fixed_split
from pitfalls.app.improving.mining import NothingToContrast, mine_lessons
from pitfalls.app.improving.study import Study, run_study
from pitfalls.app.improving.study_setup import run_line
from pitfalls.app.judging.classifying import JudgeOptions, classify
from pitfalls.app.judging.model_job import CallOptions, JobReport, ModelJob
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.proposals.trials import driven_runs
from pitfalls.runs_db.runs.run_changes import renamed
from pitfalls.runs_db.runs.run_queries import run_ids
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import measured_runs
from pitfalls.stats import gate as gating
from pitfalls.stats.paired import ALPHA
from pitfalls.stats.pairing import pair_runs
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.run import Ending, Run

Files = Mapping[str, bytes]  # a version of the harness


class Paused(Exception):
    """The loop cannot go on now, for the reason given, and nothing is lost."""


@dataclass(kw_only=True)
class Bench:
    store: Store
    study: Study  # of the first version
    settings: OutsideSettings  # the study's
    judge: str  # the model that labels runs and proposes lessons
    api_base: str | None  # the judge's
    concurrency: int  # of runs
    budget: float | None
    margin: float
    cost_margin: float
    announce: Callable[[str], None]
    spent: float = 0.0
    _measured: set[str] = field(default_factory=set)

    @property
    def runs_a_version(self) -> int:
        return len(self.study.cases) * self.study.samples

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two loops on one store would give two trials one number."""
        with ModelJob(self.store, CallOptions()) as job:
            job.claim("evolve")
            yield

    def too_few_cases(self, level: float) -> str:
        """Why no change could pass at this level, even if it mended every case. Empty if one could."""
        split = fixed_split(self.store)
        mining = sum(split.mines(case.id) for case in self.study.cases if case.truth)
        held_out = sum(not split.mines(case.id) for case in self.study.cases if case.truth)
        needed = math.ceil(-math.log2(level))
        if mining >= needed and held_out:
            return ""
        return (
            f"No change could pass the gate, which now takes at least {needed} cases with a truth on the mining side, "
            f"and some held out. There are {mining} and {held_out}. Add cases."
        )

    def measure(self, files: Files) -> None:
        """Run a version on every case, and have the judge read its runs.

        An agent may crash on the same case each time, so the loop goes on without such runs.
        """
        if harness_version(files) in self._measured:
            return
        if failed := self._run(files, self.study.cases):
            self.announce(f"Left out of the trials, as the agent or its model failed: {counted(failed, 'run')}.")
        self._judge(self._filters(files))
        self._measured.add(harness_version(files))

    def run_like(self, after: Files, before: Files, *, mining_only: bool) -> None:
        """Run a changed version on the cases that the one before it got through, by the store's keys for them."""
        runs = self.runs_of(before)
        runs = runs[runs["ending"] != Ending.PROVIDER_ERROR]
        if mining_only:
            runs = runs.loc[runs["case_key"].map(fixed_split(self.store).mines)]
        wanted = set(runs["case_id"])
        if failed := self._run(after, [case for case in self.study.cases if case.id in wanted]):
            raise Paused(
                f"With this change, the agent or its model failed in {counted(failed, 'run')}. "
                "If the lesson is to blame, take it out with `pitfalls lessons reject`."
            )

    def _run(self, files: Files, cases: Sequence[Case]) -> int:
        """Gives the number of runs that failed for no lack of skill, as when the agent crashed at its start."""
        report = run_study(
            self.store,
            replace(self._study_of(files), cases=cases),
            budget=self._budget_left(),
            concurrency=self.concurrency,
            on_run=lambda run, report: self.announce(run_line(run, report)),
        )
        stopped = self._of_whole_budget(report.stopped)
        self.spent += report.cost or 0
        if report.made:
            self.announce(str(report))
        if stopped:
            raise Paused(stopped)
        in_prose = replace(self._filters(files), awaiting="grade")  # these have no score until a judge reads them
        if run_ids(self.store, in_prose):
            self._judge(in_prose)
        return report.missing

    def contrast(self, files: Files, pairs: int) -> None:
        """`mine_lessons` reads the mining side alone."""
        try:
            summary, report = mine_lessons(
                self.store, self.judge, self._calls(), filters=self._filters(files), limit=pairs, unpaired=True
            )
        except NothingToContrast:
            return
        if report.done:
            self.announce(summary)
        self._account(report)

    def gate(self, before: Files, after: Files, gain_level: float, harm_level: float = ALPHA) -> gating.Gate:
        pitfalls = catalogue(self.store)
        sides = [
            measured_runs(self.store, self._filters(files), pitfalls).assign(model="") for files in (before, after)
        ]
        pairing = pair_runs(sides[0], sides[1], "model")
        return gating.gate(pairing, fixed_split(self.store), self.margin, self.cost_margin, (gain_level, harm_level))

    def runs_of(self, files: Files) -> pd.DataFrame:
        """As `driven_runs` lists them."""
        study = self._study_of(files)
        named = renamed(self.store, [Run(model=study.model, config=study.config)], but=())[0]
        cases = tuple(case.id for case in study.cases)
        runs = driven_runs(self.store, Filters(config=(named.config,), case_id=cases))
        return runs[runs["model"] == (named.model if study.model else "")]

    def _judge(self, filters: Filters) -> None:
        options = JudgeOptions(models=(self.judge,), filters=filters)
        _, report = classify(self.store, options, self._calls(), lambda _: None, None)
        if report.done:
            self.announce(f"Judged {counted(report.done, 'run')}.")
        self._account(report)

    def _filters(self, files: Files) -> Filters:
        return Filters(run_id=tuple(self.runs_of(files)["run_id"]) or ("",))

    def _study_of(self, files: Files) -> Study:
        settings = replace(self.settings, harness=files)
        return replace(self.study, settings=settings, config=settings.name)

    def _budget_left(self) -> float | None:
        return None if self.budget is None else max(0.0, self.budget - self.spent)

    def _of_whole_budget(self, stopped: str) -> str:
        """A stage knows only what was left for it, and calls that the budget."""
        if self.budget is None:
            return stopped
        return stopped.replace(f"budget of ${self._budget_left():g}", f"budget of ${self.budget:g}")

    def _calls(self) -> CallOptions:
        return CallOptions(api_base=self.api_base, budget=self._budget_left())

    def _account(self, report: JobReport) -> None:
        """A call that failed is told of, and the loop goes on without it, unless none succeeded."""
        stopped = self._of_whole_budget(report.stopped)
        self.spent += report.cost
        if stopped:
            raise Paused(stopped)
        if report.failed:
            failure = f"The judge failed {len(report.failed):,} times: {next(iter(report.failed.values()))}"
            if not report.done and len(report.failed) > 1:
                raise Paused(failure)
            self.announce(failure)
