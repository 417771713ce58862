"""The documented views of a store, for `sql` and `export`. The tables behind them are free to change."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from pitfalls.runs_db.connection import Connection, literal
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.decisive_steps import DECISIVE_COLUMNS, with_decisive
from pitfalls.runs_db.runs.graded_scores import SCORING_COLUMNS
from pitfalls.runs_db.runs.run_queries import RUN_COLUMNS
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import NOT_PITFALLS

if TYPE_CHECKING:
    import pandas as pd

# The query behind each view. docs/tables.md promises their names and columns.
VIEWS = {
    "runs": f"""
        SELECT {RUN_COLUMNS}, started, tokens_in, tokens_out, question, briefing, conclusion, ending_note, answer,
               nullif(truth, 'null') AS truth,
               nullif(time_window, 'null') AS time_window,
               settings, tags, zone, needs_review, unread, {DECISIVE_COLUMNS}, {SCORING_COLUMNS}
        FROM store.runs {with_decisive("store.")}""",
    "steps": """
        SELECT run_id, number AS step, agent, user_text, analysis, instruction, tool, code, errors, output, failed,
               exit_code, summary
        FROM store.steps""",
    "labels": """
        SELECT label_id, run_id, pitfall, verdict, origin, author, reason, confidence, definition, certain,
               presence_only, unverified, split, queue, withdrawn, remarks, time, against, cause
        FROM store.labels""",
    "occurrences": """
        SELECT label_id, run_id, pitfall,
               unnest(from_json(occurrences, '[{"step": "BIGINT", "part": "VARCHAR", "quote": "VARCHAR"}]'),
                      recursive := true)
        FROM store.labels""",
    "verdicts": f"""
        SELECT run_id, pitfall, label_id, verdict, origin, author, in_rate, disputed, first_step, machine_verdict
        FROM store.verdicts
        WHERE pitfall NOT IN {NOT_PITFALLS}""",
}
_NOT_EXPORTED = ("settings", "run_words")  # tables that hold nothing of a study
_PARQUET_OPTIONS = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 16384"


def select(store: Store, query: str) -> "pd.DataFrame":
    """The result of one SELECT over the views. It can neither change the store nor reach a file."""
    with store.reading() as db:
        _create_views(db)
        db.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            statement_types = [statement.type for statement in db.raw.extract_statements(query)]
            if statement_types != [duckdb.StatementType.SELECT]:
                raise PitfallsError("Give one SELECT statement. The store cannot be changed from here.")
            return db.frame(query)
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            raise PitfallsError(f"{cause} The views are {', '.join(VIEWS)}.") from None


def list_steps_in_parts(store: Store, filters: Filters) -> Iterator["pd.DataFrame"]:
    """The view `steps`, for the chosen runs."""
    where, parameters = filters.where()
    query = f"FROM ({VIEWS['steps']}) WHERE run_id IN (SELECT run_id FROM runs r WHERE {where}) ORDER BY run_id, step"
    with store.reading() as db:
        yield from db.frames(query, parameters)


def export_parquet(store: Store, folder: Path) -> dict[Path, int]:
    """Write each view, and each other table that has rows, as of one moment. Gives the rows in each file."""
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.absolute()
    written = {}
    with store.reading() as db:
        _create_views(db)
        db.execute("SET preserve_insertion_order = false")
        for view in VIEWS:
            file = folder / f"{view}.parquet"
            written[file] = _write_parquet(db, view, file)
        for table in _tables_without_a_view(db):
            file = folder / f"internal_{table}.parquet"
            has_rows = db.value(f"SELECT count(*) > 0 FROM store.{table}")
            if has_rows or file.exists():  # an earlier export's rows must not be left behind
                written[file] = _write_parquet(db, f"store.{table}", file)
    return written


def _create_views(db: Connection) -> None:
    """In memory, so that the file is not changed and a view can have the name of its table."""
    db.reusable = False
    db.execute("USE memory")
    for name, query in VIEWS.items():
        db.execute(f"CREATE VIEW {name} AS {query}")


def _tables_without_a_view(db: Connection) -> list[str]:
    tables = db.column("SELECT table_name FROM duckdb_tables() WHERE database_name = 'store' ORDER BY table_name")
    return [table for table in tables if table not in VIEWS and table not in _NOT_EXPORTED]


def _write_parquet(db: Connection, source: str, file: Path) -> int:
    """Gives the number of rows written."""
    try:
        return int(db.value(f"COPY (FROM {source}) TO {literal(str(file))} ({_PARQUET_OPTIONS})"))
    except duckdb.IOException as error:
        raise PitfallsError(f"{file} cannot be written: {error}") from None
