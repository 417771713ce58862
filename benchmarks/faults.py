"""Kills at random moments, a full disk, and eight writers at once.

    python benchmarks/faults.py FOLDER_OF_OPENRCA_RUNS [--kills 102] [--small-disk DIR]

After each fault the store must open, hold every label and span that was acknowledged, and hold no half-written run.
No process may be left, and running again must finish the job. A broken promise ends the script with an AssertionError.
The folder must be large enough for the import to start its workers. --small-disk names an empty folder on a file
system of about 64 MB (`mount -t tmpfs -o size=64m tmpfs DIR`), which the script fills.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import duckdb
import psutil
from playwright.sync_api import expect

import pitfalls
from benchmarks.receiver import SPANS_IN_A_TRACE, requests_for, send, whole_runs
from pitfalls.taxonomy.grade import NOT_PITFALLS
from tests.browsing import free_port, launch_browser, settle, wait_for_port
from tests.children import all_end
from tests.judge_replies import quoting_reply
from tests.model_server import ModelServer, Response
from tests.releases.record import HERE, unpack
from tests.traced_agent import listening

CHANCE = random.Random(0)
CONFIRM, TAKE_BACK = "[data-action=confirm]", "[data-action=take_back]"
SPAN_RATE = 4000  # a second
WHOLE_RUNS = """SELECT run_id, steps, (SELECT count(*) FROM steps s WHERE s.run_id = r.run_id) AS stored_steps,
    (SELECT count(*) FROM labels l WHERE l.run_id = r.run_id AND origin = 'rule') AS rule_labels FROM runs r"""
RULED_TWICE = "SELECT run_id FROM labels WHERE origin = 'rule' GROUP BY run_id, pitfall HAVING count(*) > 1"


def start(*arguments):
    command = [sys.executable, "-m", "pitfalls", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    said = process.communicate()[1]
    assert process.returncode == status and "Traceback" not in said, said
    return said


def kill_after(process, seconds):
    """Whether it was still running."""
    time.sleep(seconds)
    running = process.poll() is None
    process.kill()
    process.communicate()
    return running


def runs_in(store):
    return set(pitfalls.open(store).sql(WHOLE_RUNS).itertuples(index=False))


def workers_of(process):
    """The pool's workers, once there are any."""
    while process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children()
            if workers := [child for child in children if "LokyProcess" in " ".join(child.cmdline())]:
                return workers
        time.sleep(0.02)
    raise AssertionError("the import started no workers")


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def kill_parent(process, seconds):
    """Whether it was still running."""
    time.sleep(CHANCE.uniform(0.1, 1) * seconds)
    family, running = family_of(process), process.poll() is None
    process.kill()
    assert all_end(family), "a worker outlived the import"
    process.communicate()
    return running


def kill_worker(process, seconds):
    """Whether the import still needed it."""
    workers = workers_of(process)
    time.sleep(CHANCE.uniform(0, 0.5) * seconds)
    family = family_of(process)
    with suppress(psutil.NoSuchProcess):
        CHANCE.choice(workers).kill()
    said = process.communicate(timeout=60 + 10 * seconds)[1]
    assert "Traceback" not in said, said
    assert process.returncode == 0 or "run the import again" in said.splitlines()[-1], said
    assert all_end(family), "a worker outlived the import"
    return bool(process.returncode)


def kill_imports(data, scratch, whole, seconds, kills, kill):
    landed = 0
    while landed < kills:
        store = scratch / "import.duckdb"
        process = start("import", data, "--db", store)
        landed += kill(process, seconds)
        assert runs_in(store) <= whole
        if process.returncode:  # one that said it had finished must have
            pitfalls.open(store).import_paths(data)
        assert runs_in(store) == whole
        store.unlink()
    return f"import, {kill.__name__}: {landed} kills"


def send_once(url, requests):
    """Those that were not acknowledged. Only they are sent again, so a lost span leaves a run short."""
    acknowledged = send(url, requests, SPAN_RATE)
    return [request for position, request in enumerate(requests) if position not in acknowledged]


def finish_receiving(server, url, waiting):
    assert not send_once(url, waiting)
    server.terminate()
    return finish(server)


def kill_receivers(scratch, kills):
    store, at_a_time = scratch / "received.duckdb", 3
    spans = 1000 * kills
    waiting = requests_for(spans, "sent")
    for _ in range(kills):
        with listening(store) as (server, url), ThreadPoolExecutor(1) as sender:
            refused = sender.submit(send_once, url, waiting[:at_a_time])
            time.sleep(CHANCE.uniform(0, CHANCE.choice([0.4, 3])))  # while it takes spans, or while it imports them
            family = family_of(server)
            server.kill()
            waiting[:at_a_time] = refused.result()
            assert all_end(family), "a worker outlived the receiver"
        assert all(row.steps == row.stored_steps for row in runs_in(store))
    with listening(store) as (server, url):
        finish_receiving(server, url, waiting)
    assert whole_runs(store, "sent") == len(runs_in(store)) == spans // SPANS_IN_A_TRACE
    return f"receiver: {kills} kills, {spans} spans in whole runs"


def old_store(folder):
    """One that the first release wrote, with something in every table."""
    return unpack(HERE / "format-1-full.duckdb.gz", folder / "old.duckdb")


def rows_in(database):
    """Of the file as it is, which is not migrated by this."""
    with duckdb.connect(database, read_only=True) as db:
        tables = [name for (name,) in db.sql("SELECT table_name FROM duckdb_tables()").fetchall()]
        return {name: sorted(map(repr, db.table(name).fetchall())) for name in tables}


def before_and_after_migration(scratch):
    store = old_store(scratch)
    before = rows_in(store)
    pitfalls.open(store)
    after = rows_in(store)
    empty(scratch, "old.*")
    return before, after


def check_migration(store, before, after):
    """The store is all old or all new, and so is what is called its backup. Opening it finishes the job."""
    backup = Path(f"{store}.format-1.bak")
    assert rows_in(store) in (before, after)
    assert not backup.exists() or rows_in(backup) == before
    pitfalls.open(store)
    assert (rows_in(backup), rows_in(store)) == (before, after)
    empty(store.parent, "old.*")


def kill_migrations(scratch, kills):
    before, after = before_and_after_migration(scratch)
    seconds, landed = None, 0
    while landed < kills:
        store = old_store(scratch)
        first_file = store.stat().st_ino
        process = start("runs", "--db", store)
        while not any(scratch.glob("old.*.bak*")):
            assert process.poll() is None
            time.sleep(0.001)
        if seconds is None:  # the first time only shows how long it takes
            began = time.perf_counter()
            while store.stat().st_ino == first_file:
                time.sleep(0.001)
            seconds = time.perf_counter() - began
            finish(process)
        else:
            kill_after(process, CHANCE.uniform(0, 1.1) * seconds)
            landed += store.stat().st_ino == first_file
        check_migration(store, before, after)
    return f"migration: {landed} kills"


def empty(folder, pattern="*"):
    for path in folder.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def fill_up(folder, spare):
    """The file that takes all but `spare` bytes."""
    ballast = folder / "ballast"
    ballast.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - spare)))
    return ballast


def stops_for_room(process):
    said = process.communicate()[1]
    assert "Traceback" not in said, said
    assert process.returncode == 0 or "No space left" in said.splitlines()[-1], said
    return bool(process.returncode)


def kill_judges(store, kills):
    judged = f"""SELECT run_id, count(*) AS n, count(DISTINCT pitfall) AS d FROM labels
        WHERE origin = 'judge' AND pitfall NOT IN {NOT_PITFALLS} GROUP BY 1"""
    with ModelServer(lambda request: Response(quoting_reply(request), delay=0.25)) as server:
        command = ("classify", "--judge", "openai/judge", "--api-base", server.url, "--db", store)
        before = set()
        for _ in range(kills):
            asked, process = len(server.requests), start(*command, "--concurrency", 1)
            while len(server.requests) == asked and process.poll() is None:
                time.sleep(0.02)
            assert kill_after(process, CHANCE.uniform(0, 2.5))
            after = set(pitfalls.open(store).sql(judged).itertuples(index=False))
            assert before <= after and all(row.n == row.d == 12 for row in after)
            before = after
        finish(start(*command))
        table = pitfalls.open(store).sql(judged)
        assert len(table) == (pitfalls.open(store).runs()["steps"] > 0).sum() and set(table["n"]) == {12}
        return f"judge: {kills} kills, {len(table)} runs labelled once each, with {len(server.requests)} calls"


def kill_dashboards(store, kills):
    ids, acknowledged = list(pitfalls.open(store).runs().query("steps > 0")["run_id"]), set()
    with launch_browser() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        for run_id in CHANCE.sample(ids, kills):
            port = free_port()
            server = start("ui", "--db", store, "--port", port)
            wait_for_port(port, server)
            page.context.add_cookies(
                [{"name": "pitfalls_reviewer", "value": "script", "url": f"http://127.0.0.1:{port}"}]
            )
            page.goto(f"http://127.0.0.1:{port}/runs?run={run_id}")
            first, second = (page.locator(f"[data-label={name}]") for name in ("out_of_memory", "max_step_exhaustion"))
            second.wait_for(state="attached", timeout=90_000)
            settle(page)
            first.locator(CONFIRM).dispatch_event("click")  # it may be folded away
            expect(first.locator(TAKE_BACK)).to_be_attached()
            acknowledged.add((run_id, "out_of_memory"))
            second.locator(CONFIRM).dispatch_event("click")
            assert kill_after(server, CHANCE.uniform(0, 0.35))  # about as long as the write takes
            if second.locator(TAKE_BACK).count():
                acknowledged.add((run_id, "max_step_exhaustion"))
            page.goto("about:blank")
            stored = pitfalls.open(store).sql("SELECT run_id, pitfall FROM verdicts WHERE origin = 'human'")
            assert acknowledged <= set(stored.itertuples(index=False, name=None))
    return f"dashboard: {kills} kills, {len(acknowledged)} acknowledged labels kept"


def fill_disk_of_import(data, folder, whole):
    refused = 0
    for spare in range(0, 6_000_000, 750_000):
        store = folder / "full.duckdb"
        pitfalls.open(store).import_paths(min(data.rglob("*.log")))
        before = set(pitfalls.open(store).runs()["run_id"])
        ballast = fill_up(folder, spare)
        stopped = stops_for_room(start("import", data, "--db", store))
        refused += stopped
        ballast.unlink()
        assert before <= {row.run_id for row in runs_in(store) if row.steps == row.stored_steps}
        if stopped:  # one that said it had finished must have
            finish(start("import", data, "--db", store))
        assert {row[:3] for row in runs_in(store)} == {row[:3] for row in whole}
        empty(folder)
    return f"full disk: {refused} imports stopped with one line, and finished once there was room"


def fill_disk_of_receiver(folder):
    spans, refused = 3000, 0
    requests = requests_for(spans, "sent")
    for spare in range(0, 15_000_000, 3_000_000):
        store = folder / "full.duckdb"
        with listening(store) as (server, url):
            ballast = fill_up(folder, spare)
            waiting = send_once(url, requests)
            refused += len(waiting)
            time.sleep(4)  # for it to try importing what it took
            ballast.unlink()
            finish_receiving(server, url, waiting)
        assert whole_runs(store, "sent") == len(runs_in(store)) == spans // SPANS_IN_A_TRACE
        empty(folder)
    return f"full disk: the receiver refused {refused} requests, and lost none that it took"


def fill_disk_of_migration(folder):
    before, after = before_and_after_migration(folder)
    refused = 0
    for copies in (0, 0.5, 1, 1.5, 2, 2.02, 2.2, 2.5, 3, 4):  # of the store, that there is room for
        store = old_store(folder)
        ballast = fill_up(folder, int(copies * store.stat().st_size))
        refused += stops_for_room(start("runs", "--db", store))
        ballast.unlink()
        check_migration(store, before, after)
    return f"full disk: {refused} migrations stopped with one line, and finished once there was room"


def eight_writers(data, scratch, whole):
    """Seven imports with their pools and a receiver, on a store that one of them has to migrate first."""
    before, _ = before_and_after_migration(scratch)
    store, spans = old_store(scratch), 3000
    requests = requests_for(spans, "sent")
    imports = [start("import", data, "--db", store) for _ in range(7)]
    with listening(store) as (server, url):
        finish_receiving(server, url, requests)
    for process in imports:
        finish(process)
    assert rows_in(f"{store}.format-1.bak") == before
    assert {row[:3] for row in whole} <= {row[:3] for row in runs_in(store)}  # its own pitfall adds to the labels
    assert not {row.run_id for row in whole} & set(pitfalls.open(store).sql(RULED_TWICE)["run_id"])
    assert whole_runs(store, "sent") == spans // SPANS_IN_A_TRACE
    assert len(runs_in(store)) == len(before["runs"]) + len(whole) + spans // SPANS_IN_A_TRACE

    sheet = scratch / "labels.csv"
    sheet.write_text("run_id,pitfall,verdict\n" + "".join(f"{row.run_id},out_of_memory,absent\n" for row in whole))
    for process in [start("labels", "import", sheet, "--reviewer", f"script-{n}", "--db", store) for n in range(8)]:
        finish(process)
    assert len(pitfalls.open(store).sql("FROM labels WHERE author LIKE 'script-%'")) == 8 * len(whole)
    empty(scratch, "old.*")
    return f"eight writers: one migration, each run once, and {8 * len(whole)} labels"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--kills", type=int, default=102, help="shared among six victims")
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    data, kills = arguments.data, arguments.kills // 6
    with tempfile.TemporaryDirectory() as folder:
        scratch, began = Path(folder), time.perf_counter()
        store = scratch / "whole.duckdb"
        finish(start("import", data, "--db", store))
        seconds, whole = time.perf_counter() - began, runs_in(store)
        if arguments.small_disk:
            print(fill_disk_of_migration(arguments.small_disk), flush=True)
            print(fill_disk_of_receiver(arguments.small_disk), flush=True)
            print(fill_disk_of_import(data, arguments.small_disk, whole), flush=True)
        print(eight_writers(data, scratch, whole), flush=True)
        for kill in (kill_worker, kill_parent):
            print(kill_imports(data, scratch, whole, seconds, kills, kill), flush=True)
        print(kill_receivers(scratch, kills), flush=True)
        print(kill_migrations(scratch, kills), flush=True)
        print(kill_judges(store, kills), flush=True)
        print(kill_dashboards(store, kills), flush=True)


if __name__ == "__main__":
    main()
