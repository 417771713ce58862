"""What the commands that call a model share: their options, progress bar, Ctrl-C and closing report."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from pitfalls.app.cli.printing import say
from pitfalls.app.judging.job_calls import Calls, JobOutcome, JobProgress, ProgressLine
from pitfalls.app.selection import Only

_LINE_EVERY = 10.0  # seconds between lines of progress, where there is no terminal
_FAILED, _INTERRUPTED = 1, 130  # exit statuses

ContextTokens = Annotated[
    int | None,
    typer.Option("--context", help="How much the model can read, if that is not known.", min=1, metavar="TOKENS"),
]


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Model calls", **settings)


def call_options(
    api_base: Annotated[str | None, _option("The address of a local or other server.", metavar="URL")] = None,
    concurrency: Annotated[int, _option("Calls at a time.", min=1, max=512, metavar="N")] = 8,
    timeout: Annotated[float, _option("The longest that one call may take.", metavar="SECONDS")] = 300,
    budget: Annotated[float | None, _option("Stop before this much is spent.", min=0, metavar="USD")] = None,
    dry_run: Annotated[bool, _option("Print the tokens and the cost, and call nothing.", "--dry-run")] = False,
    write_requests: Annotated[Path | None, _option("Write OpenAI Batch requests instead.", metavar="FILE")] = None,
    read_responses: Annotated[Path | None, _option("Load that batch's responses.", metavar="FILE")] = None,
) -> Calls:
    """The options that a command gets by taking a parameter named `calls`."""
    return Calls(
        api_base=api_base,
        concurrency=concurrency,
        timeout=timeout,
        budget=budget,
        dry_run=dry_run,
        write_requests=write_requests,
        read_responses=read_responses,
    )


def is_live(calls: Calls) -> bool:
    """Whether a model is to be called now."""
    return not (calls["dry_run"] or calls["write_requests"] or calls["read_responses"])


@contextmanager
def watched(description: str, only: Only, calls: Calls) -> Iterator[Calls]:
    """The keywords for a job, with its progress shown. The first Ctrl-C gives the paid calls in flight a moment."""
    shown = _bar(description) if sys.stderr.isatty() else _lines(description)
    with _stop_on_ctrl_c() as stop, shown as progress:
        yield {**calls, **only, "progress": progress, "stop": stop}


def conclude(outcome: JobOutcome) -> None:
    """Print the closing report, and end the command if the job failed or was stopped."""
    if outcome.estimate:
        print(outcome.estimate)
    for note in outcome.notes:
        say(note)
    if outcome.interrupted:
        raise typer.Exit(_INTERRUPTED)
    if outcome.failed:
        raise typer.Exit(_FAILED)


@contextmanager
def _stop_on_ctrl_c() -> Iterator[threading.Event]:
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield stop
        return

    def interrupt(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        say("Stopping. The calls in flight get a few seconds to end. Ctrl-C again gives them up.")

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _bar(description: str) -> Iterator[JobProgress]:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
    from rich.text import Text

    console = Console(stderr=True)
    counts = TextColumn("{task.description}", markup=False)
    bar = Progress(description, BarColumn(), counts, TimeRemainingColumn(), console=console)
    task = bar.add_task("", total=None)
    with Live(bar, console=console, transient=True, refresh_per_second=4) as live:

        def draw(done: int, total: int, text: str) -> None:
            line = ProgressLine.of(text)
            bar.update(task, description=line.count, completed=done, total=total)
            live.update(Group(bar, Text(line.wait, style="yellow")) if line.wait else bar)

        yield draw


@contextmanager
def _lines(description: str) -> Iterator[JobProgress]:
    """A line now and then, and one at once for each new kind of wait."""
    due = time.monotonic() + _LINE_EVERY
    told = {""}

    def print_line(_done: int, _total: int, text: str) -> None:
        nonlocal due
        kind = ProgressLine.of(text).kind_of_wait
        if time.monotonic() >= due or kind not in told:
            due = time.monotonic() + _LINE_EVERY
            told.add(kind)
            say(f"{description}: {text}")

    yield print_line
