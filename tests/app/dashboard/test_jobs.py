import json
import threading
import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

import pitfalls
from pitfalls.app.jobs.background import job_status, start_job
from pitfalls.app.jobs.orders import Kind, Order
from pitfalls.runs_db.labels.verdicts import chosen_judge
from pitfalls.taxonomy.errors import PitfallsError
from tests.app.judged import add
from tests.browsing import settle
from tests.judge_replies import reply
from tests.model_server import ModelServer, Response

# What the page sends to the server arrives `window.delay` milliseconds late.
SLOW_LINE = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
  const copy = message.slice();
  setTimeout(() => send.call(this, copy), window.delay ?? 0);
};"""


@pytest.fixture
def default_server(monkeypatch):
    """Takes the calls that name no API base, so that none leaves this machine even if a guard fails."""
    with ModelServer(reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_BASE", server.url)
        yield server


@pytest.mark.long
def test_a_job_outlives_its_tab_and_can_be_stopped(store, dashboard, page):
    add(store, 20)
    permits = threading.Semaphore(2)
    limited = iter([Response("Slow down.", 429, {"Retry-After": "600"})])

    def script(request):
        if "response_format" in request:
            return Response("No schema here.", 400)
        return next(limited, None) or (permits.acquire(timeout=120) and reply(request))

    with ModelServer(script) as server:
        page.goto(f"{dashboard}/data?view=judge")
        page.get_by_role("textbox", name="Judge model").fill("gpt-4o")
        page.get_by_role("button", name="Estimate the cost").click()
        expect(page.get_by_text("20 runs, 20 calls")).to_be_visible()
        page.get_by_role("spinbutton", name="Runs at most").fill("15")
        page.get_by_role("textbox", name="API base").fill(server.url)
        page.get_by_role("button", name="Start judging").click()
        expect(page.get_by_text("You can close this tab")).to_be_visible()
        later = page.context.new_page()
        page.close()

        later.goto(f"{dashboard}/data?view=judge")
        expect(later.get_by_text("Judging with gpt-4o: 2 of 15")).to_be_visible(timeout=120_000)
        expect(later.get_by_text("min to ask again: gpt-4o is at a rate limit. (Slow down.)")).to_be_visible()
        later.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
        expect(later.get_by_text("Stopping. What is under way")).to_be_visible()
        later.wait_for_timeout(1000)
        permits.release(20)
        expect(later.get_by_text("the 6 runs that are left")).to_be_visible()
        expect(later.get_by_text("gpt-4o was asked without the schema")).to_be_visible()
        expect(later.get_by_role("spinbutton", name="Runs at most")).to_have_value("15")
        later.get_by_role("button", name="Resume").click()
        expect(later.get_by_text("judged 6 of 6 runs. 9 were judged before")).to_be_visible()
    settle(later)
    later.get_by_role("combobox", name="The judge that counts").click()
    later.get_by_role("option", name="gpt-4o@").click()
    settle(later)
    assert chosen_judge(store).startswith("gpt-4o@")


@pytest.mark.parametrize(
    ("model", "api_base"),
    [("gpt-4o", "{url}"), ("huggingface/{url}", None), ("openai/{url}", None), ("{url}/gpt-4o", None)],
)
def test_a_visitor_cannot_choose_where_the_key_goes(store, default_server, model, api_base):
    add(store)
    with ModelServer(reply) as server, pytest.raises(PitfallsError, match="shared dashboard"):
        order = Order(Kind.JUDGE, (model.format(url=server.url),), {"api_base": api_base and server.url})
        start_job(store, order, trusted=False)
    assert job_status(store, Kind.JUDGE) is None


def test_a_key_in_the_api_base_is_not_written_beside_the_store(store, default_server):
    order = Order(Kind.JUDGE, ("gpt-4o",), {"api_base": default_server.url.replace("//", "//me:hunter2@")})
    with pytest.raises(PitfallsError, match="provider's variable"):
        start_job(store, order, trusted=True)


def test_a_visitor_can_start_one_job_and_is_told_if_it_dies(store, default_server):
    add(store)
    order = Order(Kind.JUDGE, ("gpt-4o", "openai/our-own"))
    start_job(store, order, trusted=False)
    with pytest.raises(PitfallsError, match="already at work"):
        start_job(store, order, trusted=False)
    psutil.Process(job_status(store, Kind.JUDGE).pid).kill()
    while (status := job_status(store, Kind.JUDGE)).running:
        time.sleep(0.02)
    assert "killed" in status.error and status.rest == order


@pytest.mark.long
def test_an_import_is_previewed_survives_a_touch_and_is_not_sent_twice(store, dashboard, page):
    Path("runs.jsonl").write_text(
        "\n".join(json.dumps({"case_id": f"c{n}", "model": "m", "steps": [{"output": f"{n}"}]}) for n in range(30))
    )
    Path("odd.json").write_text('{"colour": "red"}')
    page.add_init_script(SLOW_LINE)
    page.set_viewport_size({"width": 1366, "height": 650})
    page.goto(f"{dashboard}/data")
    page.get_by_text("More options").click()
    page.get_by_label("Tags, one a line").fill("team=red")
    settle(page)
    page.evaluate("window.delay = 1000")  # Preview is pressed before the server has heard of the files
    page.get_by_role("region", name="Upload files").locator("input").set_input_files(["runs.jsonl", "odd.json"])
    page.get_by_role("button", name="Preview").click()
    page.evaluate("window.delay = 0")
    expect(page.get_by_text("10 of 30 runs:")).to_be_visible()
    expect(page.get_by_text("Found 30 runs")).to_be_in_viewport()
    expect(page.get_by_role("alert").filter(has_text="odd.json")).to_contain_text("“Map of fields” can say where")
    assert "pitfalls-" not in page.get_by_test_id("stMain").inner_text()

    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("You can close this tab")).to_be_visible()
    page.get_by_label("Your name").fill("ann")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="See the rates")).to_be_visible()
    assert len(pitfalls.open(store.path).runs(tags={"team": "red"})) == 30

    settle(page)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Choose something to import.")).to_be_visible()
    expect(page.get_by_text("30 added")).to_have_count(0)
