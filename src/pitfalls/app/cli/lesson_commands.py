"""`pitfalls lessons` and its subcommands: changes to an agent's knowledge."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.model_calls import ContextTokens, conclude, is_live, watched
from pitfalls.app.cli.printing import Output, print_bytes, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.judging.job_calls import Calls
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench
from pitfalls.taxonomy.lesson import TIER_NAMES, Layout, Tier

commands = typer.Typer()
group = typer.Typer()
commands.add_typer(group, name="lessons")

Id = Annotated[str, typer.Argument(help="The lesson's id.", metavar="LESSON")]
Ids = Annotated[list[str], typer.Argument(help="The lessons' ids.", metavar="LESSON...")]
Reviewer = Annotated[str, typer.Option(help="Your name, for the list of versions.", show_default=False)]
_TIER = typer.Option(
    help=", ".join(f"{tier} {name.lower()}" for tier, name in TIER_NAMES.items()), case_sensitive=False
)
_PITFALL = typer.Option(help="The pitfall that it works against.", show_default=False)


@group.callback(invoke_without_command=True)
@shared_options
def lessons(
    context: typer.Context,
    workbench: Workbench,
    only: Only,
    calls: Calls,
    out: Output,
    judge: Annotated[str, typer.Option(help="Have this model propose lessons first.", metavar="MODEL")] = "",
    limit: Annotated[int, typer.Option(help="The pairs of runs to contrast, in all.", min=1, metavar="N")] = 20,
    context_tokens: ContextTokens = None,
) -> None:
    """Propose changes to the agent's knowledge from failed and right runs, and list them."""
    if judge or not is_live(calls):
        with watched("Contrasting", only, calls) as keywords:
            outcome = workbench.propose_lessons(judge, limit=limit, context=context_tokens, **keywords)
        conclude(outcome)
        if outcome.estimate or outcome.open_requests:
            return
    table = workbench.lessons()
    out.write(table, brief=("lesson", "status", "change", "tier", "pitfall", "failed_runs", "text"))
    if table.empty:
        say("No lessons yet. Have a model propose some (--judge MODEL), or write one: pitfalls lessons add TEXT")
    else:
        say("Read them in full, with their quotes: pitfalls lessons show [LESSON]")


@group.command()
@shared_options
def show(
    workbench: Workbench,
    ids: Annotated[list[str] | None, typer.Argument(help="Default: all lessons.", metavar="[LESSON]...")] = None,
) -> None:
    """Print lessons in full, with the quotes that they came from."""
    print_bytes(workbench.show_lessons(*ids or ()).encode())


@group.command()
@shared_options
def add(
    workbench: Workbench,
    text: Annotated[str, typer.Argument(help="One rule or procedure, as the agent is to read it.")],
    tier: Annotated[Tier, _TIER] = Tier.K3,
    pitfall: Annotated[str, _PITFALL] = "",
    reviewer: Reviewer = "",
) -> None:
    """Write a lesson of your own. It is accepted at once."""
    lesson, version = workbench.add_lesson(text, tier=tier, pitfall=pitfall, reviewer=reviewer)
    _report(f"Added {lesson}.", version)
    _remark_on(workbench, lesson)


@group.command()
@shared_options
def accept(workbench: Workbench, ids: Ids, reviewer: Reviewer = "") -> None:
    """Put lessons into the accepted set."""
    _report("Accepted.", workbench.accept_lessons(*ids, reviewer=reviewer))


@group.command()
@shared_options
def reject(workbench: Workbench, ids: Ids, reviewer: Reviewer = "") -> None:
    """Turn proposals down, or take lessons out of the accepted set."""
    _report("Rejected.", workbench.reject_lessons(*ids, reviewer=reviewer))


@group.command()
@shared_options
def edit(
    workbench: Workbench,
    id_: Id,
    text: Annotated[str | None, typer.Option(help="Its new words.")] = None,
    tier: Annotated[Tier | None, _TIER] = None,
    pitfall: Annotated[str | None, _PITFALL] = None,
    reviewer: Reviewer = "",
) -> None:
    """Change a lesson's words, tier or pitfall."""
    if text is None and tier is None and pitfall is None:
        raise typer.BadParameter("Give --text, --tier or --pitfall.")
    _report("Edited.", workbench.edit_lesson(id_, text=text, tier=tier, pitfall=pitfall, reviewer=reviewer))
    _remark_on(workbench, id_)


@group.command()
@shared_options
def export(
    workbench: Workbench,
    layout: Annotated[
        Layout | None,
        typer.Option("--as", help="Default: agents for AGENTS.md or CLAUDE.md, skill for SKILL.md, else prompt."),
    ] = None,
    version: Annotated[int | None, typer.Option(help="An earlier version.", metavar="N")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.", dir_okay=False)] = None,
) -> None:
    """Print the accepted lessons as Markdown for a system prompt, an AGENTS.md or a Claude Code skill."""
    markdown = workbench.export_lessons(output, layout=layout, version=version)
    if output:
        say(f"Wrote the lessons to {output}")
    else:
        print_bytes(markdown.encode())


@group.command()
@shared_options
def versions(workbench: Workbench, out: Output) -> None:
    """List every version of the accepted set."""
    out.write(workbench.lesson_versions())


@group.command()
@shared_options
def restore(
    workbench: Workbench, version: Annotated[int, typer.Argument(help="0 is the empty set.")], reviewer: Reviewer = ""
) -> None:
    """Go back to an earlier version of the accepted set. The later ones are kept."""
    _report(f"Restored version {version}.", workbench.restore_lessons(version, reviewer=reviewer))


def _remark_on(workbench: Workbench, lesson: str) -> None:
    remarks = workbench.lessons().set_index("lesson")["remarks"][lesson.strip().lower()]
    if remarks not in ("", "Edited."):
        say(remarks)


def _report(what: str, version: int | None) -> None:
    state = f"now version {version}" if version else "unchanged"
    say(f"{what} The accepted set is {state}.")
