import json
from pathlib import Path

import pandas as pd

import pitfalls
from pitfalls import Workbench
from pitfalls.app.improving.study_dataset import read_dataset
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE
from tests.simulated_systems import START, Fault, System, spans_of, write_injections, write_nezha, write_otlp

SOURCE = Path("source")
CASES = Path("cases")


def test_real_cases_have_questions_truth_and_graphs_and_their_files_tell_nothing(store, cli):
    faults = {"stock": Fault("stock", "cpu", START + 200, START + 290), "search": Fault("search", "exception")}
    write_otlp(SOURCE, spans_of(System(), *faults.values(), traces=700))
    table = write_injections(Path("faults.csv"), *faults.values(), Fault("price", "cpu", START + 860, START + 890))
    assert "verifies no path for them: 1" in cli("incidents", CASES, "--from", SOURCE, "--injections", table).stderr

    dataset = read_dataset(CASES)
    assert set(dataset.components) == set(System().calls)
    assert sorted(dataset.telemetry) == ["telemetry/case_0/trace", "telemetry/case_1/trace"]
    assert {case.truth.faults[0].component for case in dataset.cases} == set(faults)
    for number, case in enumerate(dataset.cases):
        (true,) = case.truth.faults
        assert true.time in case.window
        assert true.time.replace(tzinfo=OPENRCA_ZONE).timestamp() == faults[true.component].start
        assert true.component not in case.question
        assert "time" not in case.truth.asked
        times = pd.read_csv(CASES / f"telemetry/case_{number}/trace/trace_span.csv").timestamp / 1000
        for service, fault in faults.items():
            assert times.between(fault.start, fault.end).any() == (service == true.component)

    answer = {"root_causes": [{"service": dataset.cases[0].truth.faults[0].component}]}
    Path("run.jsonl").write_text(json.dumps({"case_id": "cases/0", "conclusion": json.dumps(answer), "steps": []}))
    cli("import", "run.jsonl", "--truth", CASES / "graphs")
    assert list(pitfalls.open().process(each=True).any_service) == [1]
    assert list(Workbench.paths(CASES).verified) == [True, True]


def test_secrets_in_logs_are_masked_and_a_used_folder_is_refused(cli):
    fault = Fault("stock", "exception")
    key = "sk-ant-api03-" + "Ab1" * 14
    write_nezha(SOURCE, spans_of(System(), fault), fault, log_text=f"refused {key}")
    cli("incidents", CASES, "--from", SOURCE)
    logs = (CASES / "telemetry/case_0/log/log_service.csv").read_text()
    assert "refused [masked]" in logs
    assert key not in logs
    assert "is not empty" in cli("incidents", CASES, "--from", SOURCE, status=1).stderr


def test_faults_without_a_verified_path_become_cases_on_request_and_get_no_graph(cli):
    fault = Fault("stock", "cpu")
    write_otlp(SOURCE, spans_of(System(), fault))
    table = write_injections(Path("faults.csv"), fault, Fault("price", "cpu", START + 100, START + 130))
    said = cli("incidents", CASES, "--from", SOURCE, "--injections", table, "--unverified").stderr
    assert "may not show the fault: 1." in said
    assert len(read_dataset(CASES).cases) == 2
    assert len(list(CASES.rglob("causal_graph.json"))) == 1
