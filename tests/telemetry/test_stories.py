import json
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pitfalls
from tests.builders import csv_rows
from tests.simulated_systems import FAULT_END, FAULT_START, Fault, System, spans_of, utc, write_otlp, write_rcaeval

FOLDER = Path("data")
RANGE = "On November 14, 2023, between 22:20 and 22:28 UTC, what broke?"


def import_story(*edges, case="c", **record):
    answer = {"root_causes": [{"service": edges[0][0]}], "propagation": [{"from": a, "to": b} for a, b in edges]}
    line = {"case_id": case, "model": "m", "conclusion": json.dumps(answer), "steps": [], **record}
    Path(f"{case}.jsonl").write_text(json.dumps(line))
    pitfalls.open().import_paths(f"{case}.jsonl")


def test_each_edge_is_marked_with_no_truth(store, cli):
    write_otlp(FOLDER, spans_of(System(), Fault("stock", "cpu")))
    expected = {
        ("stock", "cart"): ("supported", "calls were slow"),
        ("ts-Cart", "front"): ("supported", "calls were slow"),
        ("price", "cart"): ("contradicted", "no change"),
        ("stock", "front"): ("contradicted", "no such call"),
        ("cart", "stock"): ("contradicted", "not the other way round"),
        ("mysql", "stock"): ("not observable", "no trace shows mysql"),
    }
    import_story(*expected, question=RANGE)
    result = cli("process", "--telemetry", FOLDER, "--format", "csv")
    rows = csv_rows(result)
    assert [(row["cause"], row["effect"]) for row in rows] == list(expected)
    for row, (status, reason) in zip(rows, expected.values(), strict=True):
        assert row["status"] == status
        assert reason in row["reason"]
    assert "2 supported, 3 contradicted, 1 not observable" in result.stderr
    counts = pitfalls.open().process("model", telemetry=FOLDER).to_dict("records")
    assert counts == [{"model": "m", "runs": 1, "edges": 6, "supported": 2, "contradicted": 3, "not_observable": 1}]


def test_an_effect_that_came_before_its_cause_is_contradicted(store):
    write_otlp(FOLDER, spans_of(System(), Fault("cart", "cpu", FAULT_START - 120), Fault("stock", "cpu")))
    import_story(("stock", "cart"), question=RANGE)
    (check,) = pitfalls.open().process(telemetry=FOLDER).itertuples()
    assert check.status == "contradicted"
    assert check.reason.startswith("wrong order")


def test_a_failure_that_the_caller_absorbs_does_not_reach_it(store):
    write_otlp(FOLDER, spans_of(System(forgiving=frozenset({"cart"})), Fault("stock", "exception")))
    import_story(("stock", "cart"), ("cart", "front"), question=RANGE)
    table = pitfalls.open().process(telemetry=FOLDER)
    assert set(table.status) == {"contradicted"}
    assert table.reason[0].endswith("but the requests of cart were as ever")


def test_the_time_comes_from_the_case_the_question_or_the_runs_start(store):
    fault = Fault("stock", "cpu", FAULT_START + 60)
    write_rcaeval(FOLDER, spans_of(System(), fault), fault)
    edge = ("stock", "cart")
    import_story(edge, case="stock_cpu_1")
    import_story(edge, case="another day", question=RANGE.replace("14", "20"))
    import_story(edge, case="no time")
    table = pitfalls.open().process(telemetry=FOLDER).set_index("case_id")
    assert table.status.to_dict() == {
        "stock_cpu_1": "supported",
        "another day": "not observable",
        "no time": "not observable",
    }
    assert table.period["stock_cpu_1"] == "2023-11-14 22:24 to 22:27 UTC, the case's injection"
    assert table.reason["another day"] == "there are no traces of that time"


@pytest.mark.parametrize("later", [timedelta(), timedelta(minutes=15)])
def test_an_agent_on_call_is_checked_in_the_time_before_it_began(store, later):
    write_otlp(FOLDER, spans_of(System(), Fault("stock", "cpu")))
    import_story(("stock", "cart"), ("price", "cart"), started=utc(FAULT_END + later.total_seconds()))
    assert list(pitfalls.open().process(telemetry=FOLDER).status) == ["supported", "not observable"]


def test_the_runs_page_draws_the_checks_and_an_edges_calls(store, dashboard, page):
    write_otlp(FOLDER, spans_of(System(), Fault("stock", "cpu")))
    import_story(("stock", "cart"), ("<b>db</b>", "stock"), question=RANGE)
    run_id = pitfalls.open().process(telemetry=FOLDER).run_id[0]
    page.goto(f"{dashboard}/runs?run={run_id}&view=evidence")
    expect(page.get_by_role("row", name="stock → cart")).to_contain_text("supported")
    expect(page.get_by_role("row", name="<b>db</b> → stock")).to_contain_text("not observable")
    expect(page.get_by_test_id("stGraphVizChart").locator("g.edge")).to_have_count(2)
    expect(page.get_by_test_id("stPlotlyChart").get_by_text("During")).to_be_visible()
