"""`pitfalls run` and `incidents`: the reference agent, and synthetic incidents for it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.agent.settings import Settings
from pitfalls.app.cli.printing import say
from pitfalls.app.cli.shared_options import Db, Injections, open_workbench
from pitfalls.app.workbench import Workbench
from pitfalls.taxonomy.errors import PitfallsError

commands = typer.Typer()

_INCIDENTS = 40
_DEFAULT = Settings()


def _switch(flag: str, effect: str) -> Any:
    return typer.Option(flag, help=effect, rich_help_panel="Switches")


def _limit(what: str, least: float = 1) -> Any:
    return typer.Option(help=what, min=least, rich_help_panel="Limits")


@commands.command()
def run(
    dataset: Annotated[Path, typer.Argument(help="A folder with query.csv, record.csv and telemetry/.")],
    model: Annotated[str, typer.Option(help="As litellm names it, such as openai/gpt-4o.")],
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
    max_steps: Annotated[int, _limit("Steps in a run.")] = _DEFAULT.max_steps,
    timeout: Annotated[int, _limit("Seconds for a run.")] = _DEFAULT.timeout,
    code_timeout: Annotated[int, _limit("Seconds for one piece of code.")] = _DEFAULT.code_timeout,
    memory: Annotated[int, _limit("MB for a run's kernel.", 200)] = _DEFAULT.memory,
    max_cost: Annotated[float | None, _limit("US dollars after which a run has to answer.", 0.001)] = None,
    budget: Annotated[float | None, _limit("US dollars that this command may spend in all.", 0)] = None,
    no_sandbox: Annotated[bool, typer.Option("--no-sandbox", help="Run the model's code with your rights.")] = False,
    db: Db = None,
) -> None:
    """Let the reference agent diagnose a dataset's incidents. Run it again to resume."""
    Workbench.check_study(dataset, cases=case or (), lessons=lessons)  # a mistake should leave no empty store behind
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
        hypotheses=hypotheses,
        pitfall_aware=pitfall_aware,
        enriched=enriched,
        memory_watcher=memory_watcher,
        coverage=coverage,
        verify=verify,
        lessons=lessons,
        max_steps=max_steps,
        timeout=timeout,
        code_timeout=code_timeout,
        memory=memory,
        max_cost=max_cost,
        sandbox=not no_sandbox,
    )
    say(report)
    if report.missing:
        why = report.stopped or "The model's API failed."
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
) -> None:
    """Write incidents in OpenRCA's layout, for `run` to work on. They are synthetic, unless --from is given."""
    if source:
        notes = Workbench.write_real_incidents(folder, source, injections=injections, count=count, seed=seed)
        say("\n".join([*notes, f"Next: pitfalls run {folder} --model MODEL"]))
        return
    if injections:
        raise typer.BadParameter("--injections goes with --from.")
    count = count or _INCIDENTS
    Workbench.write_incidents(folder, count=count, seed=seed)
    say(f"Wrote {count:,} synthetic incidents. Next: pitfalls run {folder} --model MODEL")
