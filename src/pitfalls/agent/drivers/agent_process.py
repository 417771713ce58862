"""Running an outside agent's process to its end or to a limit, and keeping what it prints. `driver` calls it."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pitfalls.agent.process_tree import kill_tree, resident_bytes
from pitfalls.agent.settings import OutsideSettings
from pitfalls.llm.chat import Stopped
from pitfalls.taxonomy.run import Ending

MOST_OUTPUT_MB = 32
_KEPT_OF_STDERR = 2**14  # bytes, from its end
_CHUNK_BYTES = 2**20  # more than a pipe holds
_TICK = 0.2  # seconds between looks at the limits


@dataclass
class Outcome:
    """What a process printed, and how it ended."""

    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)  # only its end
    status: int = 0
    seconds: float = 0.0
    limit: tuple[Ending, str] | None = None  # the ending and its note, if a limit ended it


def run_process(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    settings: OutsideSettings,
    cancel: threading.Event,
) -> Outcome:
    """However it ends, all that it started ends with it. Raises `Stopped` at `cancel`."""
    outcome = Outcome()
    began = time.monotonic()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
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
        finally:
            kill_tree(root)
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
    del outcome.stderr[:-_KEPT_OF_STDERR]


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
