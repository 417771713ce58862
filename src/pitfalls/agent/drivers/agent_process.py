"""Running an outside agent's process to its end or to a limit, and keeping what it prints. `driver` calls it."""

import os
import re
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pitfalls.agent.process_tree import kill_tree, resident_bytes
from pitfalls.agent.settings import OutsideSettings
from pitfalls.llm.chat import Stopped
from pitfalls.taxonomy.run import Ending

MOST_OUTPUT_MB = 32
_LATEST_BYTES = 2**14  # what is kept of standard error, and searched of standard output
_CHUNK_BYTES = 2**20  # more than a pipe holds
_LAST_LINES = 2
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[a-zA-Z]")
_TICK = 0.2  # seconds between looks at the limits


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    """How to start a process."""

    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    upkeep: Callable[[], None] = lambda: None  # to be called now and then while it runs, and after it


@dataclass
class Outcome:
    """What a process printed, and how it ended."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)  # only its end
    status: int = 0
    seconds: float = 0.0
    limit: tuple[Ending, str] | None = None  # the ending and its note, if we ended it

    @property
    def last_words(self) -> str:
        """The end of its standard error, on one line."""
        return " ".join(plain(self.stderr).splitlines()[-_LAST_LINES:])


def plain(printed: bytearray) -> str:
    """As text, without a terminal's colours."""
    return _COLOUR.sub("", printed.decode("utf-8-sig", "replace")).replace("\0", "").strip()


def run_process(
    launch: Launch, settings: OutsideSettings, cancel: threading.Event, key_refused: re.Pattern[bytes] | None = None
) -> Outcome:
    """However it ends, all that it started ends with it. Raises `Stopped` at `cancel`."""
    outcome = Outcome()
    began = time.monotonic()
    process = subprocess.Popen(
        launch.command,
        cwd=launch.folder,
        env=launch.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    with process, selectors.DefaultSelector() as pipes:
        root = psutil.Process(process.pid)
        try:
            assert process.stdout and process.stderr
            pipes.register(process.stdout, selectors.EVENT_READ, outcome.stdout)
            pipes.register(process.stderr, selectors.EVENT_READ, outcome.stderr)
            while process.poll() is None and not outcome.limit:
                if cancel.is_set():
                    raise Stopped("Interrupted.")
                _read_for(_TICK, pipes, outcome)
                outcome.limit = _limit_reached(root, outcome, time.monotonic() - began, settings)
                if key_refused and key_refused.search(outcome.stdout[-_LATEST_BYTES:]):
                    outcome.limit = Ending.PROVIDER_ERROR, "Authentication failed."
                launch.upkeep()
        finally:
            kill_tree(root)
            launch.upkeep()
        _read_once(pipes, outcome, wait=0)
    outcome.status = process.returncode
    outcome.seconds = time.monotonic() - began
    return outcome


def _read_for(seconds: float, pipes: selectors.BaseSelector, outcome: Outcome) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until and not _printed_too_much(outcome):
        if not pipes.get_map():  # both are closed, so it is most likely about to exit
            time.sleep(seconds / 10)
            return
        _read_once(pipes, outcome, wait=until - time.monotonic())


def _read_once(pipes: selectors.BaseSelector, outcome: Outcome, wait: float) -> None:
    for pipe, _ in pipes.select(wait):
        if chunk := os.read(pipe.fd, _CHUNK_BYTES):
            pipe.data.extend(chunk)
        else:
            pipes.unregister(pipe.fd)
    del outcome.stderr[:-_LATEST_BYTES]


def _printed_too_much(outcome: Outcome) -> bool:
    return len(outcome.stdout) > MOST_OUTPUT_MB * 2**20


def _limit_reached(
    root: psutil.Process, outcome: Outcome, seconds: float, settings: OutsideSettings
) -> tuple[Ending, str] | None:
    if seconds > settings.timeout:
        return Ending.TIMEOUT, f"The run passed its time limit of {settings.timeout} s."
    if _printed_too_much(outcome):
        return Ending.UNKNOWN, f"The agent was stopped after printing over {MOST_OUTPUT_MB} MB."
    if resident_bytes(root) > settings.memory * 2**20:
        return Ending.OUT_OF_MEMORY, f"The agent and its programs needed more than {settings.memory} MB of memory."
    return None
