"""`pitfalls definitions` and its subcommand: the pitfalls' wordings, and a user's own."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.workbench import Workbench

commands = typer.Typer()
group = typer.Typer()
commands.add_typer(group, name="definitions")


@group.callback(invoke_without_command=True)
@shared_options
def definitions(
    context: typer.Context,
    workbench: Workbench,
    out: Output,
    everything: Annotated[bool, typer.Option("--all", help="Every wording that the store has used.")] = False,
) -> None:
    """List the pitfalls and their wordings, or load your own from a TOML file."""
    state = "current" if everything else "outdated"
    table = workbench.definitions(everything=everything)
    switch = [] if table["enabled"].equals(table["current"]) else ["enabled"]
    out.write(table, brief=["pitfall", "source", *switch, "version", state, "labels", "question"])
    say(f"To add, reword or switch off a pitfall, write it in {workbench.definitions_file}")


@group.command("import")
@shared_options
def load(
    new_workbench: Workbench, file: Annotated[Path, typer.Argument(help="A TOML file with a table a pitfall.")]
) -> None:
    """Copy a file's pitfalls into the store's own file of definitions."""
    changes = new_workbench.import_definitions(file)
    say("\n".join(changes) or "The store has these already.")
    say(f"They are kept in {new_workbench.definitions_file}. Edit them there, or import this file again.")
