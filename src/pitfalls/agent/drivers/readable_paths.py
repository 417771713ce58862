"""Which of the machine's files an outside agent needs to read in order to run. `enclosure` shows it only these."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from pitfalls.agent.drivers.programs import Program
from pitfalls.agent.sandbox import PARTS_OF_A_PREFIX, python_paths, require_hidden
from pitfalls.taxonomy.errors import PitfallsError

_PITFALLS = Path(__file__).parents[2]  # an editable install leaves the package in the checkout
_SYSTEM_PATHS = (
    *("/etc", "/sbin", "/usr/sbin", "/usr/libexec", "/usr/share", "/nix/store"),
    *("/sys/devices/system/cpu", "/sys/fs/cgroup"),  # from which programs tell how many threads to start
)
_NAME_SERVERS = Path("/etc/resolv.conf")  # often a link into /run
_VARIABLES_THAT_NAME_FILES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"),
)
_MADE_ANEW = re.compile(r"/+(tmp|(dev|proc)(/.*)?)?")  # the sandbox has its own


def readable_paths(program: Program, secrets: Sequence[Path]) -> list[Path]:
    """Raises if the agent needs one that holds any of `secrets`. Such a folder on the PATH is merely left out."""
    named = list(_paths_named(program))
    for path in named:
        if secret := _held_by(path, secrets):
            raise PitfallsError(f"The command names {path}, which would show the agent {secret}. Keep the two apart.")
    needed = [*python_paths(), _PITFALLS, *map(Path, _SYSTEM_PATHS), _NAME_SERVERS.resolve()]
    needed += [Path(os.environ[name]).absolute() for name in _VARIABLES_THAT_NAME_FILES if os.environ.get(name)]
    require_hidden(secrets, needed, reader="the agent")
    other_programs = [path for path in _folders_of_programs() if not _held_by(path, secrets)]
    paths = {path for path in (*named, *needed, *other_programs) if _can_be_shown(path)}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _paths_named(program: Program) -> Iterator[Path]:
    """The full paths in its command, and the programs."""
    for word in (program.command[0], *_words(program.script)):
        path = Path(os.path.expanduser(os.path.expandvars(word)))  # noqa: PTH111 (Path's own raises for ~nobody)
        if path.is_absolute() and _can_be_shown(path):
            yield path
        is_name_or_absolute = path.is_absolute() or "/" not in word
        if is_name_or_absolute and (found := shutil.which(path)):
            yield from _installation(Path(found).absolute())


def _words(script: str) -> list[str]:
    """As a shell splits them, except that `--config=/a:/b` is three."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return [part for word in lexer for part in re.split("[=:]", word) if not part.startswith("//")]


def _installation(program: Path) -> Iterator[Path]:
    """A program, and what was installed with it, at each place that its links lead through."""
    yield from _installed_with(program.parent)
    if program.is_symlink():
        yield from _installation(Path(os.path.normpath(program.parent.resolve() / program.readlink())))
        return
    yield program
    its_python = program.with_name("python")  # in a virtual environment, a link to one that can lie anywhere
    if its_python.is_symlink() and its_python.exists() and its_python.resolve() != program.resolve():
        yield from _installation(its_python)


def _installed_with(folder: Path) -> list[Path]:
    """What the programs in a folder need, in the layouts of npm and of Unix."""
    npm_folders = [parent for parent in folder.parents if parent.name == "node_modules"]
    if npm_folders:
        return npm_folders[-1:]
    if folder.name == "bin":
        return [folder.parent / part for part in PARTS_OF_A_PREFIX]
    return []


def _folders_of_programs() -> Iterator[Path]:
    for folder in map(Path, os.get_exec_path()):
        if folder.is_absolute() and folder != Path.home():
            yield folder
            yield from _installed_with(folder)


def _can_be_shown(path: Path) -> bool:
    return not _MADE_ANEW.fullmatch(str(path)) and os.access(path, os.R_OK)


def _held_by(folder: Path, secrets: Sequence[Path]) -> Path | None:
    return next((secret for secret in secrets if secret.resolve().is_relative_to(folder.resolve())), None)
