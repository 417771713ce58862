"""`pitfalls leaks`, `process`, `paths` and `ranks`: was it right for the right reason?"""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import By, Injections, shared_options
from pitfalls.app.results import share_columns
from pitfalls.app.selection import Only, group_columns
from pitfalls.app.workbench import Workbench

commands = typer.Typer()


@commands.command()
@shared_options
def leaks(
    workbench: Workbench,
    only: Only,
    out: Output,
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="One more name of a file that holds the truth; * is a wildcard. It is kept."),
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Forget a name that was added.")] = None,
) -> None:
    """The runs whose code read the truth, with the step and the line."""
    names = workbench.leak_names(add=add or (), remove=remove or ())
    table = workbench.leaks(**only)
    out.write(table, brief=("run_id", "model", "case_id", "score", "step", "quote"))
    if names:
        say(f"Besides the built-in names, these count as truth: {', '.join(names)}.")
    summary = f"Runs that read the truth: {table['run_id'].nunique():,}."
    if not table.empty:
        summary += " `pitfalls scores` shows accuracy with and without them."
    say(summary)


@commands.command()
@shared_options
def process(
    workbench: Workbench,
    only: Only,
    out: Output,
    by: By = "",
    each: Annotated[bool, typer.Option("--each", help="One row a run, in place of the means.")] = False,
    telemetry: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Check each edge against these traces. Needs no truth.")
    ] = None,
) -> None:
    """Score causal graphs: is the service right, and does a path lead from it to the alarm?"""
    table = workbench.process(by, each=each, telemetry=telemetry, **only)
    if telemetry:
        out.write(table, brief=("run_id", "cause", "effect", "status", "reason") if "status" in table else ())
        return
    brief = ("run_id", "case_id", *group_columns(by, table), "runs", *share_columns.PROCESS)
    out.write(table, percent=share_columns.PROCESS, brief=brief)


@commands.command()
@shared_options
def paths(
    folder: Annotated[Path, typer.Argument(help="Telemetry: Nezha, OpenRCA, OpenRCA 2.0, RCAEval or OTLP JSON.")],
    out: Output,
    injections: Injections = None,
    graphs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each case's causal_graph.json here.")
    ] = None,
) -> None:
    """Follow each injected fault through the traces, to make true causal graphs."""
    table = Workbench.paths(folder, injections=injections, graphs=graphs)
    out.write(table, brief=("case_id", "service", "kind", "start", "verified", "edges", "broke_off"))


@commands.command()
@shared_options
def ranks(workbench: Workbench, only: Only, out: Output, by: By = "") -> None:
    """Score ranked answers: AC@1, AC@3 and Avg@5."""
    table = workbench.ranks(by, **only)
    brief = (*group_columns(by, table), "runs", *share_columns.RANKS)
    out.write(table, percent=share_columns.RANKS, brief=brief)
