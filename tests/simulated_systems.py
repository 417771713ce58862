"""Synthetic systems whose causal graph is known, and their telemetry in each layout that `paths` reads."""

import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, pairwise

import pandas as pd

START = 1_700_000_000  # of the recording
FAULT_START = START + 600
FAULT_END = FAULT_START + 180
END = FAULT_END + 120
ENTRY = "front"
SHOP = {"front": ["cart", "search"], "cart": ["stock", "price"], "search": ["price"], "stock": [], "price": []}
KINDS = ("cpu", "delay", "exception", "pod_kill")
SPAN_COLUMNS = ["time", "service", "trace_id", "span_id", "parent_id", "operation", "seconds", "failed"]


@dataclass
class System:
    calls: dict = field(default_factory=lambda: SHOP)  # the entry takes one of its callees, and the others call all
    parallel: frozenset = frozenset()  # services that fan out
    retrying: frozenset = frozenset()
    forgiving: frozenset = frozenset()  # services that answer although a call failed
    bystander: str = ""  # slow and failing at random, always

    def true_edges(self, service):
        """(cause, effect) on every way from the service to the entry."""
        callers = [caller for caller, callees in self.calls.items() if service in callees]
        return {(service, caller) for caller in callers}.union(*map(self.true_edges, callers))


@dataclass
class Fault:
    service: str
    kind: str
    start: float = FAULT_START
    end: float = FAULT_END


def random_system(seed):
    """Eleven services in four tiers, and a fault in one of them."""
    chance = random.Random(seed)
    tiers = [
        [ENTRY],
        *([f"{tier}{letter}" for letter in "xyz"] for tier in ("app", "mid")),
        ["dba", "dbb", "dbc", "dbd"],
    ]
    calls = {service: [] for tier in tiers for service in tier}
    for callers, callees in pairwise(tiers):
        for callee in callees:
            for caller in chance.sample(callers, min(len(callers), chance.choice([1, 1, 2]))):
                calls[caller].append(callee)
    inner = list(calls)[1:]
    injected, bystander = chance.sample(inner, 2)
    system = System(calls, frozenset(chance.sample(inner, 4)), frozenset(chance.sample(inner, 3)), bystander=bystander)
    return system, Fault(injected, KINDS[seed % len(KINDS)])


def spans_of(system, *faults, traces=450, seed=0):
    """A client span and a server span for each call."""
    chance = random.Random(seed)
    ids = (f"{number:016x}" for number in count(10**18))
    rows = []

    def kind_at(service, time):
        return next((each.kind for each in faults if each.service == service and each.start <= time < each.end), "")

    def serve(service, time, trace, parent):
        span = next(ids)
        is_noisy = service == system.bystander
        now = time + chance.lognormvariate(-5, 0.4) + (kind_at(service, time) == "cpu") * chance.uniform(0.2, 0.6)
        now += chance.expovariate(4) if is_noisy and chance.random() < 0.2 else 0
        failed = chance.random() < (0.8 if kind_at(service, time) == "exception" else 0.05 if is_noisy else 0.002)
        callees = [chance.choice(system.calls[ENTRY])] if service == ENTRY else system.calls[service]
        operation = f"GET /{callees[0]}" if service == ENTRY else f"{service}.serve"
        began = now
        for callee in [] if failed else callees:
            ended, call_failed = call(service, callee, began if service in system.parallel else now, trace, span)
            if call_failed and service in system.retrying:
                ended, call_failed = call(service, callee, ended, trace, span)
            now = max(now, ended)
            failed |= call_failed and service not in system.forgiving
        rows.append([time, service, trace, span, parent, operation, now - time, failed])
        return now, failed

    def call(caller, callee, time, trace, parent):
        span = next(ids)
        is_delayed = "delay" in (kind_at(caller, time), kind_at(callee, time))
        one_way = chance.uniform(0.0003, 0.001) + is_delayed * 0.15
        if kind_at(callee, time) == "pod_kill":
            ended, failed = time + one_way, True
        else:
            ended, failed = serve(callee, time + one_way, trace, span)
        rows.append([time, caller, trace, span, parent, f"call {callee}", ended + one_way - time, failed])
        return ended + one_way, failed

    for _ in range(traces):
        serve(ENTRY, chance.uniform(START, END), next(ids) * 2, "")
    return pd.DataFrame(rows, columns=SPAN_COLUMNS)


def utc(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def write_injections(file, *faults):
    rows = [[f"c{n}", each.service, each.kind, utc(each.start), utc(each.end)] for n, each in enumerate(faults)]
    pd.DataFrame(rows, columns=["case_id", "service", "kind", "start", "end"]).to_csv(file, index=False)
    return file


def _write(file, **columns):
    file.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(file, index=False)


def _whole(seconds, unit):
    return (seconds * unit).round().astype("int64")


def write_nezha(folder, spans, fault, log_text="it broke"):
    """Its spans have no status, so a failure is a line in the log."""
    day = folder / "rca_data" / "2023-11-14"
    pods = spans.service + "-64469b5b48-25zj6"
    ids = {"TraceID": spans.trace_id, "SpanID": spans.span_id, "PodName": pods}
    start = _whole(spans.time, 1e9)
    times = {"StartTimeUnixNano": start, "EndTimeUnixNano": start + _whole(spans.seconds, 1e9)}
    parents = spans.parent_id.replace("", "root")
    _write(day / "trace/22_23_trace.csv", **ids, ParentID=parents, OperationName=spans.operation, **times)
    text = spans.failed.map({True: f'{{"log":"22:23 ERROR {log_text}"}}', False: '{"log":"22:23 INFO fine"}'})
    _write(day / "log/22_23_log.csv", TimeUnixNano=start, **ids, Log=text)
    _write(day / "metric/pod_metric.csv", Time=["x"], TimeStamp=[FAULT_START], PodName=[pods[0]], Cpu=[0.5])
    record = {"inject_time": utc(fault.start), "inject_pod": f"{fault.service}-64469b5b48-25zj6"}
    (day / "2023-11-14-fault_list.json").write_text(json.dumps({"22": [record | {"inject_type": fault.kind}]}))


def write_openrca(folder, spans, fault):
    """With the columns of its Market system."""
    ids = {"span_id": spans.span_id, "trace_id": spans.trace_id, "parent_span": spans.parent_id}
    what = {"status_code": spans.failed * 14, "operation_name": spans.operation, "duration": _whole(spans.seconds, 1e6)}
    file = folder / "telemetry/2023_11_15/trace/trace_span.csv"
    _write(file, timestamp=_whole(spans.time, 1e3), cmdb_id=spans.service + "-0", **ids, **what)
    record = {"timestamp": [fault.start], "component": [f"{fault.service}-0"], "reason": [fault.kind]}
    _write(folder / "record.csv", level=["pod"], **record)


def write_openrca2(folder, spans, fault):
    case = folder / "case-a"
    case.mkdir(parents=True)
    table = spans.rename(columns={"service": "service_name", "parent_id": "parent_span_id", "operation": "span_name"})
    table["time"] = pd.to_datetime(_whole(spans.time, 1e6), unit="us", utc=True)
    table["duration"] = _whole(spans.seconds, 1e9)
    table["attr.status_code"] = spans.failed.map({True: "Error", False: "Unset"})
    is_normal = spans.groupby("trace_id").time.transform("max") < fault.start
    table[is_normal].to_parquet(case / "normal_traces.parquet")
    table[~is_normal].to_parquet(case / "abnormal_traces.parquet")
    (case / "env.json").write_text(json.dumps({"ABNORMAL_START": str(fault.start), "ABNORMAL_END": str(fault.end)}))
    record = {"engine_config": [{"app": fault.service, "chaos_type": {"cpu": "CPUStress"}.get(fault.kind, "PodKill")}]}
    (case / "injection.json").write_text(json.dumps(record))


def write_rcaeval(folder, spans, fault):
    case = folder / f"{fault.service}_{fault.kind.replace('_', '')}" / "1"
    ids = {"traceID": spans.trace_id, "spanID": spans.span_id, "parentSpanID": spans.parent_id}
    times = {"startTime": _whole(spans.time, 1e6), "duration": _whole(spans.seconds, 1e6)}
    what = {"serviceName": spans.service, "operationName": spans.operation, "statusCode": spans.failed * 14.0}
    _write(case / "traces.csv", **ids, **times, **what)
    _write(case / "simple_metrics.csv", time=[fault.start], cart_cpu=[0.5])
    (case / "inject_time.txt").write_text(str(fault.start))


def write_otlp(folder, spans, fault=None):
    """A request for each service. It has no record of the fault."""
    lines = []
    for service, own in spans.groupby("service"):
        written = []
        for span in own.itertuples():
            start = round(span.time * 1e9)
            times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + round(span.seconds * 1e9))}
            ids = {"traceId": span.trace_id, "spanId": span.span_id, "parentSpanId": span.parent_id}
            written.append({**ids, **times, "name": span.operation, "status": {"code": 2} if span.failed else {}})
        resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
        lines.append(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": written}]}]}))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "traces.jsonl").write_text("\n".join(lines))


def edges_in(path):
    """Those of a cell in the column `path`."""
    return {tuple(edge.split(" → ")) for edge in path.split("; ") if edge}
