"""A scriptable OpenAI-compatible server on loopback.

    with ModelServer(lambda request: "Hello") as server:
        ModelClient("openai/gpt-4o", api_base=server.url).complete(...)
        assert server.requests[0]["model"] == "gpt-4o"

The script gets each request's JSON body. It returns the reply's text, a dict to send as JSON text, or a
`Response`. `in_turn(a, b, c)` makes a script that gives those in order and then repeats the last.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    text: str | None = ""  # the reply, or the error's message when the status is not 200
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0  # seconds; make it longer than the client's time-out for a hang
    finish_reason: str = "stop"
    usage: tuple[int, int] = (1000, 100)  # tokens in and out
    raw: bytes | None = None  # the whole HTTP body, in place of all the above
    breaks_off: bool = False  # the connection closes halfway through the body
    drips: int = 0  # spaces that come before the body, ten a second

    def body(self, model="gpt-4o"):
        if self.status != 200:
            return {"error": {"message": self.text, "type": "error", "code": None}}
        message = {"role": "assistant", "content": self.text}
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}],
            "usage": {
                "prompt_tokens": self.usage[0],
                "completion_tokens": self.usage[1],
                "total_tokens": sum(self.usage),
            },
        }


def refusal(status, headers=None, **error):
    """An error reply with these fields, such as `message` and `code`."""
    return Response(status=status, headers=headers or {}, raw=json.dumps({"error": error}).encode())


def as_response(answer):
    if isinstance(answer, Response):
        return answer
    return Response(answer if isinstance(answer, str) else json.dumps(answer))


def in_turn(*answers):
    left = list(answers)
    lock = threading.Lock()

    def script(_request):
        with lock:
            return left.pop(0) if len(left) > 1 else left[0]

    return script


def answer_batch(requests_file, script):
    """The lines that OpenAI's Batch API would give back for a file of requests."""
    lines = []
    for line in requests_file.read_text("utf-8").splitlines():
        request = json.loads(line)
        response = as_response(script(request["body"]))
        result = {"status_code": response.status, "body": response.body(request["body"]["model"])}
        lines.append(json.dumps({"custom_id": request["custom_id"], "response": result, "error": None}))
    return lines


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []  # JSON bodies, in order of arrival
        self.keys = []  # their Authorization headers
        self.paths = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the client timed out, or was killed

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length or self.server.closing.is_set():
            raise ConnectionError
        request = json.loads(data)
        self.server.requests.append(request)
        self.server.paths.append(self.path)
        self.server.keys.append(self.headers.get("Authorization"))
        response = as_response(self.server.script(request))
        self.server.closing.wait(response.delay)
        body = json.dumps(response.body(request.get("model"))).encode() if response.raw is None else response.raw
        self.send_response(response.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": response.drips + len(body),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        for _ in range(response.drips):
            self.wfile.write(b" ")
            self.server.closing.wait(0.1)
        if response.breaks_off:
            body = body[: len(body) // 2]
            self.close_connection = True
        self.wfile.write(body)

    def log_message(self, *_):
        pass
