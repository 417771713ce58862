"""`pitfalls run` and `incidents`: an agent at work, and incidents for it to work on."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.agent.settings import Settings
from pitfalls.app.cli.printing import say
from pitfalls.app.cli.shared_options import Db, Injections, open_workbench
from pitfalls.app.cli.stopping import sigterm_as_ctrl_c
from pitfalls.app.workbench import Workbench
from pitfalls.taxonomy.errors import PitfallsError

commands = typer.Typer()

_INCIDENTS = 40
_DEFAULT = Settings()


def _switch(flag: str, effect: str) -> Any:
    return typer.Option(flag, help=effect, rich_help_panel="Switches of the reference agent")


def _own_agent(value: str, effect: str) -> Any:
    return typer.Option(metavar=value, help=effect, rich_help_panel="Your own agent")


def _limit(what: str, least: float = 1) -> Any:
    return typer.Option(help=what, min=least, rich_help_panel="Limits")


@commands.command()
@sigterm_as_ctrl_c()
def run(
    dataset: Annotated[Path, typer.Argument(help="A folder with query.csv, record.csv and telemetry/.")],
    model: Annotated[str | None, typer.Option(help="Such as openai/gpt-4o. Optional for your own agent.")] = None,
    agent: Annotated[str | None, _own_agent("claude|codex", "Run Claude Code or Codex.")] = None,
    agent_command: Annotated[str | None, _own_agent("COMMAND", "Run this in each case's folder.")] = None,
    harness: Annotated[Path | None, _own_agent("FOLDER", "Put these files in each case's folder.")] = None,
    api_base: Annotated[str | None, typer.Option(help="The address of an OpenAI-compatible server.")] = None,
    config: Annotated[str | None, typer.Option(help="The experiment's name. Default: its switches.")] = None,
    case: Annotated[list[int] | None, typer.Option(help="Only this row of query.csv, from 0. Can be repeated.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many cases, the same ones each time.")] = None,
    samples: Annotated[int, typer.Option(min=1, help="Runs for each case.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, help="Runs at a time. Each can take --memory.")] = 2,
    hypotheses: Annotated[bool, _switch("--hypotheses", "List hypotheses before exploring.")] = False,
    pitfall_aware: Annotated[bool, _switch("--pitfall-aware", "Describe the pitfalls in the prompt.")] = False,
    enriched: Annotated[bool, _switch("--enriched", "Show each agent the other's work.")] = False,
    memory_watcher: Annotated[bool, _switch("--memory-watcher", "At --memory, restart the kernel and go on.")] = False,
    coverage: Annotated[bool, _switch("--coverage", "Show each turn what is not yet examined.")] = False,
    verify: Annotated[bool, _switch("--verify", "Send a poorly backed answer back once.")] = False,
    lessons: Annotated[Path | None, _switch("--lessons", "Add this Markdown file to the prompts.")] = None,
    max_steps: Annotated[int | None, _limit(f"Steps in a run. Reference agent: {_DEFAULT.max_steps}.")] = None,
    timeout: Annotated[int, _limit("Seconds for a run.")] = _DEFAULT.timeout,
    code_timeout: Annotated[
        int | None, _limit(f"Seconds for a piece of code. Default: {_DEFAULT.code_timeout}.")
    ] = None,
    memory: Annotated[int, _limit("MB for a run's programs.", 200)] = _DEFAULT.memory,
    max_cost: Annotated[float | None, _limit("US dollars after which a run has to answer.", 0.001)] = None,
    budget: Annotated[float | None, _limit("US dollars that this command may spend in all.", 0)] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the model's code with your rights.")] = False,
    db: Db = None,
) -> None:
    """Let the reference agent, or your own, diagnose a dataset's incidents. Run it again to resume."""
    switches: dict[str, Any] = {
        "agent": agent,
        "agent_command": agent_command,
        "harness": harness,
        "hypotheses": hypotheses,
        "pitfall_aware": pitfall_aware,
        "enriched": enriched,
        "memory_watcher": memory_watcher,
        "coverage": coverage,
        "verify": verify,
        "lessons": lessons,
        "max_steps": max_steps,
        "timeout": timeout,
        "code_timeout": code_timeout,
        "memory": memory,
        "max_cost": max_cost,
        "sandbox": not no_sandbox,
    }
    Workbench.check_study(dataset, cases=case or (), model=model, **switches)  # so a mistake leaves no empty store
    report = open_workbench(db, create=True).run_agent(
        dataset,
        model,
        config=config,
        cases=case or (),
        limit=limit,
        samples=samples,
        api_base=api_base,
        concurrency=concurrency,
        budget=budget,
        announce=say,
        **switches,
    )
    say(report)
    if report.missing:
        why = report.stopped or "The agent or its model's API failed."
        raise PitfallsError(f"{why} Runs still to make: {report.missing:,}. The same command resumes.")


@commands.command()
def incidents(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help=f"How many. Default: {_INCIDENTS} of 0.8 MB each, or all of --from."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other incidents.")] = 0,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FOLDER", help="Real ones: the faults that `paths` verifies here.")
    ] = None,
    injections: Injections = None,
    unverified: Annotated[bool, typer.Option("--unverified", help="With --from, the other faults too.")] = False,
) -> None:
    """Write incidents in OpenRCA's layout, for `run` to work on. They are synthetic, unless --from is given."""
    if source:
        notes = Workbench.write_real_incidents(
            folder, source, injections=injections, count=count, seed=seed, unverified=unverified
        )
        say("\n".join([*notes, f"Next: pitfalls run {folder} --model MODEL"]))
        return
    if injections or unverified:
        raise typer.BadParameter(f"{'--injections' if injections else '--unverified'} goes with --from.")
    count = count or _INCIDENTS
    Workbench.write_incidents(folder, count=count, seed=seed)
    say(f"Wrote {count:,} synthetic incidents. Next: pitfalls run {folder} --model MODEL")
