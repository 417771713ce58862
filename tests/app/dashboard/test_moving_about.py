"""In a real browser: Back after every sort of link, each figure against its list, and reading and labelling a run.

All share one server and one page, which moves as a link would. A test that labels takes its labels back.
"""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import pitfalls
from pitfalls.app.dashboard.runs.runs_page import listing_of
from pitfalls.app.dashboard.view_state import View
from pitfalls.app.page_workbench import PageWorkbench
from pitfalls.runs_db.store import Store
from tests.app.dashboard.browsed_study import LONG_RUN, fill
from tests.browsing import IDLE, serving

pytestmark = pytest.mark.slow

AGREEMENT = "quality?a=judge%3Afirst&b=judge%3Asecond"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("browsed") / "pitfalls.duckdb")
    fill(store)
    return store.path


@pytest.fixture(scope="module")
def tab(path, browser):
    with serving(path) as url:
        context = browser.new_context(viewport={"width": 1366, "height": 650}, base_url=url)
        context.set_default_timeout(45_000)
        context.add_cookies([{"name": "pitfalls_reviewer", "value": "Ann", "url": url}])
        page = context.new_page()
        page.goto("quality")
        page.wait_for_function("window.pitfalls")
        yield page
        context.close()


def drawn(page):
    """Wait until the page shows what its address asks for."""
    page.wait_for_function(f"window.pitfalls.drawnAt === location.href && document.querySelector(`{IDLE}`)")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def visit(page, address):
    page.evaluate("address => window.pitfalls.move(address)", address)
    drawn(page)


# What a page says and has chosen, apart from its charts, which are drawn late.
SHOWN = """[...document.querySelectorAll(
    '[data-testid="stMain"] :is(.stHtml, [aria-checked="true"]), [role="combobox"]'
)].map(each => each.value || each.textContent).join("|")"""


def moved(page, act):
    before = page.url
    act()
    page.wait_for_url(lambda url: url != before)
    drawn(page)


def there_and_back(page, act):
    """Make one move, and check that one Back undoes it. Gives where it led, and the count of the list there."""
    start, shown = page.url, page.evaluate(SHOWN)
    moved(page, act)
    url = page.url
    count = int(page.locator(".pf-count").inner_text().split()[0]) if re.search(r"/runs(?!.*run=)", url) else None
    moved(page, page.go_back)
    assert page.url == start
    page.wait_for_function(f"before => {SHOWN} === before", arg=shown)
    return url, count


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def click_point(page, selector):
    point = page.locator(f".js-plotly-plot {selector}").first
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    page.locator(".hoverlayer .hovertext").wait_for()
    point.click(force=True)


@pytest.mark.long
def test_back_undoes_each_move_on_the_overview(tab, path):
    visit(tab, "./?config=old")
    rates = pitfalls.open(path).rates(config="old").set_index("pitfall")
    url, _ = there_and_back(tab, tab.locator(".pf-heat").last.locator("tfoot a").last.click)
    assert "domain=shop" in url
    _, count = there_and_back(tab, lambda: click_point(tab, ".bars .point:nth-child(3)"))
    assert count == rates.present["symptom_as_cause"]
    there_and_back(tab, tab.get_by_role("radio", name="Model or framework?").click)
    url, count = there_and_back(tab, tab.get_by_test_id("stTopNavLink").filter(has_text="Runs").click)
    assert (url.endswith("/runs?config=old"), count) == (True, 59)


def test_back_undoes_each_move_in_the_list(tab):
    visit(tab, "runs?outcome=wrong&outcome=right")
    moved(tab, tab.locator(".pf-pager").get_by_text("2").click)
    row = tab.locator(".pf-runs tbody tr").nth(3)
    link = row.locator("a").get_attribute("href")
    url, _ = there_and_back(tab, lambda: row.click(position={"x": 700, "y": 10}))
    assert url.endswith(link)
    url, _ = there_and_back(tab, lambda: choose(tab, "Decided by", "Symptom as cause"))
    assert "list_page" not in url
    there_and_back(tab, lambda: choose(tab, "Model", "elm"))
    tab.keyboard.press("Escape")
    there_and_back(tab, tab.get_by_role("link", name="steps", exact=True).click)


def test_back_undoes_each_move_on_compare_and_quality(tab):
    visit(tab, "compare?view=cases")
    for row in (1, 2):
        link = tab.locator(".pf-rows tbody a").nth(row)
        case = link.inner_text()
        moved(tab, link.click)
        expect(tab.locator(".pf-facts").filter(has_text=case)).to_have_count(2)
    there_and_back(tab, tab.get_by_role("link", name="Open this run").first.click)
    url, _ = there_and_back(tab, lambda: choose(tab, "A, the reference", "new"))
    assert url.endswith("view=cases&a=new&b=old")

    visit(tab, AGREEMENT)
    cell = tab.locator(".pf-rows tbody a").first
    counted = int(cell.inner_text())
    assert there_and_back(tab, cell.click)[1] == counted


def listed(path, address):
    query = parse_qs(urlsplit(address).query, keep_blank_values=True)
    return PageWorkbench(path).run_list(listing_of(View.from_query("runs", query), ""))


@pytest.mark.parametrize(
    "address",
    ["./?model=ash&model=elm", "./?view=findings&finding=together", "./?view=findings&finding=steps", AGREEMENT],
)
def test_each_figure_opens_the_runs_that_it_counts(tab, path, address):
    visit(tab, address)
    links = tab.locator('[data-testid="stMain"] a[href^="runs"]')
    figures = links.evaluate_all("all => all.map(a => [a.getAttribute('href'), a.title || a.innerText])")
    checked = 0
    for link, text in figures:
        if count := re.search(r"(\d+)(?: right)? of \d+|^(\d+)(?: runs)?$", text):
            assert len(listed(path, link).ids) == int(count[1] or count[2]), link
            checked += 1
    assert checked


def test_a_link_with_an_unknown_pitfall_lists_nothing(tab):
    visit(tab, "runs?pitfall=gremlins")
    expect(tab.get_by_test_id("stAlertContentError")).to_contain_text("gremlins")
    expect(tab.locator(".pf-runs")).to_have_count(0)


def test_a_corrected_label_keeps_ones_place_and_can_be_taken_back(tab, path):
    address = "runs?pitfall=symptom_as_cause"
    ids = listed(path, address).ids
    visit(tab, f"{address}&run={ids[4]}")
    label = tab.locator('[data-label="symptom_as_cause"]')
    label.get_by_role("button", name="Change").click()
    tab.get_by_label("Absent").check()
    tab.get_by_label("Reason").fill("No, n and p are only letters here.")
    tab.get_by_role("button", name="Save").click()
    expect(label).to_contain_text("absent. No, n and p are only letters here. reviewer Ann")
    expect(tab.locator(".pf-position")).to_have_text(f"Run 5 of {len(ids)}")

    moved(tab, lambda: tab.keyboard.press("n"))
    assert tab.url.endswith(f"run={ids[5]}")
    moved(tab, tab.go_back)
    expect(tab.locator(".pf-position")).to_contain_text("Not among")
    expect(tab.get_by_role("link", name="Next")).to_have_attribute("href", f"{address}&run={ids[5]}")
    label.get_by_role("button", name="Take back").click()
    expect(label.get_by_role("button", name="Confirm")).to_be_visible()
    assert listed(path, address).ids == ids


def test_a_link_opens_a_late_step_and_a_selection_there_becomes_the_decisive_step(tab, path):
    visit(tab, f"runs?run={LONG_RUN}&step=120")
    thought = tab.get_by_text("Thought 120.").last
    for always_in_view in (thought, tab.locator('[data-goes-to="120"]'), tab.locator(".pf-answers")):
        expect(always_in_view).to_be_in_viewport()

    thought.dblclick(position={"x": 10, "y": 8})
    tab.get_by_role("button", name="Label this quote").click()
    form = tab.get_by_role("form")
    form.get_by_label("Label").select_option("Decisive step")
    form.get_by_label("Pitfall at work").select_option("Symptom as cause")
    expect(form.get_by_label("Quote")).to_have_value("Thought")
    form.get_by_label("Quote").fill("Thought 7.")
    form.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_contain_text("stands in step 7")
    form.get_by_label("Quote").fill("Thought 120")
    form.get_by_role("button", name="Save").click()
    expect(tab.locator('[data-section="120"] mark')).to_be_in_viewport()
    row = pitfalls.open(path).runs(run_id=LONG_RUN).iloc[0]
    assert (row.decisive_step, row.decisive_pitfall) == (120, "symptom_as_cause")

    moved(tab, tab.locator('[data-goes-to="3"]').click)
    expect(tab.locator('[data-section="3"]')).to_be_in_viewport()
    moved(tab, tab.go_back)
    expect(thought).to_be_in_viewport()
    tab.get_by_role("button", name="Take back").click()
    expect(tab.get_by_text("Nobody has named")).to_be_visible()


def test_a_phrase_is_marked_in_the_list_and_in_the_run(tab):
    visit(tab, "runs")
    tab.get_by_label("Search").fill('"row  117"')
    moved(tab, lambda: tab.keyboard.press("Enter"))
    expect(tab.locator(".pf-runs mark")).to_have_text("row 117")
    moved(tab, tab.locator(".pf-runs tbody a").first.click)
    expect(tab.locator('[data-section="117"] mark')).to_be_in_viewport()


def test_a_failed_run_stands_beside_a_right_one_of_its_case(tab, path):
    runs = pitfalls.open(path).runs()
    solved = runs.case_id[runs.outcome == "right"]
    failed = runs[(runs.outcome == "wrong") & runs.case_id.isin(solved)].iloc[0]
    visit(tab, f"runs?run={failed.run_id}")
    expect(tab.get_by_role("heading", name="Lost at step 2")).to_be_in_viewport()
    moved(tab, tab.get_by_role("link", name="Beside a right run").click)
    moved(tab, tab.get_by_role("link", name="Open it").click)
    expect(tab.locator(".pf-bar h1")).to_contain_text(failed.case_id)
    expect(tab.locator(".pf-score")).to_contain_text("Right")
