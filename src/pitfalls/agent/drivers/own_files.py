"""The stand-in for ~/.claude or ~/.codex in one run's sandbox, for `enclosure`.

It has the agent's settings and sign-in, and none of its earlier conversations or memories.
"""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from pitfalls.agent.drivers.programs import Program


class OwnFiles:
    """Renewing a token voids the old one. So a renewed sign-in has to get back to the user, and on to other runs.

    Mounting the user's file would not do, since Codex replaces it by renaming another.
    """

    def __init__(self, program: Program, folder: Path) -> None:
        self.folder = folder
        self._users_file = program.sign_in_file
        self._last_shared: bytes | None = None
        folder.mkdir()
        for name, contents in program.settings_files.items():
            (folder / name).write_bytes(contents)
        self.share_sign_in()

    def share_sign_in(self) -> None:
        """Copy the sign-in from the side on which it has changed to the other."""
        if self._users_file is None:
            return
        users_file = self._users_file.resolve()
        agents_file = self.folder / self._users_file.name
        users, agents = _whole_json(users_file), _whole_json(agents_file)
        if users and users != self._last_shared:
            _replace(agents_file, users)
            self._last_shared = users
        elif users and agents and agents != users:
            _replace(users_file, agents)
            self._last_shared = agents


def _whole_json(file: Path) -> bytes | None:
    """None for a file that is missing or half written, and for a link, which could lead out of the sandbox."""
    if file.is_file() and not file.is_symlink():
        with suppress(OSError, ValueError):
            contents = file.read_bytes()
            json.loads(contents)
            return contents
    return None


def _replace(file: Path, contents: bytes) -> None:
    """At one stroke, and readable by the user alone."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as new:
        new.write(contents)
    Path(new.name).replace(file)
