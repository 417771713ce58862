"""What an outside agent can reach: its working folder, programs, its sign-in and the network. `driver` calls it.

The sandbox begins empty and is shown what the agent needs, so a copy of the truth elsewhere is out of reach too.
It leaves user namespaces allowed, because the agents build their own sandboxes inside it.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pitfalls.agent.drivers.programs import Program
from pitfalls.agent.sandbox import PARTS_OF_A_PREFIX, python_paths, require_hidden

_PITFALLS = Path(__file__).parents[2]  # an editable install leaves the package in the checkout
_WORK = Path("/case")  # the working folder, as the agent sees it
_OWN_FILES = Path("/agent")  # stands in for ~/.claude or ~/.codex, which also hold earlier conversations
_ORDINARY_USER = "1000"
_SYSTEM_PATHS = (
    *("/etc", "/sbin", "/usr/sbin", "/usr/libexec", "/usr/share", "/nix/store"),
    *("/sys/devices/system/cpu", "/sys/fs/cgroup"),  # from which programs tell how many threads to start
)
_NAME_SERVERS = Path("/etc/resolv.conf")  # often a link into /run
_VARIABLES_THAT_NAME_FILES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"),
)
_VARIABLES_THAT_LEAD_BACK = ("PITFALLS_DB", "OLDPWD", "_")
_MADE_ANEW = (Path("/dev"), Path("/proc"))  # the sandbox has its own


class Enclosure:
    """The surroundings of every run of a study. Without a sandbox, they are only the environment variables."""

    def __init__(
        self, program: Program, telemetry: Mapping[str, Path], secrets: Sequence[Path], *, sandboxed: bool
    ) -> None:
        """Raises if the agent needs a folder that holds one of `secrets`."""
        self._program = program
        self._telemetry = telemetry
        self._sandboxed = sandboxed
        self._readable: list[Path] = []
        if sandboxed:
            needed = list(_needed_paths(program))
            require_hidden(secrets, [*needed, *telemetry.values()], reader="the agent")
            on_the_path = [path for path in _paths_of_other_programs() if not _holds_any(path, secrets)]
            self._readable = _outermost([*needed, *on_the_path])

    def prepare(self, work: Path, scratch: Path) -> tuple[list[str], dict[str, str]]:
        """The command and the environment of a run in the folder `work`. `scratch` is an empty one of its own."""
        tools = _write_python_launchers(scratch / "bin")
        environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES_THAT_LEAD_BACK}
        environment["PATH"] = f"{tools}{os.pathsep}{environment.get('PATH', os.defpath)}"
        if not self._sandboxed:
            return self._program.command, environment | {"PWD": str(work)}

        environment |= {"PWD": str(_WORK), "TMPDIR": "/tmp"}
        if self._program.own_folder_variable:
            environment[self._program.own_folder_variable] = str(_OWN_FILES)
        command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--share-net", "--die-with-parent"]
        command += ["--new-session", "--cap-drop", "ALL"]
        if os.getuid() == 0:  # root without its privileges cannot make the agent's own sandbox
            command += ["--unshare-user", "--uid", _ORDINARY_USER, "--gid", _ORDINARY_USER]
        for mount in self._mounts(work, scratch, tools):
            command += map(str, mount)
        return [*command, "--chdir", str(_WORK), "--", *self._program.command], environment

    def _mounts(self, work: Path, scratch: Path, tools: Path) -> Iterator[tuple[str | Path, ...]]:
        """Bubblewrap's options, in order: a later mount lies on top of an earlier one."""
        yield "--proc", "/proc"
        yield "--dev", "/dev"
        (scratch / "tmp").mkdir()
        yield "--bind", scratch / "tmp", "/tmp"
        yield "--dir", Path.home()
        for path in (*self._readable, tools):
            yield "--ro-bind", path, path
        yield "--dir", _OWN_FILES
        for file in self._program.sign_in_files:
            yield "--bind-try", file, _OWN_FILES / file.name
        for file in self._program.settings_files:
            yield "--ro-bind-try", file, _OWN_FILES / file.name
        yield "--bind", work, _WORK
        yield "--tmpfs", _WORK / "telemetry"
        for name, path in self._telemetry.items():
            yield "--ro-bind", path, _WORK / name
        yield "--remount-ro", _WORK / "telemetry"


def _write_python_launchers(folder: Path) -> Path:
    """So that `python` is this one, which has Pitfalls. A link to it would lose its virtual environment."""
    folder.mkdir()
    for name in ("python", "python3"):
        launcher = folder / name
        launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n', encoding="utf-8")
        launcher.chmod(0o755)
    return folder


def _needed_paths(program: Program) -> Iterator[Path]:
    yield from python_paths()
    yield _PITFALLS
    yield from map(Path, _SYSTEM_PATHS)
    yield _NAME_SERVERS.resolve()
    for variable in _VARIABLES_THAT_NAME_FILES:
        if value := os.environ.get(variable):
            yield Path(value).absolute()
    for word in _words(program.command):
        path = Path(os.path.expanduser(os.path.expandvars(word)))  # noqa: PTH111 (Path.expanduser raises for ~nobody)
        if path.is_absolute() and _is_the_users(path):
            yield path
        is_name_or_absolute = path.is_absolute() or "/" not in word
        if is_name_or_absolute and (found := shutil.which(path)):
            yield from _installation(Path(found).absolute())


def _words(command: Sequence[str]) -> list[str]:
    """The words of a command and of the shell's script in it, where `--config=/a/b` is two."""
    script = command[-1] if command[1] == "-c" else ""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return [command[0], *(part for word in lexer for part in re.split("[=:]", word) if not part.startswith("//"))]


def _is_the_users(path: Path) -> bool:
    """Whether it exists, and is none of the places that the sandbox makes anew."""
    is_made_anew = path in (Path("/"), Path("/tmp")) or any(path.is_relative_to(place) for place in _MADE_ANEW)
    return not is_made_anew and os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a long name)


def _installation(program: Path) -> Iterator[Path]:
    """A program, and what was installed with it, at each place that its links lead through."""
    yield from _installed_with(program.parent)
    if program.is_symlink():
        yield from _installation(Path(os.path.normpath(program.parent.resolve() / program.readlink())))
    else:
        yield program


def _installed_with(folder: Path) -> list[Path]:
    """What the programs in a folder need, in the layouts of npm and of Unix."""
    npm_folders = [parent for parent in folder.parents if parent.name == "node_modules"]
    if npm_folders:
        return npm_folders[-1:]
    if folder.name == "bin":
        return [folder.parent / part for part in PARTS_OF_A_PREFIX]
    return []


def _paths_of_other_programs() -> Iterator[Path]:
    for folder in map(Path, os.get_exec_path()):
        if folder.is_absolute() and folder != Path.home():
            yield folder
            yield from _installed_with(folder)


def _holds_any(folder: Path, secrets: Sequence[Path]) -> bool:
    return any(secret.resolve().is_relative_to(folder.resolve()) for secret in secrets)


def _outermost(paths: Sequence[Path]) -> list[Path]:
    existing = {path for path in paths if os.access(path, os.R_OK)}
    return sorted(path for path in existing if existing.isdisjoint(path.parents))
