import pytest
from playwright.sync_api import expect

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons
from pitfalls.runs_db.proposals.trials import save_trial
from pitfalls.taxonomy.trial import Trial
from tests.app.improving.test_discovering import discover, note_runs
from tests.app.improving.test_lessons import MINED, a_case_run, a_proposal, coach
from tests.browsing import settle
from tests.model_server import ModelServer

MARKUP = "<b>all</b> ![x](x.png) :red[rows] $1$"


@pytest.mark.long
def test_from_a_proposal_to_an_export_and_a_new_pitfall(store, cli, dashboard, page):
    def click(name):
        settle(page)
        page.get_by_role("button", name=name, exact=True).click()

    add_runs(store, [a_case_run(MINED[0], right=right) for right in (True, False)])
    note_runs(store, [[f"hasty {MARKUP}"]] * 2)
    discover(cli)

    page.goto(f"{dashboard}/improve?view=lessons")
    page.get_by_text("Have a model contrast").click()
    with ModelServer(coach(a_proposal(f"Print {MARKUP}"))) as server:
        page.get_by_role("textbox", name="Model").fill("openai/j")
        page.get_by_label("API base").fill(server.url)
        click("Propose lessons")
        expect(page.get_by_text(f"Print {MARKUP}")).to_be_visible()
    expect(page.get_by_text("table.head()")).to_be_visible()

    click("Edit")
    words = page.get_by_role("dialog").get_by_label("One rule or procedure")
    words.fill(" ")
    click("Save")
    expect(page.get_by_text("A lesson is one rule")).to_be_visible()
    page.keyboard.press("Escape")
    click("Edit")
    expect(words).to_have_value(f"Print {MARKUP}")
    words.fill("Print every row.")
    click("Save")
    expect(page.get_by_role("dialog")).to_be_hidden()
    click("Accept")
    expect(page.get_by_text("Accepted (1)")).to_be_visible()
    assert [lesson.text for lesson in accepted_lessons(store)] == ["Print every row."]
    page.get_by_text("Export and versions").click()
    expect(page.get_by_text("- Print every row.")).to_be_visible()

    page.get_by_text("New pitfalls").click()
    expect(page.get_by_text(f"hasty {MARKUP}").first).to_be_visible()
    click("Accept")
    expect(page.get_by_text("Accepted", exact=True)).to_be_visible()
    assert catalogue(store)[-1].id == "hasty"
    click("Take back")
    expect(page.get_by_text("Rejected", exact=True)).to_be_visible()
    assert "hasty" not in [pitfall.id for pitfall in catalogue(store)]


def test_the_harness_view_shows_each_version_with_its_change_and_the_gates_word(store, dashboard, page):
    runs = []
    for version, rights in {"hfirst": [True, False], "hsecond": [True, True], "hthird": [False, False]}.items():
        made_with = {"config": f"claude+harness-{version}", "settings": {"agent": "claude", "harness": version}}
        for case, right in zip(MINED, rights, strict=False):
            runs.append(a_case_run(case, right=right, id=f"{version}-{case}", model="m", domain="shop", **made_with))
    add_runs(store, runs)
    tried = {"dataset": "shop", "agent": "claude", "model": "m", "lesson": "l", "before": "hfirst", "runs": 2}
    save_trial(store, Trial(number=1, after="hsecond", change=f"Adds: {MARKUP}", outcome="promoted", **tried))
    save_trial(
        store, Trial(number=2, after="hthird", change="Adds: x", outcome="rejected", verdict="It fell.", **tried)
    )

    page.goto(f"{dashboard}/improve?view=harness")
    expect(page.get_by_text(f"Adds: {MARKUP}")).to_be_visible()
    expect(page.get_by_text("It fell.")).to_be_visible()
    expect(page.get_by_text("Mining side: 50% right of 2")).to_be_visible()
    expect(page.locator(".pf-heat thead th")).to_have_text(["hfirst", "hsecond"])
    expect(page.locator(".pf-heat tfoot td")).to_have_text(["50%", "100%"])
