"""A real dashboard and a real browser, for tests and benchmarks."""

import os
import shutil
import socket
import time
from contextlib import contextmanager

import pytest

from tests.children import PITFALLS_COMMAND, child

IDLE = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(store_path, *arguments):
    """The address of `pitfalls ui` on this store, in a process of its own."""
    port = free_port()
    with child([*PITFALLS_COMMAND, "ui", "--db", store_path, "--port", port, *arguments]) as server:
        wait_for_port(port, server)
        yield f"http://127.0.0.1:{port}"


def wait_for_port(port, server):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError("the dashboard did not start")


def find_chromium():
    """The path of an installed Chromium, or None to use Playwright's own. The headless shell is the quickest."""
    names = (os.environ.get("CHROMIUM", ""), "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    for name in names:
        path = shutil.which(name)
        if path:
            return path
    return None


@contextmanager
def launch_browser():
    from playwright.sync_api import Error, expect, sync_playwright

    expect.set_options(timeout=45_000)
    program = find_chromium()
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])
        except Error:
            if program or os.environ.get("CI"):
                raise
            pytest.skip("no Chromium: put one on PATH, name it in CHROMIUM, or run `playwright install chromium`")
        yield browser
        browser.close()


def settle(page):
    """Wait until the page has been drawn and Streamlit is idle."""
    page.wait_for_timeout(300)
    page.locator(IDLE).wait_for()
    page.wait_for_timeout(200)
