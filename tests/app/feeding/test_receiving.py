"""`--listen` and `--watch`, with a real server on loopback."""

import gzip
import json
import os
import random
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

import pitfalls
from pitfalls.app.feed_workbench import FeedWorkbench
from pitfalls.app.feeding import feeds, receiver
from pitfalls.app.feeding.feed_plan import FeedPlan
from pitfalls.app.feeding.inbox import Inbox
from pitfalls.app.feeding.otlp_requests import spans_in_json, spans_in_protobuf
from pitfalls.app.importing.import_options import ImportOptions
from pitfalls.runs_db.labels.label_rows import add_labels
from tests.browsing import free_port
from tests.builders import a_label
from tests.importers.one_run import chat, genai, otlp, said, span
from tests.importers.reading import only_run, write
from tests.importers.test_fuzzing import ROUNDS, damaged, mutated
from tests.traced_agent import PROTOBUF, eventually, listening, request_of, spans_of

JSON = {"Content-Type": "application/json"}
KEY = "sk-ant-" + "a1" * 15


@pytest.fixture
def study(store):
    return pitfalls.open(store.path)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(feeds.WatchedFiles, "pause", 0.02)


@contextmanager
def receiving(said=None, token=None, **options):
    """Gives a function that posts to the receiver. All is imported when the block has ended."""
    port = free_port()
    hear = (said if said is not None else []).append
    with (
        FeedWorkbench().feeding(FeedPlan(listen=port, token=token), hear, None, **options),
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as http,
    ):
        yield lambda body, headers=PROTOBUF, path="/v1/traces": http.post(path, content=body, headers=headers)


@contextmanager
def rounds(store, **options):
    """Gives a function that puts spans in an inbox, and runs one round of its feed."""
    inbox = Inbox(store.path, "otlp")

    def feed(spans):
        inbox.put(spans)
        return list(feeds.ReceivedSpans(store, inbox, ImportOptions(**options)).round())

    with inbox.held():
        yield feed


def all_runs(study):
    return [study.run(run_id) for run_id in study.runs()["run_id"]]


def in_the_inbox(store):
    return list(Path(f"{store.path}.inbox").rglob("*.*"))


def test_json_in_pieces_gives_the_run_that_its_file_gives(study, tmp_path):
    with receiving() as post:
        for request in genai():
            answer = post(gzip.compress(json.dumps(request).encode()), JSON | {"Content-Encoding": "gzip"})
            assert (answer.status_code, answer.json()) == (200, {})
    (run,) = all_runs(study)
    of_file = only_run(write(tmp_path / "file", *genai()))
    assert (run.id, run.steps, run.conclusion) == (of_file.id, of_file.steps, of_file.conclusion)
    assert run.source == f"otlp/{'a' * 32}.jsonl"


@pytest.mark.parametrize("seed", range(3))
def test_a_trace_is_one_run_in_whatever_order_its_spans_come(store, study, tmp_path, seed):
    spans = spans_in_protobuf(request_of(spans_of("INC-1", looks=2, config="v2")))
    whole = only_run(write(tmp_path / "whole", *(each.record for each in spans)))
    if seed:
        random.Random(seed).shuffle(spans)
    with rounds(store, config="stand-in") as feed:
        feed(spans[:-1] if seed == 0 else spans[:3])
        add_labels(store, [a_label(whole.id, "symptom_as_cause", origin="human", author="ann")])
        feed(spans[2:])
    (run,) = all_runs(study)
    assert replace(run, source="", domain="") == replace(whole, source="")
    assert (run.case_id, run.config) == ("INC-1", "v2")
    assert len(study.sql("SELECT * FROM labels WHERE author = 'ann'")) == 1


def test_a_call_that_is_traced_twice_counts_once_when_the_span_between_comes(store, study):
    tool = {"gen_ai.tool.name": "bash", "output.value": "cache 99%"}
    client, link, server = span(1, 9, tool), span(2, 1, {"http.method": "POST"}), span(3, 2, tool)
    with rounds(store) as feed:
        for spans, steps in (([client, server], 2), ([link], 1)):
            feed(spans_in_json(json.dumps(otlp(*spans)).encode()))
            assert [len(run.steps) for run in all_runs(study)] == [steps]


def test_a_round_reads_only_what_grew_and_old_files_go_without_harm(store, study):
    old = spans_in_protobuf(request_of(spans_of("INC-1")))
    with rounds(store) as feed:
        feed(old)
    before = all_runs(study)
    os.utime(*in_the_inbox(store), (0, 0))
    with rounds(store) as feed:
        assert [report.runs for report in feed(spans_in_protobuf(request_of(spans_of("INC-2"))))] == [1]
        assert len(in_the_inbox(store)) == 1 and feed([]) == []
        feed(old[:2])  # sent again, days later
    assert study.run(before[0].id) == before[0]


def test_a_trace_that_trips_a_reader_holds_no_other_back(store, study, monkeypatch):
    spans = spans_in_protobuf(request_of(spans_of("INC-1", "INC-2", "INC-3")))
    import_files = feeds.import_files

    def tripping(store, files, *others, **options):
        assert not any(spans[0].trace in file.name for file in files)
        return import_files(store, files, *others, **options)

    monkeypatch.setattr(feeds, "import_files", tripping)
    with rounds(store) as feed:
        assert sum(len(report.skipped) for report in feed(spans)) == 1
    assert sorted(study.runs()["case_id"]) == ["INC-2", "INC-3"]


def test_no_secret_reaches_the_disk_and_an_id_is_no_path(store, study):
    answer = chat([said("user", f'Why?\n{KEY} "password": 12345678')], said("assistant", "The disk \ud83d."))
    headers = {"api_key": "abcdefgh12345678x", "http.request.header.authorization": ["Basic dXNlcjpwYXNzd29yZA=="]}
    request = otlp(span(1, 0, answer | headers, trace="../../x"))
    with rounds(store) as feed:
        feed(spans_in_json(json.dumps(request).encode()))
    (file,) = in_the_inbox(store)
    assert not any(secret in file.read_text() for secret in (KEY, "12345678", "dXNlcjpw"))
    assert Path(f"{store.path}.inbox").stat().st_mode & 0o077 == 0
    assert all_runs(study)[0].question == 'Why?\n[masked] "password": [masked]'


def test_bad_requests_are_refused_and_each_kind_is_told_once(store, study, monkeypatch):
    monkeypatch.setattr(receiver, "_MOST_BYTES", 200_000)
    good, zipped, said = request_of(spans_of("INC-1")), PROTOBUF | {"Content-Encoding": "gzip"}, []
    refusals = [
        (400, b"\xff\xff", PROTOBUF),
        (400, b"{", JSON),
        (400, b"[]", JSON),
        (400, b"[" * 100_000, JSON),
        (400, json.dumps(otlp(span(1, 0, {}, trace=""))), JSON),
        (400, gzip.compress(good)[:-9], zipped),
        (403, good, PROTOBUF | {"Host": "elsewhere.example"}),
        (413, bytes(200_001), PROTOBUF),
        (413, gzip.compress(bytes(200_001)), zipped),
        (415, good, {"Content-Type": "text/plain"}),
        (415, good, PROTOBUF | {"Content-Encoding": "br"}),
    ]
    with receiving(said) as post:
        assert [post(body, headers).status_code for _, body, headers in refusals] == [each[0] for each in refusals]
        assert post(good, path="/v1/logs").status_code == 404
        assert post(b"").status_code == post(iter([good[:9], good[9:]])).status_code == 200
        eventually(lambda: len(study.runs()) == 1)
        shutil.rmtree(f"{store.path}.inbox/otlp/batches")
        assert post(good).status_code == 503
    assert sum("larger than" in line for line in said) == 1


def test_a_mutated_request_is_taken_or_refused(store):
    rng, protobuf, said = random.Random(0), request_of(spans_of("INC-1")), []
    statuses = set()
    with receiving(said) as post:
        for _ in range(ROUNDS):
            statuses.add(post(damaged(protobuf, rng)).status_code)
            statuses.add(post(mutated([rng.choice(genai())], rng), JSON).status_code)
    assert statuses == {200, 400}
    assert not [line for line in said if "fault of its own" in line]


def test_a_token_is_needed_once_it_is_given_and_beyond_loopback(study, cli):
    body = request_of(spans_of("INC-1"))
    with receiving(token="open sesame") as post:
        assert post(body).status_code == post(body, PROTOBUF | {"Authorization": "Bearer no"}).status_code == 401
        assert post(body, PROTOBUF | {"Authorization": "Bearer open sesame", "Host": "rca"}).status_code == 200
        assert "Another process is feeding" in cli("import", "--listen", free_port(), status=1).stderr
    assert len(study.runs()) == 1
    assert "give senders a token" in cli("import", "--listen", free_port(), "--host", "0.0.0.0", status=1).stderr


@pytest.mark.slow
def test_a_kill_under_load_loses_no_span_that_was_acknowledged(store, study):
    spans = spans_of(*(f"INC-{n}" for n in range(40)), looks=4)
    random.Random(0).shuffle(spans)
    waiting = [spans[start : start + 2] for start in range(0, len(spans), 2)]
    acknowledged = []
    enough = threading.Event()

    def send(http, url, piece):
        with suppress(httpx.TransportError):
            assert http.post(url, content=request_of(piece), headers=PROTOBUF).status_code == 200
            acknowledged.append(piece)
        if len(acknowledged) >= 100:
            enough.set()

    for ending in (signal.SIGKILL, signal.SIGTERM):  # only what was not acknowledged is sent again
        with listening(store.path) as (server, url), httpx.Client() as http:
            with ThreadPoolExecutor(4) as senders:
                for piece in [piece for piece in waiting if piece not in acknowledged]:
                    senders.submit(send, http, url, piece)
                if ending is signal.SIGKILL:
                    enough.wait(60)
                    server.kill()
            server.send_signal(ending)
            assert server.wait() == (0 if ending is signal.SIGTERM else -ending)
    whole = study.sql("SELECT * FROM runs WHERE ending = 'answered' AND tokens_in = 50 AND case_id LIKE 'INC-%'")
    assert len(whole) == len(study.runs()) == 40
    assert sum(len(file.read_text().splitlines()) for file in in_the_inbox(store)) == len(spans)


def test_watching_takes_files_and_the_sheet_as_they_come(study, tmp_path):
    """The store lies in the watched folder, and its own changes are no news."""
    requests, sheet, said = genai()[::-1], tmp_path / "truth.csv", []
    sheet.write_text("case_id,component\nother,db\n")
    with FeedWorkbench().feeding(FeedPlan(paths=[tmp_path], watch=True), said.append, None, truth=sheet):
        file = write(tmp_path / "new/spans.jsonl", *requests[1:4])
        with file.open("a") as text:
            text.write(json.dumps(requests[4])[:99])
        eventually(lambda: list(study.runs()["ending"]) == ["unfinished"])
        write(file, *requests[1:])
        write(tmp_path / "root.jsonl", requests[0])
        eventually(lambda: list(study.runs()["ending"]) == ["answered"])
        sheet.write_text(f"run_id,score\n{study.runs()['run_id'][0]},1\n")
        eventually(lambda: list(study.runs()["outcome"]) == ["right"])
    assert sum("1 run added" in line for line in said) == 1


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["--watch"], 2, "Name the file or folder"),
        (["--watch", "missing"], 1, "missing: No such file"),
        (["--watch", ".", "--dry-run"], 2, "--dry-run is for files"),
    ],
)
def test_what_cannot_be_fed_is_said(store, cli, words, status, complaint):
    assert complaint in cli("import", *words, status=status).stderr
