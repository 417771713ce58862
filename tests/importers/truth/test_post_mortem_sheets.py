"""Truth as a team keeps it: a sheet with a title, free text and open rows, which may come before the runs."""

import csv
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import pitfalls
from pitfalls.taxonomy.diagnosis import Fault
from tests.builders import a_run, step

STORY = "A deploy halved the pool, so requests queued"
HEADINGS = ["Incident #", "Date", "Severity", "Service", "Root cause"]


@pytest.fixture
def study(store):
    return pitfalls.open(store.path)


def incident(case, **fields):
    return a_run(step(output=case), **{"id": case, "case_id": case, "conclusion": "It was the pool."} | fields)


def sheet(*rows, headings=HEADINGS, name="sheet.csv"):
    lines = [["Post-mortems, Q3"], [], headings, *rows]
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(name)
    else:
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    return name


def faults(study, run_id="INC-1"):
    truth = study.run(run_id).truth
    return truth and list(truth.faults)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_the_root_cause_is_the_truth_and_the_rest_are_tags(study, cli, name):
    study.add_runs([incident("INC-1")])
    said = cli("import", "--truth", sheet(["INC-1", "3 Aug", "SEV1", "checkout", STORY], name=name)).stderr
    assert faults(study) == [Fault(component="checkout", reason=STORY)]
    assert study.run("INC-1").tags == {"Date": "3 Aug", "Severity": "SEV1"}
    assert "1 of them are in prose" in " ".join(said.split())


@pytest.mark.parametrize(
    ("service", "root_cause", "expected"),
    [
        ("TBD", "", None),
        ("?", "-", None),
        ("checkout", "Under investigation (see channel)", None),
        ("tbd", STORY, [Fault(reason=STORY)]),
        ("", "Expired certificate", [Fault(reason="Expired certificate")]),
        ("checkout", "", None),
        ("checkout", "?", None),
        ("checkout", "N/A", None),
        ("todo-api", STORY, [Fault(component="todo-api", reason=STORY)]),
        ("db", "Investigation showed a lock", [Fault(component="db", reason="Investigation showed a lock")]),
    ],
)
def test_a_cause_that_is_not_known_yet_is_no_truth(study, service, root_cause, expected):
    study.add_runs([incident("INC-1")])
    study.import_paths(truth=sheet(["INC-1", "", "SEV2", service, root_cause]))
    assert faults(study) == expected
    assert len(study.runs(awaiting="truth")) == (expected is None)


@pytest.mark.parametrize(
    ("headings", "row", "expected"),
    [
        (["Affected service", "Root cause"], ["web", STORY], Fault(reason=STORY)),
        (["Root cause service", "Root cause"], ["db", ""], Fault(component="db")),
        (["root_cause"], ["db"], Fault(component="db")),
        (["Fault type", "Root cause"], ["config", STORY], Fault(reason=f"config: {STORY}")),
    ],
)
def test_other_columns(study, headings, row, expected):
    study.add_runs([incident("INC-1")])
    study.import_paths(truth=sheet(["INC-1", *row], headings=["Ticket", *headings]))
    assert faults(study) == [expected]


def test_a_cause_can_be_taken_back(study):
    study.add_runs([incident("INC-1")])
    study.import_paths(truth=sheet(["INC-1", "", "", "db", STORY]))
    study.import_paths(truth=sheet(["INC-1", "", "", "TBD", "TBD"]))
    assert faults(study) is None


def test_the_latest_truth_waits_for_its_run_and_keeps_no_key(study, cli, tmp_path):
    secret = "sk-" + "a1B2" * 10
    study.import_paths(truth=sheet(["INC-1", "", "", "web", STORY], ["INC-2", "", "", "db", f"Leaked {secret}"]))
    study.import_paths(truth=sheet(["INC-1", "", "SEV1", "db", STORY], name="later.csv"))
    (tmp_path / "run.jsonl").write_text('{"id": "INC-1", "case_id": "INC-1", "model": "m", "steps": [{"output": "x"}]}')
    assert "later.csv: it was loaded earlier" in cli("import", "run.jsonl").stderr
    assert faults(study, study.runs()["run_id"][0]) == [Fault(component="db", reason=STORY)]
    study.add_runs([incident("alert", case_id="", tags={"incident.id": "INC-2"})])
    assert (study.run("alert").case_id, faults(study, "alert")[0].reason) == ("INC-2", "Leaked [masked]")
    study.export(tmp_path / "out")
    assert secret not in "".join(pd.read_parquet("out/internal_kept_truth.parquet")["entry"])


def test_kept_truth_reaches_no_other_datasets_case_and_no_other_runs_score(study):
    study.add_runs([incident("7", id="first")])
    study.import_paths(truth=sheet(["7", "db", "1"], headings=["case", "service", "score"]))
    study.add_runs([incident("7", id="again", config="new"), incident("7", id="elsewhere", domain="bank")])
    assert (faults(study, "again"), study.run("again").recorded_score) == ([Fault(component="db")], None)
    assert faults(study, "elsewhere") is None
