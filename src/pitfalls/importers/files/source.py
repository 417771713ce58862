"""What a format's reader is given: the files, and the notes in which it says what it could not read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol, TextIO

from pitfalls.importers.files.text import decode, encoding_of, encoding_remark, tidied
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.run import Run

# Of a file that is read whole, and of one line of a file that is not. Parsing takes about ten times as much memory.
MOST_TEXT_BYTES = 256 * 2**20
TOO_LARGE = f"larger than {MOST_TEXT_BYTES >> 20} MB"
TOO_DEEP = "its contents are nested too deeply"
_HEAD_BYTES = 64 * 1024
_BLOCK_CHARACTERS = 4 * 2**20


@dataclass(frozen=True)
class Source:
    """One input file."""

    path: Path  # where its bytes are now, which is a temporary folder for a member of an archive
    name: str  # what the user knows it by, with forward slashes: /data/runs.zip/monitor/a.log
    given_encoding: str | None = None  # the one that the user named, if any

    @property
    def folder(self) -> str:
        """Its name up to the last slash."""
        return self.name.rpartition("/")[0]

    @property
    def file_name(self) -> str:
        """Its name after the last slash."""
        return self.name.rpartition("/")[2]

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        with self.path.open("rb") as file:
            return encoding_of(file)

    @property
    def head(self) -> str:
        """The file's beginning, for telling its format."""
        return self.beginning(_HEAD_BYTES)

    def beginning(self, size: int) -> str:
        """The text in the first `size` bytes. The rest of the file is not looked at."""
        status = self.path.stat()
        return _beginning(self.path, min(size, status.st_size), self.given_encoding, status.st_mtime_ns)

    @property
    def fits_in_memory(self) -> bool:
        return self.path.stat().st_size <= MOST_TEXT_BYTES

    def text(self) -> str:
        """The whole file, decoded, with plain newlines."""
        if not self.fits_in_memory:
            raise UnreadableFile(f"{TOO_LARGE}; split it")
        return decode(self.path.read_bytes(), self.encoding)

    def lines(self, warn: Callable[[str], None] | None = None) -> Iterator[str]:
        """The lines of a file of any size, without their ends.

        One past the limit raises UnreadableFile or, when there is a `warn`, is told to it and given as empty.
        """
        for number, line in enumerate(self._lines(), 1):
            if line is None:
                if warn is None:
                    raise UnreadableFile(f"line {number}: {TOO_LARGE}")
                warn(f"line {number}: {TOO_LARGE}, so it was left out")
            yield line or ""

    def _lines(self) -> Iterator[str | None]:
        """None stands for a line past the limit."""
        try:
            with self.path.open(encoding=self.encoding, errors="replace", newline="\n") as file:
                while block := file.read(_BLOCK_CHARACTERS):
                    whole_lines, line_end, begun = block.rpartition("\n")
                    rest = _rest_of_line(file, MOST_TEXT_BYTES - len(begun.encode()))
                    text = whole_lines + line_end if rest is None else block + rest
                    if text:
                        yield from tidied(text).removesuffix("\n").split("\n")
                    if rest is None:
                        yield None
        except UnicodeError:
            raise UnreadableFile(f"it is not in {self.encoding}") from None


def _rest_of_line(file: TextIO, most_bytes: int) -> str | None:
    """None if it is longer than that. It is then passed over, and not held in memory."""
    pieces = []
    size = 0
    while piece := file.readline(_BLOCK_CHARACTERS):
        size += len(piece.removesuffix("\n").encode())
        if size <= most_bytes:
            pieces.append(piece)
        if piece.endswith("\n"):
            break
    return "".join(pieces) if size <= most_bytes else None


@lru_cache(maxsize=4)  # every format asks about one file in turn, and an import can hold 100,000 files
def _beginning(path: Path, size: int, encoding: str | None, _modified: int) -> str:
    with path.open("rb") as file:
        return decode(file.read(size), encoding)


def cause_of(error: OSError | UnreadableFile) -> str:
    """Why a file cannot be read, in words that can follow its name in a note."""
    if isinstance(error, OSError):
        return (error.strerror or str(error)).lower()
    return str(error)


@dataclass
class Notes:
    """What importers have to say besides runs. It ends up in the closing report."""

    skipped: list[tuple[str, str]] = field(default_factory=list)  # (file, why it gave nothing)
    warnings: list[tuple[str, str]] = field(default_factory=list)  # (file, what was left out or guessed)
    on_read: Callable[[int], None] = lambda files: None  # told how many more files are done

    def skip(self, source: Source, why: str) -> None:
        self.skipped.append((source.name, why))

    def warn(self, source: Source, what: str) -> None:
        self.warnings.append((source.name, what))

    def name_encoding(self, source: Source) -> None:
        """Say so if the file was taken for something other than UTF-8, since a short one can fool any detector."""
        if source.given_encoding:
            return
        with suppress(UnreadableFile, OSError):  # a binary file has none, and a missing one is noted elsewhere
            if remark := encoding_remark(source.encoding):
                self.warn(source, remark)

    @contextmanager
    def reading(self, source: Source) -> Iterator[None]:
        """Notes why the file cannot be read, if the block finds that it cannot, and counts it as done."""
        try:
            yield
        except (UnreadableFile, OSError) as error:
            self.skip(source, cause_of(error))
        except RecursionError:
            self.skip(source, TOO_DEEP)
        except MemoryError:
            self.skip(source, "there is not enough memory to read it; split it")
        self.on_read(1)


class Importer(Protocol):
    """A format. A module with these two functions is one."""

    def claims(self, source: Source) -> bool:
        """Whether the file is in this format, going by its content."""

    def read(self, sources: Sequence[Source], notes: Notes) -> Iterator[Run]:
        """The runs in files that it claimed. A bad file is noted and never stops the rest."""
