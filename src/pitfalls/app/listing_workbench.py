"""The door for the commands and downloads that list runs, steps and labels. It is no part of the public API."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from pitfalls.app.selection import Only, filters_of
from pitfalls.app.workbench import Workbench

if TYPE_CHECKING:
    from pandas import DataFrame


class ListingWorkbench(Workbench):
    """Gives the long tables in parts, which need little memory. The store is held until the last part is taken."""

    def runs_in_parts(self, **only: Unpack[Only]) -> Iterator["DataFrame"]:
        from pitfalls.runs_db.runs.run_queries import list_runs_in_parts

        return list_runs_in_parts(self._store, filters_of(self._store, only))

    def has_runs(self, **only: Unpack[Only]) -> bool:
        from pitfalls.runs_db.runs.run_queries import has_runs

        return has_runs(self._store, filters_of(self._store, only))

    def steps_in_parts(self, **only: Unpack[Only]) -> Iterator["DataFrame"]:
        """With the columns of the view of that name."""
        from pitfalls.runs_db.views import list_steps_in_parts

        return list_steps_in_parts(self._store, filters_of(self._store, only))

    def labels_in_parts(self, *, everything: bool = False, **only: Unpack[Only]) -> Iterator["DataFrame"]:
        from pitfalls.runs_db.labels.label_rows import list_labels_in_parts

        return list_labels_in_parts(self._store, filters_of(self._store, only), everything=everything)
