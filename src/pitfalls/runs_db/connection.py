"""One short connection to the store's file."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection

Parameters = Sequence[Any] | Mapping[str, Any]

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    # Closing moves the log into the file anyway, so a larger write may as well go there at once.
    "checkpoint_threshold": "1MB",
}

# An engine with no file attached. Starting one takes longer than most queries.
_idle: list["DuckDBPyConnection"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_idle.clear)  # its threads would not be there in the child


class Connection:
    def __init__(self, path: Path, *, read_only: bool) -> None:
        import duckdb

        self.read_only = read_only
        self.reusable = read_only  # whoever changes a setting or makes a view says that it no longer is
        try:
            self.raw = _idle.pop()
        except IndexError:
            self.raw = duckdb.connect(config=_SETTINGS)
        # Closing rewrites a table's last row groups, so small groups keep small writes quick. The file does not keep
        # their size, and a reader that takes them for large ones scans 100,000 runs on a single core.
        options = "ROW_GROUP_SIZE 16384, " + ("READ_ONLY" if read_only else "STORAGE_VERSION 'v1.5.0'")
        try:
            self.raw.execute(f"ATTACH {literal(str(path))} AS store (TYPE duckdb, {options})")
            self.raw.execute("USE store; SET enable_progress_bar = false")  # the bar would go to stdout
        except BaseException:
            self.raw.close()
            raise

    def close(self) -> None:
        """Lets go of the file."""
        import duckdb

        if self.reusable and not _idle:
            with suppress(duckdb.Error):
                self.raw.execute("USE memory; DETACH store")
                _idle.append(self.raw)
                return
        self.raw.close()

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self.raw.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
        return self.raw.execute(sql, parameters).fetchall()

    def records(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        result = self.raw.execute(sql, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None when there is no row."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def frame(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        return self.raw.execute(sql, parameters).df()

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Append rows that all have the same keys, as one batch."""
        if not rows:
            return
        import pyarrow as pa

        self.raw.register("batch", pa.Table.from_pylist(list(rows)))
        self.raw.execute(f"INSERT INTO {table} BY NAME SELECT * FROM batch")
        self.raw.unregister("batch")

    def setting(self, key: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM settings WHERE key = ?", [key])
        return default if value is None else json.loads(value)

    def set_setting(self, key: str, value: object) -> None:
        self.execute("DELETE FROM settings WHERE key = ?", [key])
        self.execute("INSERT INTO settings VALUES (?, ?)", [key, json.dumps(value)])


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"
