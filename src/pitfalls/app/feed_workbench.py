"""The door for the commands that feed a store. Notebooks have no use for it, so it is no part of the public API."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pitfalls.app.feeding.feed_plan import FeedPlan
from pitfalls.app.workbench import Workbench


class FeedWorkbench(Workbench):
    def feeding(
        self, plan: FeedPlan, say: Callable[[str], None], progress: Callable[[int, int], None], **options: Any
    ) -> AbstractContextManager[None]:
        """Import from the plan's files, port and server while a `with` block lasts. `options` are `import_paths`'s."""
        from pitfalls.app.feeding.feed_job import feeding
        from pitfalls.app.importing.import_options import ImportOptions

        return feeding(self._store, plan, ImportOptions(**options), say, progress)
