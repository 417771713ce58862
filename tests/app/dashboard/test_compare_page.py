"""The Compare page in a browser, and the views that other pages borrow."""

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from pitfalls.app.importing.storing import add_runs
from tests.app.results.test_comparing import judged, runs

MARKUP = "<b>new</b> ![x](/x.png) :red[y]"


@pytest.fixture
def study(store):
    judged(store, runs("old", range(60), right=range(5)), present=55)
    judged(store, runs(MARKUP, range(60), right=range(1, 45)), present=10)
    judged(store, runs("old", range(30), model="other"), present=28)


def drawn(view, **query):
    page = "overview" if view == "findings_view" else "improve"
    app = AppTest.from_string(
        f"from pitfalls.app.dashboard.{page}.{view} import {view}\n{view}({{}})", default_timeout=60
    )
    app.query_params.update(query)
    assert not app.run().exception
    return app


@pytest.mark.long
def test_from_a_difference_to_two_runs_of_one_case(study, dashboard, page):
    page.goto(f"{dashboard}/compare")
    expect(page.get_by_text("B is better in: Fully right answers, No cross-validation")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_contain_text("8.3% → 73.3%")
    page.get_by_text("Fixed and broken cases").click()
    expect(page.get_by_text("B fixed 40 cases and broke 1.")).to_be_visible()
    expect(page.locator(".pf-facts").filter(has_text="shop/0")).to_have_count(2)
    expect(page.locator("h3").last).to_contain_text("<b>new</b> ![x](/x.png)")
    page.get_by_role("link", name="Open this run").first.click()
    page.wait_for_url("**/runs?run=*")


def test_the_borrowed_views_state_their_findings(study):
    assert "The framework:** No cross" in drawn("findings_view").markdown[0].value
    assert 50 < drawn("findings_view", finding="outcomes").dataframe[0].value.failed_rate.max() < 100
    assert "No cross-validation" in drawn("findings_view", finding="steps").get("html")[0].proto.body
    assert "No cross" in drawn("priorities_view").markdown[0].value
    assert "Accept" in drawn("gate_view").success[0].value
    assert "Reject" in drawn("gate_view", before=MARKUP, after="old").error[0].value


def test_a_view_with_nothing_to_show_says_what_to_do(store):
    add_runs(store, runs("only", range(3)))
    assert "another model's runs" in drawn("findings_view").info[0].value
    assert "Run the judge" in drawn("findings_view", finding="together").info[0].value
    assert "run the judge" in drawn("priorities_view").info[0].value
    assert "under another config" in drawn("gate_view").info[0].value
