"""The one door: a method for each job, and no logic. Notebooks, commands and pages all come through here.

`import pitfalls` loads this module, so each method imports its job when it is called.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from pitfalls.app.judging.job_calls import Calls, JobOutcome, job_setup
from pitfalls.app.selection import Names, Only, filters_of, grouping, names_of
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.run import Run

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotly.graph_objects import Figure

    from pitfalls.app.importing.import_job import ImportReport, Progress
    from pitfalls.app.importing.label_import import Loaded
    from pitfalls.app.importing.removing import Confirm
    from pitfalls.app.improving.evolving import EvolveReport
    from pitfalls.app.improving.study import StudyReport
    from pitfalls.runs_db.runs.run_queries import Contents
    from pitfalls.taxonomy.pitfall import Pitfall

PathLike = str | os.PathLike[str]


def store_path(path: PathLike | None) -> Path:
    return Path(path or os.environ.get("PITFALLS_DB") or "pitfalls.duckdb")


def open(path: PathLike | None = None) -> "Workbench":
    """Open a store, or make it. The default is PITFALLS_DB, else ./pitfalls.duckdb."""
    return Workbench(path)


class Workbench:
    """A store, and all that can be done with it. It holds no file open between calls.

    Tables are DataFrames with the columns of the command of the same name. What that command would say under the
    table is in `table.attrs["notes"]`. `**only` stands for filters such as `model="gpt-4o"` or `skip_leaks=True`,
    and `**calls` for those and for the options of model calls, such as `budget=20` or `dry_run=True`.

    >>> study = pitfalls.open("study.duckdb")
    """

    def __init__(self, path: PathLike | None = None, *, create: bool = True) -> None:
        from pitfalls.app.judging.definitions_file import load_definitions

        self._store = Store(store_path(path), create=create)
        self.opening_notes = load_definitions(self._store)  # what an edit of the file of definitions has changed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        """There is nothing to close; `with` is allowed because people expect it of `open`."""

    @property
    def path(self) -> Path:
        """The store's file."""
        return self._store.path

    # Runs

    def import_paths(
        self,
        *paths: PathLike | Sequence[PathLike],
        model: str | None = None,
        domain: str | None = None,
        config: str | None = None,
        names: str | None = None,
        map: Mapping[str, str] | None = None,
        tags: Mapping[str, str] | None = None,
        truth: PathLike | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
        progress: "Progress | None" = None,
    ) -> "ImportReport":
        """Read runs from files, folders and archives; mask, score and rule them; and join a file of truth.

        `names` takes fields from each file's path, and `map` from each record. With no paths, both are about `truth`.

        >>> print(study.import_paths("runs/", config="baseline", truth="truth.csv"))
        """
        from pitfalls.app.importing.import_job import import_paths

        return import_paths(
            self._store,
            _flattened(paths),
            model=model,
            domain=domain,
            config=config,
            names=names,
            map=map or {},
            tags=tags or {},
            truth=truth,
            encoding=encoding,
            dry_run=dry_run,
            progress=progress,
        )

    def add_runs(self, runs: Iterable[Run]) -> list[str]:
        """Mask, score, rule and store runs, and give their ids. A run that is given again is completed in place.

        >>> study.add_runs([Run(model="my-model", steps=[Step(tool="bash", code="ls")])])
        """
        from pitfalls.app.importing.storing import add_runs
        from pitfalls.app.importing.truth_joining import join_kept_truth
        from pitfalls.importers.run_checking import checked

        given = [runs] if isinstance(runs, Run) else runs
        stored = add_runs(self._store, map(checked, given))
        join_kept_truth(self._store, stored.added)
        return stored.ids

    def add_demo(self, progress: "Progress | None" = None) -> None:
        """Fill a store that has no real runs with a synthetic study.

        >>> pitfalls.open("demo.duckdb").add_demo()
        """
        from pitfalls.app.demo.demo_study import fill_demo

        fill_demo(self._store, progress)

    def contents(self) -> "Contents":
        """How many `runs` the store has, how many are `synthetic`, and the names of each `model`, `domain`, `config`.

        >>> study.contents().model
        """
        from pitfalls.runs_db.runs.run_queries import contents

        return contents(self._store)

    def runs(self, **only: Unpack[Only]) -> "DataFrame":
        """A row a run.

        >>> study.runs(pitfall="timestamp_error", outcome="wrong")
        """
        from pitfalls.runs_db.runs.run_queries import list_runs

        return list_runs(self._store, filters_of(self._store, only))

    def run(self, name: str) -> Run:
        """One run, by its id or the end of its source.

        >>> study.run("r3f9a").steps[0].code
        """
        from pitfalls.runs_db.runs.run_queries import find_run

        return find_run(self._store, name)

    def show(self, name: str) -> str:
        """One run with its labels, as text.

        >>> print(study.show("r3f9a"))
        """
        from pitfalls.app.results.story import story_of
        from pitfalls.app.results.story_text import story_text

        return story_text(story_of(self._store, name))

    def coverage(self, name: str) -> "DataFrame":
        """What one run looked at: a row for each component and kind of telemetry or KPI family.

        >>> study.coverage("r3f9a")
        """
        from pitfalls.app.results.evidence_tables import coverage_table
        from pitfalls.classifiers.evidence.coverage import coverage

        return coverage_table(coverage(self.run(name)))

    def claims(self, name: str) -> "DataFrame":
        """The numbers, times and components in one run's last message, each with the output that backs it.

        >>> study.claims("r3f9a")
        """
        from pitfalls.app.results.evidence_tables import claims_table
        from pitfalls.classifiers.evidence.claims import claims

        return claims_table(claims(self.run(name)))

    def rename(self, what: str, old: str, new: str) -> int:
        """Rename a "model", "domain" or "config", and give the number of its runs. A name in use merges the two.

        >>> study.rename("config", "rca", "baseline")
        """
        from pitfalls.runs_db.runs.run_changes import rename

        return rename(self._store, what, old, new)

    def undo_rename(self, what: str, name: str) -> dict[str, int]:
        """Give the runs that were renamed to `name` the names that they came with. Gives how many got each.

        >>> study.undo_rename("config", "baseline")
        """
        from pitfalls.runs_db.runs.run_changes import undo_rename

        return undo_rename(self._store, what, name)

    def remove(self, *names: str, confirm: "Confirm | None" = None, **only: Unpack[Only]) -> int:
        """Delete runs and their labels, and give their number. `confirm(runs, peoples_labels)` can call it off.

        >>> study.remove(config="first-try")
        """
        from pitfalls.app.importing.removing import remove

        return remove(self._store, names, filters_of(self._store, only), confirm)

    def sql(self, query: str) -> "DataFrame":
        """One SELECT over the views runs, steps, labels, occurrences and verdicts.

        >>> study.sql("SELECT tool, count(*) FROM steps GROUP BY tool")
        """
        from pitfalls.runs_db.views import select

        return select(self._store, query)

    def export(self, folder: PathLike) -> dict[Path, int]:
        """Write those views as Parquet. Gives the number of rows in each file.

        >>> study.export("parquet/")
        """
        from pitfalls.runs_db.views import export_parquet

        return export_parquet(self._store, Path(folder))

    # Labels

    def labels(self, *, everything: bool = False, **only: Unpack[Only]) -> "DataFrame":
        """The effective labels or, with `everything`, every label ever given.

        >>> study.labels(domain="Bank")
        """
        from pitfalls.runs_db.labels.label_rows import list_labels

        return list_labels(self._store, filters_of(self._store, only), everything=everything)

    def import_labels(self, file: PathLike, *, reviewer: str = "", encoding: str | None = None) -> "Loaded":
        """Load labels from a table: all of them or, if a row is bad, none. `reviewer` is for rows with no author.

        >>> print(study.import_labels("audit.csv", reviewer="Your name"))
        """
        from pitfalls.app.importing.label_import import import_labels
        from pitfalls.app.user_files import read_bytes

        return import_labels(self._store, str(file), read_bytes(Path(file)), reviewer, encoding)

    def add_label(self, run: str, pitfall: str, verdict: str, *, reviewer: str) -> None:
        """Save a person's verdict on one pitfall in one run.

        >>> study.add_label("r3f9a", "timestamp_error", "absent", reviewer="Your name")
        """
        from pitfalls.app.review.verifying import verify

        verify(self._store, run, pitfall, verdict, reviewer)

    def classify(
        self,
        judge: Names = (),
        *,
        limit: int | None = None,
        samples: int = 1,
        examples: bool = False,
        new_examples: bool = False,
        context: int | None = None,
        again: bool = False,
        **calls: Unpack[Calls],
    ) -> JobOutcome:
        """Have a model judge the runs; several models vote. Called again, it does only what is left.

        `again` also takes the runs that it judged under the prompt of an earlier release.

        >>> print(study.classify("openai/gpt-4o", limit=100, budget=20))
        """
        from pitfalls.app.judging.classifying import JudgeOptions, classify, summary

        job = job_setup(self._store, calls)
        options = JudgeOptions(
            models=names_of(judge),
            samples=samples,
            examples=examples,
            new_examples=new_examples,
            context=context,
            limit=limit,
            again=again,
            filters=job.filters,
        )
        authors, report = classify(self._store, options, job.options, job.progress, job.stop)
        return job.outcome(summary(authors, report, job.options), report, "run")

    def judges(self) -> "DataFrame":
        """The judges that have labelled runs.

        >>> study.judges()
        """
        from pitfalls.runs_db.labels.judge_progress import list_judges

        return list_judges(self._store)

    def use_judge(self, name: str) -> str | None:
        """Let only this judge count, and give its whole name. With "latest", each run's latest judge counts.

        >>> study.use_judge("openai/gpt-4o")
        """
        from pitfalls.app.judging.classifying import use_judge

        return use_judge(self._store, name)

    def audit(self, size: int, *, seed: int = 0, **only: Unpack[Only]) -> "DataFrame":
        """Draw runs at random for blind review, and give the sheet to fill in. A larger size enlarges the audit.

        >>> study.audit(100).to_csv("audit.csv", index=False)
        """
        from pitfalls.app.review.auditing import draw_audit

        return draw_audit(self._store, size, seed, filters_of(self._store, only))

    def plan_audit(self, **only: Unpack[Only]) -> "DataFrame":
        """How many audited `runs` buy which half-width of a corrected rate, with a judge 95% or 85% right, or none.

        >>> study.plan_audit()
        """
        from pitfalls.app.review.auditing import plan_audit

        return plan_audit(self._store, filters_of(self._store, only))

    def withdraw_audit(self, audit_id: str, *, keep: int = 0) -> str:
        """Take back the runs of an audit that review has not reached, beyond its first `keep`. Says what was done.

        >>> print(study.withdraw_audit("al7wowzx7zbx", keep=100))
        """
        from pitfalls.app.review.auditing import withdraw_audit

        return withdraw_audit(self._store, audit_id, keep)

    def agreement(self, a: str, b: str, **only: Unpack[Only]) -> "DataFrame":
        """How far two sources of labels agree, each an origin or an author. Precision and recall take `b` as right.

        >>> study.agreement("judge", "human")
        """
        from pitfalls.app.review.quality import agreement_between

        return agreement_between(self._store, a, b, filters_of(self._store, only)).table

    def reviewer_agreement(self, **only: Unpack[Only]) -> "DataFrame":
        """Krippendorff's `alpha` among all reviewers for each `pitfall`, over the `n` runs that several assessed.

        >>> study.reviewer_agreement()
        """
        from pitfalls.app.review.quality import reviewer_agreement

        return reviewer_agreement(self._store, filters_of(self._store, only))

    # Figures

    def rates(self, by: Names = "", *, corrected: bool = False, **only: Unpack[Only]) -> "DataFrame":
        """How often each pitfall occurs: the table of `pitfalls stats`. `corrected` adds what the audit makes of it.

        >>> study.rates(by=["model", "domain"], corrected=True)
        """
        from pitfalls.app.results.rate_tables import rates

        return rates(self._store, grouping(by), filters_of(self._store, only), corrected=corrected)

    def scores(self, by: Names = "", *, corrected: bool = False, **only: Unpack[Only]) -> "DataFrame":
        """Accuracy, whole and for each element of the answer. `corrected` holds a judge's grades to the audit.

        >>> study.scores(by="model")
        """
        from pitfalls.app.results.rate_tables import scores

        return scores(self._store, grouping(by), filters_of(self._store, only), corrected=corrected)

    def ranks(self, by: Names = "", **only: Unpack[Only]) -> "DataFrame":
        """The scores of ranked answers: AC@1, AC@3 and Avg@5.

        >>> study.ranks(by="model")
        """
        from pitfalls.app.results.process_scores import ranks

        return ranks(self._store, grouping(by), filters_of(self._store, only))

    def process(
        self, by: Names = "", *, each: bool = False, telemetry: PathLike | None = None, **only: Unpack[Only]
    ) -> "DataFrame":
        """The scores of causal graphs: their means or, with `each`, a row a run.

        With `telemetry`, a folder, it is what the traces say of each edge that an answer claims, or counts by `by`.

        >>> study.process(by="model")
        """
        from pitfalls.app.causes.checking_stories import check_stories
        from pitfalls.app.results.process_scores import process, process_of_runs

        filters = filters_of(self._store, only)
        if telemetry:
            return check_stories(self._store, Path(telemetry), "" if each else grouping(by), filters)
        return process_of_runs(self._store, filters) if each else process(self._store, grouping(by), filters)

    def leaks(self, **only: Unpack[Only]) -> "DataFrame":
        """A row for each step whose code read the truth.

        >>> study.leaks()
        """
        from pitfalls.app.importing.leaking import leaks

        return leaks(self._store, filters_of(self._store, only))

    def leak_names(self, *, add: Names = (), remove: Names = ()) -> list[str]:
        """Your own names of files that hold the truth. Adding or removing one looks through every run again.

        >>> study.leak_names(add="answers*.json")
        """
        from pitfalls.app.importing.leaking import added_names, change_names

        if add or remove:
            change_names(self._store, names_of(add), names_of(remove))
        return added_names(self._store)

    def findings(self, view: str = "models", *, level: float = 0.25, **only: Unpack[Only]) -> "DataFrame":
        """One view of what pitfalls go along with: "models", "outcomes", "together", "steps" or "priorities".

        "harness" gives the versions of a harness. `level` is the share of runs from which a pitfall counts as common.

        >>> study.findings("priorities")
        """
        from pitfalls.app.results.findings import findings

        return findings(self._store, view, filters_of(self._store, only), level)

    def baseline(self, by: Names = "model,config", **only: Unpack[Only]) -> "DataFrame":
        """The agent against a guesser that reads no telemetry.

        >>> study.baseline()
        """
        from pitfalls.app.results.guessing import baseline

        return baseline(self._store, grouping(by), filters_of(self._store, only))

    def compare(
        self, a: str, b: str, *, cases: bool = False, measure: Names = (), margin: Names = (), **only: Unpack[Only]
    ) -> "DataFrame":
        """Two configs, models, tags or periods: a row a measure or, with `cases`, a changed case.

        The column `check` is for CI. `measure` says what must not get worse, and `margin` by how much it may.

        >>> study.compare("before", "after")
        """
        from pitfalls.app.results.comparing import compare, comparison_table

        found = compare(self._store, a, b, filters_of(self._store, only), names_of(measure), names_of(margin))
        return comparison_table(found, cases=cases)

    def gate(
        self, before: str, after: str, *, margin: float = 0.05, cost_margin: float = 0.2, **only: Unpack[Only]
    ) -> "DataFrame":
        """Whether to keep a change: a row a check, each with the `decision`. The margins are fractions.

        >>> study.gate("before", "after").decision[0]
        """
        from pitfalls.app.results.comparing import gate, gate_table

        filters = filters_of(self._store, only)
        found, caveats = gate(self._store, before, after, filters, margin=margin, cost_margin=cost_margin)
        return gate_table(found, caveats)

    def figure(self, table: "DataFrame") -> "Figure":
        """The Plotly figure of a table from `rates`, `compare` or `findings("outcomes")`.

        >>> study.figure(study.rates(by="model")).show()
        """
        from pitfalls.app.results.drawing import figure_of

        return figure_of(table, self.catalogue())

    def report(self, *, short: bool = False, **only: Unpack[Only]) -> str:
        """The figures, the tables and a methods paragraph as one HTML page, or a `short` note in Markdown.

        >>> Path("report.html").write_text(study.report(), encoding="utf-8")
        """
        from pitfalls.app.results.report import report_html
        from pitfalls.app.results.weekly_note import weekly_note

        write = weekly_note if short else report_html
        return write(self._store, filters_of(self._store, only))

    # Your own pitfalls

    def catalogue(self) -> tuple["Pitfall", ...]:
        """The pitfalls in force, the twelve and then your own, each with its `id`, `name` and `question`.

        >>> [pitfall.name for pitfall in study.catalogue()]
        """
        from pitfalls.app.judging.store_pitfalls import catalogue

        return catalogue(self._store)

    def definitions(self, *, everything: bool = False) -> "DataFrame":
        """The wordings in force or, with `everything`, all that the store has used.

        >>> study.definitions()
        """
        from pitfalls.app.judging.definitions_file import list_definitions

        return list_definitions(self._store, everything=everything)

    @property
    def definitions_file(self) -> Path:
        """The TOML file beside the store in which you add and reword pitfalls."""
        from pitfalls.app.judging.definitions_file import definitions_file

        return definitions_file(self._store)

    def import_definitions(self, file: PathLike) -> list[str]:
        """Copy a TOML file's pitfalls into the store's own, and say what changed.

        >>> study.import_definitions("our-pitfalls.toml")
        """
        from pitfalls.app.judging.definitions_file import import_definitions
        from pitfalls.app.user_files import read_bytes

        return import_definitions(self._store, str(file), read_bytes(Path(file)))

    def discover(self, judge: str = "", **calls: Unpack[Calls]) -> JobOutcome:
        """Have a model group the judge's notes into candidates for new pitfalls.

        >>> print(study.discover("openai/gpt-4o", budget=2))
        """
        from pitfalls.app.improving.discovering import discover

        job = job_setup(self._store, calls)
        summary, report = discover(
            self._store, judge.strip(), job.options, filters=job.filters, progress=job.progress, stop=job.stop
        )
        return job.outcome(summary, report, "task")

    def candidates(self, **only: Unpack[Only]) -> "DataFrame":
        """A row for each candidate that was noted in two runs or more.

        >>> study.candidates()
        """
        from pitfalls.app.improving.candidate_decisions import list_candidates

        return list_candidates(self._store, filters_of(self._store, only))

    def show_candidates(self, *ids: str) -> str:
        """These candidates as text, with the quotes behind them. Without ids, all of them, with three quotes each.

        >>> print(study.show_candidates())
        """
        from pitfalls.app.improving.proposal_text import candidates_text

        return candidates_text(self._store, ids)

    def accept_candidates(self, *ids: str) -> list[str]:
        """Make candidates pitfalls, by writing them to the file of definitions, and say what changed.

        >>> study.accept_candidates("blames_the_loudest_signal")
        """
        from pitfalls.app.improving.candidate_decisions import accept_candidates

        return accept_candidates(self._store, ids)

    def reject_candidates(self, *ids: str) -> None:
        """Turn candidates down. They are not proposed again.

        >>> study.reject_candidates("blames_the_loudest_signal")
        """
        from pitfalls.app.improving.candidate_decisions import reject_candidates

        reject_candidates(self._store, ids)

    # Lessons. A method that changes the accepted set gives its new version, or None if it is unchanged.

    def propose_lessons(
        self, judge: str = "", *, limit: int = 20, context: int | None = None, **calls: Unpack[Calls]
    ) -> JobOutcome:
        """Have a model contrast up to `limit` pairs of a failed and a right run, and propose lessons.

        >>> print(study.propose_lessons("openai/gpt-4o", budget=5))
        """
        from pitfalls.app.improving.mining import mine_lessons

        job = job_setup(self._store, calls)
        summary, report = mine_lessons(
            self._store,
            judge.strip(),
            job.options,
            filters=job.filters,
            limit=limit,
            context=context,
            progress=job.progress,
            stop=job.stop,
        )
        return job.outcome(summary, report, "task")

    def lessons(self) -> "DataFrame":
        """A row a lesson: the proposed ones, the accepted, then the rejected.

        >>> study.lessons()
        """
        from pitfalls.app.improving.lessons import list_lessons

        return list_lessons(self._store)

    def show_lessons(self, *ids: str) -> str:
        """These lessons, or all, as text, with the quotes that they came from.

        >>> print(study.show_lessons())
        """
        from pitfalls.app.improving.proposal_text import lessons_text

        return lessons_text(self._store, ids)

    def add_lesson(
        self, text: str, *, tier: str = "K3", pitfall: str = "", reviewer: str = ""
    ) -> tuple[str, int | None]:
        """Write a lesson of your own, which is accepted at once. Gives its id and the new version.

        >>> study.add_lesson("Print a row for every candidate before you drop any.", tier="K2")
        """
        from pitfalls.app.improving.lessons import write_lesson

        return write_lesson(self._store, text, tier=tier, pitfall=pitfall, reviewer=reviewer)

    def edit_lesson(
        self,
        lesson: str,
        *,
        text: str | None = None,
        tier: str | None = None,
        pitfall: str | None = None,
        reviewer: str = "",
    ) -> int | None:
        """Change a lesson's words, tier or pitfall.

        >>> study.edit_lesson("l4c1d2e", tier="K3")
        """
        from pitfalls.app.improving.lessons import edit_lesson

        return edit_lesson(self._store, lesson, text=text, tier=tier, pitfall=pitfall, reviewer=reviewer)

    def accept_lessons(self, *ids: str, reviewer: str = "") -> int | None:
        """Put lessons into the accepted set.

        >>> study.accept_lessons("l4c1d2e")
        """
        from pitfalls.app.improving.lessons import decide
        from pitfalls.taxonomy.lesson import Status

        return decide(self._store, ids, Status.ACCEPTED, reviewer)

    def reject_lessons(self, *ids: str, reviewer: str = "") -> int | None:
        """Turn proposals down, or take lessons out of the accepted set.

        >>> study.reject_lessons("l4c1d2e")
        """
        from pitfalls.app.improving.lessons import decide
        from pitfalls.taxonomy.lesson import Status

        return decide(self._store, ids, Status.REJECTED, reviewer)

    def lesson_versions(self) -> "DataFrame":
        """A row for each version of the accepted set.

        >>> study.lesson_versions()
        """
        from pitfalls.runs_db.proposals.stored_lessons import list_versions

        return list_versions(self._store)

    def restore_lessons(self, version: int, *, reviewer: str = "") -> int | None:
        """Go back to an earlier version of the accepted set; 0 is the empty one. The later versions are kept.

        >>> study.restore_lessons(2)
        """
        from pitfalls.app.improving.lessons import restore

        return restore(self._store, version, reviewer)

    def export_lessons(
        self, file: PathLike | None = None, *, layout: str | None = None, version: int | None = None
    ) -> str:
        """The accepted lessons as Markdown for a "prompt", an "agents" file or a "skill", also written to `file`.

        >>> study.export_lessons("AGENTS.md")
        """
        from pitfalls.app.improving.lesson_export import export_lessons

        return export_lessons(self._store, Path(file) if file else None, layout, version)

    # The reference agent

    def run_agent(
        self,
        dataset: PathLike,
        model: str | None = None,
        *,
        agent: str | None = None,
        agent_command: str | None = None,
        harness: PathLike | None = None,
        config: str | None = None,
        cases: Sequence[int] = (),
        limit: int | None = None,
        samples: int = 1,
        api_base: str | None = None,
        concurrency: int = 2,
        budget: float | None = None,
        announce: Callable[[str], None] = print,
        **switches: Any,
    ) -> "StudyReport":
        """Let an agent diagnose a dataset's incidents. Called again, it makes the runs that are `missing`.

        It is the reference agent, unless `agent` ("claude" or "codex") or `agent_command` names another.
        `switches` are the switches and limits of `pitfalls run`, such as `enriched=True` or `max_steps=10`.

        >>> print(study.run_agent("incidents/", "openai/gpt-4o", limit=10, enriched=True))
        """
        from pitfalls.app.improving.study import run_study
        from pitfalls.app.improving.study_setup import plan_study, run_line

        planned = plan_study(
            self._store,
            Path(dataset),
            model=model,
            config=config,
            rows=cases,
            limit=limit,
            samples=samples,
            switches={"agent": agent, "agent_command": agent_command, "harness": harness, **switches},
            announce=announce,
        )
        return run_study(
            self._store,
            planned,
            api_base=api_base,
            budget=budget,
            concurrency=concurrency,
            on_run=lambda run, report: announce(run_line(run, report)),
            on_wait=announce,
        )

    @staticmethod
    def check_study(dataset: PathLike, *, cases: Sequence[int] = (), model: str | None = None, **switches: Any) -> None:
        """Raise what `run_agent` would about its dataset, cases and switches. This needs no store.

        >>> Workbench.check_study("incidents/", cases=[0, 1], model="openai/gpt-4o")
        """
        from pitfalls.app.improving.study_setup import check_inputs

        check_inputs(Path(dataset), cases, model, switches)

    def write_harness(self, dataset: PathLike, folder: PathLike) -> list[str]:
        """Write an agent's harness, with the accepted lessons. Edits there are kept. Gives sentences on what it did.

        >>> study.write_harness("incidents/", "harness/")
        """
        from pitfalls.app.improving.harness_folder import write_harness

        return write_harness(self._store, Path(dataset), Path(folder))

    def evolve(
        self,
        dataset: PathLike,
        harness: PathLike,
        judge: str,
        *,
        confirm: Callable[[str], bool | None] = lambda question: None,
        rounds: int = 3,
        budget: float | None = None,
        api_base: str | None = None,
        model: str | None = None,
        limit: int | None = None,
        samples: int = 1,
        concurrency: int = 2,
        margin: float = 0.05,
        cost_margin: float = 0.2,
        announce: Callable[[str], None] = print,
        **switches: Any,
    ) -> "EvolveReport":
        """Improve a harness by one lesson a round, where the gate agrees. Called again, it goes on where it `stopped`.

        `confirm` is asked before each promotion; while it gives None, the change waits. `switches` are `run_agent`'s.

        >>> print(study.evolve("incidents/", "harness/", "openai/gpt-4o", agent="claude", confirm=lambda _: True))
        """
        from pitfalls.app.improving.evolve_setup import plan_evolution

        evolution = plan_evolution(
            self._store,
            Path(dataset),
            Path(harness),
            judge=judge,
            api_base=api_base,
            model=model,
            limit=limit,
            samples=samples,
            concurrency=concurrency,
            budget=budget,
            margins=(margin, cost_margin),
            switches=switches,
            confirm=confirm,
            announce=announce,
        )
        return evolution.run(rounds)

    @staticmethod
    def write_incidents(folder: PathLike, *, count: int = 40, seed: int = 0) -> None:
        """Write synthetic incidents as a dataset for `run_agent`. This needs no store.

        >>> Workbench.write_incidents("incidents/")
        """
        from pitfalls.agent.incidents import write_incidents

        write_incidents(Path(folder), count, seed)

    @staticmethod
    def write_real_incidents(
        folder: PathLike,
        source: PathLike,
        *,
        injections: PathLike | None = None,
        count: int | None = None,
        seed: int = 0,
        unverified: bool = False,
    ) -> list[str]:
        """The same from the faults that `paths` verifies in `source`, or from all. Gives sentences on what it did.

        >>> Workbench.write_real_incidents("cases/", "telemetry/")
        """
        from pitfalls.app.causes.real_incidents import write_real_incidents

        record = Path(injections) if injections else None
        return write_real_incidents(Path(folder), Path(source), record, count, seed, unverified)

    @staticmethod
    def paths(folder: PathLike, *, injections: PathLike | None = None, graphs: PathLike | None = None) -> "DataFrame":
        """A row for each injected fault, with its causal path in the folder's telemetry. This needs no store.

        >>> Workbench.paths("telemetry/", graphs="graphs/")
        """
        from pitfalls.app.causes.verifying_paths import paths

        return paths(Path(folder), Path(injections) if injections else None, Path(graphs) if graphs else None)


def _flattened(paths: Iterable[PathLike | Sequence[PathLike]]) -> list[PathLike]:
    flat: list[PathLike] = []
    for each in paths:
        flat += [each] if isinstance(each, str | os.PathLike) else each
    return flat
