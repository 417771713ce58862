"""The real command, in a process of its own, against a server that fails."""

import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from pitfalls.runs_db.labels.label_rows import list_labels
from pitfalls.taxonomy.decisive import DECISIVE
from tests.app.judged import add
from tests.children import PITFALLS_COMMAND, child
from tests.judge_replies import quoting_reply, run_text
from tests.model_server import ModelServer, Response

FAULTS = [
    Response("slow down", 429, {"Retry-After": "0.1"}),
    Response("on fire", 500),
    Response(delay=60),
    Response('{"reading": "Step 1 is'),
    Response(raw=b'{"choices": [{"mess'),
]


def start(server, *options):
    command = [*PITFALLS_COMMAND, "classify", "--judge", "gpt-4o", "--api-base", server.url, *options]
    return child(command, stderr=subprocess.PIPE)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)


def mark(request):
    return run_text(request)


@pytest.mark.slow
def test_failing_calls_and_a_kill_leave_every_run_labelled_once(store, cli):
    runs = len(add(store, 60))
    tries, answered, gate = Counter(), [], threading.Event()
    saved = store.path.with_name(f"{store.path.name}.replies")

    def script(request):
        tries[mark(request)] += 1
        dice = random.Random(f"{mark(request)} {tries[mark(request)]}")
        if len(answered) >= runs // 2 and not gate.is_set():
            return Response(delay=60)  # holds the job still, so that the kill finds no reply on the wire
        if dice.random() < 0.3 and tries[mark(request)] < 5:
            return dice.choice(FAULTS)
        answered.append(mark(request))
        return quoting_reply(request)

    def kept():
        labels = list_labels(store, everything=True).query("origin == 'judge'")
        return {path.stem.rpartition("-")[0] for path in saved.glob("*.txt")} | set(labels["run_id"])

    with ModelServer(script) as server:
        with start(server, "--concurrency", "32") as first:
            wait_until(lambda: len(answered) >= runs // 2 and len(kept()) == len(answered), first)
            first.kill()
        gate.set()
        cli("classify", "--judge", "gpt-4o", "--api-base", server.url, "--concurrency", 16, "--timeout", 4)
    labels = list_labels(store, everything=True).query("origin == 'judge'")
    assert labels.query(f"pitfall != {DECISIVE!r}").groupby("run_id").size().tolist() == [12] * runs
    assert not labels.duplicated(["run_id", "pitfall"]).any()
    assert not labels["unverified"].any()
    assert len(answered) == runs
    assert len(server.requests) > runs * 1.2


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.slow
def test_ctrl_c_keeps_the_calls_in_flight(store):
    add(store, 20)
    gate = threading.Event()
    with ModelServer(lambda r: gate.wait() and quoting_reply(r)) as server, start(server, "--concurrency", "3") as job:
        wait_until(lambda: len(server.requests) == 3, job)
        job.send_signal(signal.SIGINT)
        while "Stopping" not in job.stderr.readline():
            assert job.poll() is None
        gate.set()
        assert "the 17 runs that are left" in job.stderr.read()
        assert job.wait() == 130
    assert list_labels(store).query("origin == 'judge'")["run_id"].nunique() == len(server.requests) == 3
