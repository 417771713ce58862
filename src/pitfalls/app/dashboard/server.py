"""Serving the dashboard."""

import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import streamlit as st
from starlette.middleware import Middleware

from pitfalls.app.dashboard import context
from pitfalls.app.dashboard.access import Access
from pitfalls.app.dashboard.frame import main
from pitfalls.app.listening import is_loopback, open_port, url_of

_USUAL_PORTS = range(8501, 8601)
# Set here, because a .streamlit folder does not travel with an installed package.
_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "logger.hideWelcomeMessage": True,  # the welcome message looks up the machine's public address
    "logger.level": "error",
    "runner.postScriptGC": False,  # a full collection after every key press would slow review
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 2000,
    "theme.light.primaryColor": "#1668a8",
    "theme.dark.primaryColor": "#3f8fd2",
    "theme.light.backgroundColor": "#ffffff",  # these two are --pf-page in style.css
    "theme.dark.backgroundColor": "#171614",
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.9rem", "1.4rem", "1.15rem"],
}


def serve(store: Path, *, host: str, port: int | None, token: str | None, announce: Callable[[str], None]) -> None:
    """Serve until stopped. Beyond loopback there is always a token."""
    shared = not is_loopback(host)
    given, token = token, token or (secrets.token_urlsafe(24) if shared else None)
    with open_port(host, [port] if port else _USUAL_PORTS, "--port") as probe:
        port = int(probe.getsockname()[1])
    os.environ["PITFALLS_DB"] = str(store)
    context.server.shared = shared or bool(token)
    url = url_of(host, port)
    query = f"/?token={'YOUR-TOKEN' if given else quote(token)}" if token else ""
    announce(f"Dashboard: {url}{query}\nStore: {store}\nStop with Ctrl-C.")
    if not token and _has_desktop():
        threading.Timer(1.5, webbrowser.open, [url]).start()
    app = st.App(main, middleware=[Middleware(Access, token=token, announce=announce)])
    app.run(config=_SETTINGS | {"server.address": host, "server.port": port})


def _has_desktop() -> bool:
    """Whether a person started this at a screen. Without one, a text browser would take over the terminal."""
    screen = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return screen and sys.stderr.isatty()
