"""What an outside agent can reach: its working folder, programs, its sign-in and the network. `driver` calls it.

The sandbox begins empty and is shown what the agent needs, so a copy of the truth elsewhere is out of reach too.
It leaves user namespaces allowed, because the agents build their own sandboxes inside it.
"""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pitfalls.agent.drivers.agent_process import Launch
from pitfalls.agent.drivers.own_files import OwnFiles
from pitfalls.agent.drivers.programs import Program
from pitfalls.agent.drivers.readable_paths import readable_paths

_WORK = Path("/case")  # the working folder, as the agent sees it
_OWN_FILES = Path("/agent")
_ORDINARY_USER = "1000"
_NOT_INHERITED = ("PITFALLS_DB", "OLDPWD", "_")  # they say where the store is, and where the user was


class Enclosure:
    """The surroundings of every run of a study. Without a sandbox, they are only the environment variables."""

    def __init__(
        self, program: Program, telemetry: Mapping[str, Path], secrets: Sequence[Path], *, sandboxed: bool
    ) -> None:
        """Raises if the agent needs a folder that holds one of `secrets`."""
        self._program = program
        self._telemetry = telemetry
        self._sandboxed = sandboxed
        self._readable = readable_paths(program, secrets) if sandboxed else []

    def prepare(self, command: Sequence[str], work: Path, scratch: Path) -> Launch:
        """How to start `command` in the working folder `work`. `scratch` is for the run's other files."""
        launchers = _write_python_launchers(scratch / "bin")
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        environment["PATH"] = os.pathsep.join([str(launchers), *os.get_exec_path()])
        if not self._sandboxed:
            return Launch(command=command, folder=work, environment=environment | {"PWD": str(work)})

        environment |= {"PWD": str(_WORK), "TMPDIR": "/tmp"}
        if self._program.own_folder_variable:
            environment[self._program.own_folder_variable] = str(_OWN_FILES)
        root = _write_root(scratch / "root", environment["PATH"])
        own_files = OwnFiles(self._program, scratch / "own")
        wrapper = [shutil.which("bwrap") or "bwrap", *_isolation_options()]
        for mount in self._mounts(root, launchers, own_files.folder, work):
            wrapper += map(str, mount)
        return Launch(
            command=[*wrapper, "--chdir", str(_WORK), "--", *command],
            folder=work,
            environment=environment,
            upkeep=own_files.share_sign_in,
        )

    def _mounts(self, root: Path, launchers: Path, own_files: Path, work: Path) -> Iterator[tuple[str | Path, ...]]:
        """Bubblewrap's options, in order: a later mount lies on top of an earlier one."""
        yield "--bind", root, "/"
        yield "--proc", "/proc"
        yield "--dev", "/dev"
        for path in (*self._readable, launchers):
            yield "--ro-bind", path, path
        yield "--bind", own_files, _OWN_FILES
        yield "--bind", work, _WORK
        yield "--tmpfs", _WORK / "telemetry"
        for name, path in self._telemetry.items():
            yield "--ro-bind", path, _WORK / name
        yield "--remount-ro", _WORK / "telemetry"


def _isolation_options() -> list[str]:
    """No sight of other processes, and no privileges. The network stays, for the agent's model."""
    options = ["--unshare-all", "--share-net", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.getuid() == 0:  # root without its privileges cannot make the agent's own sandbox
        options += ["--unshare-user", "--uid", _ORDINARY_USER, "--gid", _ORDINARY_USER]
    return options


def _write_root(root: Path, search_path: str) -> Path:
    """An empty /tmp, and an empty home in which a login shell keeps the PATH."""
    home = root / Path.home().relative_to("/")
    for folder in (root / "tmp", home):
        folder.mkdir(parents=True, exist_ok=True)
    (home / ".profile").write_bytes(os.fsencode(f"PATH={shlex.quote(search_path)}\n"))
    return root


def _write_python_launchers(folder: Path) -> Path:
    """So that `python` is this one, which has Pitfalls. A link to it would lose its virtual environment."""
    folder.mkdir()
    for name in ("python", "python3"):
        launcher = folder / name
        launcher.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'))
        launcher.chmod(0o755)
    return folder
