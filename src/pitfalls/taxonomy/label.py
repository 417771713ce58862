"""A label: somebody's verdict on one pitfall in one run, with its evidence. Rules, judges and people all give these."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from pitfalls.taxonomy.run import Part


class Verdict(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    NOT_ASSESSABLE = "not_assessable"  # the record does not hold what it takes to tell
    RIGHT = "right"  # these three are the grades of an answer, and no verdicts on a pitfall
    PARTIAL = "partial"
    WRONG = "wrong"


PITFALL_VERDICTS = (Verdict.PRESENT, Verdict.ABSENT, Verdict.NOT_ASSESSABLE)


class Origin(StrEnum):
    RULE = "rule"  # a check in code
    JUDGE = "judge"  # a model
    HUMAN = "human"


class Queue(StrEnum):
    """Where a person gave a label. Only audit labels are a random sample."""

    NONE = ""  # on a run's page or from a file; also every label of a rule or a judge
    AUDIT = "audit"  # blind, on a run that was drawn at random
    TRIAGE = "triage"  # checking the machine's most doubtful verdicts
    ADJUDICATION = "adjudication"  # settling what reviewers disagree on


@dataclass(frozen=True, slots=True, kw_only=True)
class Occurrence:
    """One place where a pitfall shows. `step` is None for the question, the conclusion and the ending."""

    step: int | None = None  # its number
    part: Part | None = None
    quote: str = ""  # words from that part


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    """Labels are only appended. An author's latest one for a run, pitfall and queue is their opinion."""

    run_id: str
    pitfall: str  # its id, or one of `grade.NOT_PITFALLS`
    verdict: Verdict
    origin: Origin
    author: str  # a rule's version, a model with its prompt's version, or a reviewer's name
    reason: str = ""  # why the author gave this verdict
    confidence: float | None = None  # the author's own, from 0 to 1
    occurrences: tuple[Occurrence, ...] = ()  # the evidence
    against: tuple[Occurrence, ...] = ()  # what the evidence departs from: the output, or the instruction
    cause: str = ""  # of a decisive step alone: the id of the pitfall at work there, if any
    definition: str = ""  # the version of the pitfall's wording that this label answers
    certain: bool = False  # a rule's verdict that outranks the judge's
    presence_only: bool = False  # from a rule that could not have said "absent"
    unverified: bool = False  # a judge's "present" whose quote is not in the run
    split: bool = False  # the judge's votes disagreed
    queue: Queue = Queue.NONE
    withdrawn: bool = False  # an undo: from here on the author has no opinion
    awaits_repair: bool = False  # it is unverified, and the judge has yet to be asked for a better quote
    from_file: bool = False  # it was loaded from a file, and not decided in this store
    remarks: str = ""  # for people: how the label was made, such as what was cut from a long run
    time: datetime | None = None  # UTC; the store sets it

    def is_by(self, reviewer: str) -> bool:
        """Whether this person gave it. "Ann" and "ann" are one reviewer."""
        return self.origin is Origin.HUMAN and self.author.lower() == reviewer.lower()
