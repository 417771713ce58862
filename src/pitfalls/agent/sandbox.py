"""What generated code can reach: the telemetry, a scratch folder, and Python.

`kernel` starts inside `wrapper`. A study calls `require_sandbox` before its first run.
"""

import importlib.util
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from pitfalls.taxonomy.errors import PitfallsError

SCRATCH = Path("/scratch")  # the working folder, as the code in the sandbox sees it
NOT_CONTAINED = (
    "Without a sandbox, code that the model writes runs as you: it can read and change your files (the telemetry, "
    "the true answers, the store and saved keys among them), use the network, and leave processes behind."
)
_SYSTEM_PATHS = ("/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
# A whole prefix, such as /usr or `.`, can also hold the user's project. So only these parts of one are shown.
PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo")
_TRIAL_SCRATCH_BYTES = 2**20
_LONGEST_COMPLAINT = 300  # characters of bubblewrap's own error


def environment(scratch: Path) -> dict[str, str]:
    """All of the kernel's environment variables. None is inherited, so no key is."""
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "LANG": "C.UTF-8",
        "TZ": "UTC",  # so that a slip with time zones is the same on every machine
        "COLUMNS": "200",
        # Each of these would otherwise reserve memory that it never uses, and the limit would count it.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",
    }


def wrapper(telemetry: Mapping[str, Path], shared: Path | None, scratch_bytes: int) -> list[str]:
    """The bubblewrap command to put before a program. `shared` is the one folder of the host that it can write to."""
    command = [shutil.which("bwrap") or "bwrap"]
    command += _isolation_options()
    command += ["--proc", "/proc", "--dev", "/dev"]
    for folder in ("/dev/shm", "/tmp", str(SCRATCH)):
        if "--size" in _known_options():
            command += ["--size", str(scratch_bytes)]
        command += ["--tmpfs", folder]
    for path in python_paths():
        command += ["--ro-bind", str(path), str(path)]
    for name, path in telemetry.items():
        command += ["--ro-bind", str(path), str(SCRATCH / name)]
    if shared:
        command += ["--bind", str(shared), str(shared)]
    command += ["--remount-ro", "/dev", "--remount-ro", "/"]
    command += ["--chdir", str(SCRATCH), "--"]
    return command


def require_sandbox(secrets: Iterable[Path], telemetry: Mapping[str, Path]) -> None:
    """Raise unless a sandbox works here and would hide all of `secrets`."""
    problem = _why_there_is_no_sandbox()
    if problem:
        raise PitfallsError(f"{problem} {NOT_CONTAINED} To accept that, as in a throwaway container, add --no-sandbox.")
    require_hidden(secrets, [*python_paths(), *telemetry.values()], reader="generated code")


def require_hidden(secrets: Iterable[Path], readable_paths: Sequence[Path], reader: str) -> None:
    """Raise if one of `secrets` lies in one of `readable_paths`."""
    for secret in secrets:
        for path in readable_paths:
            if secret.resolve().is_relative_to(path.resolve()):
                raise PitfallsError(f"{secret} is inside {path}, which {reader} can read. Move it elsewhere.")


def _isolation_options() -> list[str]:
    """No network, no sight of other processes, no privileges, and no way to gain any."""
    options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "sandbox"]
    if "--disable-userns" in _known_options():
        options += ["--unshare-user", "--disable-userns"]
    return options


def _why_there_is_no_sandbox() -> str | None:
    """Try to start Python in one. A container often has bubblewrap and forbids what it needs."""
    if not shutil.which("bwrap"):
        return "There is no sandbox: bubblewrap is not installed (on Linux, install the package bubblewrap)."
    command = [*wrapper({}, None, _TRIAL_SCRATCH_BYTES), sys.executable, "-c", ""]
    trial = subprocess.run(command, env=environment(SCRATCH), capture_output=True, text=True, errors="replace")
    if trial.returncode == 0:
        return None
    complaint = trial.stderr.strip()[-_LONGEST_COMPLAINT:]
    return f"Bubblewrap cannot make a sandbox here ({complaint})."


@cache
def _known_options() -> list[str]:
    """The words of bubblewrap's help. Before 0.8, as in Ubuntu 22.04, it lacks some options."""
    return subprocess.run(["bwrap", "--help"], capture_output=True, text=True).stdout.split()


@cache
def python_paths() -> list[Path]:
    """The programs and libraries that this Python needs to run."""
    paths = {Path(path) for path in _SYSTEM_PATHS}
    for prefix in _prefixes():
        paths.update(prefix / part for part in PARTS_OF_A_PREFIX)
    for package in ("ipykernel", "pandas"):  # they may be in the user's own site-packages
        spec = importlib.util.find_spec(package)
        if spec and spec.origin:
            paths.add(Path(spec.origin).parents[1])
    outermost = [path for path in paths if paths.isdisjoint(path.parents)]
    return sorted(path for path in outermost if path.exists())


def _prefixes() -> set[Path]:
    """Where Python is installed: the system, the virtual environment, and each place that its links lead through."""
    prefixes = {Path("/usr"), Path(sys.prefix), Path(sys.base_prefix)}
    program = Path(sys.executable)
    while program.is_symlink():
        program = program.parent / program.readlink()
        prefixes.add(program.parent.parent)
    return prefixes
