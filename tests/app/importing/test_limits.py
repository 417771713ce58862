"""What is too large or too deep is named, and costs none of the runs around it. The limits are made small here."""

import gzip
import json
from pathlib import Path

import openpyxl
import pytest

from pitfalls.app.importing import file_reading
from pitfalls.app.importing.import_job import import_paths
from pitfalls.importers.files import json_files, source, workbooks
from pitfalls.runs_db.runs.run_queries import load_runs, run_ids
from tests.importers.files.test_listing import zipped

LIMIT = 1000  # bytes


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(source, "MOST_TEXT_BYTES", LIMIT)
    monkeypatch.setattr(source, "_BLOCK_CHARACTERS", 300)


def line(case, output="up", steps=1):
    run = {"case_id": case, "question": "Why?", "steps": steps * [{"tool": "bash", "output": output}]}
    return json.dumps(run, ensure_ascii=False) + "\n"


def imported(store, data, name="runs.jsonl"):
    """The stored cases, and the report."""
    Path(name).write_bytes(data)
    report = import_paths(store, [name])
    return sorted(run.case_id for run in load_runs(store, run_ids(store))), str(report)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"runs.jsonl": data})])
@pytest.mark.parametrize("position", [0, 2])
def test_a_line_past_the_limit_is_left_out_alone(store, pack, position):
    room = LIMIT + 1 - len(line("b", ""))
    lines = [line("a"), line("b", "x" * room), line("c")]
    lines.insert(position, line("d", "é" * (room // 2 + 1)))
    cases, report = imported(store, pack("".join(lines).encode()))
    assert cases == ["a", "b", "c"]
    assert f"runs.jsonl: line {position + 1}: larger than 256 MB" in report


def test_a_document_past_the_limit_is_refused_by_name(store):
    document = json.dumps([json.loads(line(str(number))) for number in range(20)], indent=1)
    cases, report = imported(store, document.encode(), "runs.json")
    assert not cases
    assert "runs.json: larger than 256 MB; split it" in report


@pytest.mark.parametrize("others", [2, 200], ids=["small file", "file past the limit"])
@pytest.mark.parametrize(("output", "cause"), [("[" * 2000 + "]" * 2000, "nested too deeply"), ("[1 2", "not valid")])
def test_a_bad_first_line_costs_no_other(store, monkeypatch, others, output, cause):
    monkeypatch.setattr(source, "MOST_TEXT_BYTES", 10_000)
    lines = [line("bad").replace('"up"', output), *(line(str(number)) for number in range(others))]
    cases, report = imported(store, "".join(lines).encode())
    assert len(cases) == others
    assert "runs.jsonl: line 1: " in report
    assert cause in report


def test_a_workbook_is_measured_unpacked(store, monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_TEXT_BYTES", 25_000)
    book = openpyxl.Workbook()
    book.active.append(["x" * 30_000])
    book.save("sheet.xlsx")
    assert "sheet.xlsx: larger than 256 MB unpacked" in str(import_paths(store, ["sheet.xlsx"]))


def test_a_run_past_the_limits_is_left_out_alone(store, monkeypatch):
    monkeypatch.setattr(file_reading, "MOST_CHARACTERS", 100)
    monkeypatch.setattr(file_reading, "MOST_STEPS", 3)
    lines = [line("wordy", "x" * 100), line("a", steps=3), line("long", steps=4), line("b")]
    cases, report = imported(store, "".join(lines).encode())
    assert cases == ["a", "b"]
    assert "runs.jsonl: its run of case wordy has more than 100 characters" in report
    assert "runs.jsonl: its run of case long has more than 3 steps" in report


def test_a_line_for_which_memory_runs_out_is_left_out_alone(store, monkeypatch):
    def loads(text):
        if "greedy" in text:
            raise MemoryError
        return json.loads(text)

    monkeypatch.setattr(json_files, "loads", loads)
    cases, report = imported(store, (line("a") + line("greedy") + line("b")).encode())
    assert cases == ["a", "b"]
    assert "runs.jsonl: line 2: there is not enough memory" in report


def test_no_depth_stops_the_import(store, monkeypatch):
    """Just short of what cannot be parsed lies what cannot be written out again."""
    monkeypatch.setattr(source, "MOST_TEXT_BYTES", 10_000)
    Path("runs").mkdir()
    for depth in range(850, 1000):
        content = "[" * depth + "]" * depth
        Path(f"runs/{depth}.json").write_text(f'{{"messages": [{{"role": "assistant", "content": {content}}}]}}')
    Path("runs/good.jsonl").write_text(line("a"))
    assert "nested too deeply" in str(import_paths(store, ["runs"]))
    assert "a" in [run.case_id for run in load_runs(store, run_ids(store))]
