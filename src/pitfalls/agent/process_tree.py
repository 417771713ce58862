"""Measuring and killing a process together with all that it started, for `kernel` and the drivers."""

import contextlib
import os
import signal

import psutil


def resident_bytes(root: psutil.Process) -> int:
    """The memory that the process and its descendants hold now."""
    total = 0
    for process in _with_descendants(root):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def kill_tree(root: psutil.Process) -> None:
    """Kill the process group that `root` leads, and also those descendants that have left it."""
    processes = _with_descendants(root)  # first, since a dead process has no children
    with contextlib.suppress(OSError):
        os.killpg(root.pid, signal.SIGKILL)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _with_descendants(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []
