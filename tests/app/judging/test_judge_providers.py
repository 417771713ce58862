"""`classify` against a server that answers as the providers do."""

import json
import threading
import time
from itertools import count

import pytest

from pitfalls import Workbench
from pitfalls.app.importing.storing import add_runs
from pitfalls.llm import client, traffic
from pitfalls.llm.litellm_calls import load_litellm
from pitfalls.runs_db.labels.label_rows import list_labels
from tests.app.judged import add, full_run
from tests.builders import REAL_DATA, step
from tests.judge_replies import reply, run_text
from tests.model_server import ModelServer, Response, answer_batch, in_turn, refusal

RECORDED = REAL_DATA / "spec" / "provider_replies.json"
PROVIDERS_OWN = {
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "gemini/gemini-2.5-flash",
    "openrouter": "openrouter/openai/gpt-4o",
    "groq": "groq/openai/gpt-oss-120b",
    "alibaba": "dashscope/qwen-plus",
}
LONG_LOG = step(output="\n".join(f"host{number} answered after {number * 7} ms" for number in range(1200)))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(client, "LONGEST_WAIT", 0.01)
    monkeypatch.setattr(client, "GRACE", 0.3)
    for provider in ("ANTHROPIC", "GEMINI", "OPENROUTER", "GROQ", "DASHSCOPE"):
        monkeypatch.setenv(f"{provider}_API_KEY", "made-up-secret")


@pytest.fixture
def classify(cli):
    """classify(server, *options) gives what the command said. It makes one call at a time, unless told otherwise."""

    def run(server, *options, judge="gpt-4o", status=0):
        command = ["classify", "--judge", judge, "--api-base", server.url, "--concurrency", 1, *options]
        return cli(*command, status=status).stderr

    return run


def judged(store):
    return list_labels(store, everything=True).query("origin == 'judge'")["run_id"].nunique()


def first(*responses):
    """A script that gives these, with None for a good reply, and then only good replies."""
    script = in_turn(*responses, None)
    return lambda request: script(request) or reply(request)


@pytest.mark.parametrize(
    ("judge", "response", "cause"),
    [
        ("gpt-4o", refusal(429, message="Empty.", code="credit_balance_exhausted"), "no credit left"),
        (PROVIDERS_OWN["anthropic"], refusal(400, message="You have reached your API usage limits."), "spending limit"),
        (PROVIDERS_OWN["gemini"], refusal(429, details=[{"violations": [{"quotaId": "CallsPerDay"}]}]), "daily quota"),
    ],
)
def test_an_account_that_is_spent_stops_the_job_at_the_first_reply(store, classify, judge, response, cause):
    add(store, 5)
    with ModelServer(in_turn(response)) as server:
        [line] = classify(server, judge=judge, status=1).splitlines()
    assert cause in line
    assert len(server.requests) == 1


def test_a_quota_that_returns_is_waited_for_and_one_that_does_not_stops_the_job(store, classify):
    add(store, 4)
    spent = refusal(429, message="Sorry.", code="insufficient_quota")
    with ModelServer(first(None, spent, spent, None, *[spent] * 50)) as server:
        assert "no credit left" in classify(server, status=1)
    assert (judged(store), len(server.requests)) == (2, 4 + 9)


def test_a_refusal_of_every_request_stops_the_job(store, classify):
    add(store, 20)
    numbers = count()
    with ModelServer(lambda _: Response(f"Not today (request r{next(numbers)}).", 400)) as server:
        [line] = classify(server, status=1).splitlines()
    assert "all failed alike" in line and "Not today" in line
    assert len({run_text(request) for request in server.requests}) == 5


def test_quick_refusals_do_not_stop_a_job_whose_first_reply_is_slow(store, classify):
    add(store, 8)

    def script(request):
        return Response(reply(request), delay=0.5) if "web0" in run_text(request) else Response("No.", 400)

    with ModelServer(script) as server:
        assert "Failed runs: 7" in classify(server, "--concurrency", 8, status=1)


def test_a_wait_is_told_at_once_with_its_cause(store, classify):
    add(store)
    held = refusal(402, {"Retry-After": "0.5"}, message="Held.", metadata={"reason": "in_flight_budget_exhausted"})
    with ModelServer(first(held)) as server:
        said = classify(server, judge=PROVIDERS_OWN["openrouter"])
    assert "Waiting 1 s to ask again: openrouter/openai/gpt-4o is at a rate limit. (Held.)" in said


def test_a_hanging_server_is_told_of_and_does_not_hold_up_a_stop(store, monkeypatch):
    monkeypatch.setattr(traffic, "SLOW_REPLY", 0.3)
    add(store, 3)
    stop = threading.Event()

    def progress(_done, _total, text):
        if "Waiting for a reply" in text:
            stop.set()

    with ModelServer(in_turn(Response(delay=200))) as server:
        outcome = Workbench(store.path).classify("gpt-4o", api_base=server.url, progress=progress, stop=stop)
    assert (outcome.interrupted, outcome.left, outcome.failed) == (True, 3, {})
    assert "may have been billed: 3" in str(outcome)


def test_calls_in_flight_outlast_the_end_of_the_budget(store, classify):
    add(store, 6)
    with ModelServer(lambda request: Response(reply(request), usage=(4000, 8000), delay=0.5)) as server:
        assert "Stopped within the budget" in classify(server, "--budget", 0.25, "--concurrency", 4)
    assert judged(store) == len(server.requests) == 2


def test_the_time_out_is_for_the_whole_call(store, classify):
    add(store)
    load_litellm()
    with ModelServer(lambda request: Response(reply(request), drips=100)) as server:
        start = time.monotonic()
        assert "tried 3 times" in classify(server, "--timeout", 0.3, status=1)
    assert time.monotonic() - start < 10  # which one reply takes


def test_a_reply_that_breaks_off_is_not_free(store, classify):
    add(store, 2)
    broken = Response("Hi", breaks_off=True)
    with ModelServer(first(None, broken, broken)) as server:
        outcome = Workbench(store.path).classify("gpt-4o", api_base=server.url, concurrency=1)
    assert "may have been billed: 2" in str(outcome)
    assert outcome.cost >= 4 * (1000 * 2.5e-6 + 100 * 1e-5)


def test_replies_that_break_off_use_up_the_budget(store, classify):
    add(store, 5)
    with ModelServer(in_turn(Response("Hi", breaks_off=True))) as server:
        assert "Stopped within the budget" in classify(server, "--budget", 0.25)
    assert len(server.requests) == 2  # each could have cost about ten cents


def test_a_crowded_server_gets_the_same_requests_again_and_fewer_at_a_time(store, classify):
    add(store, 6)
    room = threading.Semaphore(1)

    def script(request):
        if not room.acquire(blocking=False):
            return refusal(500, message="Context size has been exceeded.", type="server_error")
        time.sleep(0.1)
        room.release()
        return reply(request)

    with ModelServer(script) as server:
        classify(server, "--concurrency", 6, judge="local")
    assert len({run_text(request) for request in server.requests}) == judged(store) == 6
    assert len(server.requests) < 20


def test_one_reply_off_the_schema_does_not_cost_the_job_its_schema(store, classify):
    add(store, 2)
    off = refusal(400, message="Not JSON.", code="json_validate_failed", failed_generation="gateway: rate limit hit")
    with ModelServer(first(off)) as server:
        assert "without the" not in classify(server)
    assert all("response_format" in request for request in server.requests)


def test_a_request_that_keeps_missing_the_schema_alone_goes_without(store, classify):
    add(store, 2)
    with ModelServer(first(*[refusal(400, message="Not JSON.", code="json_validate_failed")] * 3)) as server:
        assert "asked without the schema" in classify(server)
    assert ["response_format" in request for request in server.requests] == [True, True, True, False, True]


def test_a_schema_that_is_given_up_is_said_so_and_kept_with_the_judge(store, cli, classify):
    add(store)
    with ModelServer(lambda r: Response("No json_schema here", 400) if "response_format" in r else reply(r)) as server:
        assert "local was asked without the schema" in classify(server, judge="local")
    assert "schema" in cli("judges", "--format", "csv").stdout.splitlines()[1]


@pytest.mark.parametrize(
    ("judge", "parameter", "name"),
    [
        ("gpt-4", "response_format", "schema"),  # litellm drops it without a word
        ("o3-mini", "temperature", "temperature"),
        ("openai/gemini/gemini-3.1-flash-lite", "temperature", "temperature"),
        ("Qwen/QwQ-32B", "temperature", "temperature"),
    ],
)
def test_what_is_never_sent_is_said_so_too(store, classify, judge, parameter, name):
    add(store)
    with ModelServer(reply) as server:
        assert f"asked without the {name}." in classify(server, "--context", 32000, judge=judge)
    assert parameter not in server.requests[0]


def test_a_reply_to_a_cut_prompt_gives_no_label(store, classify):
    add_runs(store, [full_run(0, LONG_LOG)])
    with ModelServer(lambda request: Response(reply(request), usage=(2050, 500))) as server:
        assert "read only 2,050 of about" in classify(server, judge="local", status=1)
    assert (judged(store), len(server.requests)) == (0, 1)


def test_a_small_cut_shows_by_a_count_that_is_a_context_size(store, classify):
    add_runs(store, [full_run(0, LONG_LOG)])
    with ModelServer(first(Response("{}", usage=(8194, 500)))) as server:
        assert "read only 8,194" in classify(server, status=1)


def test_no_price_is_never_shown_as_zero_while_a_job_waits(store, classify):
    add(store)
    with ModelServer(first(Response("Slow down.", 429, {"Retry-After": "0.4"}))) as server:
        assert "0 of 1, price unknown. Waiting" in classify(server, judge="local")


def test_text_that_takes_few_tokens_is_not_taken_for_cut(store, classify):
    add_runs(store, [full_run(0, step(output=("-" * 200 + "\n") * 300))])

    def script(request):
        tokens = load_litellm().token_counter("gpt-4", messages=request["messages"])
        return Response(reply(request), usage=(tokens, 500))

    with ModelServer(script) as server:
        assert "tokens" not in classify(server)
    assert judged(store) == 1


def test_a_count_too_low_for_any_cut_is_warned_of(store, classify):
    add(store)
    with ModelServer(lambda request: Response(reply(request), usage=(10, 500))) as server:
        assert "counted far fewer tokens" in classify(server)


@pytest.mark.parametrize(("options", "context"), [(["--context", 40000], 40000), ([], 32768)])
def test_ollama_is_asked_for_the_context(store, classify, monkeypatch, options, context):
    add_runs(store, [full_run(0, LONG_LOG)])

    def script(request):
        message = {"role": "assistant", "content": reply(request) if "messages" in request else ""}
        return Response(raw=json.dumps({"message": message, "done": True, "prompt_eval_count": 16_000}).encode())

    with ModelServer(script) as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.url)  # for litellm's look-ups of the model
        classify(server, *options, judge="ollama_chat/llama3.3")
    assert [request["options"]["num_ctx"] for request in server.requests if "messages" in request] == [context]


def test_a_batch_tells_of_two_models_a_missing_temperature_and_a_cut_prompt(store, cli, tmp_path):
    add_runs(store, [full_run(0, LONG_LOG)])
    requests, responses = tmp_path / "requests.jsonl", tmp_path / "responses.jsonl"
    said = cli("classify", "--judge", "gpt-4o", "--judge", "o3", "--write-requests", requests).stderr
    assert "one model a batch" in said and "o3 was asked without the temperature" in said
    responses.write_text("\n".join(answer_batch(requests, lambda r: Response(reply(r), usage=(2050, 500)))))
    assert "read only 2,050" in cli("classify", "--read-responses", responses, status=1).stderr


def recorded_replies():
    replies = json.loads(RECORDED.read_text("utf-8")) if RECORDED.exists() else []
    return [pytest.param(each, id=f"{number}-{each['provider']}") for number, each in enumerate(replies)]


@pytest.mark.parametrize("recorded", recorded_replies())
def test_each_recorded_reply_gets_its_right_behaviour(store, classify, monkeypatch, recorded):
    monkeypatch.setattr(traffic.Traffic, "pause", lambda *_: None)
    add_runs(store, [full_run(0, LONG_LOG)])
    response = Response(
        status=recorded["status"], headers=recorded["headers"], raw=json.dumps(recorded["body"]).encode()
    )
    right = recorded["right_behaviour"]
    if right.startswith("Stop"):
        with ModelServer(in_turn(response)) as server:
            said = classify(server, judge=PROVIDERS_OWN.get(recorded["provider"], "gpt-4o"), status=1)
        assert len(said.splitlines()) == len(server.requests) == 1
        return
    with ModelServer(first(response)) as server:
        said = classify(server)
    refused, again = server.requests[:2]
    if right.startswith("Fit"):
        assert len(run_text(again)) < len(run_text(refused))
    elif "unions" in right:
        assert "asked without the schema" in said
    else:
        assert again == refused
