"""Pulling a project's spans from Phoenix, through arize-phoenix-client.

Phoenix lists spans in the order in which it got them, the last first. So what is new is all that stands before the
first span of the last pull, however long ago it ran.
"""

import threading
from collections.abc import Iterator
from urllib.parse import quote

import httpx
from phoenix.client import Client
from phoenix.client.utils.config import get_base_url, get_env_client_headers, get_env_project_name

from pitfalls.app.feeding.inbox import TracedSpan
from pitfalls.app.feeding.pulling import Page, PatientClient, shown
from pitfalls.importers.files.json_values import Object

_PAGE = 100  # the most that the client asks for in one request


class PhoenixServer:
    def __init__(self, stopping: threading.Event) -> None:
        self._project = get_env_project_name()
        self._next_cursor: str | None = None
        self._http = PatientClient(
            stopping,
            "PHOENIX_API_KEY",
            base_url=get_base_url(),
            headers=get_env_client_headers(),
            event_hooks={"response": [self._note_cursor]},
        )
        self._client = Client(http_client=self._http)
        self.name = f"{shown(self._http.base_url)} {self._project}"

    def pages_after(self, mark: str) -> Iterator[Page]:
        newest = ""
        for spans in self._pages():
            marks = [_mark_of(span) for span in spans]
            newest = newest or marks[0]
            new = spans[: marks.index(mark)] if mark in marks else spans
            yield Page([TracedSpan(span["context"]["trace_id"], span) for span in new])
            if mark in marks:
                break
        yield Page([], newest)

    def _pages(self) -> Iterator[list[Object]]:
        """The client would gather all pages in memory, and takes no cursor. So its connection carries the cursor."""
        self._http.params = httpx.QueryParams()
        while spans := self._client.spans.get_spans(project_identifier=quote(self._project, safe=""), limit=_PAGE):
            yield [dict(span) for span in spans]
            if not self._next_cursor:
                return
            self._http.params = httpx.QueryParams(cursor=self._next_cursor)

    def _note_cursor(self, response: httpx.Response) -> None:
        if response.is_success:
            response.read()
            self._next_cursor = response.json().get("next_cursor")


def _mark_of(span: Object) -> str:
    """With both its ids, since a deleted span's row can go to another."""
    return f"{span.get('id')} {span['context']['span_id']}"
