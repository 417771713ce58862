import json
from collections import Counter
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pitfalls.app.importing.import_job import import_paths
from pitfalls.app.importing.storing import add_runs
from pitfalls.classifiers.rules.rulebook import apply_rules
from pitfalls.runs_db.runs.run_queries import load_runs, run_ids
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.diagnosis import Answer, Fault, Metric, Truth
from pitfalls.taxonomy.run import Ending
from pitfalls.taxonomy.scoring.answers import parse_answer
from pitfalls.taxonomy.scoring.graphs import graph_truth
from tests.builders import REAL_DATA, a_run, csv_rows, needs_real_data, step

TRUE_EDGES = ["basic travel", "basic travel2", "travel route", "travel2 route", "route plan", "plan ui"]
GRAPH = {
    "edges": [dict(zip(("source", "target"), edge.split(), strict=True)) for edge in TRUE_EDGES],
    "root_causes": [{"component": "basic"}],
    "alarm_nodes": [{"component": "ui"}],
}


def graph_run(name, root, *edges, kinds=("dns",), steps=(), said="", **fields):
    propagation = [dict(zip(("from", "to"), edge.split(" ", 1), strict=True)) for edge in edges]
    text = said + json.dumps({"root_causes": [{"service": root, "fault_kind": "dns"}], "propagation": propagation})
    truth = graph_truth(GRAPH, kinds)
    return a_run(*steps, id=name, case_id=name, conclusion=text, answer=parse_answer(text), truth=truth, **fields)


def figures(row, *names):
    return [float(row[name]) for name in names]


def test_process_gives_the_means_of_the_worked_examples(store, cli):
    tail = ("route plan", "plan ui")
    runs = [
        graph_run("1", "basic", "basic route", *tail),
        graph_run("2", "Basic", "basic travel", "travel route", *tail, "ui loadgenerator"),
        graph_run("3", "basic", *tail, kinds=()),
        graph_run("4", "route", *tail),
        graph_run("unscored", "basic", ending=Ending.PROVIDER_ERROR),
        graph_run("died", "basic", "basic ui", ending=Ending.TIMEOUT, model="slow"),
        a_run(id="no graph", truth=Truth(faults=(Fault(component='"metric":"graph"'),))),
    ]
    add_runs(store, runs)
    result = cli("process", "--by", "model", "--format", "csv")
    row, slow = csv_rows(result)
    assert figures(row, "runs", "with_kinds", "ungrounded_runs") == [4, 3, 1]
    assert figures(row, "any_service", "path_reachable", "path_verified", "ungrounded") == [0.75, 0.5, 0.25, 0.25]
    means = [2 / 3, (0.8 + 10 / 11 + 0.8 + 2 / 3) / 4, (4 / 9 + 0.8 + 0.5 + 0.5) / 4]
    assert figures(row, "exact_match", "node_f1", "edge_f1") == pytest.approx(means)
    assert figures(slow, "runs", "any_service", "node_f1") == [1, 0, 0]
    assert "without true fault kinds" in result.stderr
    each = csv_rows(cli("process", "--each", "--format", "csv"))
    assert [row["case_id"] for row in each if float(row["ungrounded"])] == ["3"]


def test_ranks_with_the_truth_in_first_third_and_sixth_place(store, cli):
    answer = Answer(ranking=tuple("abcdef"))
    truths = {name: Truth(faults=(Fault(component=name),), metric=Metric.RANKING) for name in "acf"}
    add_runs(store, [a_run(id=name, answer=answer, truth=truth) for name, truth in truths.items()])
    (row,) = csv_rows(cli("ranks", "--format", "csv"))
    assert figures(row, "runs", "ac1", "ac3", "avg5") == pytest.approx([3, 1 / 3, 2 / 3, 8 / 15])


@pytest.mark.parametrize("command", ["process", "ranks"])
def test_a_store_without_such_runs_says_how_to_get_them(store, cli, command):
    result = cli(command, "--by", "model", "--format", "csv")
    assert csv_rows(result) == []
    assert "--truth" in result.stderr


def test_leaks_are_listed_and_a_new_name_holds_for_old_and_later_runs(store, cli):
    def reading(name, file):
        return a_run(step(), step(tool="Bash", code=f"cat {file}", output="db"), id=name, case_id=name)

    def leaks(*options):
        return [
            (row["case_id"], row["step"], row["quote"]) for row in csv_rows(cli("leaks", "--format", "csv", *options))
        ]

    add_runs(store, [reading("a", "record.csv"), reading("b", "key_1.txt"), reading("c", "metrics.csv")])
    assert leaks() == [("a", "2", "cat record.csv")]
    assert len(leaks("--add", "key_*.txt")) == 2
    add_runs(store, [reading("d", "key_2.txt")])
    assert [case for case, _, _ in leaks()] == ["a", "b", "d"]
    assert len(leaks("--remove", "key_*.txt")) == 1
    assert "too vague" in cli("leaks", "--add", "*.*", status=1).stderr
    assert "built in" in cli("leaks", "--remove", "record.csv", status=1).stderr


def test_leaks_say_how_many_of_their_runs_are_synthetic(store, cli):
    reading = step(tool="Bash", code="cat record.csv", output="db")
    add_runs(store, [a_run(reading, reading, synthetic=True)])
    assert "Synthetic runs: 1." in cli("leaks").output


def test_the_evidence_of_a_run_in_the_browser(store, dashboard, page):
    hostile = '<img src=x class="injected">"]\\N'
    steps = [
        step(tool="Bash", code="grep cpu metrics.csv", output=f"basic cpu 91.26 {hostile}"),
        step(tool="Bash", code="cat record.csv", output="basic"),
    ]
    run = graph_run("1", "basic", "basic travel", f"travel {hostile}", steps=steps, said="It hit 91.3 and then 77.7\n")
    (run_id,) = add_runs(store, [replace(run, briefing="metrics, logs and traces")]).ids
    page.goto(f"{dashboard}/runs?run={run_id}&view=evidence")
    for text in ("This run read the truth", "Ungrounded", "rounded from 91.26"):
        expect(page.get_by_text(text)).to_be_visible()
    for kind, count in {"matched": 1, "missed": 5, "invented": 1}.items():
        expect(page.locator(f"svg g.edge.{kind}")).to_have_count(count)
    expect(page.locator(".ev-unbacked", has_text="Found nowhere").first.locator("b").first).to_have_text("77.7")
    expect(page.locator("td.ev-shown")).to_have_count(2)
    expect(page.locator(".injected")).to_have_count(0)
    with page.expect_download() as download:
        page.locator(".st-key-download-claims button:visible").click()
    assert "number,91.3,true,1,output" in download.value.path().read_text()
    page.locator("td.ev-shown a").first.click()
    expect(page.locator('[data-section="1"]')).to_be_visible()


@needs_real_data
def test_the_certain_rules_on_real_runs(store):
    import_paths(store, [REAL_DATA / "gpt4o"])
    runs = load_runs(store, run_ids(store))
    labels = [(run, label) for run in runs for label in apply_rules(run, PITFALLS) if label.verdict == "present"]
    hits = Counter(label.pitfall for _, label in labels)
    assert [hits[name] for name in ("code_generation_error", "max_step_exhaustion", "out_of_memory")] == [75, 2, 0]
    for run, label in labels:
        assert label.occurrences
        for place in label.occurrences:
            texts = [text for number, part, text in run.parts() if (number, part) == (place.step, place.part)]
            assert place.quote
            assert any(place.quote in text for text in texts)
