"""`pitfalls audit`, `agreement` and `report`: how far the labels can be trusted."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.printing import Format, Output, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.results import share_columns
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench
from pitfalls.taxonomy.errors import PitfallsError

commands = typer.Typer()

_RUNS_LISTED = 10  # in a terminal
_PAGE_ENDINGS = (".html", ".htm", "")


@commands.command()
@shared_options
def audit(
    workbench: Workbench,
    only: Only,
    out: Output,
    size: Annotated[
        int | None, typer.Option(min=1, help="How many runs. A larger size enlarges the same audit.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed draws another audit, from the runs that are left.")] = 0,
    withdraw: Annotated[
        str | None,
        typer.Option(metavar="AUDIT_ID", help="Take back its unreviewed runs. With --size, keep that many."),
    ] = None,
) -> None:
    """Draw runs at random for blind review. Without --size, see how many runs buy which interval."""
    if withdraw is not None:
        say(workbench.withdraw_audit(withdraw, keep=size or 0))
    elif size is None:
        _write_plan(workbench, only, out)
    else:
        _draw(workbench, only, out, size, seed)


def _write_plan(workbench: Workbench, only: Only, out: Output) -> None:
    if out.file:
        raise typer.BadParameter("--output is for the sheet of an audit. Give its --size.")
    plan = workbench.plan_audit(**only)
    out.write(plan, percent=share_columns.AUDIT_PLAN)
    if not plan.empty:
        say("Nothing was drawn. Choose a number of runs, and give it as --size.")


def _draw(workbench: Workbench, only: Only, out: Output, size: int, seed: int) -> None:
    from pitfalls.app.importing.label_import import has_verdicts

    if out.file and out.file.is_file() and has_verdicts(out.file.read_bytes()):
        raise PitfallsError(f"{out.file} has verdicts filled in, which would be lost. Choose another file.")
    sheet = workbench.audit(size, seed=seed, **only)
    if out.format is Format.TABLE and not out.file:
        runs = sheet.drop_duplicates("run_id")
        out.write(runs.head(_RUNS_LISTED), brief=("audit_id", "run_id", "model", "domain", "config"))
        if len(runs) > _RUNS_LISTED:
            say(f"These are the first {_RUNS_LISTED} of its {len(runs):,} runs.")
        say("Review them on the Review page, or add --output sheet.xlsx for a sheet to fill in.")
    else:
        out.write(sheet, brief=("audit_id", "run_id", "pitfall", "human_verdict"))
        say("Use the Review page, or fill in human_verdict and run: pitfalls labels import FILE --reviewer NAME")
    say(f"To take it back: pitfalls audit --withdraw {sheet['audit_id'].iloc[0]}")


@commands.command()
@shared_options
def agreement(
    workbench: Workbench,
    only: Only,
    out: Output,
    a: Annotated[str, typer.Argument(help="An origin (rule, judge, human) or an author.")],
    b: Annotated[str, typer.Argument(help="Another, which precision and recall take as right.")],
) -> None:
    """How far two sources of labels agree, for each pitfall."""
    table = workbench.agreement(a, b, **only)
    brief = [name for name in table.columns if name not in ("a", "b", "basis")]
    out.write(table, percent=share_columns.AGREEMENT, brief=brief)


@commands.command()
@shared_options
def report(workbench: Workbench, only: Only, file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Write the figures, tables and methods as one HTML page, or a short note for chat as NAME.md."""
    if file.resolve() == workbench.path:
        raise typer.BadParameter("FILE names the store itself.")
    short = file.suffix.lower() == ".md"
    if not short and file.suffix.lower() not in _PAGE_ENDINGS:
        raise typer.BadParameter(
            f"The report is not written as {file.suffix}. Name it {file.stem}.html; a browser prints that to PDF."
        )
    file.write_text(workbench.report(short=short, **only), encoding="utf-8", errors="replace")
    say(f"Wrote {file}")
