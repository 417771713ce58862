"""The options that many commands have, written once.

A command under `@shared_options` takes a parameter named as one of `_MAKERS`. The user sees the options of that
maker in its place, and the command is given what the maker makes of them.
"""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.app.cli.model_calls import call_options
from pitfalls.app.cli.printing import Format, Output, say
from pitfalls.app.listing_workbench import ListingWorkbench
from pitfalls.app.selection import GROUPS, Only, names_of
from pitfalls.app.workbench import Workbench

Db = Annotated[
    Path | None,
    typer.Option("--db", help="The store. Default: PITFALLS_DB, else ./pitfalls.duckdb.", show_default=False),
]
Encoding = Annotated[str | None, typer.Option(help="Of the text files, such as cp949. Default: detected.")]
Injections = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A table with case_id, service, kind, start and maybe end. Default: the dataset's."
    ),
]
By = Annotated[
    str, typer.Option(help=f"Group by any of {', '.join(GROUPS)} and tag:KEY, with commas between.", show_default=False)
]

_FORMAT_BY_ENDING = {
    ".csv": Format.CSV,
    ".json": Format.JSON,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".xlsx": Format.XLSX,
    ".txt": Format.TABLE,
}
_NEVER_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".pdf", ".docx")  # so not even --format writes text to them
_MOST_NAMES = 20  # in a hint


def use_store(db: Path | None) -> None:
    """Let a --db that was given before a subcommand count for it."""
    if db:
        os.environ["PITFALLS_DB"] = str(db)


def open_workbench(db: Path | None, *, create: bool) -> ListingWorkbench:
    """Opens the store, and says what opening it has changed."""
    workbench = ListingWorkbench(db, create=create)
    for note in workbench.opening_notes:
        say(note)
    return workbench


def _workbench(db: Db = None) -> Workbench:
    return open_workbench(db, create=False)


def _new_workbench(db: Db = None) -> Workbench:
    """For the commands that make the store if it is missing."""
    return open_workbench(db, create=True)


def _filter(what: str) -> Any:
    help_text = f"Only runs of this {what}. Can be repeated."
    return typer.Option(help=help_text, rich_help_panel="Filters", show_default=False)


def _skip(flag: str, what: str) -> Any:
    return typer.Option(flag, help=f"Leave out runs {what}.", rich_help_panel="Filters")


def _time(what: str) -> Any:
    help_text = f"Only runs that started {what}: a date, or a span such as 7d or 8w."
    return typer.Option(help=help_text, metavar="WHEN", rich_help_panel="Filters", show_default=False)


def _only(
    model: Annotated[list[str] | None, _filter("model")] = None,
    domain: Annotated[list[str] | None, _filter("domain")] = None,
    config: Annotated[list[str] | None, _filter("config")] = None,
    tag: Annotated[list[str] | None, _filter("tag, as KEY=VALUE")] = None,
    since: Annotated[str, _time("from then on")] = "",
    until: Annotated[str, _time("up to then")] = "",
    skip_provider_errors: Annotated[bool, _skip("--skip-provider-errors", "that the model's API ended")] = False,
    skip_leaks: Annotated[bool, _skip("--skip-leaks", "whose code read the truth")] = False,
) -> Only:
    tags: dict[str, list[str]] = {}
    for pair in tag or ():
        key, equals, value = pair.partition("=")
        if not key.strip() or not equals:
            raise typer.BadParameter(f'--tag takes KEY=VALUE, and not "{pair}".')
        tags.setdefault(key.strip(), []).append(value.strip())
    return Only(
        model=model or (),
        domain=domain or (),
        config=config or (),
        tags=tags,
        since=since,
        until=until,
        skip_provider_errors=skip_provider_errors,
        skip_leaks=skip_leaks,
    )


def _output(
    format: Annotated[Format | None, typer.Option(help="Default: by the file's ending, else table.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to this file.", dir_okay=False)] = None,
) -> Output:
    ending = output.suffix.lower() if output else ""
    by_ending = _FORMAT_BY_ENDING.get(ending) if ending else Format.TABLE
    chosen = format or by_ending
    if chosen is None or (ending in _NEVER_TEXT and by_ending is None):
        raise typer.BadParameter(
            f"--output does not write {ending}. It writes {', '.join(_FORMAT_BY_ENDING)}; `export` writes Parquet."
        )
    if (chosen is Format.XLSX) != (by_ending is Format.XLSX):
        raise typer.BadParameter("A workbook, and nothing else, is written with --output NAME.xlsx.")
    return Output(chosen, output)


_MAKERS: dict[str, Callable[..., Any]] = {
    "workbench": _workbench,
    "new_workbench": _new_workbench,
    "only": _only,
    "out": _output,
    "calls": call_options,
}


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command the signature that Typer is to see, with each maker's options in place of its name."""
    parameters = []
    shared_parameters: list[inspect.Parameter] = []
    options_of: dict[str, list[str]] = {}  # by maker
    for name, parameter in inspect.signature(command).parameters.items():
        if name in _MAKERS:
            options = inspect.signature(_MAKERS[name]).parameters
            options_of[name] = list(options)
            shared_parameters += options.values()
        else:
            parameters.append(parameter)
    parameters += shared_parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        if "context" in given and given["context"].invoked_subcommand:
            use_store(given.get("db"))  # a group such as `labels` only does its own work when it stands alone
            return
        made = {}
        for maker, names in options_of.items():
            arguments = {name: given.pop(name) for name in names}
            made[maker] = _MAKERS[maker](**arguments)
        if "workbench" in made:
            _check_output(made["workbench"], made.get("out"))
            _warn_of_unknown_names(made["workbench"], made.get("only", {}))
        command(**given, **made)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(run)["__signature__"] = inspect.Signature(by_keyword)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _check_output(workbench: Workbench, out: Output | None) -> None:
    if out and out.file and out.file.resolve() == workbench.path:
        raise typer.BadParameter("--output names the store itself.")


def _warn_of_unknown_names(workbench: ListingWorkbench, only: Only) -> None:
    """A misspelt filter would otherwise give an empty table and no hint."""
    kinds = [kind for kind in ("model", "domain", "config") if only.get(kind)]
    if only.get("tags") and not workbench.has_runs(tags=only["tags"]):
        say(f"No run has these tags. The store has: {', '.join(workbench.contents().tags) or 'none'}.")
    if (only.get("since") or only.get("until")) and (undated := workbench.contents().undated):
        say(f"Runs that do not say when they started, and are left out: {undated:,}.")
    if not kinds:
        return
    contents = workbench.contents()
    for kind in kinds:
        known = getattr(contents, kind)
        some_known = ", ".join(known[:_MOST_NAMES]) or "none"
        for name in names_of(only.get(kind)):
            if name not in known:
                say(f'No run has the {kind} "{name}". The store has: {some_known}.')
