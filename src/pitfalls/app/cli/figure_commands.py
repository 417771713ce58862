"""`pitfalls stats` and `scores`: pitfall rates and accuracy."""

from typing import Annotated

import typer

from pitfalls.app.cli.printing import Output
from pitfalls.app.cli.shared_options import By, shared_options
from pitfalls.app.results import share_columns
from pitfalls.app.selection import Only, group_columns
from pitfalls.app.workbench import Workbench

commands = typer.Typer()

_CORRECTED = ["corrected", "corrected_low", "corrected_high", "audited", "corrected_note"]


@commands.command()
@shared_options
def stats(
    workbench: Workbench,
    only: Only,
    out: Output,
    by: By = "",
    corrected: Annotated[bool, typer.Option("--corrected", help="Add the rates corrected by the audit.")] = False,
) -> None:
    """How often each pitfall occurs, with 95% intervals."""
    from pitfalls.app.results.readable import without_inapplicable  # pandas is slow to load, and --help needs none

    table = workbench.rates(by, corrected=corrected, **only)
    if out.for_reading:
        table = without_inapplicable(table)
    brief = [
        *group_columns(by, table),
        "pitfall",
        "assessed",
        "present",
        "rate",
        "ci_low",
        "ci_high",
        "rate_at_least",
        "unlabelled",
    ]
    if table["rule_only"].any():
        brief += ["rule_only"]
    if table["decisive_read"].any():
        brief += ["decisive", "decisive_share"]
    if corrected:
        brief += _CORRECTED
    else:
        brief += ["by_rule", "by_judge", "by_human"]
    out.write(table, percent=share_columns.RATES, brief=brief)


@commands.command()
@shared_options
def scores(
    workbench: Workbench,
    only: Only,
    out: Output,
    by: By = "",
    corrected: Annotated[bool, typer.Option("--corrected", help="Correct a judge's grades by the audit.")] = False,
) -> None:
    """Accuracy, whole and for each element of the answer."""
    table = workbench.scores(by, corrected=corrected, **only)
    brief = [*group_columns(by, table), "runs", "scored", "unscored", "right", "strict", "ci_low", "ci_high", "partial"]
    brief += [element for element in ("time", "component", "reason") if table[element].notna().any()]
    if table["by_judge"].any() or table["by_human"].any():
        brief += ["by_judge", "by_human"]
    if corrected:
        brief += _CORRECTED
    if table["leaks"].any():
        brief += ["leaks", "strict_without_leaks"]
    out.write(table, percent=share_columns.SCORES, brief=brief)
