"""`pitfalls classify` and `judges`: running a judge, and choosing the one that counts."""

from functools import partial
from typing import Annotated

import typer

from pitfalls.app.cli.model_calls import ContextTokens, conclude, is_live, watched
from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.judging.job_calls import Calls
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench

commands = typer.Typer()


@commands.command()
@shared_options
def classify(
    workbench: Workbench,
    only: Only,
    calls: Calls,
    judge: Annotated[
        list[str] | None,
        typer.Option(help="As litellm names it, such as openai/gpt-4o. Several vote.", metavar="MODEL"),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="Only the first N runs of a fixed random order.", min=0, metavar="N")
    ] = None,
    samples: Annotated[int, typer.Option(help="Votes from each model.", min=1, metavar="N")] = 1,
    examples: Annotated[
        bool, typer.Option("--examples", help="Show people's corrections, the same as last time.")
    ] = False,
    new_examples: Annotated[bool, typer.Option("--new-examples", help="The same, with today's corrections.")] = False,
    context_tokens: ContextTokens = None,
    again: Annotated[bool, typer.Option("--again", help="Also runs that it judged under an earlier prompt.")] = False,
) -> None:
    """Have a model judge the runs. Run again, it does only what is left."""
    judged = partial(
        workbench.classify,
        judge or (),
        limit=limit,
        samples=samples,
        examples=examples,
        new_examples=new_examples,
        context=context_tokens,
        again=again,
    )
    if again and is_live(calls):
        say(judged(dry_run=True, **only).estimate)
    with watched("Judging" if is_live(calls) else "Preparing", only, calls) as keywords:
        outcome = judged(**keywords)
    conclude(outcome)


@commands.command()
@shared_options
def judges(
    workbench: Workbench,
    out: Output,
    use: Annotated[
        str | None, typer.Option(help='Let only this judge count, or "latest" for each run\'s latest.', metavar="NAME")
    ] = None,
) -> None:
    """List the judges that have labelled runs, or choose the one that counts."""
    if use is not None:
        author = workbench.use_judge(use)
        say(f"Among judges, only {author} counts now." if author else "Each run's latest judge counts now.")
    out.write(workbench.judges())
