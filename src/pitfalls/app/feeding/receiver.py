"""The server that takes OTLP over HTTP. It answers 200 once a request's spans are in the inbox."""

import gzip
import hmac
import io
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pitfalls.app.feeding.inbox import Inbox
from pitfalls.app.feeding.otlp_requests import spans_in_json, spans_in_protobuf
from pitfalls.app.listening import is_loopback, is_loopback_name, open_port
from pitfalls.taxonomy.errors import PitfallsError, describe

PATH = "/v1/traces"

_MOST_MEGABYTES = 32  # of a body, as it is sent and once it is unpacked
_MOST_BYTES = _MOST_MEGABYTES * 2**20
_TOO_LARGE = f"it is larger than {_MOST_MEGABYTES} MB; send smaller batches"
_MOST_CONNECTIONS = 256  # any more are answered 503, which an exporter tries again
_SECONDS_TO_FINISH = 5  # for the requests under way, when the server stops
# For each type of content: what reads it, and the empty response in it.
_CONTENT_TYPES = {"application/x-protobuf": (spans_in_protobuf, b""), "application/json": (spans_in_json, b"{}")}


@contextmanager
def receiving(inbox: Inbox, host: str, port: int, token: str | None, warn: Callable[[str], None]) -> Iterator[None]:
    """Serve in a thread for as long as the block lasts. `warn` hears of each refusal, which exporters tend to hide."""
    if not token and not is_loopback(host):
        raise PitfallsError(f"To receive spans on {host}, give senders a token: set PITFALLS_TOKEN or --token.")

    async def refuse(_request: Request, refusal: Exception) -> Response:
        assert isinstance(refusal, HTTPException)
        why = refusal.detail
        if refusal.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            why = f"only spans are taken, by POST to {PATH}, and not over gRPC"
        warn(f"Refused a request: {why}.")
        return PlainTextResponse(f"Refused: {why}.", refusal.status_code)

    async def take(request: Request) -> Response:
        _check_access(request, token)
        content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if content_type not in _CONTENT_TYPES:
            raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"it must be {' or '.join(_CONTENT_TYPES)}")
        packing = request.headers.get("content-encoding", "identity").lower()
        await run_in_threadpool(_keep, inbox, await _body(request), content_type, packing)
        _, empty_response = _CONTENT_TYPES[content_type]
        return Response(empty_response, media_type=content_type)

    app = Starlette(routes=[Route(PATH, take, methods=["POST"])], exception_handlers={HTTPException: refuse})
    settings = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(settings)
    with open_port(host, [port], "--listen") as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


def _check_access(request: Request, token: str | None) -> None:
    if token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), token.encode()):
            raise HTTPException(HTTPStatus.UNAUTHORIZED, 'it needs the header "Authorization: Bearer TOKEN"')
    elif not is_loopback_name(request.url.hostname):
        raise HTTPException(HTTPStatus.FORBIDDEN, "without --token, spans are taken only under the name localhost")


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
    except ClientDisconnect:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "its sender broke it off") from None
    return bytes(body)


def _keep(inbox: Inbox, body: bytes, content_type: str, packing: str) -> None:
    """By OTLP's rules a sender drops what gets 400, and sends again what gets 503."""
    read, _ = _CONTENT_TYPES[content_type]
    try:
        inbox.put(read(_unpacked(body, packing)))
    except ValueError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None
    except RecursionError:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "it is nested too deeply") from None
    except OSError as error:
        cause = error.strerror or describe(error)
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, f"its spans cannot be written ({cause})") from None


def _unpacked(body: bytes, packing: str) -> bytes:
    if packing == "identity":
        return body
    if packing != "gzip":
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "it is compressed, and not with gzip")
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ValueError("its gzip is broken") from None
    if len(unpacked) > _MOST_BYTES:
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
    return unpacked
