from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

import pitfalls
from pitfalls.app.results.trends import period_for, trend
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from tests.app.results.test_on_call import SUNDAY, incidents
from tests.browsing import settle

CHANGED = SUNDAY + timedelta(weeks=4)


def two_prompts(store):
    pitfalls.open(store.path).add_runs(incidents("old", 9, 29) + incidents("new", 22, 30, CHANGED))


def test_a_trend_has_a_point_a_period_and_marks_the_change(store):
    two_prompts(store)
    assert [period_for(store, ALL_RUNS), period_for(store, Filters(config=("old",)))] == ["week", "day"]
    assert period_for(store, Filters(until=SUNDAY + timedelta(days=1))) == ""
    found = trend(store, "week", "accuracy", Filters(since=datetime(2026, 8, 3, 12)))
    assert found.changes == [(CHANGED, "new")]
    assert found.points[["since", "until", "hits", "total"]].to_numpy().tolist() == [
        ["2026-08-03T12:00:00", "2026-08-09", 6, 26],
        ["2026-08-24", "2026-08-30", 1, 1],
        ["2026-08-31", "2026-09-06", 21, 29],
    ]


@pytest.mark.long
def test_a_point_opens_its_runs_and_compare_needs_no_pairs(store, dashboard, page):
    two_prompts(store)
    page.goto(dashboard)
    chart = page.locator(".js-plotly-plot", has_text="→ new")
    chart.scroll_into_view_if_needed()
    settle(page)
    chart.locator(".point").last.click(force=True)
    expect(page.get_by_text("21 runs.")).to_be_visible()
    assert "since=2026-08-31" in page.url
    page.goto(f"{dashboard}/compare")
    expect(page.get_by_text("Without pairs, B is better in: Fully right answers.")).to_be_visible()
    page.get_by_role("link", name="73.3%").click()
    expect(page.get_by_text("22 runs.")).to_be_visible()
