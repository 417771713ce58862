"""`import --from`, through the makers' clients, against servers on loopback."""

import os
import sys
import time
from collections import Counter
from datetime import timedelta

import httpx
import pytest

import pitfalls
from pitfalls.app.feeding import langfuse_server, phoenix_server, pulling
from tests.traced_agent import PROTOBUF, eventually, request_of, spans_of
from tests.tracing_servers import Langfuse, Phoenix, real_phoenix

LONG_AGO = timedelta(hours=5)
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def no_other_server(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PHOENIX_", "LANGFUSE_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PHOENIX_DISCOVER_CONFIG", "false")


@pytest.fixture(params=[Langfuse, Phoenix])
def server(request, monkeypatch, store):
    monkeypatch.setattr(pulling, "_FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(phoenix_server, "_PAGE", 5)
    monkeypatch.setattr(langfuse_server, "_TRACES_AT_ONCE", 2)
    with request.param() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def pull(cli, server):
    return lambda status=0: cli("import", "--from", type(server).__name__.lower(), status=status).stderr


def whole_runs():
    """How often each incident is in the store. Every run must have all its spans."""
    runs = pitfalls.open().sql("SELECT case_id, ending, tokens_in, steps FROM runs")
    assert runs.drop(columns="case_id").drop_duplicates().values.tolist() == [["answered", 20, 1]]
    return Counter(runs["case_id"])


def test_a_pull_takes_only_what_is_new_through_limits_and_breaks(server, pull):
    server.fault = lambda number: {1: 429, 2: "break", 3: 503}.get(number % 7)
    half_way = spans_of("INC-3", began=time.time() - 2 * DAY)
    server.add(spans_of("INC-1", "INC-2", began=time.time() - 90 * DAY) + half_way[:2], LONG_AGO)
    assert "3 added" in pull()
    assert "Nothing is new" in pull()
    server.add(half_way[2:] + spans_of("INC-4", began=time.time() - 9 * DAY))
    assert "Found 2 runs: 1 added, 1 completed" in pull()
    assert whole_runs() == Counter(["INC-1", "INC-2", "INC-3", "INC-4"])


def test_a_pull_that_fails_half_way_loses_and_doubles_nothing(server, pull):
    incidents = [f"INC-{n}" for n in range(5)]
    for incident in incidents:
        server.add(spans_of(incident), LONG_AGO)
    last_good = 9 if isinstance(server, Langfuse) else 2
    server.fault = lambda number: "break" if number > last_good else None
    assert "The next pull gets what this one missed" in pull(status=1)
    assert 0 < len(pitfalls.open().runs()) < 5
    server.fault = lambda number: None
    pull()
    assert whole_runs() == Counter(incidents)


def test_wrong_keys_and_addresses_are_named(server, pull, monkeypatch):
    server.fault = lambda number: "html"
    assert "Check the address" in pull(status=1)
    server.fault = lambda number: None
    for name in ("LANGFUSE_SECRET_KEY", "PHOENIX_API_KEY"):
        monkeypatch.setenv(name, "mistyped")
    said = pull(status=1)
    assert "401 Unauthorized. Check " in said and "_KEY" in said and "mistyped" not in said
    monkeypatch.setitem(sys.modules, f"pitfalls.app.feeding.{type(server).__name__.lower()}_server", None)
    assert 'pip install ".[' in pull(status=1)


@pytest.mark.real_phoenix
@pytest.mark.skipif("PITFALLS_TEST_PHOENIX" not in os.environ, reason="no Phoenix server is installed")
def test_a_real_phoenix(store, cli, monkeypatch, tmp_path):
    with real_phoenix(os.environ["PITFALLS_TEST_PHOENIX"], tmp_path) as url:
        monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", url)
        sent = []

        def send(spans):
            sent.extend(spans)
            httpx.post(f"{url}/v1/traces", content=request_of(spans), headers=PROTOBUF).raise_for_status()
            listed = f"{url}/v1/projects/default/spans?limit=1000"
            eventually(lambda: len(httpx.get(listed).json()["data"]) == len(sent))

        incidents = [f"INC-{n}" for n in range(60)]
        half_way = spans_of("INC-slow", metadata='{"team": "db", "config": "v2"}', **{"tag.tags": ["night"]})
        send(spans_of(*incidents) + half_way[:2])
        assert "61 added" in cli("import", "--from", "phoenix").stderr
        assert "Nothing is new" in cli("import", "--from", "phoenix").stderr
        send(half_way[2:] + spans_of("INC-late", began=time.time() - 90 * DAY))
        assert "Found 2 runs: 1 added, 1 completed" in cli("import", "--from", "phoenix").stderr
    assert whole_runs() == Counter([*incidents, "INC-slow", "INC-late"])
    study = pitfalls.open()
    run = study.run(study.runs(config="v2")["run_id"][0])
    assert (run.tags, run.steps[0].output) == ({"incident.id": "INC-slow", "team": "db", "night": "true"}, "cache 99%")
