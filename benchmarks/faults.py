"""Kills at random moments, a full disk, and eight writers at once.

    python benchmarks/faults.py FOLDER_OF_OPENRCA_RUNS [--kills 100] [--small-disk DIR]

After each fault the store must open, hold every label that was acknowledged, and hold no half-written run. Running
again must finish the job. A broken promise ends the script with an AssertionError. --small-disk names an empty folder
on a file system of about 64 MB (`mount -t tmpfs -o size=64m tmpfs DIR`), which the script fills.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from playwright.sync_api import expect

import pitfalls
from tests.browsing import free_port, launch_browser, settle, wait_for_port
from tests.judge_replies import quoting_reply
from tests.model_server import ModelServer, Response

CHANCE = random.Random(0)
WHOLE_RUNS = """SELECT run_id, steps, (SELECT count(*) FROM steps s WHERE s.run_id = r.run_id) AS stored_steps,
    (SELECT count(*) FROM labels l WHERE l.run_id = r.run_id AND origin = 'rule') AS rule_labels FROM runs r"""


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


def kill_imports(data, scratch, whole, seconds, kills):
    landed = 0
    while landed < kills:
        store = scratch / f"import-{landed}.duckdb"
        landed += kill_after(start("import", data, "--db", store), CHANCE.uniform(0.1, 1) * seconds)
        assert runs_in(store) <= whole
        pitfalls.open(store).import_paths(data)
        assert runs_in(store) == whole
        store.unlink()
    return f"import: {landed} kills"


def kill_judges(store, kills):
    judged = "SELECT run_id, count(*) AS n, count(DISTINCT pitfall) AS d FROM labels WHERE origin = 'judge' GROUP BY 1"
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
            first, second = (page.locator(f".st-key-label-{name}") for name in ("out_of_memory", "max_step_exhaustion"))
            second.get_by_role("button", name="Confirm").wait_for(timeout=90_000)
            settle(page)
            first.get_by_role("button", name="Confirm").click()
            expect(first).to_contain_text("reviewer script")
            acknowledged.add((run_id, "out_of_memory"))
            second.get_by_role("button", name="Confirm").click()
            assert kill_after(server, CHANCE.uniform(0, 0.35))  # about as long as the write takes
            if "reviewer script" in second.inner_text():
                acknowledged.add((run_id, "max_step_exhaustion"))
            page.goto("about:blank")
            stored = pitfalls.open(store).sql("SELECT run_id, pitfall FROM verdicts WHERE origin = 'human'")
            assert acknowledged <= set(stored.itertuples(index=False, name=None))
    return f"dashboard: {kills} kills, {len(acknowledged)} acknowledged labels kept"


def fill_disk(data, folder, whole):
    refused = 0
    for spare in range(0, 6_000_000, 400_000):
        store, ballast = folder / "full.duckdb", folder / "ballast"
        pitfalls.open(store).import_paths(min(data.rglob("*.log")))
        before = set(pitfalls.open(store).runs()["run_id"])
        ballast.write_bytes(bytes(max(0, shutil.disk_usage(folder).free - spare)))
        process = start("import", data, "--db", store)
        said = process.communicate()[1]
        assert process.returncode == 0 or "No space left" in said.splitlines()[-1], said
        refused += bool(process.returncode)
        ballast.unlink()
        assert before <= {row.run_id for row in runs_in(store) if row.steps == row.stored_steps}
        if process.returncode:  # one that said it had finished must have
            finish(start("import", data, "--db", store))
        assert {row[:3] for row in runs_in(store)} == {row[:3] for row in whole}
        for file in folder.iterdir():
            file.unlink()
    return f"full disk: {refused} imports stopped with one line, and finished once there was room"


def eight_writers(data, scratch, whole):
    store = scratch / "eight.duckdb"
    for process in [start("import", data, "--db", store) for _ in range(8)]:
        finish(process)
    assert runs_in(store) == whole
    sheet = scratch / "labels.csv"
    sheet.write_text("run_id,pitfall,verdict\n" + "".join(f"{row.run_id},out_of_memory,absent\n" for row in whole))
    for process in [start("labels", "import", sheet, "--reviewer", f"script-{n}", "--db", store) for n in range(8)]:
        finish(process)
    assert len(pitfalls.open(store).sql("FROM labels WHERE origin = 'human'")) == 8 * len(whole)
    return f"eight writers: {len(whole)} runs once each, and {8 * len(whole)} labels"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    third = arguments.kills // 3
    with tempfile.TemporaryDirectory() as folder:
        scratch, began = Path(folder), time.perf_counter()
        store = scratch / "whole.duckdb"
        finish(start("import", arguments.data, "--db", store))
        seconds, whole = time.perf_counter() - began, runs_in(store)
        if arguments.small_disk:
            print(fill_disk(arguments.data, arguments.small_disk, whole), flush=True)
        print(eight_writers(arguments.data, scratch, whole), flush=True)
        print(kill_imports(arguments.data, scratch, whole, seconds, arguments.kills - 2 * third), flush=True)
        print(kill_judges(store, third), flush=True)
        print(kill_dashboards(store, third), flush=True)


if __name__ == "__main__":
    main()
