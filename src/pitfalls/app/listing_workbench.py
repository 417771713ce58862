"""The door for the commands that list runs and labels. It is no part of the public API."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from pitfalls.app.selection import Only, filters_of
from pitfalls.app.workbench import Workbench

if TYPE_CHECKING:
    from pandas import DataFrame


class ListingWorkbench(Workbench):
    """Gives the long tables in parts, which need little memory. The store is held until the last part is taken."""

    def runs_in_parts(self, **only: Unpack[Only]) -> Iterator["DataFrame"]:
        from pitfalls.runs_db.runs.run_queries import run_listing

        return run_listing(self._store, filters_of(self._store, only)).parts()

    def labels_in_parts(self, *, everything: bool, **only: Unpack[Only]) -> Iterator["DataFrame"]:
        from pitfalls.runs_db.labels.label_rows import label_listing

        return label_listing(self._store, filters_of(self._store, only), everything=everything).parts()
