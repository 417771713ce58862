"""When a run began, and the names and tags that its record gives it."""

import json
from datetime import datetime
from pathlib import Path

import pytest

import pitfalls
from tests.importers.one_run import chat, claude_session, claude_stream, otlp, said, span
from tests.importers.reading import only_run, write

START = datetime(2026, 3, 2, 9, 0)
SECONDS = 1_772_442_000
TALK = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "The disk."}]
MORE = [{"role": "user", "content": "Sure?"}, {"role": "assistant", "content": "Yes."}]
ANSWER = chat([said("user", "Why?")], said("assistant", "The disk."))
AGENT = {"gen_ai.operation.name": "invoke_agent"}


def stored_after(*files):
    study = pitfalls.open()
    for name, *records in files:
        study.import_paths(write(Path(name), *records))
    return [study.run(run_id) for run_id in study.runs()["run_id"]]


@pytest.mark.parametrize(
    "fields",
    [
        {"timestamp": "2026-03-02T10:00:00+01:00"},
        {"timestamp": "20260302_090000"},
        {"created": SECONDS},
        {"metadata": {"createdAt": SECONDS * 1000}},
        {"info": {"ts": str(SECONDS)}},
        {"response": {"created": SECONDS}},
        {"time": 12.5, "date": "2026-03-02 09:00"},
        {"startTime": "2026-03-02T09:00Z", "timestamp": "2026-03-02T09:05Z"},
    ],
)
def test_a_message_list_keeps_its_start(tmp_path, fields):
    run = only_run(write(tmp_path / "a.json", {"messages": TALK, **fields}))
    assert (run.started, run.tags) == (START, {})


@pytest.mark.parametrize("named", [{}, {"session_id": "s"}])
@pytest.mark.parametrize("overwritten", [False, True])
def test_a_conversation_that_is_logged_again_as_it_goes_on_is_one_run(store, named, overwritten):
    first = {"messages": TALK, "timestamp": SECONDS, **named}
    second = {"messages": TALK + MORE, "timestamp": SECONDS + 9, **named}
    (run,) = stored_after(("a.json", first), ("a.json", second) if overwritten else ("a.json", first, second))
    assert (run.started, run.conclusion) == (START, "Yes.")


def test_our_own_lines_take_a_timestamp_and_metadata_too(store):
    line = {"id": "a", "question": "Why?", "steps": [{"code": "top"}], "timestamp": SECONDS, "metadata": {"team": "db"}}
    ended = line | {"conclusion": "The disk.", "timestamp": SECONDS + 9}
    score = {"id": "a", "case_id": "INC-1", "recorded_score": 1, "timestamp": SECONDS + 99}
    (run,) = stored_after(("a.jsonl", line, ended), ("scores.jsonl", score))
    assert (run.started, run.tags, run.conclusion, run.recorded_score) == (START, {"team": "db"}, "The disk.", 1)


def test_the_same_talk_on_another_day_is_another_run(store):
    days = [(f"{day}.json", {"messages": TALK, "timestamp": SECONDS + day * 86400}) for day in (0, 1)]
    assert len(stored_after(*days)) == 2


def test_a_stream_has_a_start_until_its_session_gives_the_earlier_one(store):
    session = [each | {"timestamp": f"2026-03-02T09:00:{n:02}Z"} for n, each in enumerate(claude_session("s2"))]
    stream = [each | {"timestamp": "2026-03-02T09:00:07Z"} for each in claude_stream()]
    assert [run.started for run in stored_after(("stream", *stream))] == [START.replace(second=7)]
    assert [(run.started, run.cost) for run in stored_after(("session", *session))] == [(START, 0.5)]


def test_metadata_gives_tags_but_no_payload_secret_or_bookkeeping(tmp_path):
    kept = {"team": "db", "canary": True, "incident": {"id": "INC-7", "severity": 1}, "prompt": "v2"}
    secrets = {"api_key": "abc", "dbPassword": "x", "note": "sk-ant-" + "a1" * 15, "headers": {"x-user": "me"}}
    others = {"system_prompt": "Be good", "ground_truth": "db", "log": "a\nb", "long": "x" * 101, "a,b": 1}
    metadata = kept | secrets | others | {"config": "new", "latency_ms": 3, "usage": {"total": 4}, "run_id": "r"}
    run = only_run(write(tmp_path / "a", {"messages": TALK, "metadata": metadata, "tags": ["night", "region:eu"]}))
    assert (run.case_id, run.config) == ("INC-7", "new")
    assert run.tags == {
        "team": "db",
        "canary": "true",
        "incident.id": "INC-7",
        "incident.severity": "1",
        "prompt": "v2",
        "night": "true",
        "region": "eu",
    }


def test_spans_and_their_resource_give_names_and_tags_but_one_steps_do_not(tmp_path):
    root = AGENT | {"incident.id": "INC-7", "agent.config": "v2", "http.route": "/", "session.id": "s", "team": "db"}
    look_up = {"gen_ai.tool.name": "past_incidents", "incident.id": "INC-1", "pod": "db-0"}
    request = otlp(span(1, 0, root), span(2, 1, look_up), span(3, 1, ANSWER | {"metadata": {"shift": "night"}}))
    process = {"service.version": "1.4", "team": "any", "telemetry.sdk.name": "x", "service.name": "unknown_service"}
    request["resourceSpans"][0]["resource"] = {"attributes": span(0, 0, process)["attributes"]}
    run = only_run(write(tmp_path / "a", request))
    assert (run.case_id, run.config) == ("INC-7", "v2")
    assert run.tags == {"incident.id": "INC-7", "team": "db", "shift": "night", "service.version": "1.4"}


@pytest.mark.parametrize(
    "attributes",
    [
        {"metadata": {"config": "v2", "team": "db", "langgraph_step": 3}, "tag.tags": ["canary"]},
        {
            "langfuse.trace.metadata.config": "v2",
            "langfuse.observation.metadata.team": '"db"',
            "langfuse.trace.tags": ["canary"],
            "langfuse.environment": "default",
        },
        {"traceloop.association.properties.config": "v2", "team": "db", "canary": "true"},
    ],
)
def test_each_library_has_its_place_for_the_users_fields(tmp_path, attributes):
    run = only_run(write(tmp_path / "a", otlp(span(1, 0, AGENT | attributes), span(2, 1, ANSWER))))
    assert (run.config, run.tags) == ("v2", {"team": "db", "canary": "true"})


def test_langfuse_keeps_what_it_was_sent_in_metadata(tmp_path):
    sent = {"attributes": json.dumps({"incident.id": "INC-7", "llm.system": "x"}), "scope": {"name": "sdk"}}
    metadata = sent | {"resourceAttributes.service.version": "1.4", "resourceAttributes.host.name": "h"}
    call = {"id": "o", "type": "GENERATION", "startTime": "2026-03-02T09:00Z", "input": TALK[:1], "output": TALK[1]}
    trace = {"id": "t", "metadata": metadata, "tags": ["canary"], "environment": "prod", "observations": [call]}
    run = only_run(write(tmp_path / "a", trace))
    assert run.case_id == "INC-7"
    assert run.tags == {"incident.id": "INC-7", "service.version": "1.4", "environment": "prod", "canary": "true"}
