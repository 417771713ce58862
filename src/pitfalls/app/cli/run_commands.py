"""`pitfalls runs`, `show`, `rename` and `remove`: the runs in the store."""

from enum import StrEnum
from typing import Annotated

import typer

from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.listing_workbench import ListingWorkbench
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench

commands = typer.Typer()


class Awaited(StrEnum):
    TRUTH = "truth"
    GRADE = "grade"


class Name(StrEnum):
    MODEL = "model"
    CONFIG = "config"
    DOMAIN = "domain"


@commands.command()
@shared_options
def runs(
    workbench: ListingWorkbench,
    only: Only,
    out: Output,
    pitfall: Annotated[str, typer.Option(help="Only runs where this pitfall is present.", show_default=False)] = "",
    text: Annotated[str, typer.Option(help="Only runs that hold all these words.", show_default=False)] = "",
    awaiting: Annotated[Awaited | None, typer.Option(help="Only runs that wait for this.", show_default=False)] = None,
) -> None:
    """List runs."""
    only.update({"pitfall": pitfall, "text": text, "awaiting": awaiting or ""})
    brief = ["run_id", "model", "domain", "config", "case_id", "steps", "tool_calls", "ending", "score"]
    if_filled = ["graded_by", "unscored_reason", "leak", "synthetic"]
    out.write_parts(workbench.runs_in_parts(**only), brief=brief, if_filled=if_filled)


@commands.command()
@shared_options
def show(workbench: Workbench, run: Annotated[str, typer.Argument(help="Its id, or the end of its source.")]) -> None:
    """Print one run with its labels."""
    typer.echo(workbench.show(run))


@commands.command()
@shared_options
def rename(
    workbench: Workbench,
    what: Name,
    old: str,
    new: Annotated[str | None, typer.Argument(show_default=False)] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Give the runs of OLD the names that they came with.")] = False,
) -> None:
    """Rename a model, config or domain. A name that is in use merges the two."""
    if undo == (new is not None):
        raise typer.BadParameter("Give either the new name or --undo.")
    if new is None:
        for name, count in workbench.undo_rename(what.value, old).items():
            say(f'Renamed the {what} of {count:,} runs from "{old}" back to "{name}".')
    else:
        renamed = workbench.rename(what.value, old, new)
        say(f'Renamed the {what} of {renamed:,} runs from "{old}" to "{new}".')


@commands.command()
@shared_options
def remove(
    workbench: Workbench,
    only: Only,
    runs: Annotated[list[str] | None, typer.Argument(help="Ids or ends of sources.", show_default=False)] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Delete runs and their labels, by name or by filter."""
    if not (runs or only["model"] or only["domain"] or only["config"] or only["tags"] or only["until"]):
        raise typer.BadParameter("Name the runs to remove, or give --model, --domain, --config, --tag or --until.")
    removed = workbench.remove(*runs or (), confirm=None if yes else _confirm_removal, **only)
    say(f"Runs removed: {removed:,}.")


def _confirm_removal(runs: int, peoples_labels: int) -> bool:
    question = f"Remove {runs:,} runs and their labels, {peoples_labels:,} of them by people?"
    return typer.confirm(question, abort=True, err=True)
