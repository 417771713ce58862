import itertools
import json
import re
from dataclasses import replace

import jsonschema
import pytest

import pitfalls
from pitfalls.app.importing.storing import add_runs
from pitfalls.app.judging import classifying
from pitfalls.app.judging.model_job import CallOptions
from pitfalls.llm import client
from pitfalls.runs_db.labels.label_rows import add_labels, standings
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.label import Occurrence, Queue
from pitfalls.taxonomy.run import StepError
from tests.app.judged import SYMPTOM, add, full_run, judge_labels
from tests.builders import a_label, a_run, csv_rows, step
from tests.judge_replies import absent, asked, is_repair, lost_at, present, reply, run_text
from tests.model_server import ModelServer, Response


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    with ModelServer(reply) as server:
        yield server


@pytest.fixture
def classify(cli, server):
    def run(*options, judge="gpt-4o", status=0):
        return cli("classify", "--judge", judge, "--api-base", server.url, *options, status=status)

    return run


def test_one_call_gives_twelve_labels_with_corrected_quotes_and_notes(store, server, classify):
    add(store)
    notes = [{"step": 2, "part": "analysis", "quote": q, "flaw": "It jumps."} for q in ("to blame", "never said")]
    server.script = lambda request: reply(
        request, notes, lost_at("97.5"), **{SYMPTOM: present("web0 cpu 97.5", step=2)}
    )
    assert "judged 1 of 1 runs" in classify().stderr
    [request] = server.requests
    jsonschema.validate(json.loads(server.script(request)), request["response_format"]["json_schema"]["schema"])
    assert all(len(judge_labels(store, pitfall=pitfall.id)) == 1 for pitfall in PITFALLS)
    [label] = judge_labels(store)
    assert (label.verdict, label.confidence, label.unverified) == ("present", 0.9, False)
    assert label.occurrences == (Occurrence(step=1, part="output", quote="web0   cpu   97.5"),)
    assert re.fullmatch(r"gpt-4o@p\w{5}", label.author)
    with store.reading() as db:
        assert db.rows("SELECT flaw, quote FROM judge_notes") == [("It jumps.", "to blame")]


def test_the_judge_sees_the_evidence_after_a_fixed_prefix(store, server, classify):
    add_runs(store, [full_run(0, step(code="1/0", errors=(StepError(text="ZeroDivisionError"),))), full_run(1)])
    classify()
    assert server.requests[0]["messages"][0] == server.requests[1]["messages"][0]
    text = next(text for text in map(run_text, server.requests) if "web0" in text)
    for part in ("stamped in seconds", "the-true-db", "step 3 error]\nZeroDiv", "code_generation_error is present"):
        assert part in text


def test_what_a_run_lacks_is_not_assessable_whatever_the_model_says(store, server, classify):
    add_runs(store, [full_run(truth=None), a_run(id="no-steps")])
    server.script = lambda _: {"verdicts": {pitfall.id: present("cpu   97.5") for pitfall in PITFALLS}}
    classify()
    assert len(server.requests) == 1 and SYMPTOM not in asked(server.requests[0])
    assert judge_labels(store)[0].verdict == "not_assessable"


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (present("cpu 97.5"), ("present", False)),
        (present("still invented"), ("present", True)),
        (absent(), ("absent", False)),
    ],
)
def test_an_invented_quote_gets_one_repair_call(store, server, classify, second, expected):
    add(store)
    server.script = lambda r: reply(r, **{SYMPTOM: second if is_repair(r) else present("invented")})
    classify()
    classify()
    assert [asked(request) for request in server.requests[1:]] == [[SYMPTOM]]
    assert [(label.verdict, label.unverified) for label in judge_labels(store)] == [expected]


def test_after_a_cut_off_reply_only_the_rest_is_asked(store, server, classify):
    add(store)
    server.script = lambda r: Response(reply(r)[:1000], finish_reason="length")
    classify()
    assert len(server.requests) == 2 and 0 < len(asked(server.requests[1])) < 6
    assert len(judge_labels(store, pitfall=PITFALLS[-1].id)) == 1


@pytest.mark.parametrize(("failure", "cause"), [("I must decline.", "I must decline"), (Response("fire", 500), "fire")])
def test_a_run_that_keeps_failing_is_listed_and_gets_no_label(store, server, classify, failure, cause):
    add(store, 3)
    server.script = lambda request: failure if "web1" in run_text(request) else reply(request)
    assert re.search(f"run-1: .*{cause}", classify(status=1).stderr)
    assert [len(judge_labels(store, f"run-{n}")) for n in range(3)] == [1, 0, 1]
    server.script = reply
    assert "judged 1 of 1 runs. 2 were judged before" in classify().stderr


def test_a_wrong_key_stops_the_job_with_one_line(store, server, classify):
    add(store, 30)
    server.script = lambda _: Response("Incorrect API key provided", 401)
    [line] = classify("--concurrency", 2, status=1).stderr.splitlines()
    assert "key was refused" in line and len(server.requests) <= 2


def test_only_new_wordings_and_changed_runs_are_asked_again(store, server, classify, monkeypatch):
    add(store, 2)
    classify()
    assert "Nothing is left" in classify().stderr
    own = [replace(PITFALLS[0], counts="Less."), *PITFALLS[1:], replace(PITFALLS[0], id="mine", question="Mine?")]
    monkeypatch.setattr(classifying, "catalogue", lambda _: own)
    classify()
    assert [asked(request) for request in server.requests[2:]] == [[PITFALLS[0].id, "mine"]] * 2
    assert judge_labels(store, pitfall="mine")[0].author == judge_labels(store)[0].author
    add_runs(store, [full_run(1, step(analysis="One more step."))])
    classify()
    assert [len(asked(request)) for request in server.requests[4:]] == [13]


def test_a_limit_takes_the_same_random_runs_and_filters_apply(store, server, classify):
    add_runs(store, [full_run(n, domain="bank" if n < 20 else "shop") for n in range(25)])
    for limit in (5, 5, 8):
        classify("--limit", limit, "--domain", "bank")
    judged = [int(re.search(r"web(\d+)", run_text(request))[1]) for request in server.requests]
    assert len(set(judged)) == len(judged) == 8
    assert max(judged) < 20 and sorted(judged) != list(range(8))


def test_a_dry_runs_progress_counts_the_runs_that_it_has_priced(store):
    add(store, 4)
    told = []
    pitfalls.open(store.path).classify("gpt-4o", dry_run=True, progress=lambda *progress: told.append(progress))
    done, total, text = told[-1]
    assert (done, total) == (4, 4)
    assert text.startswith("4 of 4")


def test_a_dry_run_calls_nothing_and_owns_up_to_an_unknown_price(store, server, classify):
    add(store, 4)
    assert re.search(r"4 runs, 4 calls, about [\d,]+ tokens in.*\nEstimated cost: \$0\.1", classify("--dry-run").stdout)
    assert "1 run, 1 call, " in classify("--dry-run", "--limit", 1).stdout
    assert "no known price for home-made" in classify("--dry-run", judge="home-made").stdout
    assert "no known price" in classify("--budget", 1, judge="home-made", status=1).stderr
    assert not server.requests and not judge_labels(store)


def test_the_budget_stops_the_job_and_keeps_what_was_paid_for(store, server, classify):
    add(store, 12)
    server.script = lambda request: Response(reply(request), usage=(4000, 4000))  # five cents
    assert "Stopped within the budget" in classify("--budget", 0.3).stderr
    assert 4 <= len(server.requests) <= 6
    classify()
    assert len(server.requests) == 12


def test_a_split_vote_lowers_the_confidence(store, server, classify):
    add(store)
    votes = iter([absent(0.99), present("cpu 97.5"), present("to blame", step=2)])
    server.script = lambda request: reply(request, **{SYMPTOM: next(votes)})
    classify("--samples", 3)
    [label], [agreed] = judge_labels(store), judge_labels(store, pitfall="timestamp_error")
    assert (label.verdict, label.split, label.confidence) == ("present", True, 0.6)
    assert [found.step for found in label.occurrences] == [1, 2]
    assert (agreed.split, agreed.confidence) == (False, 0.8)


def test_judges_stand_side_by_side_and_the_chosen_one_counts(store, server, classify, cli):
    add(store)
    server.script = lambda r: reply(r, **{SYMPTOM: present("cpu 97.5") if r["model"] == "a" else absent()})
    for options in (["--judge", "b"], [], ["--judge", "a"]):
        classify(*options, judge="a")
    classify(judge="b")
    assert standings(store, "run-0")[SYMPTOM].effective.verdict == "absent"
    rows = csv_rows(cli("judges", "--use", "a", "--format", "csv"))
    assert [(row["author"].split("@")[0], row["chosen"].lower()) for row in rows] == [
        ("b", "false"),
        ("a", "true"),
        ("a+b", "false"),
    ]
    assert standings(store, "run-0")[SYMPTOM].effective.verdict == "present"
    assert "names no judge" in cli("judges", "--use", "c", status=1).stderr
    cli("judges", "--use", "latest")
    assert standings(store, "run-0")[SYMPTOM].effective.verdict == "absent"


def example_runs(store, author):
    with store.reading() as db:
        return {run_id for (run_id,) in db.rows("SELECT run_id FROM judge_examples WHERE author = ?", [author])}


def test_corrections_become_examples_but_never_from_an_audit(store, server, classify):
    add(store, 3)
    assert "no examples yet" in classify("--examples", status=1).stderr
    classify()
    corrected = [a_label(f"run-{n}", origin="human", author="kim", reason=f"Because {n}.") for n in range(3)]
    add_labels(store, [corrected[0], replace(corrected[1], queue=Queue.AUDIT)])
    classify("--examples")
    system = server.requests[-1]["messages"][0]["content"]
    assert "Because 0." in system and "Because 1." not in system
    plain, taught = (label.author for label in judge_labels(store))
    assert (example_runs(store, plain), example_runs(store, taught)) == (set(), {"run-0"})
    add_labels(store, [corrected[2]])
    assert "Nothing is left" in classify("--examples").stderr
    classify("--new-examples")
    assert example_runs(store, judge_labels(store)[-1].author) == {"run-0", "run-2"}


def test_a_run_too_long_for_the_server_is_read_in_windows(store, server, classify):
    add_runs(store, [full_run(0, *(step(analysis=f"Thought {n}. " * 300) for n in range(30)))])

    def script(request):
        if len(run_text(request)) > 40_000:
            return Response("This model's maximum context length is 16000 tokens.", 400)
        late = "Thought 29." in run_text(request)
        said = present("Thought 29.") if late else absent()
        return reply(request, timestamp_error=said, no_cross_validation=said)

    server.script = script
    classify(judge="local")
    [shown], [refuted] = (judge_labels(store, pitfall=p) for p in ("timestamp_error", "no_cross_validation"))
    assert (shown.verdict, shown.occurrences[0].step, refuted.verdict) == ("present", 32, "absent")
    assert re.match(r"Read in \d windows: steps 1–", shown.remarks)


def test_a_number_that_was_cut_is_no_hallucination(store, server, classify):
    rows = [f"pod-{n} has used a share of {n}.125" for n in range(1000, 9000)]
    cited = " ".join(f"{n}.125" for n in range(5000, 5200))
    add_runs(store, [full_run(0, step(output="\n".join(rows)), step(analysis=cited))])
    server.script = lambda request: reply(request, hallucination_in_interpretation=present("5199.125"))
    classify("--context", 12_000)
    assert rows[4000] in run_text(server.requests[0]) and rows[4199] not in run_text(server.requests[0])
    [label] = judge_labels(store, pitfall="hallucination_in_interpretation")
    assert label.verdict == "not_assessable" and "step 3 output" in label.remarks


def test_a_second_job_of_the_same_judge_is_kept_out(store, server, classify):
    add(store)
    refusals, calls = [], itertools.count()

    def script(request):
        if next(calls) == 0:
            with pytest.raises(PitfallsError, match="already running") as caught:
                classifying.classify(
                    store, classifying.JudgeOptions(models=("gpt-4o",)), CallOptions(api_base=server.url)
                )
            refusals.append(caught.value)
        return reply(request)

    server.script = script
    classify()
    assert len(refusals) == len(server.requests) == 1
