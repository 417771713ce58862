"""The files that imports have read, and what the truth files among them said."""

from sqlmodel import Field, SQLModel


class FileReadRow(SQLModel, table=True):
    """See `runs.files_read.FileRead` for what the columns mean. Deleting a row only makes an import read more."""

    __tablename__ = "files_read"

    name: str = Field(primary_key=True)
    size: int
    modified_ns: int
    changed_ns: int
    reader: str
    group_digest: str
    ties: str  # JSON
    runs: str  # JSON
    skipped: str  # JSON
    memo: str  # JSON


class KeptTruthRow(SQLModel, table=True):
    """What a truth file said of one case or run, for the runs that arrive after it."""

    __tablename__ = "kept_truth"

    about: str = Field(primary_key=True)  # the case or run, and the model, domain, config or sample that it narrows to
    number: int  # of the import that brought it
    file: str
    entry: str  # JSON: an importers.truth.truth_entries.Entry
