"""Pulling a project's traces from Langfuse, through its client for the public API.

Langfuse can be asked by when an observation started, and not by when it arrived. So a pull lists the ids and times
of the last weeks' observations, which is cheap, and then fetches whole the traces in which any is new.
"""

import json
import os
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
from langfuse.api import LangfuseAPI, ObservationV2
from langfuse.api.core import ApiError

from pitfalls.app.feeding.inbox import TracedSpan
from pitfalls.app.feeding.pulling import Page, PatientClient, shown
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id

_CLOUD = "https://cloud.langfuse.com"  # as its own client has it
_KEYS = "LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY"
_LOOK_BACK = timedelta(
    days=30
)  # from the last whole pull; an observation that starts earlier and comes later is missed
_SETTLING = timedelta(minutes=15)  # an observation can show up this long after the time at which it was updated
_LISTED = 1000  # observations on a page of ids, which is the most that it allows
_FETCHED = 200  # on a page with their content
_TRACES_AT_ONCE = 50
_ALL_FIELDS = "core,basic,io,metadata,model,usage,trace_context"


class LangfuseServer:
    def __init__(self, stopping: threading.Event) -> None:
        public_key, secret_key = os.environ.get("LANGFUSE_PUBLIC_KEY"), os.environ.get("LANGFUSE_SECRET_KEY")
        if not public_key or not secret_key:
            raise PitfallsError(f"Set {_KEYS}, and LANGFUSE_BASE_URL for your server or region.")
        url = os.environ.get("LANGFUSE_BASE_URL") or os.environ.get("LANGFUSE_HOST") or _CLOUD
        http = PatientClient(stopping, f"{_KEYS}, and LANGFUSE_BASE_URL")
        self._api = LangfuseAPI(base_url=url.rstrip("/"), username=public_key, password=secret_key, httpx_client=http)
        self.name = f"{shown(httpx.URL(url))} {stable_id(public_key)}"

    def pages_after(self, mark: str) -> Iterator[Page]:
        """A mark is two times: the earliest start to list, and up to when all that was updated has been pulled."""
        began = datetime.now(UTC)
        earliest, pulled_until = (datetime.fromisoformat(time) if time else None for time in (mark or " ").split(" "))
        updates = self._last_updates(earliest)
        changed = [trace for trace, updated in updates.items() if not pulled_until or updated >= pulled_until]
        changed.sort(key=updates.__getitem__)
        for start in range(0, len(changed), _TRACES_AT_ONCE):
            traces = changed[start : start + _TRACES_AT_ONCE]
            yield Page(self._whole(traces), _mark(earliest, min(updates[traces[-1]], began - _SETTLING)))
        yield Page([], _mark(began - _LOOK_BACK, began - _SETTLING))

    def _last_updates(self, earliest: datetime | None) -> dict[str, datetime]:
        """When each trace last changed."""
        updates: dict[str, datetime] = {}
        for each in self._observations(fields="core,time", from_start_time=earliest, limit=_LISTED):
            updated = each.updated_at or each.created_at or each.end_time or each.start_time
            if each.trace_id:
                updates[each.trace_id] = max(updated, updates.get(each.trace_id, updated))
        return updates

    def _whole(self, traces: list[str]) -> list[TracedSpan]:
        observations = self._observations(
            fields=_ALL_FIELDS,
            expand_metadata="attributes,resourceAttributes",
            filter=json.dumps([{"type": "stringOptions", "column": "traceId", "operator": "any of", "value": traces}]),
            limit=_FETCHED,
        )
        return [TracedSpan(each.trace_id or "", json.loads(each.json())) for each in observations]

    def _observations(self, **query: Any) -> Iterator[ObservationV2]:
        """A page can be empty and still have a next one."""
        cursor = None
        while True:
            try:
                page = self._api.observations.get_many(cursor=cursor, **query)
            except ApiError as error:  # the connection lets only a success through, so this one is no JSON
                raise ValueError from error
            yield from page.data
            cursor = page.meta.cursor
            if not cursor:
                return


def _mark(earliest: datetime | None, pulled_until: datetime) -> str:
    return f"{earliest.isoformat() if earliest else ''} {pulled_until.isoformat()}"
