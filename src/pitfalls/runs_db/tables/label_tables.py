"""Labels, and the verdicts that follow from them."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class LabelRow(SQLModel, table=True):
    """A taxonomy.label.Label. Rows are only appended, and `label_id` gives their order."""

    __tablename__ = "labels"

    label_id: int = Field(primary_key=True)
    run_id: str
    pitfall: str  # its id
    verdict: str  # present, absent or not_assessable
    origin: str  # rule, judge or human
    author: str  # a rule's version, a model with its prompt's version, or a reviewer's name
    reason: str
    confidence: float | None  # from 0 to 1
    occurrences: str  # JSON: a list of {step, part, quote}
    first_step: int | None  # the lowest step among the occurrences
    step_count: int  # distinct steps among the occurrences
    definition: str  # the `version` in `definitions` that it answers
    certain: bool  # a rule's verdict that outranks the judge's
    presence_only: bool  # from a rule that could not have said "absent"
    unverified: bool  # a judge's "present" whose quote is not in the run
    split: bool  # the judge's votes disagreed
    queue: str  # where a person gave it: audit, triage, adjudication, or empty
    withdrawn: bool  # an undo of the author's earlier label
    awaits_repair: bool  # the judge has yet to be asked for a better quote
    from_file: bool  # it was loaded from a file
    remarks: str  # how it was made
    time: datetime  # UTC
    against: str  # JSON, like `occurrences`: what they depart from
    cause: str  # of a decisive step: the pitfall at work, or empty


class VerdictRow(SQLModel, table=True):
    """The effective label of one run and pitfall. Made from `labels`, in the transaction that changes them."""

    __tablename__ = "verdicts"

    run_id: str = Field(primary_key=True)
    pitfall: str = Field(primary_key=True)
    label_id: int | None  # this and the next five are empty when people tie and no machine has a verdict
    verdict: str | None
    origin: str | None
    author: str | None
    first_step: int | None
    step_count: int | None
    in_rate: bool  # present or absent, and read by a source that could have said either
    disputed: bool  # people tie
    reviewers: int  # how many people have an opinion
    machine_label_id: int | None  # this and the rest: what would count if no person had looked
    machine_verdict: str | None
    machine_origin: str | None
    machine_author: str | None
    machine_in_rate: bool
    cause: str | None  # of the label that counts
