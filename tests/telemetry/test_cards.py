"""The scripts of the idea cards, as a harness holds them, on systems whose fault is known."""

import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from pitfalls import Workbench
from tests import simulated_systems as simulated
from tests.simulated_systems import END, FAULT_START, START, Fault, System, spans_of, utc

DATA = Path("data")
WINDOW = [f"{utc(FAULT_START - 120)}Z", f"{utc(END)}Z"]
DAY = DATA / "telemetry/2023_11_15"


@pytest.fixture
def card(cli, store, monkeypatch, capfd):
    """card("rank", folder, start, end) gives what the script prints, by the first word of each part's title."""

    def run(name, *arguments, status=0):
        if not Path("harness").exists():
            cli("harness", DATA, "harness")
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            runpy.run_path(f"harness/cards/{name}.py")
        printed = capfd.readouterr()
        assert ending.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def rows(output, title):
    """The rows of the table under the heading that begins with `title`."""
    part = output.split(f"## {title}")[1].split("\n\n")[0]
    return part.splitlines()[2:]


def write(fault):
    simulated.write_openrca(DATA, spans_of(System(), fault), fault)


def write_table(name, records):
    file = DAY / name
    file.parent.mkdir(exist_ok=True)
    pd.DataFrame(records).to_csv(file, index=False)


@pytest.mark.parametrize(
    ("layout", "folder", "fault"),
    [
        (simulated.write_openrca, DATA / "telemetry", Fault("cart", "delay")),
        (simulated.write_nezha, DATA, Fault("price", "exception")),
        (simulated.write_openrca2, DATA / "case-a", Fault("search", "cpu")),
        (simulated.write_rcaeval, DATA, Fault("stock", "pod_kill")),
        (simulated.write_otlp, DATA, Fault("price", "cpu")),
    ],
)
def test_rank_puts_the_origin_above_its_callers_in_every_layout(card, layout, folder, fault):
    layout(DATA, spans_of(System(), fault), fault)
    component, _, evidence, *_ = rows(card("rank", folder, *WINDOW), "Traces")[0].split()
    assert (component, evidence) == (fault.service, "strong")


def test_rank_finds_nothing_strong_before_the_fault_and_says_what_is_absent(card):
    write(Fault("stock", "cpu"))
    output = card("rank", DAY, f"{utc(START + 300)}Z", f"{utc(FAULT_START - 5)}Z")
    assert "strong" not in output
    assert "There are no metrics in this window" in output
    assert "There are no logs in this window" in output
    assert "There are no traces in this window" in card("rank", DAY, "2020-01-01 00:00", "2020-01-01 01:00")


def test_onset_gives_the_first_sample_of_a_lasting_shift_in_the_systems_zone(card):
    write(Fault("stock", "cpu"))
    records = []
    for time in range(START, END, 30):
        jitter = time // 30 % 3
        is_faulty = FAULT_START <= time < FAULT_START + 180
        levels = {"stock-0": 90 if is_faulty else 10, "stock-1": 10, "node-1": 500 if time == FAULT_START else 10}
        for name, level in levels.items():
            records.append({"timestamp": time, "cmdb_id": name, "kpi_name": "cpu", "value": level + jitter})
    write_table("metric/metric.csv", records)

    in_utc8 = ["2023-11-15 06:21", "2023-11-15 06:28"]
    shift = rows(card("onset", DAY, *in_utc8, "stock"), "Its metrics")[0].split()
    assert shift[:4] == ["stock", "cpu", "at", "stock-0"]
    assert shift[-2:] == ["06:23:20", "6"]  # 1,700,000,600 is 22:23:20 in UTC
    assert "Nothing" in card("onset", DAY, *in_utc8, "node-1").split("\n\n")[1]  # one spike is no shift


@pytest.mark.parametrize(
    ("fault", "grown"),
    [
        (Fault("cart", "cpu"), {"its own work"}),
        (Fault("stock", "cpu"), {"inside stock"}),
        (Fault("cart", "delay"), {"link from front", "link to stock", "link to price"}),
    ],
)
def test_split_shows_which_part_grew(card, fault, grown):
    write(fault)
    parts = [row.rsplit(maxsplit=6) for row in rows(card("split", DAY, *WINDOW, "cart"), "Where")[1:-1]]
    assert {part for part, *_, p90_before, p90 in parts if float(p90) > 5 * float(p90_before)} == grown


def test_logs_shows_new_errors_and_work_that_broke_off_and_hides_secrets(card):
    spans = spans_of(System())
    served = spans[spans.operation == "stock.serve"]
    simulated.write_openrca(DATA, spans, Fault("stock", "exception"))
    key = "sk-ant-api03-" + "Ab1" * 14
    records = []
    for span in served.itertuples():
        lines = [("other", f"stock.go:12 asked for {'pears' if span.Index % 2 else 'plums'}"), ("error", "cache miss")]
        lines += [("error", f"refused \x1b[2J {key}") if span.time >= FAULT_START else ("other", "stock.go:40 counted")]
        ids = {"timestamp": span.time, "cmdb_id": "stock", "trace_id": span.trace_id, "span_id": span.span_id}
        records += [{**ids, "log_name": level, "value": text} for level, text in lines]
    write_table("log/log.csv", records)
    faulty = str(served.time.between(FAULT_START, END).sum())

    output = card("logs", DAY, *WINDOW)
    new, example, _note = rows(output, "New")
    assert new.split()[:3] == ["stock", "yes", faulty]
    assert example.strip() == r"refused \x1b[2J [masked]"
    missing, detail, _note = rows(output, "Missing")
    assert missing.split()[:2] == ["stock", faulty]
    assert detail.strip() == "stock.serve did not: log stock.go:40"
    assert "stock" not in card("logs", DAY, *WINDOW, "cart")


def test_logs_shows_calls_that_went_missing_where_there_are_no_logs(card):
    write(Fault("cart", "exception"))
    missing, detail, *_ = rows(card("logs", DAY, *WINDOW), "Missing")
    assert missing.startswith("cart")
    assert "cart.serve did not: call cart call price; call cart call stock" in detail


def test_rank_puts_a_large_delay_above_a_sure_drift_and_the_rare_metric_above_the_noisy_one(card):
    spans = spans_of(System(), Fault("search", "cpu", FAULT_START, FAULT_START + 30))
    drifts = (spans.operation == "price.serve") & (spans.time >= FAULT_START - 120)
    calls_of_it = spans.span_id.isin(spans.parent_id[drifts])
    spans.loc[drifts | calls_of_it, "seconds"] += 0.02
    simulated.write_openrca(DATA, spans, Fault("search", "cpu"))
    records = []
    for time in range(START, END, 30):
        is_late = time >= FAULT_START
        levels = {("search", "cpu"): 10 + 40 * is_late} | {(f"idle{name}", "load"): is_late * 1 for name in "abcdefgh"}
        records += [{"timestamp": time, "cmdb_id": a, "kpi_name": b, "value": n} for (a, b), n in levels.items()]
    write_table("metric/metric.csv", records)

    output = card("rank", DAY, *WINDOW)
    assert [row.split()[0] for row in rows(output, "Traces")[:2]] == ["search", "price"]
    assert [row.split()[1] for row in rows(output, "Metrics")[:-1]] == ["cpu", "load"]


def test_path_supports_the_true_hops_only(card):
    write(Fault("stock", "cpu"))
    assert card("path", DAY, *WINDOW, "stock", "cart", "front").count(" supported\n") == 2
    assert "contradicted\n    no such call" in card("path", DAY, *WINDOW, "stock", "search")


def test_mistakes_are_told_in_one_line(card):
    write(Fault("stock", "cpu"))
    assert "cart, front, price, search, stock" in card("split", DAY, *WINDOW, "basket", status=1)
    assert "takes one component" in card("split", DAY, *WINDOW, status=1)
    assert '"noon" is not a date' in card("rank", DAY, "noon", WINDOW[1], status=1)
    assert "not after its start" in card("rank", DAY, *reversed(WINDOW), status=1)
    assert "nowhere is not a folder" in card("rank", "nowhere", *WINDOW, status=1)


def test_a_card_needs_no_store_and_no_truth(cli, store):
    Workbench.write_incidents(DATA, count=1)
    truth = pd.read_csv(DATA / "record.csv").iloc[0]
    began = pd.Timestamp(truth.datetime).floor("30min")
    cli("harness", DATA, "harness")
    for file in (store.path, DATA / "record.csv", DATA / "query.csv"):
        file.unlink()

    window = [str(began), str(began + pd.Timedelta(minutes=30))]
    command = [sys.executable, "harness/cards/rank.py", DATA / "telemetry", *window]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert rows(output, "Traces")[0].startswith(truth.component)
    assert not store.path.exists()


def test_logs_counts_the_components_own_lines_and_knows_no_other_name(card):
    write(Fault("stock", "cpu"))
    write_table("log/log.csv", [{"timestamp": FAULT_START, "cmdb_id": "stock", "value": "counted"}])
    assert "Held 1 lines" in card("logs", DAY, *WINDOW, "stock")
    assert "Held 0 lines" in card("logs", DAY, *WINDOW, "cart")
    assert 'shows "stok"' in card("logs", DAY, *WINDOW, "stok", status=1)


@pytest.mark.parametrize("contents", [b"", "timestamp,cmdb_id,kpi_name,value\n1,db,cpu,1\n".encode("utf-16")])
def test_a_file_of_metrics_that_cannot_be_read_is_named(card, contents):
    write(Fault("stock", "cpu"))
    (DAY / "metric").mkdir(exist_ok=True)
    (DAY / "metric/db.csv").write_bytes(contents)
    assert "db.csv was not read" in card("onset", DAY, *WINDOW, "db", status=1)
