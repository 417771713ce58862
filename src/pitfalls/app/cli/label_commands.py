"""`pitfalls labels` and its subcommand: listing labels, and loading them from a file."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import Encoding, shared_options
from pitfalls.app.listing_workbench import ListingWorkbench
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench

commands = typer.Typer()
group = typer.Typer()
commands.add_typer(group, name="labels")


@group.callback(invoke_without_command=True)
@shared_options
def labels(
    context: typer.Context,
    workbench: ListingWorkbench,
    only: Only,
    out: Output,
    everything: Annotated[bool, typer.Option("--all", help="Every label ever given.")] = False,
) -> None:
    """List the effective labels, or load labels from a file."""
    brief = ("run_id", "pitfall", "verdict", "origin", "author", "step", "quote")
    out.write_parts(workbench.labels_in_parts(everything=everything, **only), brief=brief)


@group.command("import")
@shared_options
def load(
    workbench: Workbench,
    file: Annotated[Path, typer.Argument(help="A CSV: an export of labels, a filled audit sheet, or your own list.")],
    reviewer: Annotated[str, typer.Option(help="The person who gave the verdicts that name no author.")] = "",
    encoding: Encoding = None,
) -> None:
    """Load labels from a file: all of them or, if a row is bad, none."""
    say(workbench.import_labels(file, reviewer=reviewer, encoding=encoding))
