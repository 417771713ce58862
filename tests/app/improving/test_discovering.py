import re
import tomllib

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.judging.definitions_file import definitions_file
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.labels.judge_notes import replace_notes
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.note import Note
from pitfalls.taxonomy.run import Part
from tests.builders import a_run, csv_rows, step
from tests.model_server import ModelServer, answer_batch


def note_runs(store, flaws, start=0):
    """`flaws` holds each run's notes. A note's first word is what the scripted model groups by."""
    ids = [f"run-{n}" for n in range(start, start + len(flaws))]
    add_runs(store, [a_run(step(output="a quote"), id=id_) for id_ in ids])
    at = Occurrence(step=1, part=Part.OUTPUT, quote="a quote")
    replace_notes(store, "j", {id_: [Note(flaw, at) for flaw in own] for id_, own in zip(ids, flaws, strict=True)})


def grouper(request):
    system, user = (message["content"] for message in request["messages"])
    groups = {}
    for number, word in re.findall(r"^\[\d{6,} (\d+)\]\n(\w+)", user, re.MULTILINE):
        groups.setdefault(word, []).append(int(number))
    if "# Known pitfalls" not in system:
        return {"pitfalls": [{"id": word, "notes": numbers} for word, numbers in groups.items()]}
    return {
        "pitfalls": [
            {"name": word, "question": f"Was it {word}?", "notes": [*numbers, 0, 10**6], "count": 999}
            for word, numbers in groups.items()
            if len(numbers) > 1 and word != "odd"
        ]
    }


def discover(cli):
    with ModelServer(grouper) as server:
        rows = csv_rows(cli("discover", "--judge", "openai/j", "--api-base", server.url, "--format", "csv"))
    return {row["candidate"]: int(row["runs"]) for row in rows}, server.requests


def test_runs_are_counted_from_the_notes_and_a_single_run_is_no_pattern(store, cli):
    note_runs(store, [["hasty one", "hasty two"], ["hasty three", "odd"], ["lone one", "lone two"]])
    assert discover(cli)[0] == {"hasty": 2}
    assert "run run-1, output of step 1: a quote" in cli("discover", "show", "hasty").stdout
    assert discover(cli) == ({"hasty": 2}, [])
    note_runs(store, [["hasty four"], ["vague"], ["vague"]], start=3)
    assert discover(cli)[0] == {"hasty": 3, "vague": 2}


def test_thousands_of_notes_take_few_calls_of_bounded_size(store, cli):
    note_runs(store, [[f"hasty {n}", f"odd {n}", f"odd again {n}", *["rare"] * (n % 20 == 0)] for n in range(700)])
    counts, requests = discover(cli)
    assert counts == {"hasty": 700, "rare": 35}
    assert len(requests) < 30
    assert 0 < max(request["messages"][1]["content"].count("Quote:") for request in requests) <= 250


def test_files_of_requests_reach_the_same_result_stage_by_stage(store, cli, tmp_path):
    note_runs(store, [[f"hasty {n}", f"vague {n}", f"odd {n}"] for n in range(130)])
    requests, responses = tmp_path / "requests.jsonl", tmp_path / "responses.jsonl"
    cli("discover", "--judge", "j", "--dry-run")
    cli("discover", "--judge", "j", "--write-requests", requests)
    while lines := answer_batch(requests, grouper):
        responses.write_text(lines[-1])  # a batch can come back in part
        cli("discover", "--read-responses", responses, "--write-requests", requests)
    assert [(r["candidate"], r["runs"]) for r in csv_rows(cli("discover", "--format", "csv"))] == [
        ("hasty", "130"),
        ("vague", "130"),
    ]


def test_accepting_writes_the_pitfall_to_the_file(store, cli):
    note_runs(store, [["hasty", "vague"]] * 2)
    discover(cli)
    definitions_file(store).write_text("# Ours\n")
    cli("discover", "accept", "hasty")
    cli("discover", "reject", "vague")
    text = definitions_file(store).read_text()
    assert text.startswith("# Ours\n")
    assert tomllib.loads(text)["hasty"]["question"] == catalogue(store)[-1].question == "Was it hasty?"
    assert [row["status"] for row in csv_rows(cli("discover", "--format", "csv"))] == ["accepted", "rejected"]
    assert "no candidate" in cli("discover", "accept", "other", status=1).stderr


def test_without_notes_it_says_what_to_do(store, cli):
    with ModelServer(lambda request: "") as server:
        assert "pitfalls classify" in cli("discover", "--judge", "j", "--api-base", server.url, status=1).stderr
    assert server.requests == []
