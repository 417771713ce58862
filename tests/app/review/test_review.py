from datetime import timedelta

import pytest

from pitfalls import Workbench
from pitfalls.app.importing.storing import add_runs
from pitfalls.app.review.auditing import draw_audit
from pitfalls.app.review.cards import Answer, hidden_pitfalls
from pitfalls.app.review.quality import agreement_between
from pitfalls.app.review.sitting import Sitting
from pitfalls.runs_db.filters import ALL_RUNS, Filters
from pitfalls.runs_db.labels import review_queues
from pitfalls.runs_db.labels.label_rows import add_labels, standings
from pitfalls.runs_db.labels.review_queues import Desk, set_overlap
from pitfalls.taxonomy.label import Occurrence, Queue, Verdict
from tests.app.judged import full_run
from tests.builders import a_label
from tests.reviewing import PITFALL, REASON, human, judged_runs

TWO = (PITFALL, "no_cross_validation")
THREE = (*TWO, "timestamp_error")
DECISIVE = "decisive_step"
PRESENT, ABSENT = Answer(Verdict.PRESENT), Answer(Verdict.ABSENT)


def sit(store, reviewer="ann", queue=Queue.TRIAGE, pitfalls=(PITFALL,)):
    return Sitting(store, Desk(reviewer, queue, pitfalls, ALL_RUNS))


def shown(sitting):
    return sitting.card and (sitting.card.run.id, sitting.card.pitfall.id)


def work(sitting, verdict=Verdict.PRESENT):
    seen = []
    while sitting.card:
        seen.append(sitting.card.run.id)
        sitting.decide(Answer(verdict))
    return seen


def test_triage_puts_the_likeliest_errors_first(store):
    ids = judged_runs(store, 5)
    doubts = {1: {"confidence": 0.5}, 2: {"split": True}, 4: {"unverified": True}}
    add_labels(store, [a_label(ids[n], author="j@p1", **doubt) for n, doubt in doubts.items()])
    add_labels(store, [a_label(ids[3], PITFALL, "absent", "rule", "v")])
    assert work(sit(store)) == ids[::-1]


def test_a_flip_takes_the_evidence_of_the_machine_that_dissented(store):
    (run,) = judged_runs(store, 1)
    add_labels(store, [a_label(run, PITFALL, "absent", "rule", "v", certain=True)])
    sitting = sit(store)
    assert (sitting.card.proposed.origin, [label.origin for label in sitting.card.disputed]) == ("rule", ["judge"])
    sitting.decide(PRESENT)
    assert standings(store, run)[PITFALL].effective.occurrences[0].step == 2


def test_an_audit_is_blind_everywhere_until_the_reviewer_has_decided(store):
    ids = judged_runs(store, 2)
    set_overlap(store, 1)
    run = draw_audit(store, 1)["run_id"][0]
    add_labels(store, [human(run, "absent", "bob", queue=Queue.AUDIT)])
    sitting = sit(store, queue=Queue.AUDIT)
    assert (sitting.card.proposed, sitting.card.history, sitting.card.disputed) == (None, [], [])
    assert set(work(sit(store))) == set(ids) - {run}
    assert PITFALL in hidden_pitfalls(store, run, "ann") - hidden_pitfalls(store, run, "bob")
    sitting.decide(PRESENT)
    assert PITFALL not in hidden_pitfalls(store, run, "ann")
    assert standings(store, run)[PITFALL].history[-1].occurrences == ()


def test_a_new_sitting_resumes_at_the_same_item_and_can_undo_the_last(store):
    judged_runs(store, 3, pitfalls=TWO)
    first = sit(store, pitfalls=TWO)
    run, pitfall = shown(first)
    first.decide(Answer(Verdict.ABSENT, "wrong", Occurrence(step=1)))
    first.skip()
    second = sit(store, pitfalls=TWO)
    assert shown(second) == shown(first) and shown(second)[0] != run
    [last] = second.last_decisions
    assert (last.reason, last.occurrences[0].step) == ("wrong", 1)
    second.undo()
    standing = standings(store, run)[pitfall]
    assert shown(second) == (run, pitfall)
    assert (standing.effective.origin, len(standing.history)) == ("judge", 3)


def test_undoing_a_change_of_mind_brings_back_the_first_decision(store):
    (run,) = judged_runs(store, 1)
    sitting = sit(store)
    sitting.decide(PRESENT)
    sitting.back()
    sitting.decide(ABSENT)
    sitting.undo()
    label = standings(store, run)[PITFALL].effective
    assert (label.author, label.verdict, label.occurrences[0].quote) == ("ann", "present", "It is db")


def test_a_skipped_item_comes_back_last(store):
    judged_runs(store, 6)
    sitting = sit(store)
    skipped = sitting.card.run.id
    sitting.skip()
    assert work(sitting).index(skipped) == 5


def test_agreeing_with_the_rest_keeps_what_was_flipped(store):
    (run,) = judged_runs(store, 1, pitfalls=TWO)
    sitting = sit(store, pitfalls=TWO)
    sitting.decide(ABSENT)
    sitting.agree_with_rest(PRESENT)
    labels = [standings(store, run)[pitfall].effective for pitfall in TWO]
    assert [(label.author, label.verdict) for label in labels] == [("ann", "absent"), ("ann", "present")]


def test_reviewers_get_different_items_and_an_abandoned_one_is_given_out_again(store, monkeypatch):
    ids = judged_runs(store, 6)
    set_overlap(store, 0)
    ann = sit(store)
    assert len(done := work(sit(store, "bob"))) == 2 and ann.card.run.id not in done
    monkeypatch.setattr(review_queues, "HOLD", timedelta(0))
    assert sorted(done + work(sit(store, "bob"))) == sorted(ids)


def test_an_overlap_gets_two_opinions_and_a_difference_is_adjudicated(store):
    (run,) = judged_runs(store, 1)
    set_overlap(store, 1)
    assert work(sit(store, "ann")) == work(sit(store, "bob"), Verdict.ABSENT) == [run]
    assert sit(store, "cy").card is None and standings(store, run)[PITFALL].disputed
    referee = sit(store, "cy", Queue.ADJUDICATION)
    assert [(label.author, label.verdict) for label in referee.card.disputed] == [("ann", "present"), ("bob", "absent")]
    assert work(referee, Verdict.ABSENT) == [run]
    standing = standings(store, run)[PITFALL]
    assert (standing.effective.author, standing.disputed, len(standing.history)) == ("cy", False, 4)


def effective(store, run, pitfall=PITFALL):
    label = standings(store, run)[pitfall].effective
    return label.origin, label.verdict


@pytest.mark.parametrize(
    ("said", "expected", "agreement"),
    [
        (["absent", "not_assessable"], "absent", 0),
        (["not_assessable", "absent", "not_assessable"], "absent", 0),
        (["not_assessable", "present"], "present", 1),
    ],
)
def test_cant_tell_is_no_vote(store, said, expected, agreement):
    (run,) = judged_runs(store, 1)
    draw_audit(store, 1)
    add_labels(store, [human(run, verdict, f"person {n}", queue=Queue.AUDIT) for n, verdict in enumerate(said)])
    assert effective(store, run) == ("human", expected) and not standings(store, run)[PITFALL].disputed
    assert sit(store, "cy", Queue.ADJUDICATION).card is None
    table = agreement_between(store, "judge", "human").table.set_index("pitfall")
    assert list(table.loc[PITFALL, ["n", "agreement"]]) == [1, agreement]


def test_a_name_in_another_letter_case_is_the_same_reviewer(store):
    (run,) = judged_runs(store, 1)
    set_overlap(store, 1)
    work(sit(store, "Åsa"))
    assert sit(store, "åSA").card is None
    add_labels(store, [human(run, "absent", "åsa")])
    assert effective(store, run) == ("human", "absent")
    assert sit(store, "cy", Queue.ADJUDICATION).card is None
    assert agreement_between(store, "judge", "Åsa").table["n"].sum() == 1


def test_a_dispute_is_offered_while_another_has_it_open_and_to_a_party_last(store):
    first, second = judged_runs(store, 2)
    add_labels(store, [human(first, "present", "ann"), human(first, "absent", "bob")])
    assert shown(sit(store, "cy", Queue.ADJUDICATION)) == shown(sit(store, "di", Queue.ADJUDICATION))
    add_labels(store, [human(second, "present", "cy"), human(second, "absent", "bob")])
    assert work(sit(store, "Ann", Queue.ADJUDICATION)) == [second, first]


def test_a_dispute_that_ends_by_agreement_counts_as_settled(store):
    (run,) = judged_runs(store, 1)
    draw_audit(store, 1)
    add_labels(store, [human(run, "present", queue=Queue.AUDIT), human(run, "absent", "bob", queue=Queue.AUDIT)])
    add_labels(store, [human(run, "absent", "ann")])
    assert sit(store, "cy", Queue.ADJUDICATION).card is None
    table = agreement_between(store, "judge", "human").table.set_index("pitfall")
    assert list(table.loc[PITFALL, ["n", "only_a"]]) == [1, 1]


def test_an_empty_queue_knows_what_a_filter_or_a_colleague_keeps_away(store):
    judged_runs(store, 1, model="a")
    judged_runs(store, 2, model="b")
    set_overlap(store, 0)
    filtered = Sitting(store, Desk("ann", Queue.TRIAGE, (PITFALL,), Filters(model=("a",))))
    work(filtered)
    sit(store, "bob", pitfalls=TWO)
    assert filtered.elsewhere()[:2] == (3 * 5 - 2, 1)  # each run has the judge's label, and four of the rules'


def test_agreeing_with_the_rest_leaves_what_was_skipped_and_is_undone_whole(store):
    (run,) = judged_runs(store, 1, pitfalls=THREE)
    sit(store, pitfalls=THREE).skip()
    sit(store, pitfalls=THREE).agree_with_rest(PRESENT)
    assert [effective(store, run, pitfall)[0] for pitfall in THREE] == ["judge", "human", "human"]
    reloaded = sit(store, pitfalls=THREE)
    reloaded.undo()
    assert [effective(store, run, pitfall)[0] for pitfall in THREE] == ["judge"] * 3
    assert (shown(reloaded), reloaded.left) == ((run, THREE[1]), 3)


def test_each_undo_after_a_reload_goes_one_decision_back(store):
    (run,) = judged_runs(store, 1)
    sitting = sit(store)
    for verdict in ("absent", "not_assessable", "present"):
        sitting.decide(Answer(Verdict(verdict)))
        sitting.back()
    for expected in [("human", "not_assessable"), ("human", "absent"), ("judge", "present")]:
        sit(store).undo()
        assert effective(store, run) == expected
    assert sit(store).last_decisions == []


def test_agreeing_keeps_the_judges_reason_and_never_a_colleagues(store):
    agreed, disputed = judged_runs(store, 2)
    add_labels(store, [human(disputed, "present", "bob", reason="Bob's."), human(disputed, "absent", "cy")])
    sitting = sit(store)
    sitting.decide(PRESENT)
    sitting.back()
    work(sit(store, queue=Queue.ADJUDICATION))
    assert [standings(store, run)[PITFALL].effective.reason for run in (agreed, disputed)] == [REASON, ""]
    assert sitting.card.note == ""


def test_a_decisive_step_is_corrected_in_triage_and_a_difference_in_it_is_a_dispute(store):
    add_runs(store, [full_run()])
    set_overlap(store, 1)
    named = {"occurrences": (Occurrence(step=2, quote="to blame"),), "cause": PITFALL, "reason": "It jumps."}
    add_labels(store, [a_label("run-0", DECISIVE, **named)])

    def answer(reviewer, step, queue=Queue.TRIAGE):
        sit(store, reviewer, queue, (DECISIVE,)).decide(Answer(Verdict.PRESENT, "", Occurrence(step=step), PITFALL))
        return list(Workbench(store.path).runs().loc[0, ["decisive_step", "decisive_reason"]])

    assert answer("ann", 1) == [1, ""]
    assert answer("bob", 2) == [2, "It jumps."] and standings(store, "run-0")[DECISIVE].disputed
    assert answer("cy", 1, Queue.ADJUDICATION) == [1, ""]
