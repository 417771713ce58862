"""Import with the rules, against Inspect Scout's insert and a scan for five patterns, taking turns on the same runs.

    python benchmarks/against_scout.py FOLDER_OF_OPENRCA_RUNS PYTHON_WITH_SCOUT [--runs 1675] [--keep DIR]

Scout is given each run's prompt file, and Pitfalls all three of its files. Each job is a fresh process.

The serial share is the part of the import's processor time that its main process spends: starting, listing files,
receiving runs and writing them. More cores share only the rest, which gives the estimate for 16 of them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from import_speed import write_copies

from pitfalls.app.importing.worker_pool import MOST_WORKERS

SCOUT_JOBS = Path(__file__).with_name("scout_jobs.py")
MANY_CORES = 16


class Times(NamedTuple):
    seconds: float  # by the clock
    main: float  # processor time of the process itself
    workers: float  # and of those that it started


def timed(*command, folder):
    start = time.perf_counter()
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    spent = {}  # by process id
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in (process, *process.children(recursive=True)):
                times = member.cpu_times()
                spent[member.pid] = times.user + times.system
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return Times(time.perf_counter() - start, spent.pop(process.pid), sum(spent.values()))


def one_round(corpus, scout_python):
    with tempfile.TemporaryDirectory() as scratch:
        ours = timed(sys.executable, "-m", "pitfalls", "import", corpus, "--db", "store.duckdb", folder=scratch)
        scouts = [timed(scout_python, SCOUT_JOBS.absolute(), job, corpus, folder=scratch) for job in ("insert", "scan")]
    scout_seconds = sum(job.seconds for job in scouts)
    ours_on_processor = ours.main + ours.workers
    on_many_cores = ours.main + ours.workers / min(MANY_CORES, MOST_WORKERS)  # at most, since the two overlap
    return {
        "pitfalls_seconds": ours.seconds,
        "scout_seconds": scout_seconds,
        "times_as_fast": scout_seconds / ours.seconds,
        "pitfalls_processor_seconds": ours_on_processor,
        "scout_processor_seconds": sum(job.main + job.workers for job in scouts),
        "serial_share": ours.main / ours_on_processor,
        "estimate_for_16_cores_seconds": on_many_cores,
        "load": os.getloadavg()[0],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("scout_python", type=Path)
    parser.add_argument("--runs", type=int, default=1675)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="keep the copies here, and use those that are there")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = (arguments.keep or Path(scratch)).absolute() / str(arguments.runs)
        if not corpus.exists():
            write_copies(arguments.data, arguments.runs, corpus)
        for _ in range(arguments.rounds):
            figures = one_round(corpus, arguments.scout_python.absolute())
            print(json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
