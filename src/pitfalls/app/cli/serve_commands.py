"""`pitfalls ui` and `demo`: starting the dashboard."""

from pathlib import Path
from typing import Annotated

import typer

from pitfalls.app.cli.feed_options import Listen, Watch, feeding
from pitfalls.app.cli.printing import progress_bar, say
from pitfalls.app.cli.shared_options import shared_options
from pitfalls.app.feeding.feed_plan import FeedPlan
from pitfalls.app.workbench import Workbench

commands = typer.Typer()

Port = Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")]
Host = Annotated[str, typer.Option(help="The address to listen on. Beyond loopback, visitors need the access token.")]
Token = Annotated[str | None, typer.Option(envvar="PITFALLS_TOKEN", help="The access token. Default: a new one.")]


@commands.command()
@shared_options
def ui(
    new_workbench: Workbench,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Runs to import first.", exists=True, show_default=False)
    ] = None,
    port: Port = None,
    host: Host = "127.0.0.1",
    token: Token = None,
    watch: Watch = False,
    listen: Listen = None,
) -> None:
    """Import the paths, then serve the dashboard."""
    plan = FeedPlan(paths=paths or [], watch=watch, listen=listen, host=host, token=token)
    if plan.goes_on:
        with feeding(new_workbench.path, plan):
            _serve(new_workbench.path, host, port, token)
        return
    if paths:
        with progress_bar("Reading files") as progress:
            report = new_workbench.import_paths(paths, progress=progress)
        say(report)
    _serve(new_workbench.path, host, port, token)


@commands.command()
def demo(
    db: Annotated[Path, typer.Option(help="The demo's own store.")] = Path("pitfalls-demo.duckdb"),
    serve: Annotated[bool, typer.Option(help="Serve the dashboard, or only fill the store.")] = True,
    port: Port = None,
    host: Host = "127.0.0.1",
    token: Token = None,
) -> None:
    """Serve the dashboard on synthetic runs, in a store of their own."""
    workbench = Workbench(db)
    with progress_bar("Importing synthetic files") as progress:
        workbench.add_demo(progress)
    say(f"The synthetic study is in {db}. Other commands reach it with --db {db}")
    if serve:
        _serve(workbench.path, host, port, token)


def _serve(store: Path, host: str, port: int | None, token: str | None) -> None:
    import streamlit.logger

    streamlit.logger.set_log_level("error")  # or loading the pages warns that no server runs yet
    from pitfalls.app.dashboard.server import serve

    serve(store, host=host, port=port, token=token, announce=say)
