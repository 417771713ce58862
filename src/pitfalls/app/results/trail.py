"""Where a run met the true cause and its own answer, by name alone. It needs no label, so every run's page has it."""

import re
from dataclasses import dataclass

from pitfalls.taxonomy.run import Run

_MOST_NAMES = 3  # of the truth, and of the answer


@dataclass(frozen=True, slots=True)
class Trail:
    """One component's way through a run."""

    name: str
    is_true: bool  # it is a true cause; otherwise it was answered wrongly
    is_answered: bool  # the answer gives it as a cause, or ranks it first
    in_question: bool
    shown: list[int]  # the steps whose output names it
    said: list[int]  # the steps in which the agent's own words or code do

    @property
    def pattern(self) -> re.Pattern[str]:
        return _whole_name(self.name)


def trails(run: Run) -> list[Trail]:
    """Those of the true causes, and then that of the first answer if it is none of them."""
    if run.truth is None or not run.steps:
        return []
    true = list(dict.fromkeys(fault.component for fault in run.truth.faults if fault.component))
    answered = [*run.answer.ranking[:1]] or [fault.component for fault in run.answer.faults if fault.component]
    wrong = [name for name in answered[:1] if true and name not in true]
    return [_trail(run, name, name in true, name in answered) for name in (*true[:_MOST_NAMES], *wrong)]


def _trail(run: Run, name: str, is_true: bool, is_answered: bool) -> Trail:
    named = _whole_name(name).search
    shown = [step.number for step in run.steps if named(step.output)]
    said = [step.number for step in run.steps if any(map(named, (step.analysis, step.instruction, step.code)))]
    return Trail(name, is_true, is_answered, bool(named(run.question)), shown, said)


def _whole_name(name: str) -> re.Pattern[str]:
    """The name "cart" is found in "cart-0", which is one of its pods, and not in "cartservice"."""
    return re.compile(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", re.IGNORECASE)
