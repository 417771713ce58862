"""The wordings of pitfalls, candidates for new ones, and lessons."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class DefinitionRow(SQLModel, table=True):
    """A wording of a pitfall, as a label's `definition` names it. Rows are only appended."""

    __tablename__ = "definitions"

    pitfall: str = Field(primary_key=True)  # its id
    version: str = Field(primary_key=True)  # a hash of the question and the three columns after it
    name: str  # this and the next five are as in taxonomy.pitfall.Pitfall
    category: str
    question: str
    counts: str
    does_not_count: str
    close_calls: str
    since: datetime  # UTC; when the store first had this wording


class CandidateRow(SQLModel, table=True):
    """A pitfall that a model proposed from the judge's notes."""

    __tablename__ = "candidates"

    id: str = Field(primary_key=True)  # the pitfall's, if it is accepted
    name: str  # this and the next four are as in taxonomy.pitfall.Pitfall
    category: str
    question: str
    counts: str
    does_not_count: str
    author: str  # the model that proposed it
    round: int  # of discovery, from 1
    rejected: bool  # by a person


class NotePlaceRow(SQLModel, table=True):
    """What has become of a judge's note."""

    __tablename__ = "note_places"

    run_id: str = Field(primary_key=True)
    note: str = Field(primary_key=True)  # a hash of its words
    candidate: str  # empty while it fits none
    round: int  # it has been held against the candidates of this round and the earlier ones
    tries: int  # how often a model has looked for a new pitfall in it


class LessonRow(SQLModel, table=True):
    """A taxonomy.lesson.Lesson as it stands now."""

    __tablename__ = "lessons"

    id: str = Field(primary_key=True)  # this and the columns down to `remarks` are the Lesson's fields
    text: str
    tier: str
    pitfall: str
    change: str
    replaces: str
    passage: str
    why: str
    author: str
    status: str
    remarks: str
    number: int  # the order of arrival
    compared: bool  # it has been checked against the other lessons for duplicates
    merged_into: str  # the id of the lesson that it duplicates, or empty


class LessonSourceRow(SQLModel, table=True):
    """A place in a run that a lesson came from."""

    __tablename__ = "lesson_sources"

    lesson: str = Field(primary_key=True)  # its id
    run_id: str = Field(primary_key=True)
    failed: bool  # this is the failed run of the pair, and not the right one
    step: int | None  # this and the next two are a taxonomy.label.Occurrence
    part: str | None
    quote: str = Field(primary_key=True)


class LessonVersionRow(SQLModel, table=True):
    """The accepted lessons after one change. Rows are only appended."""

    __tablename__ = "lesson_versions"

    version: int = Field(primary_key=True)  # from 1
    time: datetime  # UTC
    reviewer: str  # who made the change
    change: str  # what it was, in words
    lessons: str  # JSON: every accepted Lesson, whole


class ContrastRow(SQLModel, table=True):
    """A failed run that a model has contrasted with a right one."""

    __tablename__ = "contrasts"

    run_id: str = Field(primary_key=True)  # followed by a fingerprint of a reviewer's correction, if it had one
    author: str = Field(primary_key=True)  # the model, with its prompt's version


class TrialRow(SQLModel, table=True):
    """A taxonomy.trial.Trial, whose fields are explained there."""

    __tablename__ = "trials"

    dataset: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    agent: str
    model: str
    lesson: str
    change: str
    before: str
    after: str
    runs: int
    held_out_use: int
    outcome: str
    verdict: str
