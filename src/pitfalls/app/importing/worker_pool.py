"""The processes among which a large import shares its work. A small import starts none.

The pool is loky's. The standard library's would run a user's script again in each worker, or fork the dashboard
with its threads.

Results come back in files. The pool's own pipe takes a large one in pieces, and if the worker is killed between two
of them, the pool waits for the rest for ever.
"""

import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pitfalls.taxonomy.errors import PitfallsError

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

FEWEST_TASKS = 4  # for fewer, starting the workers takes longer than the work
MOST_WORKERS = 8  # more would only wait for the one process that writes
_TASKS_AHEAD = 16  # results that may wait; enough to keep the workers busy while a batch is written
_WATCH_SECONDS = 0.2


class WorkerPool:
    """Starts its workers when it is first given enough to do, and ends them with the `with` block."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._folder = ""  # for the results

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            shutil.rmtree(self._folder, ignore_errors=True)
        if isinstance(error, BrokenExecutor):
            raise PitfallsError(
                "A process that reads the files died, perhaps for lack of memory. "
                "What was stored is kept; run the import again to finish it."
            ) from error

    def map(self, work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> Iterator[_Result]:
        """Like the built-in `map`, but workers begin on the first tasks at once. All of it must be picklable."""
        if not self._executor and len(tasks) >= FEWEST_TASKS:
            self._start(len(tasks))
        if not self._executor:
            return map(work, tasks)
        work_into_file = partial(_into_file, self._folder, work)
        begun = deque(self._executor.submit(work_into_file, task) for task in tasks[:_TASKS_AHEAD])
        return map(_out_of_file, self._results(begun, work_into_file, tasks[_TASKS_AHEAD:]))

    def _results(
        self, begun: deque[Future[_Result]], work: Callable[[_Task], _Result], later_tasks: Sequence[_Task]
    ) -> Iterator[_Result]:
        for task in later_tasks:
            yield begun.popleft().result()
            begun.append(self._executor.submit(work, task))
        while begun:
            yield begun.popleft().result()

    def _start(self, tasks: int) -> None:
        import loky

        workers = min(loky.cpu_count(), MOST_WORKERS, tasks)
        may_have_children = not multiprocessing.current_process().daemon  # a worker of the user's own pool may not
        if workers > 1 and may_have_children:
            self._folder = tempfile.mkdtemp(prefix="pitfalls-")
            self._executor = loky.ProcessPoolExecutor(
                workers,
                initializer=_prepare_worker,
                initargs=(os.getpid(), self._folder),
                env={"PYTHONSAFEPATH": "1"},  # so that a random.py in the user's folder is not taken for Python's
            )


def _into_file(folder: str, work: Callable[[_Task], object], task: _Task) -> Path:
    result = work(task)
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _out_of_file(path: Path) -> Any:
    with path.open("rb") as file:
        result = pickle.load(file)
    path.unlink()
    return result


def _prepare_worker(parent_id: int, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.set_threshold(50_000)  # reading makes millions of small objects, and hardly any cycles
    threading.Thread(target=_end_with, args=(parent_id, folder), daemon=True).start()


def _end_with(parent_id: int, folder: str) -> None:
    """A parent that is killed cannot end its workers, so each watches for that."""
    import psutil

    try:
        parent = psutil.Process(parent_id)
        while parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)
