"""How the commands print. Data goes to stdout; progress, warnings and summaries go to stderr."""

import io
import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from pitfalls.app.results.document_tables import to_latex, to_markdown, to_xlsx
from pitfalls.app.results.table_formats import printable, to_text
from pitfalls.app.results.table_notes import notes_of

if TYPE_CHECKING:
    import pandas as pd

_WORTH_A_LINE = 100  # files; a smaller job is over before anyone reads of its progress


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    LATEX = "latex"
    XLSX = "xlsx"


_FOR_READING = {Format.TABLE: to_text, Format.MARKDOWN: to_markdown, Format.LATEX: to_latex}


@dataclass(frozen=True)
class Output:
    """Where a command's table goes, and in which form."""

    format: Format
    file: Path | None  # None for stdout

    @property
    def for_reading(self) -> bool:
        """Whether a person reads this table, and not a program."""
        return self.format in _FOR_READING

    def write(self, table: "pd.DataFrame", *, percent: Collection[str] = (), brief: Sequence[str] = ()) -> None:
        """Print the table, and then its notes. A person sees only the `brief` columns, where those are given."""
        self.write_parts([table], percent=percent, brief=brief)
        for note in notes_of(table):
            say(note)

    def write_parts(
        self,
        parts: Iterable["pd.DataFrame"],
        *,
        percent: Collection[str] = (),
        brief: Sequence[str] = (),
        if_filled: Sequence[str] = (),
    ) -> None:
        """Print a table that comes in parts. The columns `if_filled` join the `brief` ones where they say anything."""
        import pandas as pd

        from pitfalls.app.results.data_files import csv_file, json_file

        sizes = []

        def counted() -> Iterator[pd.DataFrame]:
            for part in parts:
                sizes.append(len(part))
                yield part

        if self.format is Format.CSV:
            data = csv_file(counted())
        elif self.format is Format.JSON:
            data = json_file(counted())
        else:
            table = pd.concat(counted())
            filled = [name for name in if_filled if any(table[name].dropna())]
            data = io.BytesIO(self._laid_out(table, percent, [*brief, *filled]))

        with data, self.file.open("wb") if self.file else nullcontext(sys.stdout.buffer) as target:
            shutil.copyfileobj(data, target)
            target.flush()
        if self.file:
            say(f"Wrote {sum(sizes):,} rows to {self.file}")

    def _laid_out(self, table: "pd.DataFrame", percent: Collection[str], brief: Sequence[str]) -> bytes:
        """In one of the formats that need the whole table at once."""
        percent = [*percent, *(f"shared_{name}" for name in percent)]
        if self.format is Format.XLSX:
            return to_xlsx(table, percent)
        shown = [name for name in brief if name in table]
        shown += _shared_columns(table, shown)
        return _FOR_READING[self.format](table[shown] if shown else table, percent)


def _shared_columns(table: "pd.DataFrame", shown: Sequence[str]) -> list[str]:
    """The figures on shared cases that go with the shown ones, if they tell anything else."""
    pairs = {name: f"shared_{name}" for name in shown if f"shared_{name}" in table}
    if all(table[name].equals(table[shared]) for name, shared in pairs.items()):
        return []
    return [shared for shared in pairs.values() if shared not in shown]


def say(message: object) -> None:
    """One message on stderr, as plain text."""
    print(printable(str(message)), file=sys.stderr)


def print_bytes(data: bytes) -> None:
    """Data on stdout, whatever the terminal's encoding is."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with (done, total). Without a terminal, a line is printed for every quarter."""
    if not sys.stderr.isatty():
        yield _line_a_quarter(description)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _line_a_quarter(description: str) -> Callable[[int, int], None]:
    quarters_told = 0

    def progress(done: int, total: int) -> None:
        nonlocal quarters_told
        if total < _WORTH_A_LINE:
            return
        quarters = done * 4 // total
        if quarters > quarters_told:
            quarters_told = quarters
            say(f"{description}: {done:,} of {total:,}")

    return progress
