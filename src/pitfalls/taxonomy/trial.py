"""A trial: one lesson put into a harness, run, and held to the gate. `pitfalls evolve` makes one a round."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    OPEN = "open"  # its runs are not all made, or nobody has yet said whether to promote it
    PROMOTED = "promoted"
    REJECTED = "rejected"  # by the gate, or since accuracy fell on the mining side
    UNDECIDED = "undecided"  # the gate had too few cases, so the harness stayed as it was
    DECLINED = "declined"  # by a person, although the gate accepted it
    OVERTAKEN = "overtaken"  # the harness or the lesson was changed meanwhile


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    number: int  # among those on its dataset, from 1; it sets how strict the check of a gain is
    dataset: str
    agent: str
    model: str  # empty where the agent chose its own
    lesson: str  # its id
    change: str  # what it does to the harness, in words
    before: str  # this and the next are versions of the harness
    after: str
    runs: int  # that were planned for each version
    held_out_use: int = 0  # the how-manyth time it is that the dataset's held-out cases are used; 0 if they were not
    outcome: Outcome = Outcome.OPEN
    verdict: str = ""  # the gate's reasons
