"""A harness as a study sees it: a folder of plain files, read once, and known by a fingerprint of their contents."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id

BOOKKEEPING = ".pitfalls-harness.json"  # what `pitfalls harness` remembers, which is not for the agent
_LEFT_OUT = (".git", "__pycache__", ".DS_Store")
_NAMES_OF_THE_CASE = ("task.md", "telemetry")  # the working folder has its own
_HOLDERS_OF_TRUTH = ("query.csv", "record.csv", "*.duckdb")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_MOST_FILES = 2000
_MOST_MEGABYTES = 50
_VERSION_LENGTH = 7


def read_harness(folder: Path, out_of_reach: Iterable[Path] = ()) -> dict[str, bytes]:
    """The contents of each file, by its path in `folder`. A folder that holds any of `out_of_reach` is refused."""
    if not folder.is_dir():
        raise PitfallsError(f"{folder} is not a folder. `pitfalls harness DATASET {folder}` writes a harness there.")
    for secret in out_of_reach:
        if secret.resolve().is_relative_to(folder.resolve()):
            raise _gives_away_the_truth(folder, secret)
    for name in _NAMES_OF_THE_CASE:
        if (folder / name).exists():
            raise PitfallsError(f"{folder / name} would take the place of the case's own {name}. Rename it.")

    files: dict[str, bytes] = {}
    size = 0
    for path in _files_in(folder, harness=folder):
        if any(path.match(pattern) for pattern in _HOLDERS_OF_TRUTH):
            raise _gives_away_the_truth(folder, path)
        size += path.stat().st_size
        if len(files) == _MOST_FILES or size > _MOST_MEGABYTES * 2**20:
            raise PitfallsError(
                f"{folder} is too large for a harness, which is copied for every run: "
                f"it has over {_MOST_FILES:,} files or {_MOST_MEGABYTES} MB."
            )
        files[path.relative_to(folder).as_posix()] = path.read_bytes()
    if not files:
        raise PitfallsError(f"{folder} has no files. `pitfalls harness DATASET {folder}` writes a harness there.")
    for name in _INSTRUCTIONS:
        if b"\0" in files.get(name, b""):  # as in UTF-16
            raise PitfallsError(f"{folder / name} is not in UTF-8, so an agent may not read it. Save it as UTF-8.")
    return files


def harness_version(files: Mapping[str, bytes]) -> str:
    """A fingerprint of the files' names and contents, such as h3fa9c1."""
    digests = [f"{name!a} {hashlib.sha256(files[name]).hexdigest()}" for name in sorted(files)]
    return stable_id(*digests, prefix="h")[:_VERSION_LENGTH]


def _files_in(folder: Path, harness: Path) -> Iterator[Path]:
    """Links are followed while they stay in the harness, as from CLAUDE.md to AGENTS.md."""
    for path in sorted(folder.iterdir()):
        if path.name in _LEFT_OUT or path == harness / BOOKKEEPING:
            continue
        if path.is_symlink():
            _require_plain_target(path, harness)
        if path.is_dir():
            yield from _files_in(path, harness)
        elif path.is_file():
            yield path


def _require_plain_target(link: Path, harness: Path) -> None:
    if not link.exists() or not link.resolve().is_relative_to(harness.resolve()):
        raise PitfallsError(f"{link} is a link to something that is not in the harness. Put a copy in its place.")
    if link.resolve() in [parent.resolve() for parent in link.parents]:
        raise PitfallsError(f"{link} is a link to a folder that holds it. Remove it.")


def _gives_away_the_truth(harness: Path, secret: Path) -> PitfallsError:
    return PitfallsError(
        f"The harness {harness} holds {secret}, which would give the agent the truth. Give it a folder of its own."
    )
