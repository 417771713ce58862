"""The manual's page on an agent on call, lived as it is typed. Only the ports differ."""

import re
import shlex
import signal
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import pitfalls
from tests.browsing import free_port, wait_for_port
from tests.builders import csv_rows
from tests.judge_replies import graded, lost_at, present, reply, run_text
from tests.model_server import ModelServer
from tests.traced_agent import eventually, investigate, listening, provider_with

PAGE = (Path(__file__).parents[3] / "docs/on-call.md").read_text("utf-8")
RIGHT, WRONG = "The cache evicted its keys after a deploy.", "The database ran out of connections."
HOUR = 3600


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def judge(request):
    if WRONG in run_text(request):
        lost = lost_at("cache 99%", pitfall="symptom_as_cause")
        return reply(request, decisive=lost, grade=graded("wrong", WRONG), symptom_as_cause=present("cache 99%"))
    return reply(request, grade=graded("right", RIGHT))


def incidents():
    """(name, config, start, is right). v1 gets 5 of 16 in the week before, and v2 12 of 15 in this one."""
    now = time.time()
    earlier = [(f"INC-{n}", "v1", now - (14 * 24 - 2 - 10 * n) * HOUR, n < 5) for n in range(16)]
    return earlier + [(f"INC-{20 + n}", "v2", now - (7 * 24 - 2 - 10 * n) * HOUR, n < 12) for n in range(15)]


@pytest.mark.slow
@pytest.mark.long
def test_a_week_on_call(store, cli, monkeypatch):
    study, week = pitfalls.open(), incidents()
    (start,), later = ([shlex.split(line)[1:] for line in block.splitlines()] for block in blocks("sh"))
    assert start == ["ui", "--listen", "4318"]
    port = free_port()
    with listening(store.path, "ui", "--port", port) as (server, url):
        exporter = OTLPSpanExporter(url, compression=Compression.Gzip)
        agent = provider_with(BatchSpanProcessor(exporter, max_export_batch_size=7), **{"service.version": "1.4"})
        for name, config, began, is_right in week:
            investigate(agent, name, began=began, config=config, answer=RIGHT if is_right else WRONG)
        investigate(agent, "INC-99", config="v2")
        agent.shutdown()
        exec(blocks("python")[0].replace("http://127.0.0.1:4318/v1/traces", url), {})
        eventually(lambda: Counter(study.runs()["ending"]) == {"answered": 33})
        wait_for_port(port, server)
        assert httpx.get(f"http://127.0.0.1:{port}/_stcore/health").is_success
        server.send_signal(signal.SIGINT)
        said = server.communicate()[1]
        assert server.returncode == 0 and "Traceback" not in said, said
    assert set(study.runs()["outcome"]) == {"unscored"}
    assert len(study.runs(tags={"service.version": "1.4"})) == 32

    rows = [f"{name},A deploy halved the cache's memory\n" for name, *_ in week]
    Path("postmortems.csv").write_text(blocks("csv")[0] + "".join(rows) + "INC-99,TBD\n")
    with ModelServer(judge) as model:
        monkeypatch.setenv("OPENAI_API_BASE", model.url)
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        for command in later:
            cli(*command)

    scored = [(began, is_right) for _, _, began, is_right in week] + [(time.time(), True)]
    by_week = {}
    for began, is_right in scored:
        day = datetime.fromtimestamp(began, UTC).date()
        by_week.setdefault(str(day - timedelta(days=day.weekday())), []).append(is_right)
    trend = {row["week"]: float(row["strict"]) for row in csv_rows(cli(*later[2], "--format", "csv"))}
    assert trend == pytest.approx({monday: sum(rights) / len(rights) for monday, rights in by_week.items()}, abs=1e-3)

    accuracy = csv_rows(cli(*later[3], "--format", "csv"))[0]
    assert [accuracy[name] for name in ("test", "cases_a", "cases_b", "change")] == ["unpaired", "16", "16", "better"]
    assert float(accuracy["p"]) == pytest.approx(0.0113, abs=0.0001)  # scipy's fisher_exact for 5 and 13 of 16
    note = Path("week.md").read_text("utf-8")
    assert "81%, 13 of 16 scored runs" in note and "it was 31% (5 of 16)" in note
    assert "Symptom as cause (3)" in note and "1 for their truth" in note
