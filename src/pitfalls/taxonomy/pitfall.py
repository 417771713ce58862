"""What a pitfall is, and what a run must hold for it to be assessed. `catalogue.py` has the twelve built in."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Run

_VERSION_LENGTH = 7


class Category(StrEnum):
    REASONING = "reasoning"  # within the agent that reasons
    COMMUNICATION = "communication"  # between that agent and the one that runs its code
    ENVIRONMENT = "environment"  # between the agents and their runtime


class Need(StrEnum):
    """What a question needs of the record, beyond steps."""

    CODE = "code"
    TRUTH = "truth"
    TWO_AGENTS = "two_agents"


@dataclass(frozen=True, slots=True, kw_only=True)
class Pitfall:
    """One way in which a diagnosis goes wrong, put as a question that a judge or a reviewer can answer."""

    id: str  # as in labels and tables, such as symptom_as_cause
    name: str  # as shown to people
    category: Category
    question: str  # "yes" means that the pitfall is present
    counts: str = ""  # what makes the answer "yes"
    does_not_count: str = ""  # what looks like it, and is not
    close_calls: str = ""  # how to decide in between
    needs: tuple[Need, ...] = ()  # without these, a run is not assessable
    per_step: bool = False  # it happens in single steps, so it also has a rate per step
    remedy: str = ""  # the user's own advice against it
    enabled: bool = True  # one that is switched off leaves prompts, pages and tables, and keeps its labels
    paper_rate: float | None = None  # share of runs in arXiv 2602.09937
    paper_note: str = ""  # what that paper gives in place of such a share

    @property
    def version(self) -> str:
        """Changes whenever the wording that a label answers does."""
        return _version_of(self.question, self.counts, self.does_not_count, self.close_calls)

    @property
    def guidance(self) -> dict[str, str]:
        """The texts that say what counts and what does not, by heading. The judge and reviewers read the same."""
        parts = {"Counts": self.counts, "Does not count": self.does_not_count, "Close calls": self.close_calls}
        return {heading: text for heading, text in parts.items() if text}

    def lacks(self, run: Run) -> str | None:
        """Why this pitfall cannot be assessed in `run`, or None when it can."""
        if not run.steps:
            return "The record has no steps."
        if Need.TWO_AGENTS in self.needs and not any(step.instruction for step in run.steps):
            return "The run has no second agent."
        if Need.CODE in self.needs and not any(step.code for step in run.steps):
            return "The record has no code."
        if Need.TRUTH in self.needs and run.truth is None:
            return "The run has no ground truth."
        return None


@lru_cache(maxsize=256)  # every label asks
def _version_of(*wording: str) -> str:
    return stable_id(*wording, prefix="d")[:_VERSION_LENGTH]


def find_pitfall(text: str, catalogue: Sequence[Pitfall]) -> Pitfall:
    """The pitfall with this id or name, whatever the case and the punctuation."""
    by_name = {}
    for pitfall in catalogue:
        by_name[_plain(pitfall.name)] = pitfall
        by_name[_plain(pitfall.id)] = pitfall
    wanted = _plain(text)
    if wanted in by_name:
        return by_name[wanted]

    # People type the start of a name, so that is what a near miss is looked for in.
    by_start = {name[: len(wanted) + 1]: pitfall for name, pitfall in by_name.items()}
    close = difflib.get_close_matches(wanted, by_start, n=1)
    message = f'"{text}" is not a pitfall.'
    if close:
        message += f" Did you mean {by_start[close[0]].id}?"
    raise PitfallsError(message)


def _plain(text: str) -> str:
    """Letters and digits alone, in lower case."""
    return re.sub(r"[\W_]+", "", text.casefold())
