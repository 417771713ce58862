"""Traces as real systems leave them: from a load generator, with spans lost, with calls that nobody waits for."""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pitfalls
from pitfalls import Workbench
from tests.simulated_systems import Fault, System, edges_in, spans_of, write_injections, write_nezha, write_otlp
from tests.telemetry.test_stories import RANGE, import_story

FOLDER = Path("data")
FAULT = Fault("stock", "cpu")
TRUE_EDGES = {("stock", "cart"), ("cart", "front")}


@pytest.fixture(scope="module")
def spans():
    return spans_of(System(), FAULT)


def verified(fault=FAULT):
    (row,) = Workbench.paths(FOLDER, injections=write_injections(Path("f.csv"), fault), graphs="graphs").itertuples()
    return row


def alarms():
    (file,) = Path("graphs").glob("*/causal_graph.json")
    return [node["component"] for node in json.loads(file.read_text())["alarm_nodes"]]


def test_the_alarm_is_at_the_service_that_a_load_generator_calls(spans):
    roots = spans[spans.parent_id == ""]
    users = roots.assign(service="load-generator", span_id="u" + roots.span_id)
    write_otlp(FOLDER, pd.concat([spans.drop(roots.index), roots.assign(parent_id=users.span_id), users]))
    assert edges_in(verified().path) == TRUE_EDGES
    assert alarms() == ["front"]


@pytest.mark.parametrize("parent_of_roots", ["", "00f067aa0ba902b7"], ids=["roots", "untraced client"])
def test_lost_parents_make_no_entry_service(spans, parent_of_roots):
    write_otlp(FOLDER, spans.replace({"parent_id": {"": parent_of_roots}}).sample(frac=0.85, random_state=0))
    assert edges_in(verified().path) == TRUE_EDGES
    assert alarms() == ["front"]


def test_slow_work_that_no_caller_waits_for_is_not_called_invisible(spans):
    write_otlp(FOLDER, spans.assign(seconds=spans.seconds.mask(spans.operation == "call stock", 0.001)))
    assert verified().broke_off.endswith("but its callers hardly waited longer")


def test_a_delay_that_server_spans_cannot_show_is_said():
    delay = Fault("stock", "delay")
    spans = spans_of(System(), delay)
    clients = spans[spans.operation.str.startswith("call ")]
    parents = spans.parent_id.map(clients.set_index("span_id").parent_id).fillna("")
    write_otlp(FOLDER, spans.assign(parent_id=parents).drop(clients.index))
    assert verified(delay).broke_off.endswith("would take client spans to see")


def test_without_a_status_or_logs_no_failures_are_counted(spans):
    write_nezha(FOLDER, spans, Fault("stock", "exception"))
    for logs in list(FOLDER.glob("*/*/log")):
        shutil.rmtree(logs)
    assert Workbench.paths(FOLDER).broke_off[0].endswith("a failure cannot be seen")


def test_traces_in_which_no_service_calls_another_verify_nothing(spans):
    write_otlp(FOLDER, spans.assign(parent_id=""))
    assert verified().broke_off.endswith("do not show who calls whom")


def test_packed_otlp_is_read(spans):
    write_otlp(Path("plain"), spans)
    FOLDER.mkdir()
    (FOLDER / "traces.jsonl.gz").write_bytes(gzip.compress(Path("plain/traces.jsonl").read_bytes(), 1))
    assert verified().verified


def test_an_answer_may_name_components_as_openrca2_does(store, spans):
    write_otlp(FOLDER, spans)
    import_story(("span|stock::GET /a|b", "service|cart"), question=RANGE)
    assert list(pitfalls.open().process(telemetry=FOLDER).status) == ["supported"]


def test_a_delay_that_is_small_beside_the_callers_own_time_is_not_contradicted(store, spans):
    write_otlp(FOLDER, spans.assign(seconds=spans.seconds + 2 * (spans.parent_id == "")))
    import_story(("cart", "front"), question=RANGE)
    (check,) = pitfalls.open().process(telemetry=FOLDER).itertuples()
    assert check.status == "not observable"
    assert check.reason.endswith("too little to count as slow")
