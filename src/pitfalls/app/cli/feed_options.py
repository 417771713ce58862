"""The options by which `import` and `ui` go on feeding the store, and what both do with them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.app.cli.printing import progress_bar, say
from pitfalls.app.cli.stopping import sigterm_as_ctrl_c
from pitfalls.app.feed_workbench import FeedWorkbench
from pitfalls.app.feeding.feed_plan import FeedPlan

_LISTEN_HELP = "Receive OpenTelemetry spans over HTTP on this port, at /v1/traces."

Watch = Annotated[bool, typer.Option("--watch", help="Keep importing whatever is new or changed.")]
Listen = Annotated[int | None, typer.Option(metavar="PORT", min=1, max=65535, help=_LISTEN_HELP)]


@contextmanager
def feeding(store: Path, plan: FeedPlan, **options: Any) -> Iterator[None]:
    """Feed the store while the block lasts. Ctrl-C or a service manager's SIGTERM ends both in good order."""
    if plan.watch and not (plan.paths or plan.tracer or options.get("truth")):
        raise typer.BadParameter("Name the file or folder to watch.")
    with ExitStack() as stack:
        stack.enter_context(sigterm_as_ctrl_c())
        with progress_bar("Reading files") as progress:
            stack.enter_context(FeedWorkbench(store).feeding(plan, say, progress, **options))
        with suppress(KeyboardInterrupt):
            yield
