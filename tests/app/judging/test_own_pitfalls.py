import shutil
import tomllib

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.judging.definitions_file import definitions_file
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.diagnosis import Fault, Truth
from tests.builders import a_label, a_run, csv_rows, step
from tests.judge_replies import asked, present, reply
from tests.model_server import ModelServer

LOUDEST = """\
# From the OpenRCA 2.0 paper.
[loudest_signal]
question = "Did the run blame the loudest signal?"
needs = ["truth"]
"""
TRUTH = Truth(faults=(Fault(component="cart"),))


@pytest.fixture
def runs(store):
    steps = [step(tool="python", code="print(1)", output="cart is loud")]
    add_runs(
        store, [a_run(*steps, id="known", truth=TRUTH), a_run(*steps, id="unknown"), a_run(id="bare", truth=TRUTH)]
    )


def row(cli, command, pitfall, *arguments):
    return next(r for r in csv_rows(cli(command, "--format", "csv", *arguments)) if r["pitfall"] == pitfall)


def classify(cli):
    with ModelServer(lambda request: reply(request, loudest_signal=present("cart is loud"))) as server:
        cli("classify", "--judge", "openai/j", "--api-base", server.url)
    return [asked(request) for request in server.requests]


def test_an_added_pitfall_is_judged_alone_and_shows_everywhere(store, cli, runs):
    classify(cli)
    definitions_file(store).write_text(LOUDEST)
    before = row(cli, "stats", "loudest_signal")
    assert (before["unlabelled"], before["not_assessable"], before["rate"]) == ("1", "2", "")
    assert classify(cli) == [["loudest_signal"]]
    after = row(cli, "stats", "loudest_signal")
    assert (after["assessed"], after["present"], after["not_assessable"]) == ("1", "1", "2")
    assert row(cli, "labels", "loudest_signal")["definition"] == catalogue(store)[-1].version
    assert row(cli, "audit", "loudest_signal", "--size", "2")["run_id"]


def test_a_moved_store_keeps_its_pitfalls_and_every_wording(store, cli, runs, tmp_path):
    definitions_file(store).write_text(LOUDEST)
    classify(cli)
    definitions_file(store).write_text(LOUDEST.replace("loudest signal?", "largest spike?"))
    assert "Reworded loudest_signal" in cli("stats").stderr
    moved = ("--db", shutil.copy(store.path, tmp_path / "sent.duckdb"))
    assert row(cli, "stats", "loudest_signal", *moved)["present"] == "1"
    assert row(cli, "definitions", "loudest_signal", *moved)["outdated"] == "1"
    answered = next(r for r in csv_rows(cli("labels", "--format", "csv", *moved)) if r["quote"] == "cart is loud")
    wordings = {r["version"]: r["question"] for r in csv_rows(cli("definitions", "--all", "--format", "csv", *moved))}
    assert wordings[answered["definition"]] == "Did the run blame the loudest signal?"
    assert classify(cli) == [["loudest_signal"]]


def test_dropping_a_need_withdraws_not_assessable(store, cli, runs):
    definitions_file(store).write_text(LOUDEST)
    classify(cli)
    definitions_file(store).write_text(LOUDEST.replace('["truth"]', '"code"'))
    assert row(cli, "stats", "loudest_signal")["not_assessable"] == "1"
    assert classify(cli) == [["loudest_signal"]]
    definitions_file(store).write_text("")
    assert "Took out loudest_signal" in cli("stats").stderr
    assert catalogue(store) == PITFALLS


def test_a_rule_does_not_claim_to_answer_a_rewording(store, cli):
    definitions_file(store).write_text('[out_of_memory]\nclose_calls = "Swapping counts."')
    assert "rules go on applying the built-in wording" in cli("definitions").stderr
    add_runs(store, [a_run(step(tool="python", code="print(1)", output="1"))])
    built_in, reworded = PITFALLS[10], catalogue(store)[10]
    assert (reworded.question, reworded.close_calls) == (built_in.question, "Swapping counts.")
    assert row(cli, "labels", "out_of_memory")["definition"] == built_in.version != reworded.version


def test_importing_keeps_what_the_file_has(store, cli, tmp_path):
    definitions_file(store).write_text(LOUDEST)
    (tmp_path / "team.toml").write_bytes('[silent_service]\r\nquestion = "Stille als gesund?"\r\n'.encode("utf-16"))
    cli("definitions", "import", "team.toml")
    assert definitions_file(store).read_text().startswith(LOUDEST)
    (tmp_path / "team.toml").write_text('```toml\n[silent_service]\nquestion =\xa0"Silence as health?"\n```', "utf-8")
    cli("definitions", "import", "team.toml")
    assert list(tomllib.loads(definitions_file(store).read_text())) == ["loudest_signal", "silent_service"]
    assert (catalogue(store)[-1].name, catalogue(store)[-1].question) == ("Silent service", "Silence as health?")
    assert (tmp_path / "pitfalls.definitions.toml.bak").read_text().startswith(LOUDEST)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a_b]\nquestion = “Why?”", "straight quotes"),
        ('[a_b]\nquestion = "Why?', "not valid TOML"),
        ('[a_b]\nqestion = "Why?"', "Did you mean question?"),
        ('[symptom_as_caus]\ncounts = "More."', "Did you mean symptom_as_cause?"),
        ('["Loud One"]\nquestion = "Why?"', "[loud_one]"),
        ('[cost]\nquestion = "Why?"', "cannot be an id"),
        ('[a_b]\nquestion = "Why?"\nneeds = ["logs"]', "code, truth, two_agents"),
        ('[a_b]\nquestion = "Why?"\nname = "Timestamp error"', "write [timestamp_error]"),
        ('[timestamp_error]\ncategory = "environment"', "cannot change"),
        ('question = "Why?"', "id in brackets"),
        ("[a_b]\nquestion = 3", "in quotes"),
    ],
)
def test_a_bad_file_gets_one_clear_error(store, cli, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text, "utf-8")
    error = cli("definitions", "import", "bad.toml", status=1).stderr
    assert "bad.toml" in error
    assert cause in error
    assert not definitions_file(store).exists()


def test_a_pitfall_that_is_switched_off_leaves_prompts_and_tables_and_keeps_its_labels(store, cli, runs):
    off = "code_generation_error"
    add_labels(store, [a_label("known", off, origin="human", author="ann")])
    definitions_file(store).write_text(f"[{off}]\nenabled = false\n")
    with ModelServer(reply) as server:
        cli("classify", "--judge", "openai/j", "--api-base", server.url)
    assert len(server.requests) == 2 and off not in str(server.requests)
    cli("report", "report.html")
    for command in (
        ["stats"],
        ["labels"],
        ["findings", "steps"],
        ["agreement", "judge", "rule"],
        ["audit", "--size", 1],
    ):
        assert off not in cli(*command, "--format", "csv").stdout
    cli("labels", "--all", "--output", "all.csv")
    assert "added: 0" in cli("labels", "import", "all.csv").stderr
    definitions_file(store).write_text("")
    assert row(cli, "stats", off)["by_human"] == "1"


def test_an_own_remedy_is_the_advice(store, cli):
    add_runs(store, [a_run(step(output="cart is loud"), truth=TRUTH)])
    definitions_file(store).write_text(LOUDEST + 'remedy = "Rank by onset."')
    classify(cli)
    assert row(cli, "findings", "loudest_signal", "priorities")["remedy"] == "Rank by onset."


def test_a_pitfall_that_no_run_can_have_is_folded_away_for_people_only(cli, runs):
    printed = cli("stats")
    assert "misattributed_evidence" not in printed.stdout and "misattributed_evidence" in printed.stderr
    assert row(cli, "stats", "misattributed_evidence")["not_assessable"] == "3"
