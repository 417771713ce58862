"""Runs and their steps."""

from datetime import datetime

from sqlmodel import Field, SQLModel

# Marks a column whose texts are long enough to be worth compressing with zstd.
_LONG = {"info": {"long_text": True}}


class Setting(SQLModel, table=True):
    """What the store remembers beside its rows, such as its format and the chosen judge."""

    __tablename__ = "settings"

    key: str = Field(primary_key=True)
    value: str  # JSON


class RunRow(SQLModel, table=True):
    """A taxonomy.run.Run without its steps, with what was worked out from it. A Run's fields are explained there."""

    __tablename__ = "runs"

    run_id: str = Field(primary_key=True)
    source: str
    model: str
    domain: str
    config: str
    case_id: str
    case_key: str  # what pairs runs: the case_id, told apart by domain and time; see among_runs.py
    sample: int
    task: str
    difficulty: str
    fault: str  # the true reasons, joined by " + "
    ending: str
    outcome: str  # right, partial, wrong or unscored
    score: float | None  # ours, from 0 to 1; empty when unscored
    recorded_score: float | None  # the harness's own
    ungraded_score: float | None  # ours, if nobody had graded the answer
    basis: str  # of that score: a scoring.answer_scores.Basis
    graded_by: str  # judge or human, where a grade is the score; else empty
    score_time: float | None  # this and the next two score one element; empty when it was not asked for
    score_component: float | None
    score_reason: float | None
    misses_by_case: bool  # it would score more if letter case did not count
    steps: int  # how many
    tool_calls: int  # how many of the steps called a tool
    started: datetime | None
    duration: float | None  # seconds
    tokens_in: int | None
    tokens_out: int | None
    tokens: int | None  # in and out together
    cost: float | None  # US dollars
    synthetic: bool
    leak: bool  # its code read the truth
    zone: str
    needs_review: bool
    all_attempts: bool
    marks_failures: bool
    unread: str
    question: str = Field(sa_column_kwargs=_LONG)
    briefing: str = Field(sa_column_kwargs=_LONG)
    conclusion: str = Field(sa_column_kwargs=_LONG)
    ending_note: str
    time_window: str  # this and the next four are JSON; an unknown window or truth is the text null
    answer: str
    truth: str
    settings: str
    tags: str
    changed_at: datetime  # when its evidence last changed; a judge's labels from before then are stale
    keys: str  # the ids by which files can name this run, with spaces between
    slot: str  # where the run stands in its source; see Arrival
    digest: str  # of the record that was imported last
    came_with: str  # JSON: a CameWith, which has its first names and its files


class StepRow(SQLModel, table=True):
    """A taxonomy.run.Step, whose fields are explained there."""

    __tablename__ = "steps"

    run_id: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    agent: str
    user_text: str = Field(sa_column_kwargs=_LONG)  # the Step's `user`, which is a reserved word in SQL
    analysis: str = Field(sa_column_kwargs=_LONG)
    instruction: str = Field(sa_column_kwargs=_LONG)
    tool: str
    code: str = Field(sa_column_kwargs=_LONG)
    errors: str = Field(sa_column_kwargs=_LONG)  # JSON: a list of StepError
    output: str = Field(sa_column_kwargs=_LONG)
    failed: bool
    exit_code: int | None
    summary: str = Field(sa_column_kwargs=_LONG)


class RunWords(SQLModel, table=True):
    """Each run's distinct words in lower case. See runs_db/word_search.py."""

    __tablename__ = "run_words"

    run_id: str = Field(primary_key=True)
    plain: str = Field(sa_column_kwargs=_LONG)  # the words, cut at their digits
    with_digits: str = Field(sa_column_kwargs=_LONG)  # the words that have digits, whole


class EdgeChecksRow(SQLModel, table=True):
    """What `process --telemetry` last found of the edges in a run's answer."""

    __tablename__ = "edge_checks"

    run_id: str = Field(primary_key=True)
    checks: str  # JSON: a list of taxonomy.edge_check.EdgeCheck
