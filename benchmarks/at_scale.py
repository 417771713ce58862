"""What listings and figures cost on a large store, and how long a job makes others wait for it.

    python benchmarks/at_scale.py STORE listings|figures|waiting

Make STORE with `multiplied_store.py`. Listings and figures are whole processes, with start-up. The digest of each
one's output shows whether a change to the code has changed it. `waiting` adds labels to the store.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

COMMANDS = {
    "listings": [
        "labels --format csv",
        "labels --format json",
        "labels --all --format csv",
        "runs --format csv",
        "runs --format json",
    ],
    "figures": [
        "stats --by tag:team --format csv",
        "stats --by tag:prompt --format csv",
        "stats --by week --format csv",
        "scores --by tag:team --format csv",
        "scores --by tag:prompt --format csv",
        "scores --by week --format csv",
        "compare prompt=v0 prompt=v1 --format csv",
        "compare team=team-0 team=team-1 --format csv",
        "compare 2025-03-03..2025-03-09 2025-03-10..2025-03-16 --format csv",
    ],
}
PAUSE_BETWEEN_WRITES = 0.05
RUNS_JUDGED = 600


def cost_of(command, store):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        arguments = [sys.executable, "-m", "pitfalls", *command.split(), "--db", store]
        process = subprocess.Popen(arguments, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        if status:
            sys.exit(output.read().decode())
        return {
            "seconds": round(seconds, 1),
            "cpu": round(usage.ru_utime + usage.ru_stime, 1),
            "mb": round(usage.ru_maxrss / 1024),
            "digest": hashlib.file_digest(output, "md5").hexdigest()[:8],
        }


def write_labels(path, started, finished, longest_wait):
    """Save a label again and again, and keep the longest time that it took to get the store."""
    from pitfalls.runs_db.labels.label_rows import add_labels
    from pitfalls.runs_db.runs.run_queries import run_ids
    from pitfalls.runs_db.store import Store
    from tests.builders import a_label

    store = Store(path)
    label = a_label(run_ids(store)[0], "timestamp_error", "absent", origin="human", author="Writer")
    add_labels(store, [label])
    started.set()
    while not finished.wait(PAUSE_BETWEEN_WRITES):
        asked = time.perf_counter()
        with store.writing():
            longest_wait.value = max(longest_wait.value, time.perf_counter() - asked)
            add_labels(store, [label])


def waiting_during(job, path):
    processes = multiprocessing.get_context("spawn")
    started, finished, longest_wait = processes.Event(), processes.Event(), processes.Value("d")
    writer = processes.Process(target=write_labels, args=(path, started, finished, longest_wait))
    writer.start()
    started.wait()
    start = time.perf_counter()
    try:
        job()
    finally:
        seconds = time.perf_counter() - start
        finished.set()
        writer.join()
    return {"seconds": round(seconds, 1), "longest_wait": round(longest_wait.value, 2)}


def jobs(path):
    from pitfalls.app.page_workbench import PageWorkbench
    from pitfalls.taxonomy.label import Queue

    workbench = PageWorkbench(path)
    return {
        "nothing": lambda: time.sleep(3),
        "opening Triage": lambda: workbench.sitting("Reader", Queue.TRIAGE, ""),
        "a judge job loading runs": lambda: workbench.classify("openai/gpt-4o", limit=RUNS_JUDGED, dry_run=True),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", type=Path)
    parser.add_argument("what", choices=[*COMMANDS, "waiting"])
    arguments = parser.parse_args()

    def report(name, figures):
        print(json.dumps({"of": name, **figures, "load": round(os.getloadavg()[0], 1)}), flush=True)

    if arguments.what == "waiting":
        for name, job in jobs(arguments.store).items():
            report(name, waiting_during(job, arguments.store))
    for command in COMMANDS.get(arguments.what, ()):
        report(command, cost_of(command, arguments.store))


if __name__ == "__main__":
    main()
