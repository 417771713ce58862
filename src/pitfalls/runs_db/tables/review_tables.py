"""The audit's sample, and who is reviewing what."""

from datetime import datetime

from sqlmodel import Field, SQLModel


class AuditRunRow(SQLModel, table=True):
    """A run that was drawn for blind review. No run is drawn twice."""

    __tablename__ = "audit_runs"

    run_id: str = Field(primary_key=True)
    audit_id: str  # the draw that took it
    position: int  # the order of drawing, and of review
    chance: float  # of being drawn, by this audit or another


class AuditScopeRow(SQLModel, table=True):
    """A run that a narrowed audit could draw: one whose filters go beyond model, domain and config."""

    __tablename__ = "audit_scopes"

    audit_id: str = Field(primary_key=True)
    run_id: str = Field(primary_key=True)


class HoldRow(SQLModel, table=True):
    """An item that a reviewer was given, or skipped. Others are given something else while the hold is fresh."""

    __tablename__ = "review_holds"

    reviewer: str = Field(primary_key=True)
    queue: str = Field(primary_key=True)  # audit, triage or adjudication
    run_id: str = Field(primary_key=True)
    pitfall: str = Field(primary_key=True)
    skipped: bool  # the reviewer put it off, so it goes last for them and is free for others
    time: datetime  # UTC; when it was given or skipped
