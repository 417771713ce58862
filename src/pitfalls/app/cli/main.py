"""The `pitfalls` command: its subcommands put together, and its failures turned into one line."""

import gc
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pitfalls.app.cli import (
    agent_commands,
    compare_commands,
    data_commands,
    definition_commands,
    discover_commands,
    evidence_commands,
    figure_commands,
    harness_commands,
    judge_commands,
    label_commands,
    lesson_commands,
    review_commands,
    run_commands,
    serve_commands,
)
from pitfalls.app.cli.printing import say
from pitfalls.app.cli.shared_options import Db, use_store
from pitfalls.taxonomy.errors import describe

_PANELS = {  # of --help
    "Start": [serve_commands],
    "Runs": [data_commands, run_commands],
    "Labels": [judge_commands, label_commands, review_commands],
    "Figures": [figure_commands, evidence_commands],
    "Change your agent": [
        compare_commands,
        definition_commands,
        discover_commands,
        lesson_commands,
        agent_commands,
        harness_commands,
    ],
}


class _OneLineFailures(TyperGroup):
    """Runs a command so that no traceback reaches the user."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(0) from None
        except Exception as error:
            is_typers_own = type(error).__module__.startswith(("typer", "click"))
            if is_typers_own or os.environ.get("PITFALLS_DEBUG"):
                raise
            say(f"Error: {describe(error)}")
            raise typer.Exit(1) from None


def _all_commands() -> typer.Typer:
    whole = typer.Typer(
        cls=_OneLineFailures, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for panel, modules in _PANELS.items():
        for module in modules:
            for command in (*module.commands.registered_commands, *module.commands.registered_groups):
                command.rich_help_panel = panel
            whole.add_typer(module.commands)
    return whole


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pitfalls {version('pitfalls')}")
        raise typer.Exit


app = _all_commands()


@app.callback()
def pitfalls(
    db: Db = None,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """See why LLM agents fail at root cause analysis. Start with: pitfalls ui FOLDER"""
    use_store(db)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Windows would take its code page for a file
    gc.set_threshold(50_000)  # imports make millions of small objects, and hardly any cycles
    try:
        app(prog_name="pitfalls")
    finally:
        gc.freeze()  # or Python spends half a second looking for cycles on its way out
