"""What a pitfall is, and what a run must hold for it to be assessed."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Run


class Category(StrEnum):
    REASONING = "reasoning"
    COMMUNICATION = "communication"
    ENVIRONMENT = "environment"


class Need(StrEnum):
    """What a question needs of the record, beyond steps."""

    CODE = "code"
    TRUTH = "truth"
    TWO_AGENTS = "two_agents"


@dataclass(frozen=True, slots=True, kw_only=True)
class Pitfall:
    id: str
    name: str
    category: Category
    question: str
    counts: str = ""
    does_not_count: str = ""
    close_calls: str = ""
    needs: tuple[Need, ...] = ()
    per_step: bool = False  # it happens in single steps, so it also has a rate per step
    paper_rate: float | None = None  # share of runs in arXiv 2602.09937
    paper_note: str = ""  # what that paper gives in place of such a share

    @property
    def version(self) -> str:
        """Changes whenever the wording that a label answers does."""
        return _version(self.question, self.counts, self.does_not_count, self.close_calls)

    @property
    def guidance(self) -> dict[str, str]:
        """Where the line is, by heading. The judge and reviewers read the same."""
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


def find_pitfall(text: str, catalogue: Sequence[Pitfall]) -> Pitfall:
    """The pitfall with this id or name, whatever the case and the punctuation."""
    known = {_plain(word): pitfall for pitfall in catalogue for word in (pitfall.name, pitfall.id)}
    wanted = _plain(text)
    if wanted in known:
        return known[wanted]
    starts = {word[: len(wanted) + 1]: pitfall for word, pitfall in known.items()}
    close = difflib.get_close_matches(wanted, starts, n=1)
    hint = f" Did you mean {starts[close[0]].id}?" if close else ""
    raise PitfallsError(f'"{text}" is not a pitfall.{hint}')


@lru_cache(maxsize=256)  # every label asks
def _version(*wording: str) -> str:
    return stable_id(*wording, prefix="d")[:7]


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
