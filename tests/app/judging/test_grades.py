"""Answers in prose: unscored until a judge or a person grades them."""

import json
import re

import jsonschema
import pytest

import pitfalls
from pitfalls.app.review.cards import Answer as Decided
from pitfalls.app.review.sitting import Sitting, asked_in
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.labels.review_queues import Desk
from pitfalls.taxonomy.diagnosis import Answer, Element, Fault, Metric, Truth
from pitfalls.taxonomy.label import Queue, Verdict
from pitfalls.taxonomy.scoring.answer_scores import scoring
from tests.builders import a_label, a_run, step
from tests.judge_replies import asked, asks_grade, graded, is_repair, lost_at, reply, run_text
from tests.model_server import ModelServer

GRADE = "answer_grade"
STORY = "The cache evicted its keys after a deploy halved its memory"
TRUTH = Truth(faults=(Fault(component="cache", reason=STORY),))
LOOK = step(tool="bash", code="top", output="cache 99%")
KIND = Truth(faults=(Fault(component="cache", reason="disk full"),))


def prose(number=0, meant="right", steps=(LOOK,), **fields):
    about = {"id": f"run-{number}", "case_id": f"INC-{number}", "truth": TRUTH}
    return a_run(*steps, **about | {"conclusion": f"My diagnosis is a {meant} one."} | fields)


def as_meant(request):
    meant = re.search(r"diagnosis is a (\w+) one", run_text(request))[1]
    return reply(request, decisive=lost_at("cache 99%"), grade=graded(meant, "My diagnosis"))


@pytest.fixture
def study(store):
    return pitfalls.open(store.path)


@pytest.fixture
def server():
    with ModelServer(as_meant) as server:
        yield server


@pytest.fixture
def classify(cli, server):
    return lambda: cli("classify", "--judge", "gpt-4o", "--api-base", server.url)


def outcomes(study):
    return list(study.runs()["outcome"])


def said(component, reason):
    return Answer(faults=(Fault(component=component, reason=reason),))


@pytest.mark.parametrize(
    ("fields", "basis", "value"),
    [
        ({}, "prose", None),
        ({"answer": said("cache", "too little memory")}, "prose", None),
        ({"answer": said("cache", "no space left"), "truth": KIND}, "wording", 0.5),
        ({"answer": said("web", "no space left"), "truth": KIND}, "match", 0),
        ({"answer": said("cache", "disk full"), "truth": KIND}, "match", 1),
        ({"recorded_score": 1.0}, "recorded", 1),
        ({"conclusion": " "}, "no answer", 0),
        ({"ending": "timeout"}, "no answer", 0),
        ({"truth": Truth(faults=KIND.faults, asked=(Element.REASON,))}, "match", 0),
        ({"truth": Truth(faults=KIND.faults, metric=Metric.RANKING)}, "match", 0),
        ({"truth": None}, "no truth", None),
    ],
)
def test_only_a_benchmarks_format_scores_an_unread_answer(fields, basis, value):
    found, score = scoring(prose(**fields))
    assert (found, score and score.value) == (basis, value)


def test_prose_is_unscored_with_its_reason_and_a_time_out_alone_is_no_accuracy(study, cli):
    study.add_runs([prose(0), prose(1, truth=None), prose(2, ending="timeout"), prose(3, ending="provider_error")])
    reasons = ["not graded", "no truth", "no other run is graded", "provider error"]
    assert list(study.runs()["unscored_reason"]) == reasons
    assert [list(study.runs(awaiting=what)["run_id"]) for what in ("grade", "truth")] == [["run-0"], ["run-1"]]
    assert "Answers in prose, unscored until" in cli("scores").stderr
    study.add_label("run-0", GRADE, "right", reviewer="ann")
    assert outcomes(study) == ["right", "unscored", "wrong", "unscored"]


def test_the_judge_grades_in_the_call_that_labels(study, server, classify):
    study.add_runs([prose(0), prose(1, "partial"), prose(2, "wrong"), prose(3, truth=KIND, answer=said("web", ""))])
    assert "gave no" not in classify().stderr
    classify()
    assert sorted(map(asks_grade, server.requests)) == [False, True, True, True]
    request = next(filter(asks_grade, server.requests))
    jsonschema.validate(json.loads(as_meant(request)), request["response_format"]["json_schema"]["schema"])
    assert "is unscored" in run_text(request) and "0%" not in run_text(request)
    assert outcomes(study) == ["right", "partial", "wrong", "wrong"]
    assert list(study.runs()["decisive_step"].notna()) == [False, True, True, True]
    assert list(study.scores().loc[0, ["strict", "partial", "by_judge", "awaiting_grade"]]) == [0.25, 0.375, 3, 0]
    assert "0.5, graded partial by judge gpt-4o" in study.show("run-1")


def test_a_run_without_steps_and_a_reworded_reason_are_graded_too(study, server, classify):
    study.add_runs([prose(0, steps=()), prose(1, truth=KIND, answer=said("cache", "no space left"))])
    classify()
    assert sorted(bool(asked(request)) for request in server.requests) == [False, True]
    assert list(study.scores().loc[0, ["strict", "reason"]]) == [1, 1]


def test_a_grade_that_quotes_an_output_and_not_the_agent_is_asked_again(study, server, classify):
    study.add_runs([prose()])
    server.script = lambda r: reply(
        r, grade=graded("wrong", "diagnosis") if is_repair(r) else graded("right", "cache 99%")
    )
    classify()
    assert outcomes(study) == ["wrong"]


def test_a_grade_that_was_left_out_is_said_and_asked_for_alone(study, server, classify):
    study.add_runs([prose()])
    server.script = reply
    assert "gave no grade of the answer: 1" in classify().stderr
    server.script = as_meant
    classify()
    assert (asked(server.requests[-1]), outcomes(study)) == ([], ["right"])


def test_a_new_truth_ends_a_judges_grade_and_not_a_persons(study, classify, cli, tmp_path):
    study.add_runs([prose(0), prose(1)])
    study.add_label("run-1", GRADE, "wrong", reviewer="ann")
    classify()
    assert outcomes(study) == ["right", "wrong"]
    (tmp_path / "sheet.csv").write_text("Incident,Service,Root cause\nINC-0,db,A lock\nINC-1,db,A lock\n")
    cli("import", "--truth", "sheet.csv")
    assert outcomes(study) == ["unscored", "wrong"]
    assert "has changed since a person graded them: 1" in cli("scores").stderr


def test_grades_are_given_in_triage_undone_and_exported(store, study, cli, tmp_path):
    study.add_runs([prose()])
    sitting = Sitting(store, Desk("ann", Queue.TRIAGE, asked_in(store, Queue.TRIAGE), ALL_RUNS))
    assert sitting.card.asks_for_a_grade
    sitting.decide(Decided(Verdict.PARTIAL))
    cli("labels", "--output", "labels.csv")
    sitting.undo()
    assert outcomes(study) == ["unscored"]
    other = pitfalls.open(tmp_path / "other.duckdb")
    other.add_runs([prose()])
    other.import_labels("labels.csv")
    assert outcomes(other) == ["partial"]


def test_an_audit_corrects_a_lenient_judge_and_leaves_the_matched_scores(store, study):
    matched = [prose(n, truth=KIND, answer=said("cache", "disk full")) for n in range(200, 300)]
    study.add_runs([*map(prose, range(200)), *matched])
    add_labels(store, [a_label(f"run-{n}", GRADE, "right") for n in range(200)])
    sheet = study.audit(90)
    drawn = list(sheet.loc[sheet["pitfall"] == GRADE, "run_id"])[:40]
    assert sheet["pitfall"].value_counts()[GRADE] <= 90 and not {run.id for run in matched} & set(drawn)
    truths = zip(drawn, ["right", "wrong", "right", "partial"] * 10, strict=True)
    add_labels(store, [a_label(run, GRADE, grade, "human", "ann", queue=Queue.AUDIT) for run, grade in truths])
    [row] = study.scores(corrected=True).itertuples()
    assert (row.strict, row.audited) == (pytest.approx(280 / 300), 40)
    assert row.corrected == pytest.approx((200 * 0.5 + 100) / 300)
    assert 0.53 < row.corrected_low < 0.6 and 0.74 < row.corrected_high < 0.8
    assert study.agreement("judge", "human").set_index("pitfall").loc[GRADE, "agreement"] == 0.5
    assert list(study.scores("domain", corrected=True, run_id="run-200")["corrected_note"]) == ["no judge's grade"]
