"""`pitfalls harness` and `evolve`: files that make your own agent better, and the loop that improves them."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.app.cli.printing import say
from pitfalls.app.cli.shared_options import Db, open_workbench
from pitfalls.app.cli.stopping import sigterm_as_ctrl_c
from pitfalls.taxonomy.errors import PitfallsError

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


def _as_in_run(what: str, **more: Any) -> Any:
    return typer.Option(help=what, rich_help_panel="The agent, as for `run`", **more)


@commands.command()
@sigterm_as_ctrl_c()
def evolve(
    dataset: Annotated[Path, typer.Argument(exists=True, help="A dataset for `run`.")],
    harness: Annotated[Path, typer.Option(help="The folder that `pitfalls harness` wrote.", metavar="DIR")],
    judge: Annotated[str, typer.Option(help="The model that labels runs and proposes lessons.", metavar="MODEL")],
    rounds: Annotated[int, typer.Option(min=1, help="Changes to try, with those of earlier calls.")] = 3,
    budget: Annotated[float | None, typer.Option(min=0, help="US dollars for agent and judge together.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Promote what the gate accepts without asking.")] = False,
    api_base: Annotated[str | None, typer.Option(help="The address of the judge's OpenAI-compatible server.")] = None,
    margin: Annotated[float, typer.Option(help="The loss to rule out on held-out cases, in points of accuracy.")] = 5,
    cost_margin: Annotated[float, typer.Option(help="The rise in cost to allow there, in percent.")] = 20,
    agent: Annotated[str | None, _as_in_run("Claude Code or Codex.", metavar="claude|codex")] = None,
    agent_command: Annotated[str | None, _as_in_run("Any other agent.", metavar="COMMAND")] = None,
    model: Annotated[str | None, _as_in_run("The agent's model.")] = None,
    limit: Annotated[int | None, _as_in_run("Only this many cases.", min=1)] = None,
    samples: Annotated[int, _as_in_run("Runs for each case.", min=1)] = 1,
    concurrency: Annotated[int, _as_in_run("Runs at a time.", min=1)] = 2,
    max_steps: Annotated[int | None, _as_in_run("Steps in a run.", min=1)] = None,
    max_cost: Annotated[float | None, _as_in_run("US dollars for a run.", min=0.001)] = None,
    timeout: Annotated[int | None, _as_in_run("Seconds for a run.", min=1)] = None,
    memory: Annotated[int | None, _as_in_run("MB for a run's programs.", min=200)] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the agent with your rights.")] = False,
    db: Db = None,
) -> None:
    """Improve a harness from its agent's failures, one gated lesson a round. Run it again to resume."""
    report = open_workbench(db, create=True).evolve(
        dataset,
        harness,
        judge,
        confirm=(lambda question: True) if yes else _ask,
        rounds=rounds,
        budget=budget,
        api_base=api_base,
        model=model,
        limit=limit,
        samples=samples,
        concurrency=concurrency,
        margin=margin / 100,
        cost_margin=cost_margin / 100,
        announce=say,
        agent=agent,
        agent_command=agent_command,
        max_steps=max_steps,
        max_cost=max_cost,
        timeout=timeout,
        memory=memory,
        sandbox=not no_sandbox,
    )
    say(report)
    if report.stopped:
        raise PitfallsError(f"{report.stopped} The same command resumes.")
    say("See each version with `pitfalls findings harness`, or on the Improve page.")


def _ask(question: str) -> bool | None:
    """None at Ctrl-C, or where there is no input to read."""
    try:
        return typer.confirm(question, default=None, err=True)
    except typer.Abort:
        say("")
        return None
