"""The decisive step and the claims with two quotes, from the judge's reply to the tables."""

import csv
import json

import pytest

from pitfalls import Workbench
from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.diagnosis import Answer, Fault
from pitfalls.taxonomy.label import Occurrence
from tests.app.judged import SYMPTOM, add, full_run, judge_labels
from tests.builders import a_label, csv_rows
from tests.judge_replies import absent, asked, asks_decisive, is_repair, lost_at, present, reply, run_text
from tests.model_server import ModelServer

HALLUCINATION = "hallucination_in_interpretation"
BLAMED = lost_at("web tier is to blame", step=2, part="analysis", pitfall=SYMPTOM)
RIGHT = Answer(faults=(Fault(component="the-true-db"),))


def blaming(request):
    return reply(request, decisive=BLAMED, **{SYMPTOM: present("97.5")})


@pytest.fixture
def server():
    with ModelServer(blaming) as server:
        yield server


@pytest.fixture
def classify(cli, server):
    return lambda *options: cli("classify", "--judge", "gpt-4o", "--api-base", server.url, *options)


def decided(cli):
    rows = csv_rows(cli("runs", "--format", "csv"))
    return {row["run_id"]: (row["decisive_step"], row["decisive_pitfall"]) for row in rows}


def stats_of(cli, pitfall):
    [row] = [row for row in csv_rows(cli("stats", "--format", "csv")) if row["pitfall"] == pitfall]
    return row


def test_only_failed_runs_are_asked_and_in_the_same_call(store, server, classify, cli):
    add_runs(store, [full_run(0), full_run(1, answer=RIGHT), full_run(2, truth=None)])
    classify()
    assert len(server.requests) == 3
    assert ["web0" in run_text(request) for request in server.requests if asks_decisive(request)] == [True]
    assert decided(cli) == {"run-0": ("2", SYMPTOM), "run-1": ("", ""), "run-2": ("", "")}
    assert f"Lost after step 2, by {SYMPTOM}" in cli("show", "run-0").stdout


def test_the_share_is_of_the_failed_runs_that_were_read(store, server, classify, cli):
    add_runs(store, [full_run(0), full_run(1), full_run(2), full_run(3), full_run(4, answer=RIGHT)])
    server.script = lambda r: reply(r, decisive=lost_at("97.5")) if "web3" in run_text(r) else blaming(r)
    classify()
    add_runs(store, [full_run(5)])  # failed, and not read
    row = stats_of(cli, SYMPTOM)
    assert (row["decisive"], float(row["decisive_share"])) == ("3", 0.75)
    assert float(stats_of(cli, "timestamp_error")["decisive_share"]) == 0
    assert len(csv_rows(cli("stats", "--format", "csv"))) == 12
    findings = cli("findings", "priorities", "--format", "csv")
    assert csv_rows(findings)[0]["pitfall"] == SYMPTOM
    assert f"Most often decisive: {SYMPTOM}, in 3 of 4 failed runs" in findings.stderr


def test_no_share_is_given_before_any_run_was_read_for_it(store, server, classify, cli):
    add(store)
    server.script = reply
    assert "gave no decisive step: 1" in classify().stderr
    assert stats_of(cli, SYMPTOM)["decisive_share"] == ""


def test_the_step_is_the_one_in_which_the_quote_stands(store, server, classify, cli):
    add(store)
    server.script = lambda request: reply(request, decisive=lost_at("rank()", step=2, pitfall="made_up"))
    classify()
    assert decided(cli) == {"run-0": ("1", "")}


def test_an_invented_quote_is_repaired_once(store, server, classify, cli):
    add(store)
    server.script = lambda r: reply(r, decisive=lost_at("rank()" if is_repair(r) else "invented", step=2))
    classify()
    classify()
    assert [(asked(request), asks_decisive(request)) for request in server.requests[1:]] == [([], True)]
    assert decided(cli) == {"run-0": ("1", "")}


def test_a_pitfall_that_a_person_finds_absent_decides_nothing(store, classify, cli):
    add(store)
    classify()
    Workbench(store.path).add_label("run-0", SYMPTOM, "absent", reviewer="Ann")
    assert decided(cli) == {"run-0": ("2", "")}


def test_a_step_that_is_corrected_in_an_export_loads_as_the_persons(store, classify, cli, tmp_path):
    add(store)
    classify()
    sheet = tmp_path / "labels.csv"
    cli("labels", "--output", sheet)
    cli("labels", "import", sheet, "--reviewer", "Ann")
    assert len(judge_labels(store, pitfall="decisive_step")) == 1
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    [row] = [row for row in rows if row["pitfall"] == "decisive_step"]
    row |= {"step": "1", "part": "", "quote": "", "cause": "timestamp_error"}
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(row))
        writer.writeheader()
        writer.writerow(row)
    cli("labels", "import", sheet, "--reviewer", "Ann")
    assert decided(cli) == {"run-0": ("1", "timestamp_error")}


def test_labels_of_the_released_prompt_stand_until_asked_again(store, server, classify, cli):
    add(store)
    released = {"verdict": "absent", "author": "gpt-4o@pi54c2"}
    add_labels(store, [a_label("run-0", p.id, definition=p.version, **released) for p in PITFALLS])
    said = " ".join(classify().stderr.split())
    assert "earlier prompt: 1" in said and "--again" in said and "Estimated cost: $0.0" in said
    assert (server.requests, stats_of(cli, SYMPTOM)["assessed"]) == ([], "1")
    said = classify("--again").stderr
    assert said.index("$0.0") < said.index("judged 1 of 1")
    assert decided(cli) == {"run-0": ("2", SYMPTOM)}
    assert "--again" not in classify().stderr


def test_the_schema_has_no_unions(store, server, classify):
    """Anthropic compiles at most 16 of them."""
    add(store)
    classify()
    schema = json.dumps(server.requests[0]["response_format"])
    assert "anyOf" not in schema and '"type": [' not in schema


def a_claim(against, mattered=True):
    finding = present("web tier is to blame", step=2, part="analysis")
    second = {"step": 1, "part": "output", "quote": against}
    finding["evidence"][0] |= {"against": second, "difference": "It is one host.", "mattered": mattered}
    return finding


@pytest.mark.parametrize(
    ("finding", "verdict", "unverified", "against"),
    [
        (a_claim("cpu 97.5"), "present", False, (Occurrence(step=1, part="output", quote="cpu   97.5"),)),
        (a_claim(""), "present", False, ()),
        (a_claim("cpu 12.0"), "present", True, ()),
        (a_claim("cpu 97.5", mattered=False), "absent", False, ()),
        (absent(), "absent", False, ()),
    ],
)
def test_a_claim_needs_both_quotes_and_must_matter(store, server, classify, finding, verdict, unverified, against):
    add(store)
    server.script = lambda request: reply(request, **{HALLUCINATION: finding})
    classify()
    [label] = judge_labels(store, pitfall=HALLUCINATION)
    assert (label.verdict, label.unverified, label.against) == (verdict, unverified, against)
