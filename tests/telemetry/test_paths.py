import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import pitfalls
from pitfalls import Workbench
from tests import simulated_systems as simulated
from tests.builders import REAL_DATA, csv_rows, needs_real_data
from tests.simulated_systems import FAULT_START, Fault, System, edges_in, spans_of, utc, write_injections, write_otlp

FOLDER = Path("data")
FROM_PRICE = {("price", "cart"), ("price", "search"), ("cart", "front"), ("search", "front")}


def paths_of(spans, *asked, graphs=None):
    write_otlp(FOLDER, spans)
    return Workbench.paths(FOLDER, injections=write_injections(Path("faults.csv"), *asked), graphs=graphs)


@pytest.mark.parametrize(
    ("write", "kind", "case"),
    [
        (simulated.write_nezha, "exception", "2023-11-14_222320"),
        (simulated.write_openrca, "delay", "0"),
        (simulated.write_openrca2, "pod_kill", "case-a"),
        (simulated.write_rcaeval, "cpu", "price_cpu_1"),
    ],
)
def test_each_layout_gives_the_path_of_its_own_record(cli, write, kind, case):
    fault = Fault("price", kind)
    write(FOLDER, spans_of(System(), fault), fault)
    (row,) = csv_rows(cli("paths", FOLDER, "--format", "csv"))
    assert (row["case_id"], row["service"], row["edges"]) == (case, "price", "4")
    assert pd.Timestamp(row["start"]) == pd.Timestamp(utc(FAULT_START))
    assert edges_in(row["path"]) == FROM_PRICE
    assert not Path("pitfalls.duckdb").exists()


@pytest.mark.parametrize("seed", range(4))
def test_only_the_injected_service_is_verified_among_fan_out_retries_and_noise(seed):
    system, fault = simulated.random_system(seed)
    decoys = [Fault(service, fault.kind) for service in system.calls if service != fault.service]
    calm = Fault(fault.service, fault.kind, FAULT_START - 300, FAULT_START - 200)
    table = paths_of(spans_of(system, fault, seed=seed), fault, *decoys, calm)
    assert list(table.verified) == [True] + [False] * (len(decoys) + 1)
    assert edges_in(table.path[0]) == system.true_edges(fault.service)


def test_where_a_path_breaks_off_is_said_and_gets_no_graph():
    real = Fault("stock", "exception")
    asked = [real, Fault("cart", "cpu"), Fault("nobody", "cpu"), Fault("stock", "cpu", 1e9, 1e9 + 60)]
    table = paths_of(spans_of(System(forgiving=frozenset({"cart"})), real), *asked, graphs="graphs")
    assert table.broke_off[0] == "at cart: no clear effect on the calls from front"
    assert table.broke_off[1].startswith("at cart: nothing visible")
    assert list(table.broke_off[2:]) == ["no trace shows nobody", "there are no traces of that time"]
    assert not table.verified.any()
    assert not list(Path().rglob("causal_graph.json"))


def test_a_slow_caller_is_told_from_the_service_where_the_time_is_spent():
    table = paths_of(spans_of(System(), Fault("stock", "cpu")), Fault("cart", "cpu"))
    assert table.broke_off[0].endswith("but the time is spent elsewhere")


def test_an_edges_query_gives_its_evidence_again_and_the_graph_scores_runs(cli):
    fault = Fault("price", "cpu")
    paths_of(spans_of(System(), fault), fault, graphs="graphs")
    for edge in json.loads(Path("graphs/c0/causal_graph.json").read_text())["edges"]:
        evidence = edge["evidence"]
        again = duckdb.sql(evidence["query"]).df().iloc[0].to_dict()
        assert again == pytest.approx({name: evidence[name] for name in again}, abs=1e-6)
        assert evidence["during"] > 0.9 > 0.2 > evidence["before"]

    half = [{"from": "price", "to": "cart"}, {"from": "cart", "to": "front"}]
    answer = {"root_causes": [{"service": "price", "fault_kind": "cpu"}], "propagation": half}
    Path("run.jsonl").write_text(json.dumps({"case_id": "c0", "conclusion": json.dumps(answer), "steps": []}))
    cli("import", "run.jsonl", "--truth", "graphs")
    scores = pitfalls.open().process().iloc[0]
    assert (scores.exact_match, scores.path_verified, scores.edge_f1) == (1, 1, pytest.approx(2 / 3))


def test_a_cases_name_leads_nowhere_and_only_our_own_graphs_are_replaced(cli):
    write_otlp(FOLDER, spans_of(System(), Fault("stock", "cpu")))
    table = Path("faults.csv")
    table.write_text(f"case_id,service,kind,start\n../../up,stock,cpu,{utc(FAULT_START)}\n")
    command = ("paths", FOLDER, "--injections", table, "--graphs", "out/graphs")
    cli(*command)
    (graph,) = Path("out/graphs").rglob("causal_graph.json")
    assert json.loads(graph.read_text())["case_id"] == "../../up"

    table.write_text(table.read_text().replace("stock", "price"))
    cli(*command)
    assert not graph.exists()
    graph.write_text("{}")
    assert "someone else's graph" in cli(*command, status=1).stderr
    assert graph.read_text() == "{}"


@pytest.mark.parametrize(
    "start", ["2023-11-15T06:23:20+08:00", "14 Nov 2023 22:23:20", "November 14, 2023 10:23:20 PM"]
)
def test_the_tables_times_count_and_what_is_unread_or_missing_is_said(cli, start):
    fault = Fault("stock", "cpu")
    simulated.write_openrca(FOLDER, spans_of(System(), fault), Fault("price", "cpu", 1e9))
    (FOLDER / "telemetry/2023_11_15/trace/more.csv").write_bytes(b"\x00\x01 no table")
    Path("faults.csv").write_text(f"Case ID;Service;Kind;Start\nmine;stock;cpu;{start}\n")
    result = cli("paths", FOLDER, "--injections", "faults.csv", "--format", "json")
    assert [(row["case_id"], row["verified"]) for row in json.loads(result.stdout)] == [("mine", True)]
    for said in ("more.csv was not read", "has no logs", "has no metrics"):
        assert said in result.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,cart,cpu,soon,", "line 2"),
        ("a,,cpu,2024-01-01 10:00,", "the service is empty"),
        ("a,cart,cpu,2024-01-01 10:00,2024-01-01 09:00", "the end is not after the start"),
        ("a,cart,cpu,2024-01-01 10:00,\na,cart,cpu,2024-01-01 11:00,", 'the case "a" has 2 rows'),
    ],
)
def test_an_unclear_table_is_refused_by_name(cli, rows, message):
    write_otlp(FOLDER, spans_of(System(), traces=1))
    Path("faults.csv").write_text(f"case_id,service,kind,start,end\n{rows}\n")
    said = cli("paths", FOLDER, "--injections", "faults.csv", status=1).stderr
    assert "faults.csv" in said
    assert message in said


def test_a_folder_without_telemetry_or_injections_says_so(cli):
    FOLDER.mkdir()
    assert "holds no telemetry" in cli("paths", FOLDER, status=1).stderr
    write_otlp(FOLDER, spans_of(System(), traces=1))
    assert "does not record what was injected" in cli("paths", FOLDER, status=1).stderr


def test_the_faults_of_our_synthetic_incidents_are_found(cli):
    cli("incidents", FOLDER, "--count", 2)
    assert list(Workbench.paths(FOLDER).verified) == [True, True]


@needs_real_data
@pytest.mark.long
def test_every_real_delay_and_cpu_fault_reaches_the_gateway():
    shutil.unpack_archive(REAL_DATA / "trainticket.tar.xz", FOLDER, filter="data")
    table = Workbench.paths(FOLDER)
    slowing = table[table.kind.isin(["network_delay", "cpu_contention"])]
    assert (len(table), len(slowing)) == (23, 11)
    assert slowing.path.str.contains("→ ts-gateway-service").all()
    assert "was not read" not in str(table.attrs)
