"""`pitfalls harness` and `evolve`: files that make your own agent better, and the loop that improves them."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import say
from pitfalls.app.cli.shared_options import Db, open_workbench

commands = typer.Typer()


@commands.command()
def harness(
    dataset: Annotated[
        Path, typer.Argument(exists=True, help="A dataset for `run`, or any folder of telemetry that `paths` reads.")
    ],
    folder: Annotated[Path, typer.Argument(help="Where to write it. Your edits there are kept.", metavar="DIR")],
    db: Db = None,
) -> None:
    """Write a harness for Claude Code, Codex or another agent: method, system profile, idea cards and lessons."""
    say("\n".join(open_workbench(db, create=True).write_harness(dataset, folder)))
    say(f"Next: pitfalls run {dataset} --agent claude --harness {folder}")
