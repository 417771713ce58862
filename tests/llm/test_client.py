import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitfalls.classifiers.judge.prompt import reply_schema
from pitfalls.llm import client
from pitfalls.llm.budget import Budget, BudgetReached
from pitfalls.llm.chat import ContextOverflow, FatalModelError, Message, ModelError
from pitfalls.llm.client import ModelClient
from pitfalls.taxonomy.catalogue import PITFALLS
from tests.children import run_child
from tests.model_server import ModelServer, Response, in_turn

HELLO = [Message("user", "Hello")]
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(client, "LONGEST_WAIT", 0.01)


def answer(text="Hi", **usage):
    return Response(raw=json.dumps(Response(text).body() | {"usage": usage or None}).encode())


def test_a_reply_has_text_usage_and_the_listed_price(capfd):
    with ModelServer(in_turn(Response("Hi", usage=(1_000_000, 100_000)))) as server:
        reply = ModelClient("gpt-4o", api_base=server.url).complete(HELLO)
    assert (reply.text, reply.tokens_in, reply.tokens_out) == ("Hi", 1_000_000, 100_000)
    assert reply.cost == pytest.approx(2.50 + 1.00)
    assert capfd.readouterr() == ("", "")


def test_cached_input_costs_its_own_price():
    cached = answer(prompt_tokens=100_000, completion_tokens=1000, prompt_tokens_details={"cached_tokens": 80_000})
    with ModelServer(in_turn(cached)) as server:
        reply = ModelClient("gpt-4o", api_base=server.url).complete(HELLO)
    assert reply.cost == pytest.approx(0.02 * 2.50 + 0.08 * 1.25 + 0.001 * 10)


def test_a_gateways_own_cost_counts():
    with ModelServer(in_turn(Response("Hi", headers={"x-litellm-response-cost": "0.25"}))) as server:
        assert ModelClient("gpt-4o", api_base=server.url).complete(HELLO).cost == 0.25


def test_a_cost_in_the_usage_counts_even_for_a_model_with_no_price():
    with ModelServer(in_turn(answer(prompt_tokens=10, completion_tokens=5, cost=0.5))) as server:
        assert ModelClient("openai/lab/model", api_base=server.url).complete(HELLO).cost == 0.5


def test_the_price_is_that_of_the_model_which_answered():
    body = Response("Hi", usage=(100_000, 10_000)).body("gpt-4o-2024-05-13")
    with ModelServer(in_turn(Response(raw=json.dumps(body).encode()))) as server:
        assert ModelClient("gpt-4o", api_base=server.url).complete(HELLO).cost == pytest.approx(0.1 * 5 + 0.01 * 15)


def test_a_cost_that_is_no_number_does_not_cost_the_reply():
    with ModelServer(in_turn(Response("Hi", headers={"x-litellm-response-cost": "None"}))) as server:
        assert ModelClient("gpt-4o", api_base=server.url).complete(HELLO).text == "Hi"
    assert len(server.requests) == 1


def test_an_error_inside_a_success_goes_by_its_own_code():
    def inside(code):
        return Response(raw=json.dumps({"error": {"code": code, "message": "Sorry."}}).encode())

    with ModelServer(in_turn(*[inside(429)] * 7, "Hi", inside(402))) as server:
        model = ModelClient("local", api_base=server.url)
        assert model.complete(HELLO).text == "Hi"
        with pytest.raises(FatalModelError, match="no credit"):
            model.complete(HELLO)


def test_a_rate_limit_under_another_status_is_outlasted():
    with ModelServer(in_turn(*[Response("Rate limit exceeded upstream", 500)] * 7, "Hi")) as server:
        assert ModelClient("local", api_base=server.url).complete(HELLO).text == "Hi"


def test_tokens_that_the_server_does_not_count_are_estimated():
    with ModelServer(in_turn(answer("word " * 100))) as server:
        reply = ModelClient("gpt-4o", api_base=server.url).complete(HELLO)
    assert 50 < reply.tokens_out < 200
    assert reply.cost == pytest.approx(reply.tokens_in * 2.5e-6 + reply.tokens_out * 1e-5)


def test_thinking_is_no_part_of_the_reply():
    with ModelServer(in_turn(Response("<think>A draft.\n</think>Hi", finish_reason="length"))) as server:
        reply = ModelClient("local", api_base=server.url).complete(HELLO)
    assert (reply.text, reply.cut_off) == ("Hi", True)


@pytest.mark.parametrize("variable", ["OPENAI_API_BASE", "OPENAI_BASE_URL"])
def test_the_address_and_the_key_come_from_the_environment(variable, monkeypatch):
    with ModelServer(in_turn("Hi")) as server:
        monkeypatch.setenv(variable, f"{server.url}/")
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-secret")
        ModelClient("openai/lab/model").complete(HELLO, temperature=0)
    assert server.paths == ["/v1/chat/completions"]
    assert server.keys == ["Bearer made-up-secret"]
    assert server.requests == [
        {"model": "lab/model", "messages": [{"role": "user", "content": "Hello"}], "temperature": 0}
    ]


def test_a_query_in_the_address_stays_at_its_end():
    with ModelServer(in_turn("Hi")) as server:
        ModelClient("local", api_base=f"{server.url}?api-version=1").complete(HELLO)
    assert server.paths == ["/v1/chat/completions?api-version=1"]
    assert set(server.requests[0]) == {"model", "messages"}


def test_a_reasoning_model_of_openai_gets_its_own_name_for_the_limit():
    with ModelServer(in_turn("Hi")) as server:
        ModelClient("o3-mini", api_base=server.url, budget=Budget(5)).complete(HELLO)
    assert "max_completion_tokens" in server.requests[0] and "max_tokens" not in server.requests[0]


@pytest.mark.parametrize("name", ["my-model", "some-lab/my-model"])
def test_a_local_server_needs_no_provider_and_no_key(name, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ModelServer(in_turn("Hi")) as server:
        reply = ModelClient(name, api_base=server.url).complete(HELLO)
    assert (reply.text, reply.cost, server.requests[0]["model"]) == ("Hi", None, name)


def test_anthropic_is_asked_to_cache_the_prefix_and_gets_the_judges_schema(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-secret")
    usage = {"input_tokens": 10, "output_tokens": 5}
    body = {"id": "1", "model": "claude", "content": [{"type": "text", "text": "{}"}], "stop_reason": "end_turn"}
    with ModelServer(in_turn(Response(raw=json.dumps(body | {"usage": usage}).encode()))) as server:
        model = ModelClient("anthropic/claude-sonnet-4-5", api_base=server.url)
        reply = model.complete([Message("system", "The rubric."), *HELLO], schema=reply_schema(PITFALLS, PITFALLS))
    [request] = server.requests
    assert (reply.text, reply.tokens_in) == ("{}", 10)
    assert request["system"] == [{"type": "text", "text": "The rubric.", "cache_control": {"type": "ephemeral"}}]
    assert "symptom_as_cause" in json.dumps(request)


def test_passing_failures_are_retried(capfd):
    failures = [Response("busy", 500), Response("slow down", 429), Response(raw=b'{"choi'), Response(delay=30)]
    with ModelServer(in_turn(*failures, Response(raw=b'{"choices": []}'), "Hi")) as server:
        assert ModelClient("gpt-4o", api_base=server.url, timeout=0.5).complete(HELLO).text == "Hi"
    assert capfd.readouterr() == ("", "")


def test_retry_after_is_honoured():
    times = []
    script = in_turn(Response("slow down", 429, {"Retry-After": "0.6"}), "Hi")
    with ModelServer(lambda request: times.append(time.monotonic()) or script(request)) as server:
        ModelClient("gpt-4o", api_base=server.url).complete(HELLO)
    assert times[1] - times[0] >= 0.6


def test_rate_limits_are_outlasted_and_server_errors_are_not():
    with ModelServer(in_turn(*[Response("slow down", 429, {"Retry-After": "0"})] * 12, "Hi")) as server:
        assert ModelClient("gpt-4o", api_base=server.url).complete(HELLO).text == "Hi"
    with ModelServer(in_turn(Response("on fire", 500))) as server, pytest.raises(ModelError, match=r"on fire.*6 times"):
        ModelClient("gpt-4o", api_base=server.url).complete(HELLO)


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (Response("Incorrect API key provided: made-up-secret", 401), "key was refused"),
        (Response("The model `gpt-4o` does not exist", 404), "no such model"),
        (Response("You exceeded your current quota, please check your plan", 429), "no credit"),
    ],
)
def test_hopeless_errors_stop_at_once_and_show_no_key(response, advice, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-secret")
    with ModelServer(in_turn(response)) as server, pytest.raises(FatalModelError, match=advice) as caught:
        ModelClient("gpt-4o", api_base=server.url).complete(HELLO)
    assert len(server.requests) == 1
    assert "made-up-secret" not in str(caught.value) and "\n" not in str(caught.value)


def test_a_name_with_no_provider_is_fatal():
    with pytest.raises(FatalModelError, match="no such model"):
        ModelClient("no-model-of-this-name").complete(HELLO)


def test_a_server_that_is_down_is_fatal():
    with ModelServer(in_turn("Hi")) as server:
        pass
    with pytest.raises(FatalModelError, match="cannot be reached"):
        ModelClient("gpt-4o", api_base=server.url).complete(HELLO)


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens.",
        "Current length is 9000 while limit is 8192",
        "Invalid 'messages[1].content': string too long.",
        "The prompt (length 9000) is longer than the maximum model length of 8192.",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    ],
)
def test_an_overlong_request_is_told_apart(words):
    refusal = Response(words, 400)
    with ModelServer(in_turn(refusal)) as server, pytest.raises(ContextOverflow):
        ModelClient("gpt-4o", api_base=server.url).complete(HELLO)


@pytest.mark.parametrize(
    ("parameter", "message", "kept"),
    [
        ("temperature", "Unsupported value: 'temperature'", "response_format"),
        ("response_format", "json_schema is not supported", "temperature"),
        ("response_format", "Bad request", "temperature"),
    ],
)
def test_a_rejected_parameter_is_dropped_for_good(parameter, message, kept):
    with ModelServer(lambda request: Response(message, 400) if parameter in request else "Hi") as server:
        model = ModelClient("local", api_base=server.url)
        assert [model.complete(HELLO, schema=SCHEMA, temperature=0).text for _ in range(2)] == ["Hi", "Hi"]
    assert len(server.requests) == 3
    assert kept in server.requests[-1]


def test_calls_in_flight_cannot_pass_the_budget():
    budget = Budget(0.5)
    with ModelServer(in_turn(Response("Hi", usage=(5, 8000), delay=0.05))) as server, ThreadPoolExecutor(16) as pool:
        model = ModelClient("gpt-4o", api_base=server.url, budget=budget)
        errors = [call.exception() for call in [pool.submit(model.complete, HELLO) for _ in range(16)]]
    assert len(server.requests) == 6  # at eight cents each
    assert sum(isinstance(error, BudgetReached) for error in errors) == 10
    assert 0.48 < budget.spent <= 0.5


def test_a_budget_needs_a_price():
    with pytest.raises(FatalModelError, match="no known price"):
        ModelClient("openai/home-made", budget=Budget(1))


@pytest.mark.parametrize("name", ["openai/xai/grok-4.5", "xai/grok-4.5"])
def test_thinking_that_only_the_total_counts_is_billed_as_output(name, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "made-up-secret")
    usage = {"prompt_tokens": 4000, "completion_tokens": 500, "total_tokens": 24_500}
    usage["completion_tokens_details"] = {"reasoning_tokens": 20_000}
    body = Response("Hi").body("grok-4.5") | {"usage": usage}
    with ModelServer(in_turn(Response(raw=json.dumps(body).encode()))) as server:
        reply = ModelClient(name, api_base=server.url).complete(HELLO)
    assert reply.tokens_out == 20_500
    assert reply.cost == pytest.approx(0.004 * 2 + 0.0205 * 6)


@pytest.mark.parametrize(
    "body",
    [b"", b"<html>Sign in</html>", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 100_000, b'{"choices": [{"message": 1}]}'],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_is_no_response_is_an_error_in_one_line(body):
    with ModelServer(in_turn(Response(raw=body))) as server, pytest.raises(ModelError, match=r"\A.+6 times\)\Z"):
        ModelClient("local", api_base=server.url).complete(HELLO)


def test_an_errors_code_counts_as_much_as_its_words():
    refusal = Response(status=429, raw=b'{"error": {"message": "Sorry.", "code": "insufficient_quota"}}')
    with ModelServer(in_turn(refusal)) as server, pytest.raises(FatalModelError, match="no credit"):
        ModelClient("local", api_base=server.url).complete(HELLO)


@pytest.mark.parametrize("key", ["made-up\nsecret", "made-up-secrét"])
def test_a_key_that_no_header_can_carry_is_not_shown(key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with ModelServer(in_turn("Hi")) as server, pytest.raises(FatalModelError, match="no key has") as caught:
        ModelClient("local", api_base=server.url).complete(HELLO)
    assert "made-up" not in str(caught.value)


@pytest.mark.parametrize("address", ["127.0.0.1/v1", "http://127.0.0.1:port/v1"])
def test_an_address_that_is_none_stops_the_job(address):
    with pytest.raises(FatalModelError, match="any API base"):
        ModelClient("local", api_base=address).complete(HELLO)


def test_half_a_surrogate_pair_is_sent_as_a_question_mark():
    with ModelServer(in_turn("Hi")) as server:
        ModelClient("local", api_base=server.url).complete([Message("user", "a\ud83db")])
    assert server.requests[0]["messages"][0]["content"] == "a?b"


@pytest.mark.slow
def test_a_fresh_process_reaches_for_nothing_but_the_named_server():
    script = """import sys
def refuse_others(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in repr(arguments):
        print(event, arguments)
        raise OSError
sys.addaudithook(refuse_others)
from pitfalls.llm.client import Message, ModelClient
print(ModelClient("local", api_base=sys.argv[1]).complete([Message("user", "Hello")]).text)"""
    with ModelServer(in_turn("Hi")) as server:
        assert run_child([sys.executable, "-c", script, server.url]).stdout == "Hi\n"
