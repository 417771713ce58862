"""Who may reach the dashboard, and what its pages may load."""

import hashlib
import hmac
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pitfalls.app.html_templates import macro
from pitfalls.app.listening import is_loopback_name

_ONLY_THIS_HOST = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"
_WRONG_NAME = "Without an access token, Pitfalls answers only as localhost. Start it with --token to use another name."
_PASS_HOST = "A proxy must pass the header Host on, with its port. In nginx: proxy_set_header Host $http_host;"
_THIS_MACHINE = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?")  # as Streamlit allows


class Access:
    """Guards every request: pages, the websocket, uploads and downloads."""

    def __init__(self, app: ASGIApp, token: str | None, announce: Callable[[str], None]) -> None:
        self.app = app
        self.announce = announce
        self.has_told_of_origin = False
        self.proof = _digest(token) if token else ""
        self.cookie = f"pitfalls_access_{_digest(self.proof)[:6]}"  # cookies ignore ports, and a host can run several

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _ONLY_THIS_HOST
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._own_answer(HTTPConnection(scope))
        if answer is None and scope["type"] == "websocket":
            answer = self._answer_to_another_site(HTTPConnection(scope))
        if answer is None:
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        if not self.proof:
            # Another site can point a name of its own at 127.0.0.1, and then read what a browser gets from it.
            return None if is_loopback_name(request.url.hostname) else HTMLResponse(_WRONG_NAME, 403)
        if hmac.compare_digest(_digest(request.query_params.get("token", "")), self.proof):
            rest = request.url.remove_query_params("token")
            query = f"?{rest.query}" if rest.query else ""
            welcome = RedirectResponse(f"/{rest.path.lstrip('/')}{query}", 303)
            welcome.set_cookie(self.cookie, self.proof, httponly=True, samesite="lax", secure=rest.scheme == "https")
            return welcome
        admitted = hmac.compare_digest(request.cookies.get(self.cookie, "").encode(), self.proof.encode())
        if admitted or request.url.path == "/_stcore/health":
            return None
        return HTMLResponse(macro("dashboard/frame.html", "ask_for_token")(), 401)

    def _answer_to_another_site(self, websocket: HTTPConnection) -> Response | None:
        """Streamlit would refuse it too, but silently, and after asking the internet for this machine's address."""
        origin, host = websocket.headers.get("origin"), websocket.headers.get("host")
        if origin is None or origin.partition("://")[2] == host or _THIS_MACHINE.fullmatch(origin):
            return None
        if not self.has_told_of_origin:  # a page tries again and again
            self.has_told_of_origin = True
            self.announce(f"Refused a page at {origin!r}, which reached this server as {host!r}. {_PASS_HOST}")
        return Response(status_code=403)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
