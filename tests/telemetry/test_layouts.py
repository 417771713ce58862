"""One row of each kind of file, in each layout's own columns and units. All are at the same instant."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pitfalls.app.causes.telemetry_folder import TelemetryFolder
from pitfalls.telemetry.reading import Period
from pitfalls.telemetry.recording import Kind

NOW = 1_700_000_000
POD = "cart-64469b5b48-25zj6"
DAY = "telemetry/2023_11_15"
RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "cart"}}]}
WHEN = pd.Timestamp(NOW, unit="s", tz="UTC")


def otlp(plural, items, item):
    return json.dumps({f"resource{plural}": [{"resource": RESOURCE, f"scope{plural}": [{items: [item]}]}]})


SPAN = {"startTimeUnixNano": f"{NOW}000000000", "endTimeUnixNano": f"{NOW}250000000", "status": {"code": 2}}
LOG = {"timeUnixNano": f"{NOW}000000000", "severityNumber": 17, "body": {"stringValue": "no"}}
METRIC = {"name": "cpu", "gauge": {"dataPoints": [{"timeUnixNano": f"{NOW}000000000", "asDouble": 0.5}]}}
ROW = {"time": WHEN, "service_name": "cart", "trace_id": "t", "span_id": "s"}
FILES = {
    "nezha": {
        "rca_data/d/log/a.csv": f'TimeUnixNano,PodName,TraceID,SpanID,Log\n{NOW}000000000,{POD},t,s,"ERROR a\nb"\n',
        "rca_data/d/metric/a.csv": f"Time,TimeStamp,PodName,cpu\nx,{NOW},{POD},0.5\n",
    },
    "market": {
        f"{DAY}/log/a.csv": f"log_id,timestamp,cmdb_id,log_name,value\n1,{NOW},cart2-0,app,severity: error\n",
        f"{DAY}/metric/a.csv": f"timestamp,cmdb_id,kpi_name,value\n{NOW},node-6.cart-1,cpu,0.5\n",
    },
    "bank": {f"{DAY}/trace/a.csv": f"timestamp,cmdb_id,parent_id,span_id,trace_id,duration\n{NOW}000,cart,s,s,t,250\n"},
    "telecom": {
        f"{DAY}/trace/a.csv": "callType,startTime,elapsedTime,success,traceId,id,pid,cmdb_id,dsName,serviceName\n"
        f"JDBC,{NOW}000,250.0,False,t,s,p,docker_001,cart,\n",
        f"{DAY}/metric/a.csv": f"itemid,name,bomc_id,timestamp,value,cmdb_id\n1,cpu,Z,{NOW}000,0.5,cart\n",
    },
    "rcaeval": {
        "cart_cpu/1/inject_time.txt": str(NOW),
        "cart_cpu/1/logs.csv": f"time,timestamp,container_name,message\n22:13,{NOW}000000000,cart,ERROR no\n",
        "cart_cpu/1/data.csv": f"time,cart_cpu\n{NOW},0.5\n",
    },
    "openrca2": {
        "a/abnormal_logs.parquet": ROW | {"level": "SEVERE", "message": "no"},
        "a/abnormal_metrics.parquet": ROW | {"metric": "cpu", "value": 0.5},
    },
    "protobuf": {"logs.json": otlp("Logs", "logRecords", LOG | {"severityNumber": "SEVERITY_NUMBER_ERROR"})},
    "otlp": {
        "spans.json": otlp("Spans", "spans", SPAN),
        "rest.jsonl": otlp("Logs", "logRecords", LOG) + "\n" + otlp("Metrics", "metrics", METRIC),
    },
}
RIGHT = {Kind.SPANS: {"seconds": 0.25}, Kind.LOGS: {"is_error": True}, Kind.METRICS: {"name": "cpu", "value": 0.5}}


@pytest.mark.parametrize(
    ("layout", "kinds"),
    [
        *((layout, [Kind.LOGS, Kind.METRICS]) for layout in ("nezha", "market", "rcaeval", "openrca2")),
        ("bank", [Kind.SPANS]),
        ("telecom", [Kind.SPANS, Kind.METRICS]),
        ("otlp", list(Kind)),
        ("protobuf", [Kind.LOGS]),
    ],
)
def test_each_file_is_read_by_service_and_time(layout, kinds):
    folder = Path("it's FILE")
    for name, content in FILES[layout].items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            file.write_text(content)
        else:
            pd.DataFrame([content]).to_parquet(file)
    dataset = TelemetryFolder.at(folder)
    with dataset.reading(dataset.recordings[0], [Period(NOW, NOW + 1)]) as telemetry:
        for kind in kinds:
            telemetry.load(kind)
            right = {"time": NOW, "service": "cart", **RIGHT[kind]}
            if (layout, kind) == ("market", Kind.METRICS):
                right["name"] = "cpu at node-6.cart-1"  # so that the pods of a service stay apart
            assert telemetry.db.table(kind).df()[list(right)].to_dict("records") == [right], telemetry.problems
    assert not dataset.problems


def test_a_broken_line_is_said_and_costs_no_other():
    file = Path("data/rca_data/d/log/a.csv")
    file.parent.mkdir(parents=True)
    good = f'{NOW}000000000,{POD},t,s,"fine"\n'
    file.write_text("TimeUnixNano,PodName,TraceID,SpanID,Log\n" + good + good[:-1] + 'torn","x"\n' + 3 * good + "17")
    dataset = TelemetryFolder.at(Path("data"))
    with dataset.reading(dataset.recordings[0], [Period(NOW, NOW + 1)]) as telemetry:
        telemetry.load(Kind.LOGS)
        assert list(telemetry.db.table("logs").df().text) == 4 * ["fine"]
    assert dataset.notes()[0].endswith("a.csv: broken lines that were left out: 2, from line 3 on.")


REQUEST = otlp("Spans", "spans", SPAN)


@pytest.mark.parametrize(
    ("parts", "broken"),
    [
        ([REQUEST, "", REQUEST, REQUEST[:-30]], 1),
        ([REQUEST[:-30], REQUEST, REQUEST[:50] + REQUEST, REQUEST, ""], 2),
        (2 * [json.dumps(json.loads(REQUEST), indent=1)], 0),
    ],
    ids=["torn at the end", "torn before and between", "indented"],
)
def test_a_torn_line_of_otlp_is_said_and_costs_no_other(parts, broken):
    Path("data").mkdir()
    Path("data/a.json").write_text("\n".join(parts))
    dataset = TelemetryFolder.at(Path("data"))
    with dataset.reading(dataset.recordings[0], [Period(NOW, NOW + 1)]) as telemetry:
        telemetry.load(Kind.SPANS)
        telemetry.load(Kind.LOGS)
        assert len(telemetry.db.table("spans").df()) == 2
    said = [note.partition("a.json: ")[2] for note in dataset.notes()]
    assert said == ([f"broken lines that were left out: {broken}."] if broken else [])
