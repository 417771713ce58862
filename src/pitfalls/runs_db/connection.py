"""One short connection to the store's file. `Store` opens one for each unit of work, and the queries use it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection

Parameters = Sequence[Any] | Mapping[str, Any]

_ENGINE_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    # Closing moves the log into the file anyway, so a larger write may as well go there at once.
    "checkpoint_threshold": "1MB",
}

# Closing rewrites a table's last row groups, so small groups keep small writes quick. The file does not keep
# their size, and a reader that takes them for large ones scans 100,000 runs on a single core.
_ROW_GROUP_SIZE = 16384
_STORAGE_VERSION = "v1.5.0"
_ROWS_IN_A_FRAME = 16384

# At most one DuckDB engine with no file attached, for the next connection. Starting one takes longer than most queries.
_idle_engines: list["DuckDBPyConnection"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_idle_engines.clear)  # its threads would not be there in the child


class Connection:
    """A DuckDB engine with the file attached under the name `store`."""

    def __init__(self, path: Path, *, read_only: bool) -> None:
        self.read_only = read_only
        # Whether the engine may serve the next connection. Whoever changes a setting or makes a view clears this.
        self.reusable = read_only
        self.raw = _take_engine()
        mode = "READ_ONLY" if read_only else f"STORAGE_VERSION '{_STORAGE_VERSION}'"
        options = f"TYPE duckdb, ROW_GROUP_SIZE {_ROW_GROUP_SIZE}, {mode}"
        try:
            self.raw.execute(f"ATTACH {literal(str(path))} AS store ({options})")
            self.raw.execute("USE store; SET enable_progress_bar = false")  # the bar would go to stdout
        except BaseException:
            self.raw.close()
            raise

    def close(self) -> None:
        """Let go of the file, so that another process can take its turn."""
        import duckdb

        if self.reusable and not _idle_engines:
            with suppress(duckdb.Error):
                self.raw.execute("USE memory; DETACH store")
                _idle_engines.append(self.raw)
                return
        self.raw.close()

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self.raw.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
        return self.raw.execute(sql, parameters).fetchall()

    def records(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        """The rows, each as a dictionary by column name."""
        result = self.raw.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """The first column of every row."""
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None when there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def frame(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        return self.raw.execute(sql, parameters).df()

    def frames(self, sql: str, parameters: Parameters = ()) -> Iterator["pd.DataFrame"]:
        """The rows some at a time, after an empty frame that names the columns. Their text stays in Arrow's memory."""
        import pandas as pd

        batches = self.raw.sql(sql, params=parameters).to_arrow_reader(_ROWS_IN_A_FRAME)
        yield batches.schema.empty_table().to_pandas(types_mapper=pd.ArrowDtype)
        for batch in batches:
            yield batch.to_pandas(types_mapper=pd.ArrowDtype)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Append rows that all have the same keys, as one batch."""
        if not rows:
            return
        import pyarrow as pa

        self.raw.register("batch", pa.Table.from_pylist(list(rows)))
        self.raw.execute(f"INSERT INTO {table} BY NAME SELECT * FROM batch")
        self.raw.unregister("batch")

    def next_number(self, table: str, column: str) -> int:
        """The number for a new row, in a column that counts rows from 1."""
        return int(self.value(f"SELECT coalesce(max({column}), 0) + 1 FROM {table}"))

    def setting(self, key: str, default: Any = None) -> Any:
        """A value from the table `settings`, decoded from its JSON."""
        value = self.value("SELECT value FROM settings WHERE key = ?", [key])
        return default if value is None else json.loads(value)

    def set_setting(self, key: str, value: object) -> None:
        self.execute("DELETE FROM settings WHERE key = ?", [key])
        self.execute("INSERT INTO settings VALUES (?, ?)", [key, json.dumps(value)])


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _take_engine() -> "DuckDBPyConnection":
    import duckdb

    try:
        return _idle_engines.pop()  # one step, so that two threads cannot take the same
    except IndexError:
        return duckdb.connect(config=_ENGINE_SETTINGS)
