import pytest
from playwright.sync_api import expect

from pitfalls.app.review.auditing import draw_audit
from pitfalls.runs_db.labels.label_rows import add_labels, list_labels
from pitfalls.runs_db.labels.review_queues import set_overlap
from pitfalls.taxonomy.label import Occurrence, Queue
from tests.browsing import settle
from tests.builders import a_label
from tests.reviewing import PITFALL, REASON, await_next, human, item_on, judged_runs, open_review

MARKUP = "<img src=x> ![x](y) :red[z]"


def decisions(store, reviewer):
    labels = list_labels(store, everything=True)
    return labels[labels["author"] == reviewer].sort_values("time")


def press(page, key):
    item = item_on(page)
    page.keyboard.press(key)
    await_next(page, item)
    return item


@pytest.mark.long
def test_two_reviewers_audit_blind_by_keyboard_and_lose_nothing(store, dashboard, browser):
    judged_runs(store, 9)
    set_overlap(store, 0)
    pages = {"ann": open_review(browser, dashboard, "ann")}
    pages["ann"].get_by_role("button", name="Draw the audit").click()
    item_on(pages["ann"])
    pages["bob"] = open_review(browser, dashboard, "bob")
    given = {name: [] for name in pages}
    for turn in range(25):
        key, verdict = [("y", "present"), ("n", "absent"), ("x", "not_assessable")][turn % 3]
        items = {name: item_on(page) for name, page in pages.items()}
        for name, page in pages.items():
            assert items[name][1] != PITFALL or "secret" not in page.content()
            page.keyboard.press(key)
        for name, page in pages.items():
            await_next(page, items[name])
            given[name].append([*items[name], verdict, "audit"])
    for name in pages:
        assert decisions(store, name)[["run_id", "pitfall", "verdict", "queue"]].to_numpy().tolist() == given[name]
        assert PITFALL in {row[1] for row in given[name]}  # so the judge's reason was looked for
    assert not {row[0] for row in given["ann"]} & {row[0] for row in given["bob"]}

    pages["bob"].context.close()
    page = pages["ann"]
    page.goto(f"{dashboard}/review?queue=setup")
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_label("Keep the first").fill("7")
    page.get_by_role("button", name="Withdraw the rest").click()
    expect(page.get_by_text("Withdrew 2 runs")).to_be_visible()
    expect(page.get_by_text("Runs drawn so far: 7.")).to_be_visible()
    assert len(decisions(store, "ann")) == 25
    page.context.close()


@pytest.mark.long
def test_triage_by_keyboard_and_then_the_runs_behind_a_disagreement(store, dashboard, browser):
    ids = judged_runs(store, 8)
    audited = draw_audit(store, 1)["run_id"][0]
    doubted = next(run for run in ids if run != audited)
    evidence = {"reason": MARKUP, "occurrences": (Occurrence(step=2, quote="It is db"),), "confidence": 0.5}
    evidence["against"] = (Occurrence(step=2, quote="db 99%"),)  # it stands in step 1
    add_labels(store, [a_label(doubted, author="j@p1", **evidence), human(audited, "absent", "bob", queue=Queue.AUDIT)])
    page = open_review(browser, dashboard, "ann", f"queue=triage&pitfall={PITFALL}")
    assert item_on(page) == (doubted, PITFALL)
    expect(page.locator(".pf-ask")).to_contain_text(MARKUP)
    expect(page.locator(".pf-cited mark")).to_have_text(["It is db", "db 99%"])
    page.keyboard.press("w")
    expect(page.get_by_text("Look at the load.")).to_be_visible()

    page.get_by_label("Evidence step").focus()
    for arrow in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(arrow)
    page.keyboard.press("/")
    page.keyboard.type("a fair answer")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Note")).not_to_be_focused()

    # A note that is begun before the next item has come is that item's, and none of its letters is a key.
    page.keyboard.press("f")
    page.keyboard.press("/")
    page.keyboard.type("a fun guess by any fan", delay=40)
    await_next(page, (doubted, PITFALL))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Note")).not_to_be_focused()
    press(page, "b")
    expect(page.get_by_label("Evidence step")).to_have_value("1")
    expect(page.get_by_label("Note")).to_have_value("a fair answer")
    press(page, "s")
    expect(page.get_by_label("Note")).to_have_value("a fun guess by any fan")
    assert decisions(store, "ann")[["verdict", "reason", "step"]].to_numpy().tolist() == [
        ["absent", "a fair answer", 1]
    ]

    second = item_on(page)
    page.evaluate("""() => [0, 150].forEach(delay => setTimeout(() =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true})), delay))""")
    await_next(page, second)
    settle(page)
    assert list(decisions(store, "ann")["run_id"]) == [doubted, second[0]]

    third = item_on(page)
    page.reload()
    assert item_on(page) == third
    expect(page.locator(".pf-ask")).to_contain_text(REASON)
    press(page, "u")
    assert item_on(page) == second and decisions(store, "ann")["withdrawn"].iloc[-1]

    page.goto(f"{dashboard}/quality")
    page.locator('a[href*="part=only_a"]', has_text="1").click()
    expect(page.locator(f'.pf-runs a[href*="run={audited}"]')).to_be_visible()
    page.context.close()
