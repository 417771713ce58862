"""A large import, which several processes share."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import loky
import psutil
import pytest

from pitfalls.app.importing import file_reading, input_files
from pitfalls.app.importing.import_job import import_paths
from pitfalls.app.importing.worker_pool import WorkerPool
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.runs.run_queries import run_ids
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.views import select
from pitfalls.taxonomy.errors import PitfallsError
from tests.children import all_end, child
from tests.importers.test_registry import install
from tests.openrca_files import RAISED, Attempt, write, write_tree

# No `if __name__ == "__main__"`, as in the scripts that people write.
SCRIPT = """
import loky, signal, time
from pitfalls.app.importing.worker_pool import WorkerPool
signal.signal(signal.SIGINT, signal.default_int_handler)
loky.cpu_count = lambda: 2
print("started", flush=True)
with WorkerPool() as pool:
    for _ in pool.map(time.sleep, [0, 100, 100, 100]):
        print("working", flush=True)
"""

PLUG_IN = """
from pitfalls import Run

def claims(source):
    return source.head.startswith("MY-TRACE")

def read(sources, notes):
    yield Run(question=" ".join(source.text().split()[1] for source in sources), conclusion="db")
"""


@pytest.fixture(autouse=True)
def two_cores_and_small_tasks(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(file_reading, "FILES_IN_A_TASK", 3)
    monkeypatch.setattr(input_files, "FILES_IN_A_TASK", 3)


def process_id(_task):
    return os.getpid()


def test_only_enough_work_starts_workers():
    with WorkerPool() as pool:
        assert set(pool.map(process_id, range(3))) == {os.getpid()}
        assert os.getpid() not in set(pool.map(lambda _: os.getpid(), range(4)))


def test_workers_store_what_one_process_does(tmp_path, monkeypatch):
    attempts = [Attempt(row=n % 20, sample=n // 20, trouble=(RAISED,) * (n % 3 == 0)) for n in range(24)]
    tree = write_tree("test", *attempts)
    write("test/notes.txt", "Nothing to see.")
    for number in range(7):
        write(f"test/mine/{number}.txt", f"MY-TRACE {number}")
    install(tmp_path, monkeypatch, "my_traces", PLUG_IN)
    log_size = next(tree.rglob("*.log")).stat().st_size
    stored = []
    for cores, most_bytes in [(1, 10**9), (3, log_size)]:  # the second leaves all but the plug-in's to this process
        monkeypatch.setattr(loky, "cpu_count", lambda cores=cores: cores)
        monkeypatch.setattr(file_reading, "MOST_BYTES_FOR_A_WORKER", most_bytes)
        stored.append(import_and_read(tmp_path / f"{cores}.duckdb", tree))
    monkeypatch.setattr(file_reading, "MOST_BYTES_FOR_A_WORKER", 10**9)
    report, tables, found = import_and_read(tmp_path / "all.duckdb", tree)
    assert stored == [(report, tables, found)] * 2
    assert (report.added, len(report.skipped), len(found)) == (25, 1, 8)
    assert "0 1 2 3 4 5 6" in tables[0]


def import_and_read(store_path, tree):
    store = Store(store_path)
    report = import_paths(store, [tree])
    views = ("runs", "steps", "verdicts", "occurrences")
    tables = [select(store, f"FROM {view} ORDER BY ALL").to_csv() for view in views]
    return report, tables, run_ids(store, Filters(text="keyerror"))


def test_a_workers_death_is_a_clear_error():
    with pytest.raises(PitfallsError, match="A process that reads the files died"), WorkerPool() as pool:
        list(pool.map(os._exit, [9] * 4))


def test_a_worker_that_dies_while_it_hands_over_a_result_does_not_hang_the_import():
    class Fuse:
        def __reduce__(self):
            threading.Timer(0.002, os.kill, [os.getpid(), signal.SIGKILL]).start()
            return int, ()

    with pytest.raises(PitfallsError, match="A process that reads the files died"), WorkerPool() as pool:
        list(pool.map(lambda _: [bytes(30_000_000), Fuse()], range(8)))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_plain_script_runs_once_and_its_workers_end_with_it(ending):
    Path("script.py").write_text(SCRIPT)
    with child([sys.executable, "script.py"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        assert [script.stdout.readline(), script.stdout.readline()] == ["started\n", "working\n"]
        workers = psutil.Process(script.pid).children()
        assert len(workers) >= 2
        script.send_signal(ending)
        assert all_end(workers)
