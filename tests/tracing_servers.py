"""Langfuse's and Phoenix's APIs on loopback, with faults on request, and a real Phoenix."""

import base64
import json
import os
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from subprocess import DEVNULL
from urllib.parse import parse_qsl, urlsplit

from tests.browsing import free_port, wait_for_port
from tests.children import child

# The groups of fields of GET /api/public/v2/observations, as its client's documentation lists them.
_GROUPS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level statusMessage version environment bookmarked public userId sessionId isRootObservation",
    "time": "completionStartTime createdAt updatedAt",
    "io": "input output",
    "metadata": "metadata",
    "model": "model internalModelId modelParameters",
    "usage": "usageDetails costDetails totalCost usagePricingTierName",
    "trace_context": "tags release traceName",
}
# Phoenix's gRPC port would be open on every interface, and is not needed.
_PHOENIX_ON_LOOPBACK = """
from phoenix.server import grpc_server, main
async def stay_closed(self): pass
grpc_server.GrpcServer.__aenter__ = stay_closed
main.main()
"""


class Api:
    """`fault` is asked with each request's number, and may give a status, "break" or "html"."""

    def __init__(self):
        self.requests = []
        self.fault = lambda number: None
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                api.requests.append(query := dict(parse_qsl(url.query)))
                fault = api.fault(len(api.requests))
                status, value = (fault, {}) if isinstance(fault, int) else api.answer(url.path, query, self.headers)
                body = b"<html>Log in</html>" if fault == "html" else json.dumps(value).encode()
                self.send_response(status)
                self.send_header("Retry-After", "0.01")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if fault == "break" else body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Langfuse(Api):
    """Each response is checked against the types that Langfuse generates from its API's definition."""

    PAGE = 5  # a page may hold fewer than were asked for, or none

    def __init__(self):
        super().__init__()
        self.observations = []

    def environment(self):
        return {"LANGFUSE_BASE_URL": self.url, "LANGFUSE_PUBLIC_KEY": "pk", "LANGFUSE_SECRET_KEY": "sk"}

    def add(self, spans, ago=timedelta()):
        for span in spans:
            attributes = dict(span.attributes)
            kind = {"chat": "GENERATION", "execute_tool": "TOOL", "invoke_agent": "AGENT"}[span.name]
            observation = {
                "id": f"{span.context.span_id:016x}",
                "traceId": f"{span.context.trace_id:032x}",
                "parentObservationId": f"{span.parent.span_id:016x}" if span.parent else None,
                "projectId": "project",
                "type": kind,
                "name": attributes.get("gen_ai.tool.name", span.name),
                "level": "DEFAULT",
                "startTime": _iso(span.start_time),
                "endTime": _iso(span.end_time),
                "updatedAt": (datetime.now(UTC) - ago).isoformat(),
                "input": attributes.pop("gen_ai.input.messages", None),
                "output": attributes.pop("gen_ai.output.messages", None) or attributes.pop("output.value", None),
                "model": attributes.get("gen_ai.request.model"),
                "usageDetails": {"input": attributes.get("gen_ai.usage.input_tokens", 0)},
                "metadata": {"attributes": attributes, "resourceAttributes": dict(span.resource.attributes)},
                "tags": ["night"],
            }
            self.observations.append(observation)

    def answer(self, path, query, headers):
        from langfuse.api import ObservationsV2Response

        if headers["Authorization"] != "Basic " + base64.b64encode(b"pk:sk").decode():
            return 401, {"message": "Invalid credentials"}
        if path != "/api/public/v2/observations" or int(query["limit"]) > 1000:
            return 404, {}
        found = sorted(self.observations, key=lambda each: (each["startTime"], each["id"]), reverse=True)
        if "fromStartTime" in query:
            earliest = datetime.fromisoformat(query["fromStartTime"])
            found = [each for each in found if datetime.fromisoformat(each["startTime"]) >= earliest]
        for condition in json.loads(query.get("filter", "[]")):
            assert (condition["type"], condition["operator"]) == ("stringOptions", "any of")
            found = [each for each in found if each[condition["column"]] in condition["value"]]
        start = int(base64.b64decode(query["cursor"])) if "cursor" in query else -self.PAGE  # the first is empty
        page = found[start : start + self.PAGE] if start >= 0 else []
        fields = " ".join(_GROUPS[group] for group in query["fields"].split(",")).split()
        cursor = base64.b64encode(str(start + self.PAGE).encode()).decode()
        body = {
            "data": [{name: value for name, value in each.items() if name in fields} for each in page],
            "meta": {"cursor": cursor} if start + self.PAGE < len(found) else {},
        }
        ObservationsV2Response.model_validate(_in_snake_case(body))
        return 200, body


class Phoenix(Api):
    """The one route that a pull uses, as the real server answers it."""

    def __init__(self):
        super().__init__()
        self.spans = []

    def environment(self):
        return {"PHOENIX_COLLECTOR_ENDPOINT": self.url, "PHOENIX_PROJECT": "on call", "PHOENIX_API_KEY": "sk"}

    def add(self, spans, ago=None):
        for span in spans:
            context = {"trace_id": f"{span.context.trace_id:032x}", "span_id": f"{span.context.span_id:016x}"}
            record = {"id": f"Span:{len(self.spans)}", "name": span.name, "context": context, "span_kind": "UNKNOWN"}
            record |= {"parent_id": f"{span.parent.span_id:016x}" if span.parent else None, "status_code": "UNSET"}
            record |= {"start_time": _iso(span.start_time), "end_time": _iso(span.end_time)}
            self.spans.append(record | {"attributes": dict(span.attributes)})

    def answer(self, path, query, headers):
        if headers["Authorization"] != "Bearer sk":
            return 401, {}
        if path != "/v1/projects/on%20call/spans":
            return 404, {}
        end = int(query.get("cursor", len(self.spans)))
        start = max(0, end - int(query["limit"]))
        return 200, {"data": self.spans[start:end][::-1], "next_cursor": str(start) if start else None}


@contextmanager
def real_phoenix(python, folder):
    """The address of a Phoenix server that sends no usage reports and fetches nothing."""
    port = free_port()
    settings = {"HOST": "127.0.0.1", "PORT": str(port), "WORKING_DIR": str(folder)}
    settings |= {"TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false", "DISABLE_AGENT_ASSISTANT": "true"}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    environment |= {f"PHOENIX_{name}": value for name, value in settings.items()}
    with child([python, "-c", _PHOENIX_ON_LOOPBACK, "serve"], env=environment, stdout=DEVNULL) as server:
        wait_for_port(port, server)
        yield f"http://127.0.0.1:{port}"


def _iso(nanoseconds):
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC).isoformat()


def _in_snake_case(body):
    from langfuse.api import ObservationsV2Response
    from langfuse.api.core.serialization import convert_and_respect_annotation_metadata as convert

    return convert(object_=body, annotation=ObservationsV2Response, direction="read")
