"""`pitfalls import`, `export` and `sql`: getting runs in, and everything out."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.app.cli.feed_options import Listen, Watch, feeding
from pitfalls.app.cli.printing import Output, progress_bar, say
from pitfalls.app.cli.shared_options import Db, Encoding, open_workbench, shared_options
from pitfalls.app.feeding.feed_plan import FeedPlan, Tracer
from pitfalls.app.workbench import Workbench, store_path
from pitfalls.taxonomy.errors import PitfallsError

commands = typer.Typer()

_NAMES_HELP = "Take model, domain, config, case_id, sample and tags from the path, as in '{model}/{case_id}.json'."
_MAP_HELP = "Take a field from each record, by JMESPath or a column's name. Can be repeated."


@commands.command("import")
def import_(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files, folders or archives.", show_default=False)] = None,
    model: Annotated[str | None, typer.Option(help="The model, where the files do not say.")] = None,
    domain: Annotated[str | None, typer.Option(help="The domain, where the files do not say.")] = None,
    config: Annotated[str | None, typer.Option(help="The experiment's name, where the files do not say.")] = None,
    names: Annotated[str | None, typer.Option(metavar="TEMPLATE", help=_NAMES_HELP)] = None,
    map: Annotated[list[str] | None, typer.Option(metavar="FIELD=EXPRESSION", help=_MAP_HELP)] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Tag the runs. Can be repeated.")] = None,
    truth: Annotated[Path | None, typer.Option(help="Truth or scores to join to the store's runs, by case.")] = None,
    encoding: Encoding = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be stored, and store nothing.")] = False,
    watch: Watch = False,
    tracer: Annotated[Tracer | None, typer.Option("--from", help="Pull what is new on this tracing server.")] = None,
    listen: Listen = None,
    host: Annotated[
        str, typer.Option(help="The address for --listen. Beyond loopback it needs --token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="PITFALLS_TOKEN", help="What senders to --listen must give.")
    ] = None,
    db: Db = None,
) -> None:
    """Read runs in any known format, score them and apply the rules."""
    options: dict[str, Any] = {"model": model, "domain": domain, "config": config, "names": names}
    options |= {"map": _pairs("--map", map), "tags": _pairs("--tag", tag), "truth": truth, "encoding": encoding}
    plan = FeedPlan(paths=paths or [], tracer=tracer, watch=watch, listen=listen, host=host, token=token)
    if plan.goes_on or tracer:
        if dry_run:
            raise typer.BadParameter("--dry-run is for files, and does not go with --watch, --from or --listen.")
        _feed(open_workbench(db, create=True), plan, options)
        return
    if not paths and not truth:
        raise typer.BadParameter("Name a file, a folder or an archive to import.")
    with _destination(db, dry_run) as workbench, progress_bar("Reading files") as progress:
        report = workbench.import_paths(paths or [], dry_run=dry_run, progress=progress, **options)
    say(report)
    if paths and not report.runs:
        raise PitfallsError(f"There are no runs in {', '.join(str(path) for path in paths)}.")


def _feed(workbench: Workbench, plan: FeedPlan, options: dict[str, Any]) -> None:
    with feeding(workbench.path, plan, **options):
        if plan.goes_on:
            say("Stop with Ctrl-C.")
        while plan.goes_on:
            time.sleep(1)


@contextmanager
def _destination(db: Path | None, dry_run: bool) -> Iterator[Workbench]:
    """The store to import into. A dry run does not make a missing one, and works in an empty one elsewhere."""
    if dry_run and not store_path(db).expanduser().exists():
        with tempfile.TemporaryDirectory(prefix="pitfalls-") as folder:
            yield Workbench(Path(folder, "empty.duckdb"))
    else:
        yield open_workbench(db, create=True)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """The values of an option that is written NAME=VALUE, by name."""
    from pitfalls.app.importing.import_options import named_values

    try:
        return named_values(option, given or [])
    except PitfallsError as error:
        raise typer.BadParameter(str(error)) from None


@commands.command()
@shared_options
def export(
    workbench: Workbench, folder: Annotated[Path, typer.Argument(file_okay=False, help="Where the files go.")]
) -> None:
    """Write the whole store as Parquet."""
    for file, rows in workbench.export(folder).items():
        say(f"Wrote {rows:,} rows to {file}")


@commands.command()
@shared_options
def sql(workbench: Workbench, out: Output, query: str) -> None:
    """Run one SELECT over the views runs, steps, labels, occurrences and verdicts."""
    out.write(workbench.sql(query))
