"""`classify` against llama.cpp's real server. A tiny model's verdicts mean nothing: the protocol is the test.

It needs `llama-server` on the PATH, and HuggingFaceTB/SmolLM2-135M-Instruct as a GGUF file. It takes minutes:

    PITFALLS_TEST_GGUF=smollm2-135m-instruct-q8_0.gguf pytest -m llama
"""

import json
import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from pitfalls.llm.chat import ContextOverflow, Message
from pitfalls.llm.client import ModelClient
from pitfalls.runs_db.labels.label_rows import list_labels
from pitfalls.taxonomy.catalogue import PITFALLS
from tests.app.judged import add
from tests.children import PITFALLS_COMMAND, child
from tests.judge_replies import run_text
from tests.model_server import ModelServer, Response

MODEL = Path(os.environ.get("PITFALLS_TEST_GGUF", "")).resolve()
SERVER = shutil.which("llama-server")
# Left to itself so small a model never ends a text or a list. These are its tokens for `",`, ` [],` and `abs`.
BE_BRIEF = {"logit_bias": [[1002, 40], [15261, 30], [7366, 20]], "max_tokens": 500}
# One request fits into the context that the four slots share, and two do not.
SLOTS = ["--ctx-size", 6144, "--parallel", 4, "--kv-unified"]
QUICK_ON_ANY_CPU = ["--threads", 1, "--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]

pytestmark = [
    pytest.mark.llama,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(not (SERVER and MODEL.is_file()), reason="needs llama-server and PITFALLS_TEST_GGUF"),
]


@pytest.fixture
def address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [SERVER, "--model", MODEL, "--host", "127.0.0.1", "--port", port, *SLOTS, *QUICK_ON_ANY_CPU]
    with (tmp_path / "server.log").open("w") as log, child(command, stdout=log, stderr=log) as server:
        while not is_up(f"http://127.0.0.1:{port}/health"):
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def relay(address):
    """Passes requests on with that bias, which the server does not take as an option, and replies back as they are."""

    def forward(request):
        response = httpx.post(f"{address}/chat/completions", json=request | BE_BRIEF, timeout=900, trust_env=False)
        return Response(status=response.status_code, raw=response.content)

    with ModelServer(forward) as server:
        yield server


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


def judge_labels(store):
    return list_labels(store, everything=True).query("origin == 'judge'")


def test_a_request_that_is_too_long_by_itself_is_an_overflow(address):
    with pytest.raises(ContextOverflow):
        ModelClient("smol", api_base=address).complete([Message("user", "One more word. " * 3000)])


def test_the_server_keeps_to_a_schema(address):
    colour = {"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}}, "required": ["colour"]}
    schema = colour | {"additionalProperties": False}
    reply = ModelClient("smol", api_base=address).complete([Message("user", "Say hello.")], schema=schema)
    assert json.loads(reply.text)["colour"] in ("red", "blue")
    assert not reply.left_out


def test_four_slots_a_short_context_and_a_kill_leave_every_run_labelled_once(store, cli, relay):
    add(store, 4)
    command = ["classify", "--judge", "smol", "--api-base", relay.url, "--context", 8192, "--timeout", 900]
    with child([*PITFALLS_COMMAND, *command, "--concurrency", 4], stderr=subprocess.PIPE) as first:
        while judge_labels(store).empty:
            assert first.poll() is None, first.stderr.read()
            time.sleep(1)
        first.kill()
        assert "gets fewer at a time" in first.stderr.read()

    said = cli(*command, "--concurrency", 1).stderr
    assert "were judged before" in said
    assert "asked without" not in said and "fewer tokens" not in said
    labels = judge_labels(store)
    pitfalls = labels[labels["pitfall"].isin([pitfall.id for pitfall in PITFALLS])]
    assert pitfalls.groupby("run_id").size().tolist() == [12] * 4
    times_sent = Counter(run_text(request) for request in relay.requests)
    assert sum(times > 1 for times in times_sent.values()) >= 4  # what was crowded out went again as it was
    assert all("response_format" in request for request in relay.requests)
