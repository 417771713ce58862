"""The main job, in a real browser."""

import asyncio
import csv
import io
import shutil
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

import pitfalls
from pitfalls.app.dashboard.access import Access
from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from tests.browsing import serving, settle
from tests.builders import a_label, a_run, step
from tests.openrca_files import RAISED, Attempt, write_tree


def open_page(page, name):
    page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
    settle(page)


def test_from_a_folder_to_a_verified_rate(dashboard, page, cli):
    others = [Attempt(row=row, trouble=(RAISED,) * (row == 5), agent="agent-rca-qwen3") for row in range(5, 10)]
    tree = write_tree("test", Attempt(trouble=(RAISED,)), *(Attempt(row=row) for row in (2, 3, 4)), *others)
    page.goto(dashboard)
    page.get_by_role("link", name="Import runs").click()
    page.get_by_label("A folder, file or archive on this machine").fill(str(tree.absolute()))
    page.get_by_role("button", name="Import", exact=True).first.click()
    expect(page.get_by_text("9 added")).to_be_visible()

    open_page(page, "Overview")
    expect(page.locator(".js-plotly-plot").get_by_text("2 of 9")).to_be_visible()
    page.locator(".pf-heat").first.get_by_role("link", name="25%").click()
    expect(page.get_by_text("1 run.")).to_be_visible()
    assert "model=gpt-4o" in page.url
    assert "pitfall=code_generation_error" in page.url

    settle(page)
    page.locator(".pf-runs tbody a").click()
    expect(page.locator('[data-section="1"] mark', has_text="KeyError: 'kpi'")).to_be_in_viewport()
    label = page.locator('[data-label="code_generation_error"]')
    label.get_by_role("button", name="Change").click()
    page.get_by_label("Absent").check()
    page.get_by_role("form").get_by_label("Your name").fill("tester")
    page.keyboard.press("Enter")
    expect(label).to_contain_text("reviewer tester")
    settle(page)
    page.reload()
    expect(page.get_by_label("Your name").first).to_have_value("tester")

    open_page(page, "Overview")
    expect(page.get_by_text("rest on").first).to_contain_text("1 from people")
    assert "model=gpt-4o" in page.url
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    data = Path(download.value.path()).read_bytes()
    assert data == cli("stats", "--model", "gpt-4o", "--format", "csv").stdout_bytes
    row = next(row for row in csv.DictReader(io.StringIO(data.decode())) if row["pitfall"] == "code_generation_error")
    assert (row["present"], row["assessed"], row["by_human"]) == ("0", "4", "1")


HOSTILE = "<img src=/planted><b>x</b> ![i](/planted) [l](/planted) $a^2$ :red[r] :smile: www.planted.test"
VIEWS = [
    *("", "?view=findings", "?view=tables&by=model", "runs?text=planted", "runs?run=r0", "runs?run=r0&view=evidence"),
    *("review", "quality", "compare", "improve", "data?view=judge"),
]


def test_a_runs_text_stays_text_on_every_page(store, dashboard, page):
    faults = (Fault(component=HOSTILE, reason=HOSTILE),)
    texts = dict.fromkeys(("analysis", "instruction", "tool", "code", "output", "summary", "agent"), HOSTILE)
    fields = dict.fromkeys(("model", "domain", "question", "conclusion", "source", "briefing"), HOSTILE)
    diagnosis = {"answer": Answer(faults=faults), "truth": Truth(faults=faults), "case_id": HOSTILE}
    add_runs(store, [a_run(step(**texts), id=f"r{n}", config=f"{HOSTILE}{n}", **fields, **diagnosis) for n in range(2)])
    place = (Occurrence(step=1, quote="<b>x</b>"),)
    add_labels(
        store, [a_label(f"r{n}", author=HOSTILE, reason=HOSTILE, occurrences=place, confidence=0.5) for n in range(2)]
    )
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.context.add_cookies([{"name": "pitfalls_reviewer", "value": "tester", "url": dashboard}])
    for view in VIEWS:
        page.goto(f"{dashboard}/{view}")
        expect(page.get_by_label("Your name").first).to_be_visible()
        settle(page)
        expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
        links = 'a[href*="/planted"], a[href*="/www.planted"]'  # the pages' own links hold names, but encoded
        live = f'img[src*="planted"], {links}, .katex, .stMarkdownColoredText, [data-testid="stException"]'
        assert page.locator(live).count() == 0, view
        assert "a fault of its own" not in page.inner_text("body"), view
        if view == "runs?run=r0":
            expect(page.locator('[data-section="1"]')).to_contain_text(HOSTILE)
    assert f"{dashboard}/compare" in requested
    assert [url for url in requested if "/planted" in url or not url.startswith((dashboard, "blob:", "data:"))] == []


def status(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_without_a_token_the_dashboard_answers_only_as_localhost(dashboard):
    assert (status(dashboard), status(dashboard, Host="rebound.test")) == (200, 403)


def test_a_proxy_must_pass_the_host_on_and_is_told_so_once():
    reached, told = [], []

    async def streamlit(scope, receive, send):
        reached.append(HTTPConnection(scope).headers["host"])

    async def send(message):
        assert message["type"] == "websocket.close"

    access = Access(streamlit, "open-sesame", told.append)
    for host in ("127.0.0.1:8501", "rca.test", "rca.test:8443"):
        headers = {"host": host, "origin": "https://rca.test:8443", "cookie": f"{access.cookie}={access.proof}"}
        scope = {"type": "websocket", "path": "/_stcore/stream", "query_string": b"", "headers": Headers(headers).raw}
        with ThreadPoolExecutor() as thread:  # Playwright may hold this thread's event loop
            thread.submit(asyncio.run, access(scope, None, send)).result()
    assert reached == ["rca.test:8443"]
    (message,) = told
    assert "127.0.0.1:8501" in message and "proxy_set_header Host $http_host" in message


def test_a_shared_dashboard_needs_its_token_and_takes_uploads_only(store, page):
    archive = shutil.make_archive("runs", "zip", write_tree("test", Attempt()))
    with serving(store.path, "--token", "open-sesame") as url:
        assert [status(url + path) for path in ("/", "/?token=guess", "/_stcore/host-config")] == [401] * 3
        page.goto(f"{url}/data")
        refused = "url => new Promise(done => {const s = new WebSocket(url); s.onopen = s.onerror = e => done(e.type)})"
        assert page.evaluate(refused, url.replace("http", "ws") + "/_stcore/stream") == "error"
        page.get_by_label("Access token").fill("open-sesame")
        page.keyboard.press("Enter")
        page.get_by_role("region", name="Upload files").locator("input").set_input_files(archive)
        expect(page.get_by_text("runs.zip")).to_be_visible()
        assert "sesame" not in page.url
        expect(page.get_by_label("A folder, file or archive on this machine")).to_have_count(0)
        settle(page)
        page.get_by_role("button", name="Import", exact=True).first.click()
        expect(page.get_by_text("1 added")).to_be_visible()


def test_the_import_form_asks_before_it_renames_and_forgets_its_config(dashboard, page, store):
    tree = write_tree("test", *(Attempt(row=row, agent=f"agent-{tag}-gpt-4o") for row, tag in enumerate("ab")))
    (tree / "notes.txt").write_text("to do")
    study = pitfalls.open(store.path)
    study.import_paths(tree)
    page.goto(f"{dashboard}/data")
    page.get_by_label("A folder, file or archive on this machine").fill(str(tree.absolute()))
    config = page.get_by_test_id("stForm").get_by_label("Config")
    config.fill("merged")
    page.get_by_role("button", name="Import", exact=True).first.click()
    expect(page.get_by_text('Give 2 stored runs the config "merged"')).to_be_visible()
    expect(page.get_by_test_id("stAlertContentWarning").first).to_contain_text("Skipped 1 file")
    expect(config).to_have_value("")
    assert study.contents().config == ["a", "b"]
    settle(page)
    page.get_by_role("button", name="Rename them").click()
    expect(page.get_by_text("Renamed 2 stored runs")).to_be_visible()
    assert study.contents().config == ["merged"]


@pytest.mark.parametrize(("host", "has_token"), [("127.0.0.1", False), ("0.0.0.0", True)])
def test_a_token_is_made_beyond_loopback(store, cli, monkeypatch, host, has_token):
    """Nothing listens here: only what `ui` would start with is looked at."""
    from pitfalls.app.dashboard import context, server
    from pitfalls.app.listening import open_port

    started = {}
    monkeypatch.setattr(context.server, "shared", None)
    monkeypatch.setattr(server, "open_port", lambda *_: open_port("127.0.0.1", [0], "--port"))
    monkeypatch.setattr(server.st.App, "run", lambda self, config: started.update(config))
    assert ("?token=" in cli("ui", "--host", host).stderr) is has_token
    assert (started["server.address"], started["browser.gatherUsageStats"], context.server.shared) == (
        host,
        False,
        has_token,
    )
