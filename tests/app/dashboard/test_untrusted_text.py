from pitfalls.app.dashboard.review.review_html import asked_html
from pitfalls.app.html_templates import macro
from pitfalls.app.review.sitting import Sitting
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.labels.review_queues import Desk
from pitfalls.taxonomy.label import Queue
from tests.builders import a_label
from tests.reviewing import PITFALL, judged_runs

REVERSING = "<b>\u202etnesba"
SPELLED_OUT = "&lt;b&gt;\\u202etnesba"


def test_a_judges_reason_cannot_reverse_the_text_of_a_review_card(store):
    (run_id,) = judged_runs(store, 1)
    add_labels(store, [a_label(run_id, reason=REVERSING)])
    sitting = Sitting(store, Desk("ann", Queue.TRIAGE, (PITFALL,), ALL_RUNS))
    html = asked_html(sitting, sitting.card)
    assert SPELLED_OUT in html
    assert "\u202e" not in html


def test_a_quote_cannot_reverse_the_text_of_a_proposal():
    quote_html = macro("dashboard/improve/proposals.html", "quote")
    assert quote_html(REVERSING, "run-1", 1, "output", REVERSING).count(SPELLED_OUT) == 2
