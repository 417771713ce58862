"""An agent on call, instrumented with the real OpenTelemetry SDK, for tests and benchmarks of the feeds."""

import json
import subprocess
import time
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import set_span_in_context

from tests.browsing import free_port, wait_for_port
from tests.children import PITFALLS_COMMAND, child
from tests.importers.one_run import said

ALERT = "Checkout latency is high"
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def provider_with(processor, **resource):
    provider = TracerProvider(resource=Resource.create({"service.name": "sre-agent", **resource}))
    provider.add_span_processor(processor)
    return provider


def investigate(provider, incident, *, began=None, answer="It is the cache.", looks=1, output="cache 99%", **names):
    """One trace of 2 * looks + 2 spans, a second apart. `began` is in seconds since 1970."""
    tracer = provider.get_tracer("agent")
    clock = int((began or time.time() - 600) * 1e9)
    about = {"gen_ai.operation.name": "invoke_agent", "incident.id": incident, **names}
    root = tracer.start_span("invoke_agent", start_time=clock, attributes=about)

    def act(name, attributes):
        nonlocal clock
        clock += 10**9
        attributes = {"gen_ai.operation.name": name, **attributes}
        span = tracer.start_span(name, set_span_in_context(root), start_time=clock, attributes=attributes)
        span.end(clock + 10**8)

    def chat(history, reply):
        messages = {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": json.dumps([reply])}
        act("chat", {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 10, **messages})

    history = [said("user", ALERT)]
    for look in range(looks):
        call = {"type": "tool_call", "id": f"c{look}", "name": "bash", "arguments": {"command": f"top -n {look}"}}
        chat(history, reply := said("assistant", "I will look.", call))
        act("execute_tool", {"gen_ai.tool.name": "bash", "gen_ai.tool.call.id": call["id"], "output.value": output})
        result = {"type": "tool_call_response", "id": call["id"], "response": output}
        history += [reply, {"role": "tool", "parts": [result]}]
    chat(history, said("assistant", answer))
    root.end(clock + 10**9)


def spans_of(*incidents, **how):
    """The SDK's spans, in the order in which it would export them."""
    exporter = InMemorySpanExporter()
    provider = provider_with(SimpleSpanProcessor(exporter))
    for incident in incidents:
        investigate(provider, incident, **how)
    return list(exporter.get_finished_spans())


def request_of(spans):
    return encode_spans(spans).SerializeToString()


@contextmanager
def listening(store_path, *command):
    """The process of `pitfalls import --listen`, or of another command with that option, and where it takes spans."""
    port = free_port()
    words = [*PITFALLS_COMMAND, *(command or ["import"]), "--db", store_path, "--listen", port]
    with child(words, stderr=subprocess.PIPE) as process:
        wait_for_port(port, process)
        yield process, f"http://127.0.0.1:{port}/v1/traces"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.1)
