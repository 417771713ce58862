"""A table with a row for each run, label or step, which can be far larger than anyone wants in memory."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pitfalls.runs_db.connection import Parameters, literal
from pitfalls.runs_db.store import Store

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_A_PART = 16384
_MEMORY = "256MB"  # beyond this, DuckDB sorts on the disk
_THREADS = 2  # each needs its share of that memory


@dataclass(frozen=True, slots=True)
class Listing:
    """A query that has not been run yet."""

    store: Store
    query: str
    parameters: Parameters

    def whole(self) -> "pd.DataFrame":
        with self.store.reading() as db:
            return db.frame(self.query, self.parameters)

    def parts(self) -> Iterator["pd.DataFrame"]:
        """The rows in order, some at a time, and at least one part. The store is held until the last is taken."""
        import pandas as pd

        with tempfile.TemporaryDirectory() as scratch, self.store.reading() as db:
            db.reusable = False
            db.execute(f"SET temp_directory = {literal(scratch)}")
            db.execute(f"SET threads = {_THREADS}; SET memory_limit = '{_MEMORY}'")
            batches = db.raw.sql(self.query, params=self.parameters).to_arrow_reader(_ROWS_IN_A_PART)
            yield batches.schema.empty_table().to_pandas(types_mapper=pd.ArrowDtype)
            for batch in batches:
                yield batch.to_pandas(types_mapper=pd.ArrowDtype)
