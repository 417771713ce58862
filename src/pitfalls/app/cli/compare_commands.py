"""`pitfalls compare`, `baseline`, `findings` and `gate`: whether a change helped, and what to change."""

from enum import StrEnum
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

from pitfalls.app.cli.printing import Output, say
from pitfalls.app.cli.shared_options import By, shared_options
from pitfalls.app.results import share_columns
from pitfalls.app.selection import Only
from pitfalls.app.workbench import Workbench

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_WORSE, _NOT_ENOUGH_RUNS = 3, 4  # exit statuses; 1 is an error and 2 is bad usage
_GATE_STATUS = {"accept": 0, "reject": _WORSE, "not_enough_runs": _NOT_ENOUGH_RUNS}
_FIGURES = ["a", "b", "before", "after", "difference", "ci_low", "ci_high", "bound_low", "bound_high"]
_NAME = "A config, a model, a tag as KEY=VALUE, or a period as FROM..TO. Write config:NAME if a model has the name too."
_CHECK_STATUS = {"regression": _WORSE, "nothing to compare": _NOT_ENOUGH_RUNS}


class View(StrEnum):
    MODELS = "models"
    OUTCOMES = "outcomes"
    TOGETHER = "together"
    STEPS = "steps"
    PRIORITIES = "priorities"
    HARNESS = "harness"


_BY_OUTCOME = ["pitfall", "failed_runs", "failed_rate", "right_runs", "right_rate"]
_BRIEF = {
    View.OUTCOMES: [*_BY_OUTCOME, "difference", "ci_low", "ci_high", "uses_truth"],
    View.PRIORITIES: [*_BY_OUTCOME, "uses_truth", "priority", "support"],
    View.HARNESS: [
        "config",
        "outcome",
        "mining_runs",
        "mining_accuracy",
        "held_out_runs",
        "held_out_accuracy",
        "change",
    ],
}


@commands.command()
@shared_options
def compare(
    a: Annotated[str, typer.Argument(help=_NAME)],
    b: Annotated[str, typer.Argument(help="Another of the same kind. Differences are B minus A.")],
    workbench: Workbench,
    only: Only,
    out: Output,
    cases: Annotated[bool, typer.Option("--cases", help="List the cases that B fixed and broke instead.")] = False,
    fail_on_regression: Annotated[
        bool,
        typer.Option("--fail-on-regression", help="Exit with 3 if B is worse, and 4 with nothing to compare."),
    ] = False,
    measure: Annotated[
        list[str] | None,
        typer.Option(help="Only accuracy, a pitfall, steps, duration or tokens. Can be repeated."),
    ] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(help="By how much it may get worse: points of a share, or an amount such as 2 or 10%."),
    ] = None,
) -> None:
    """Compare two configs, models, tags or periods: case by case where they share cases."""
    if cases:
        out.write(workbench.compare(a, b, cases=True, **only), percent=share_columns.CHANGED_CASES)
        if not fail_on_regression:
            return
    measures = workbench.compare(a, b, measure=measure or (), margin=margin or (), **only)
    if not cases:
        _write_measures(out, _brief_comparison(measures) if out.for_reading else measures)
    for check, status in _CHECK_STATUS.items() if fail_on_regression else ():
        if failing := list(measures.measure[measures.check == check]):
            say(f"Failed, for {check}: {'every measure' if len(failing) == len(measures) > 1 else ', '.join(failing)}.")
            raise typer.Exit(status)


@commands.command()
@shared_options
def baseline(workbench: Workbench, only: Only, out: Output, by: By = "model,config") -> None:
    """Does the agent beat a guesser that reads no telemetry?"""
    out.write(workbench.baseline(by, **only), percent=share_columns.BASELINE)


@commands.command()
@shared_options
def findings(
    workbench: Workbench,
    only: Only,
    out: Output,
    view: Annotated[View, typer.Argument()] = View.MODELS,
    level: Annotated[float, typer.Option(min=1, max=99, help="Percent of runs from which a pitfall is common.")] = 25,
) -> None:
    """Model or framework? And what to try first.

    \b
    models      does a pitfall differ between models, or is it common in all?
    outcomes    its rate in failed runs beside right runs
    together    which pitfalls occur in the same runs
    steps       where it first appears, and its rate per step
    priorities  what to try first, with remedies and their evidence
    harness     accuracy by version of a harness, and what the gate said
    """
    table = workbench.findings(view, level=level / 100, **only)
    out.write(table, percent=share_columns.FINDINGS, brief=_brief_findings(view, table))
    if view is View.PRIORITIES and out.for_reading:
        for _, row in table.iterrows():
            say(f"\n{row.pitfall}")
            say(_indented(f"Try: {row.remedy}"))
            say(_indented(f"Evidence: {row.evidence}"))


@commands.command()
@shared_options
def gate(
    before: Annotated[str, typer.Argument(help=f"The runs without the change. {_NAME}")],
    after: Annotated[str, typer.Argument(help="The runs with it.")],
    workbench: Workbench,
    only: Only,
    out: Output,
    margin: Annotated[float, typer.Option(help="The loss to rule out on held-out cases, in points of accuracy.")] = 5,
    cost_margin: Annotated[float, typer.Option(help="The rise in cost to allow there, in percent.")] = 20,
) -> None:
    """Keep a change only if it helps, and does no harm on held-out cases.

    Exits with 0 for accept, 3 for reject and 4 for not enough runs.
    """
    checks = workbench.gate(before, after, margin=margin / 100, cost_margin=cost_margin / 100, **only)
    _write_measures(out, checks)
    raise typer.Exit(_GATE_STATUS[checks.decision.iloc[0]])


def _write_measures(out: Output, table: "pd.DataFrame") -> None:
    """A column holds shares in some rows and amounts in others, so a terminal's percentages go by the row."""
    from pitfalls.app.results.readable import measure_text

    if out.for_reading:
        table = table.drop(columns="decision", errors="ignore")
        for column in table.columns.intersection(_FIGURES):
            cells = list(map(measure_text, table.measure, table[column]))
            width = max(map(len, cells))
            table[column] = [cell.rjust(width) for cell in cells]
    out.write(table)


def _brief_comparison(table: "pd.DataFrame") -> "pd.DataFrame":
    counts = ["pairs"] if (table["test"] == "paired").all() else ["cases_a", "cases_b"]
    return table[["measure", *counts, "a", "b", "difference", "ci_low", "ci_high", "p", "p_adjusted", "change"]]


def _brief_findings(view: View, table: "pd.DataFrame") -> list[str]:
    """The columns for a terminal. Where decisive steps are known, they come right after the pitfall."""
    plain = [name for name in table.columns if name != "p" and not name.startswith("decisive")]
    first, *rest = _BRIEF.get(view, plain)
    if "decisive" in table and table["decisive_read"].any():
        return [first, "decisive", "decisive_share", *rest]
    return [first, *rest]


def _indented(paragraph: str) -> str:
    return fill(paragraph, width=100, initial_indent="  ", subsequent_indent="  ")
