"""The loop of `pitfalls evolve`: run, judge, contrast, try one change, and keep it if the gate does.

All that it knows is in the store and the harness, so a second call goes on where the first stopped.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitfalls.agent.drivers.harness_files import harness_version, read_harness
from pitfalls.app.improving.harness_changes import Change, change_for
from pitfalls.app.improving.lessons import known_answers, sourced_lessons
from pitfalls.app.improving.trial_work import Bench, Files, Paused
from pitfalls.runs_db.proposals.stored_lessons import load_lessons, update_lessons
from pitfalls.runs_db.proposals.trials import load_trials, save_trial
from pitfalls.stats.gate import Decision, Gate, Result, level_of_use
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.lesson import Status
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.trial import Outcome, Trial

Confirm = Callable[[str], bool | None]  # puts a question to the user; None if nobody is there to answer

_FIRST_PAIRS = 10  # to contrast for each version; the rest only if these propose nothing new
_REVIEWER = "evolve"  # in the list of the lessons' versions
_NO_PROPOSAL = (
    "No proposal is left to try. They come from failed runs with steps on the mining side, so the agent has to print "
    "its trace. More cases, or a reviewer's corrections, may give more."
)
_STATUSES = {Outcome.PROMOTED: Status.ACCEPTED, Outcome.REJECTED: Status.REJECTED, Outcome.DECLINED: Status.REJECTED}


@dataclass
class EvolveReport:
    """What the loop has come to, with the rounds of earlier calls. Printing it gives the closing report."""

    version: str  # of the harness now
    rounds: int  # that are finished
    promoted: int  # of those
    cost: float  # US dollars that this call is known to have spent
    note: str = ""  # why it ended before its last round, with nothing left to do
    stopped: str = ""  # why it ended with work left

    def __str__(self) -> str:
        cost = f" ${self.cost:.2f} spent." if self.cost else ""
        summary = f"{counted(self.rounds, 'round')} so far, {self.promoted:,} promoted. The harness is {self.version}."
        return f"{self.note}\n{summary}{cost}".strip()


@dataclass
class Evolution:
    bench: Bench
    folder: Path  # of the harness
    confirm: Confirm
    _in_use: Files = field(default_factory=dict)  # the harness as this call found it, or last promoted it

    def run(self, rounds: int) -> EvolveReport:
        """Until this agent has had `rounds` rounds on this dataset."""
        note = stopped = ""
        self._in_use = self._files()
        try:
            with self.bench.alone():
                while not note and len(self._finished()) < rounds:
                    note = self._round()
                self.bench.measure(self._unedited())
        except Paused as pause:
            stopped = str(pause)
        except KeyboardInterrupt:
            stopped = "Interrupted."
        finished = self._finished()
        promoted = sum(trial.outcome is Outcome.PROMOTED for trial in finished)
        return EvolveReport(harness_version(self._files()), len(finished), promoted, self.bench.spent, note, stopped)

    def _round(self) -> str:
        """Gives why no round can be played, if none can."""
        files = self._unedited()
        if unfinished := [trial for trial in self._own_trials() if trial.outcome is Outcome.OPEN]:
            self._resume(unfinished[0], files)
            return ""
        number = len(self._trials_on_dataset()) + 1
        if lack := self.bench.too_few_cases(level_of_use(number)):
            if not self._finished():
                raise PitfallsError(lack)
            return lack
        self.bench.measure(files)
        change = self._next_change(files)
        self._unedited()  # the change was made from the folder, and an edit would be tried as a part of it
        if change is None:
            return _NO_PROPOSAL
        study = self.bench.study
        trial = Trial(
            number=number,
            dataset=study.dataset.name,
            agent=self.bench.settings.agent_name,
            model=study.model,
            lesson=change.lesson.id,
            change=change.words,
            before=harness_version(files),
            after=harness_version(change.files),
            runs=self.bench.runs_a_version,
        )
        save_trial(self.bench.store, trial)
        self._try(trial, files, change)
        return ""

    def _resume(self, trial: Trial, files: Files) -> None:
        if harness_version(files) == trial.after and trial.verdict:  # it ended between the file and the store
            self._close(trial, Outcome.PROMOTED)
            return
        lessons = load_lessons(self.bench.store)
        waiting = [lesson for lesson in lessons if lesson.id == trial.lesson and lesson.status is not Status.REJECTED]
        change = change_for(waiting[0], lessons, self.folder, files) if waiting else None
        if change and harness_version(change.files) == trial.after:
            self.bench.measure(files)
            self._try(trial, files, change)
        else:
            self._close(trial, Outcome.OVERTAKEN)

    def _next_change(self, files: Files) -> Change | None:
        for pairs in (_FIRST_PAIRS, len(self.bench.study.cases)):
            self.bench.contrast(files, pairs)
            if change := self._best_untried(files):
                return change
        return None

    def _best_untried(self, files: Files) -> Change | None:
        """Of the proposals, those from this version's own failures come first, and then those from more runs."""
        store = self.bench.store
        tried = {trial.lesson for trial in self._finished() if trial.runs >= self.bench.runs_a_version}
        own_runs = set(self.bench.runs_of(files)["run_id"])
        answers = known_answers(store)
        sourced = sourced_lessons(store)
        sourced.sort(key=lambda each: own_runs.isdisjoint(source.run_id for source in each[1]))
        lessons = [lesson for lesson, _ in sourced]
        for lesson in lessons:
            if lesson.status is not Status.PROPOSED or lesson.id in tried or answers.given_away(lesson):
                continue
            if change := change_for(lesson, lessons, self.folder, files):
                return change
        return None

    def _try(self, trial: Trial, files: Files, change: Change) -> None:
        self.bench.announce(f"Round {len(self._finished()) + 1}. {trial.change}")
        trial, found = self._gated(trial, files, change)
        trial = replace(trial, verdict=_verdict(trial, found))
        save_trial(self.bench.store, trial)
        self.bench.announce(trial.verdict)
        if found.decision is not Decision.ACCEPT:
            is_rejected = found.decision is Decision.REJECT or _fell(found)
            self._close(trial, Outcome.REJECTED if is_rejected else Outcome.UNDECIDED)
            return

        wanted = self.confirm(f"The gate accepts it. Write it into {self.folder}?")
        if wanted is None:
            raise Paused("The gate accepts a change, which waits for your word. Answer in a terminal, or add --yes.")
        if not wanted:
            self._close(trial, Outcome.DECLINED)
        else:
            self._unedited()
            change.write()
            self._in_use = self._files()
            self._close(trial, Outcome.PROMOTED)

    def _gated(self, trial: Trial, files: Files, change: Change) -> tuple[Trial, Gate]:
        """The held-out cases are run only for a change that has shown a gain, since each use of them is paid for."""
        gain_level = level_of_use(trial.number)
        self.bench.run_like(change.files, files, mining_only=True)
        found = self.bench.gate(files, change.files, gain_level)
        if found.gain.result is not Result.PASSED:
            return trial, found
        if not trial.held_out_use:
            uses = max(other.held_out_use for other in self._trials_on_dataset())
            trial = replace(trial, held_out_use=uses + 1)
            save_trial(self.bench.store, trial)
        self.bench.run_like(change.files, files, mining_only=False)
        return trial, self.bench.gate(files, change.files, gain_level, level_of_use(trial.held_out_use))

    def _close(self, trial: Trial, outcome: Outcome) -> None:
        """An undecided lesson stays a proposal, for a person or for a call with more runs."""
        store = self.bench.store
        with store.writing():
            save_trial(store, replace(trial, outcome=outcome))
            if status := _STATUSES.get(outcome):
                remarks = f"{outcome.capitalize()} in a trial on {trial.dataset}."
                tried = [lesson for lesson in load_lessons(store) if lesson.id == trial.lesson]
                decided = [replace(lesson, status=status, remarks=remarks) for lesson in tried]
                update_lessons(store, decided, reviewer=_REVIEWER, change=f"{outcome.capitalize()} {trial.lesson}")
        now = f"The harness is now {trial.after}." if outcome is Outcome.PROMOTED else "The harness stays as it is."
        self.bench.announce(f"{outcome.capitalize()}. {now}")

    def _files(self) -> Files:
        return read_harness(self.folder, self.bench.study.secrets)

    def _unedited(self) -> Files:
        """Each edit is a new version, to be paid for in full. With a log in the folder that would never end."""
        files = self._files()
        if edited := [name for name in {**files, **self._in_use} if files.get(name) != self._in_use.get(name)]:
            raise Paused(
                f"{self.folder / edited[0]} has changed meanwhile. Unless that is undone, the harness is a new "
                "version, which runs on every case again."
            )
        return files

    def _trials_on_dataset(self) -> list[Trial]:
        """Of every agent, since all of them use up the same cases."""
        return [trial for trial in load_trials(self.bench.store) if trial.dataset == self.bench.study.dataset.name]

    def _own_trials(self) -> list[Trial]:
        own = (self.bench.settings.agent_name, self.bench.study.model)
        return [trial for trial in self._trials_on_dataset() if (trial.agent, trial.model) == own]

    def _finished(self) -> list[Trial]:
        return [trial for trial in self._own_trials() if trial.outcome not in (Outcome.OPEN, Outcome.OVERTAKEN)]


def _fell(found: Gate) -> bool:
    """A lesson that did worse on the cases that it was made from is not worth more runs, though that may be chance."""
    return found.gain.figures.difference < 0


def _verdict(trial: Trial, found: Gate) -> str:
    if _fell(found):
        figures = found.gain.figures
        fall = f"accuracy fell from {figures.a:.1%} to {figures.b:.1%} over {counted(figures.pairs, 'case')}"
        return f"On the mining side, which it was made from, {fall}. The held-out cases were not run."
    level = f"As change {trial.number} on this dataset, its gain was tested at {level_of_use(trial.number):.2%}"
    if not trial.held_out_use:
        return f"{found.gain.reason} {level}. The held-out cases were not run."
    reasons = " ".join(check.reason for check in found.checks)
    return f"{reasons} {level}, and its harm at {level_of_use(trial.held_out_use):.2%}."
