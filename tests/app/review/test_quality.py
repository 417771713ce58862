from pathlib import Path

import pytest

from pitfalls.app.review.auditing import draw_audit
from pitfalls.app.review.quality import reviewer_agreement
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.audits import audited_runs
from pitfalls.runs_db.labels.judge_examples import Example, keep_examples
from pitfalls.runs_db.labels.judge_progress import record_left_out
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.labels.review_queues import Desk, open_items
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.diagnosis import Answer, Fault
from pitfalls.taxonomy.label import Queue
from tests.builders import a_label, csv_rows
from tests.reviewing import PITFALL, human, judged_runs


def rows_of(cli, *arguments):
    return [row for row in csv_rows(cli(*arguments, "--format", "csv")) if row["pitfall"] == PITFALL]


def audit(store, size, verdict, **options):
    ids = list(dict.fromkeys(draw_audit(store, size, **options)["run_id"]))
    add_labels(store, [human(run, verdict(n), queue=Queue.AUDIT) for n, run in enumerate(ids)])
    return ids


def test_an_audit_is_listed_again_or_enlarged_and_another_seed_draws_other_runs(store, cli):
    judged_runs(store, 20)
    first, again, larger = (rows_of(cli, "audit", "--size", size, "--seed", 1) for size in (5, 5, 8))
    other = rows_of(cli, "audit", "--size", 5, "--seed", 2)
    assert first == again and {(row["human_verdict"], row["chance"]) for row in first} == {("", "0.25")}
    assert [row["run_id"] for row in larger[:5]] == [row["run_id"] for row in first]
    assert len({row["run_id"] for row in larger + other}) == 13
    assert not {"present", "j@p1"} & {cell for row in first for cell in row.values()}


def test_a_filled_sheet_corrects_each_model_from_its_own_runs(store, cli):
    judged_runs(store, 40, model="fair")
    slighted = judged_runs(store, 40, model="slighted")
    sheet = rows_of(cli, "audit", "--size", 24)
    filled = [f"{row['audit_id']};{row['run_id']};{PITFALL};{int(row['run_id'] not in slighted)}" for row in sheet]
    Path("sheet.csv").write_text("\n".join(["audit_id;run_id;pitfall;human_verdict", *filled]))
    assert "for the audit: 24" in cli("labels", "import", "sheet.csv", "--reviewer", "ann").stderr
    add_labels(store, [human(run, "present", "bob", queue=Queue.TRIAGE) for run in slighted])
    by_model = rows_of(cli, "stats", "--corrected", "--by", "model")
    assert [(float(row["corrected"]), row["audited"]) for row in by_model] == [(1, "12"), (0, "12")]
    (whole,) = rows_of(cli, "stats", "--corrected")
    assert float(whole["corrected_low"]) < float(whole["corrected"]) == 0.5 < float(whole["corrected_high"])


def test_an_audit_of_one_model_is_not_passed_off_as_anothers(store, cli):
    judged_runs(store, 20, model="a")
    judged_runs(store, 20, model="b")
    audit(store, 12, lambda n: "present", filters=Filters(model=("a",)))
    _, b = rows_of(cli, "stats", "--corrected", "--by", "model")
    assert (b["corrected"], b["audited"]) == ("", "0") and "too few" in b["corrected_note"]
    assert rows_of(cli, "stats", "--corrected")[0]["corrected_note"].startswith("pooled: 50%")


def test_an_audit_of_judged_runs_does_not_vouch_for_the_rules_verdicts_on_others(store, cli):
    judged_runs(store, 20)
    unjudged = judged_runs(store, 30, pitfalls=(), task="later")
    add_labels(store, [a_label(run, PITFALL, "absent", "rule", "v") for run in unjudged])
    assert not set(audit(store, 10, lambda n: "present")) & set(unjudged)
    (row,) = rows_of(cli, "stats", "--corrected")
    assert float(row["corrected"]) == float(row["rate"]) == 0.4
    assert float(row["corrected_high"]) > 0.95
    assert row["corrected_note"] == "unchecked: 60% of the runs, labelled by heuristic rules"

    draw_audit(store, 40)
    assert rows_of(cli, "stats", "--corrected") == [row]


def test_one_judges_errors_are_not_put_on_another(store, cli):
    judged_runs(store, 20)
    audit(store, 10, lambda n: "present" if n % 2 else "absent")
    later = judged_runs(store, 20, pitfalls=(), task="later")
    add_labels(store, [a_label(run, PITFALL, author="other") for run in later])
    (row,) = rows_of(cli, "stats", "--corrected")
    assert float(row["corrected"]) == 0.75 and "labelled by judge other" in row["corrected_note"]


def test_a_corrected_rate_says_when_it_speaks_for_other_runs_than_the_raw_one(store, cli):
    judged_runs(store, 10)
    unjudged = judged_runs(store, 30, pitfalls=(), task="later")
    audit(store, 10, lambda n: "present")
    add_labels(store, [human(unjudged[0], "absent")])
    (row,) = rows_of(cli, "stats", "--corrected")
    assert (float(row["corrected"]), row["corrected_note"]) == (
        1,
        "speaks for 10 runs, without 1 that only people labelled",
    )

    audit(store, 12, lambda n: "absent", seed=1)
    (row,) = rows_of(cli, "stats", "--corrected")
    assert float(row["corrected"]) == 0.25 and row["corrected_note"].startswith("speaks for 40 runs")


def test_an_audit_of_a_part_of_a_stratum_weighs_as_that_part(store, cli):
    narrow = Filters(run_id=tuple(judged_runs(store, 12, task="narrow")))
    judged_runs(store, 36, task="rest")
    audit(store, 12, lambda n: "absent", filters=narrow)
    assert rows_of(cli, "stats", "--corrected")[0]["corrected_note"].startswith("pooled: 75%")
    audit(store, 6, lambda n: "present")
    assert float(rows_of(cli, "stats", "--corrected")[0]["corrected"]) == pytest.approx(0.75)


def test_a_withdrawn_draw_frees_its_runs_and_moves_no_figure(store, cli):
    judged_runs(store, 40, lambda n: "present" if n % 2 else "absent")
    said = cli("audit", "--size", 40)
    assert len(said.stdout.splitlines()) == 11
    audit_id = said.stderr.split()[-1]
    drawn = list(dict.fromkeys(draw_audit(store, 40)["run_id"]))
    add_labels(store, [human(run, "present", queue=Queue.AUDIT) for run in drawn[1:12]])
    before = rows_of(cli, "stats", "--corrected")
    triage = Desk("bob", Queue.TRIAGE, (PITFALL,), Filters())
    assert open_items(store, triage, 1).total == 0

    assert "Withdrew 20 runs" in cli("audit", "--withdraw", audit_id, "--size", 20).stderr
    assert "keeps 12, of which 11 reviewed. Reviewers passed over 1" in cli("audit", "--withdraw", audit_id).stderr
    assert open_items(store, triage, 1).total == 28
    assert rows_of(cli, "stats", "--corrected") == before
    kept = rows_of(cli, "audit", "--size", 12)
    assert [(row["run_id"], row["chance"]) for row in kept] == [(run, "0.3") for run in drawn[:12]]
    assert f"The store has: {audit_id}" in cli("audit", "--withdraw", "a1", status=1).stderr


def test_without_a_size_the_audit_is_planned_and_nothing_is_drawn(store, cli):
    judged_runs(store, 60)
    plan = csv_rows(cli("audit", "--format", "csv"))
    assert [row["runs"] for row in plan] == ["30", "50", "60"] and not audited_runs(store)
    assert float(plan[0]["no_judge"]) == pytest.approx(0.168, abs=0.005)  # Wilson's, for 15 of 30
    assert float(plan[0]["judge_95"]) < float(plan[0]["judge_85"]) < float(plan[0]["no_judge"])


def test_a_judge_that_nearly_always_says_the_same_is_warned_of(store, cli):
    ids = judged_runs(store, 20, lambda n: "present" if n else "absent")
    add_labels(store, [a_label(run, "timestamp_error", "absent", author="j@p1") for run in ids])
    halves = zip(ids, ["present", "absent"] * 10, strict=True)
    add_labels(store, [a_label(run, "no_cross_validation", verdict, author="j@p1") for run, verdict in halves])
    said = cli("agreement", "rule", "judge").stderr
    assert f"nearly all runs: {PITFALL} (19 of 20)." in said
    assert "nearly no run: timestamp_error (0 of 20)." in said
    assert "no_cross_validation" not in said


def test_an_audit_in_which_nothing_could_be_assessed_gives_no_figure(store, cli):
    judged_runs(store, 3, pitfalls=())
    audit(store, 2, lambda n: "not_assessable")
    (row,) = rows_of(cli, "stats", "--corrected", "--by", "model")
    assert (row["corrected"], row["corrected_note"]) == ("", "too few audited runs: 0 of 10")


def test_a_tie_counts_half_until_it_is_adjudicated(store, cli):
    judged_runs(store, 10)
    ids = audit(store, 10, lambda n: "present")
    add_labels(store, [human(ids[0], "absent", "bob", queue=Queue.AUDIT)])
    assert float(rows_of(cli, "stats", "--corrected")[0]["corrected"]) == pytest.approx(0.95)
    assert rows_of(cli, "agreement", "judge", "human")[0]["n"] == "9"
    add_labels(store, [human(ids[0], "absent", "ann", queue=Queue.ADJUDICATION)])
    assert float(rows_of(cli, "stats", "--corrected")[0]["corrected"]) == pytest.approx(0.9)
    assert rows_of(cli, "agreement", "ann", "bob")[0]["only_a"] == "1"
    assert reviewer_agreement(store).set_index("pitfall").loc[PITFALL, "n"] == 1


def test_people_meet_the_judge_with_audit_labels_alone_once_there_are_any(store, cli):
    ids = judged_runs(store, 12)
    add_labels(store, [human(ids[0], "absent", queue=Queue.TRIAGE), human(ids[1], "present")])
    (before,) = rows_of(cli, "agreement", "judge", "human")
    assert (before["n"], before["basis"]) == ("1", "not a random sample")
    audit(store, 4, lambda n: "present" if n else "absent")
    (after,) = rows_of(cli, "agreement", "J", "ann")
    assert (after["n"], after["basis"], float(after["precision"]), float(after["recall"])) == ("4", "audit", 0.75, 1)


def test_a_judge_is_not_held_against_itself_nor_scored_on_its_examples(store, cli):
    ids = judged_runs(store, 4)
    add_labels(store, [a_label(run, PITFALL, "absent", author="reference") for run in ids])
    keep_examples(store, "j@p1", [Example(ids[0], "")])
    (row,) = rows_of(cli, "agreement", "judge", "reference")
    assert (row["n"], row["only_a"]) == ("3", "3")
    add_labels(store, [a_label(ids[0], author="j@p2")])
    assert "j@p2 or judge:j@p1" in cli("agreement", "j", "reference", status=1).stderr
    assert "neither an origin" in cli("agreement", "nobody", "judge", status=1).stderr


def test_a_rule_that_only_proves_presence_has_precision_and_no_kappa(store, cli):
    ids = judged_runs(store, 4, lambda n: "present" if n else "absent")
    add_labels(store, [a_label(run, PITFALL, origin="rule", author="v", presence_only=True) for run in ids[:2]])
    (row,) = rows_of(cli, "agreement", "rule", "judge")
    assert (row["precision"], row["recall"], row["kappa"]) == ("0.5", "", "")


def test_the_report_stands_alone_and_says_what_it_rests_on(store, cli):
    cli("report", "r.html", status=1)
    judged_runs(store, 20, model="<img src=x>")
    judged_runs(store, 20, model="b")
    cli("report", "r.html")
    assert "No run was audited" in Path("r.html").read_text("utf-8")
    audit(store, 20, lambda n: "present" if n % 4 else "absent")
    cli("report", "r.html")
    page = Path("r.html").read_text("utf-8")
    for fact in ("j with prompt version p1", "1 reviewer audited 20", "75.0% of 20 verdicts", "&lt;img src=x&gt;"):
        assert fact in page
    assert not [text for text in ("<img", "<script", "<link", "http:", "https:", "nan") if text in page]


def test_the_report_leads_with_decisive_steps_and_shows_proofs_and_what_the_judge_lacked(store, cli):
    ids = judged_runs(store, 4, answer=Answer(faults=(Fault(component="db"),)))
    causes = [PITFALL, "timestamp_error", "timestamp_error", ""]
    add_labels(store, [a_label(run, DECISIVE, author="j@p1", cause=c) for run, c in zip(ids, causes, strict=True)])
    proof = {"origin": "rule", "author": "v", "certain": True, "presence_only": True}
    add_labels(store, [a_label(run, "timestamp_error", **proof) for run in ids[:3]])
    record_left_out(store, "j@p1", ["temperature"])
    cli("report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert page.index("2 (50%)") < page.index("1 (25%)") < page.index("How often each pitfall")
    for fact in ("Put down to no pitfall: 1.", "rules proved it in 3 of the runs", "made without: temperature"):
        assert fact in page
