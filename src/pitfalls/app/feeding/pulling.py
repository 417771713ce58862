"""What the pulls from tracing servers share: their shape, and a connection that waits out limits and breaks."""

import itertools
import threading
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol

import httpx

from pitfalls.app.feeding.inbox import TracedSpan
from pitfalls.importers.files.json_values import as_number
from pitfalls.taxonomy.errors import PitfallsError

_TRIES = 7  # of one request
_FIRST_WAIT_SECONDS = 0.25  # doubled after each try, unless the server says how long to wait
_LONGEST_WAIT_SECONDS = 120
_TIMEOUT_SECONDS = 60


class Page(NamedTuple):
    """Some of what is new on a server."""

    spans: list[TracedSpan]
    mark: str = ""  # if set: the next pull may go on from here, once this page and those before it are stored


class Server(Protocol):
    """One project on a tracing server."""

    name: str  # tells it from any other, and holds no secret

    def pages_after(self, mark: str) -> Iterator[Page]:
        """What came after a page's mark, or everything for an empty one. Raises PitfallsError."""


class PatientClient(httpx.Client):
    """The connection that the makers' clients are given. A response is whole and a success, or the request raises."""

    def __init__(self, stopping: threading.Event, credentials: str, **settings: Any) -> None:
        """`credentials` names the variables to check if the server refuses."""
        super().__init__(timeout=_TIMEOUT_SECONDS, follow_redirects=True, **settings)
        self._stopping = stopping
        self._credentials = credentials

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        for tries in itertools.count(1):
            wait = _FIRST_WAIT_SECONDS * 2 ** (tries - 1)
            try:
                response = super().send(request, **options)
            except httpx.RequestError as error:
                problem = f"could not be reached, or broke off ({type(error).__name__})"
            else:
                if response.is_success:
                    return response
                problem = f"answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
                if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                    raise PitfallsError(f"{shown(request.url)} {problem}. Check {self._credentials}.")
                if not _may_pass(response):
                    raise PitfallsError(f"{shown(request.url)} {problem}. Check the address and the project.")
                wait = as_number(response.headers.get("retry-after")) or wait
            if tries == _TRIES or wait > _LONGEST_WAIT_SECONDS or self._stopping.wait(wait):
                break
        raise PitfallsError(f"{shown(request.url)} {problem}. The next pull gets what this one missed.")


def shown(url: httpx.URL) -> str:
    """Without a password or a query."""
    return str(url.copy_with(userinfo=b"", query=None)).rstrip("/")


def _may_pass(response: httpx.Response) -> bool:
    asks_for_patience = response.status_code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT)
    return asks_for_patience or response.is_server_error
