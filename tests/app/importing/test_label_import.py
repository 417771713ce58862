from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitfalls.importers.label_files import Known, read_labels
from pitfalls.runs_db.labels.label_rows import add_labels, list_labels, standings
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.label import Occurrence, Queue
from tests.builders import REAL_DATA, a_label, needs_real_data
from tests.reviewing import PITFALL, human, judged_runs

KNOWN = Known({"r1": "/study/bank/a.log", "r2": "/study/shop/a.log", "r3": "/study/shop/b.log"}, PITFALLS, {"r1"})


def read(text, reviewer="ann", encoding="utf-8"):
    return read_labels(text.encode(encoding), KNOWN, reviewer)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_loads_as_excel_saves_it(encoding):
    text = (
        "Our labels;;;\r\n;;;\r\nRun ID;Pitfall;Verdict;Note\r\nr1;Symptom as cause;Yes;vérifié\r\n;;;\r\n"
        "r2;No cross-validation;0;\r\nr3;OUT_OF_MEMORY;N/A;\r\nr3;Timestamp error;;\r\n"
    )
    assert [(x.run_id, x.pitfall, x.verdict, x.origin, x.reason) for x in read(text, encoding=encoding)] == [
        ("r1", PITFALL, "present", "human", "vérifié"),
        ("r2", "no_cross_validation", "absent", "human", ""),
        ("r3", "out_of_memory", "not_assessable", "human", ""),
    ]


def test_runs_are_found_by_the_end_of_their_source():
    labels = read(f"source,pitfall,verdict,step\nbank\\a.log,{PITFALL},1,NA\nb.log,{PITFALL},1")
    assert [label.run_id for label in labels] == ["r1", "r3"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"a.log,{PITFALL},yes,", "2 runs have a source"),
        (f"ank/a.log,{PITFALL},yes,", "no run in the store"),
        ("b.log,halucination,yes,", "Did you mean hallucination_in_interpretation"),
        (f"b.log,{PITFALL},maybe,", 'the verdict is "maybe"'),
        (f"b.log,{PITFALL},#N/A,", 'the verdict is "#N/A"'),
        (f"b.log,{PITFALL},-1,", 'the verdict is "-1"'),
        (f"b.log,{PITFALL},yes,2.5", 'the step is "2.5"'),
        (f"bank/a.log,{PITFALL},no,", "present for the same run on line 2"),
    ],
)
def test_a_bad_row_is_named_with_its_line_and_cause(row, cause):
    with pytest.raises(UnreadableFile, match=f"line 3: .*{cause}"):
        read(f"source,pitfall,verdict,step\nbank/a.log,{PITFALL},yes,\n{row}")


def test_nobody_is_taken_for_a_person_by_guesswork():
    with pytest.raises(UnreadableFile, match="--reviewer"):
        read(f"run_id,pitfall,verdict\nr1,{PITFALL},yes", reviewer="")
    with pytest.raises(UnreadableFile, match="column named origin"):
        read(f"run_id,pitfall,verdict,author\nr1,{PITFALL},yes,gpt")
    assert read(f"run_id,pitfall,verdict,origin,author\nr1,{PITFALL},yes,judge,gpt")[0].origin == "judge"


def test_a_rule_that_never_says_absent_is_taken_as_presence_only():
    rows = [f"r1,{PITFALL},yes,rule,v", "r1,out_of_memory,yes,rule,v", "r2,out_of_memory,no,rule,v"]
    labels = read("\n".join(["run_id,pitfall,verdict,origin,author", *rows]))
    assert [label.presence_only for label in labels] == [True, False, False]


def test_a_sheet_is_an_audit_only_if_it_was_drawn_and_shows_no_other_verdict():
    assert read(f"audit_id,run_id,pitfall,human_verdict\na,r1,{PITFALL},no")[0].queue is Queue.AUDIT
    (seen,) = read(f"audit_id,run_id,pitfall,verdict,origin,author,human_verdict\na,r1,{PITFALL},yes,judge,j,no")
    assert (seen.queue, seen.verdict, seen.origin, seen.author) == (Queue.NONE, "absent", "human", "ann")
    with pytest.raises(UnreadableFile, match="not drawn"):
        read(f"audit_id,run_id,pitfall,human_verdict\na,r2,{PITFALL},no")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(max_size=8) | st.sampled_from(["1", "1e999", "nan", "[{}]", "human"]), min_size=6, max_size=6))
def test_any_cells_give_labels_or_a_clear_error(cells):
    header = "run_id,pitfall,verdict,step,confidence,occurrences,time,origin,queue"
    try:
        assert read(f"{header}\nr1,{PITFALL},yes,{','.join(cells)}")[0].run_id == "r1"
    except UnreadableFile as error:
        assert str(error).startswith(("line ", "not a text file"))


def test_one_bad_row_keeps_the_whole_file_out(store, cli):
    (run,) = judged_runs(store, 1)
    Path("x.csv").write_text(f"run_id,pitfall,verdict\n{run},{PITFALL},no\n{run},nonsense,no\n")
    result = cli("labels", "import", "x.csv", "--reviewer", "ann", status=1)
    assert "x.csv, line 3" in result.stderr and "Nothing was imported" in result.stderr
    assert standings(store, run)[PITFALL].effective.origin == "judge"


def test_a_file_read_again_adds_nothing_and_overrules_no_later_decision(store, cli):
    (run,) = judged_runs(store, 1)
    Path("x.csv").write_text(f"run_id,pitfall,verdict\n{run},{PITFALL},no\n")
    assert "added: 1." in cli("labels", "import", "x.csv", "--reviewer", "ann").stderr
    assert "added: 0." in cli("labels", "import", "x.csv", "--reviewer", "ann").stderr
    add_labels(store, [human(run, "present")])
    assert "since" in cli("labels", "import", "x.csv", "--reviewer", "ann").stderr
    assert standings(store, run)[PITFALL].effective.verdict == "present"


def test_an_export_reads_back_into_its_own_store_and_into_another(store, cli):
    ids = judged_runs(store, 2)
    places = (Occurrence(step=1, quote="=SUM(A1)"), Occurrence(step=2, quote="数据库"))
    history = [
        human(ids[0], "absent", "@ann", reason="'-1 is wrong"),
        human(ids[0], "present", "@ann", occurrences=places),
        human(ids[1], "absent", queue=Queue.TRIAGE),
        human(ids[1], "absent", queue=Queue.TRIAGE, withdrawn=True),
        a_label(ids[1], "timestamp_error", origin="rule", author="v9", presence_only=True, certain=True),
    ]
    add_labels(store, history)
    for everything in ([], ["--all"]):
        cli("labels", *everything, "-o", "x.csv")
        assert "added: 0." in cli("labels", "import", "x.csv", "--reviewer", "bob").stderr
    other = Store("other.duckdb")
    judged_runs(other, 2, pitfalls=())
    cli("labels", "import", "x.csv", "--db", other.path)
    here, there = (
        list_labels(each, everything=True).drop(columns=["time", "remarks", "definition"]) for each in (store, other)
    )
    assert there.to_csv() == here.to_csv()


@pytest.mark.parametrize("file", ["x.csv", "x.xlsx"])
def test_a_note_and_a_name_with_unseen_characters_are_not_added_again(store, cli, file):
    (run,) = judged_runs(store, 1)
    add_labels(store, [human(run, "absent", "\u202bدانا\u202c", reason="the log says \x1b[31mOOM\x1b[0m _x000D_")])
    cli("labels", "--all", "-o", file)
    assert "added: 0." in cli("labels", "import", file).stderr


def test_a_sheet_that_lost_its_audit_id_is_said_not_to_count(store, cli):
    judged_runs(store, 1)
    cli("audit", "--size", 1, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype=str).query("pitfall == @PITFALL").assign(human_verdict="no")
    sheet.drop(columns="audit_id").to_csv("sheet.csv")
    assert "do not count for the audit: 1." in cli("labels", "import", "sheet.csv", "--reviewer", "ann").stderr
    sheet.to_csv("sheet.csv")
    assert cli("labels", "import", "sheet.csv", "--reviewer", "ann").stderr.endswith("Of them for the audit: 1.\n")


@needs_real_data
def test_the_reference_labels_load_as_a_judges():
    data = (REAL_DATA / "labels" / "reference.csv").read_bytes()
    logs = {f"r{n}": path.as_posix() for n, path in enumerate((REAL_DATA / "gpt4o").rglob("*.log"))}
    labels = read_labels(data, Known(logs, PITFALLS))
    assert {(label.origin, label.author) for label in labels} == {("judge", "reference")}
    assert (len(labels), sum(x.pitfall == PITFALL and x.verdict == "present" for x in labels)) == (480, 13)
