import json
import shutil
from dataclasses import replace
from datetime import datetime

import pytest

from pitfalls.importers.truth.truth_table import read_truth, with_truth
from pitfalls.taxonomy.diagnosis import Answer, Element, Fault, Metric
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.identity import case_of
from pitfalls.taxonomy.scoring.answer_scores import score
from pitfalls.taxonomy.scoring.zones import on_one_clock
from tests.builders import a_run
from tests.importers.reading import write

DB = Fault(time=datetime(2021, 3, 24, 14, 57), component="db", reason="disk full")
UI = Fault(component="ui")
DB_JSON = {"component": "db", "reason": "disk full", "time": "2021-03-24 14:57:00"}
GRAPH = {
    "nodes": [{"component": "service|db"}, {"component": "service|ui"}],
    "edges": [{"source": "service|db", "target": "service|ui"}],
    "root_causes": [{"component": "service|db"}],
    "alarm_nodes": [{"component": "service|ui"}],
    "component_to_service": {"service|db": "db", "service|ui": "ui"},
}


@pytest.fixture
def table(tmp_path):
    def of(content):
        (tmp_path / "truth").write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return read_truth(tmp_path / "truth")

    return of


@pytest.mark.parametrize(
    "content",
    [
        "case_id,component,reason,time\n7,db,disk full,2021-03-24 14:57:00\n7,ui,,\n8,x,,",
        "Truth\n\nCase;Root Cause Component;Fault;Datetime\n7;db;disk full;24.03.2021 14:57\n7;ui;;",
        "id\tservice\treason\ttime\n7\tdb\tdisk full\t3/24/21 2:57 PM\n7\tui\tNaN\t",
        "case_id,component,reason,timestamp\n7,db,disk\xa0full,1616569020\n7,ui,,",
        {"7": [DB_JSON, "ui"], "8": "x"},
        {"7": {"faults": [DB_JSON, {"component": "ui"}]}},
        {"cases": [{"case_id": 7, "root_causes": [DB_JSON, "ui"]}]},
        json.dumps({"case_id": 7.0, **DB_JSON}) + '\n{"case": "7", "component": "ui", "time": null}\n',
    ],
)
def test_every_layout_gives_the_same_truth(content, table):
    joined = on_one_clock(with_truth(a_run(case_id="7", zone="UTC+8"), table(content)))
    db, ui = joined.truth.faults
    assert (replace(db, time=db.time.replace(tzinfo=None)), ui) == (DB, UI)
    assert with_truth(a_run(case_id="9"), table(content)) == a_run(case_id="9")


def test_scores_go_by_case_or_more_narrowly(table):
    scores = table("case_id;model;run_id;score\n7;;;0,5\n7;big;;TRUE\n;;r9;25%\n8;;;0")
    runs = [a_run(case_id="7"), a_run(case_id="7", model="big"), a_run(case_id="7", model="big", id="r9")]
    assert [with_truth(run, scores).recorded_score for run in runs] == [0.5, 1, 0.25]
    assert scores.cases - {scores.case_for(run.case_id, run.id, "", {}) for run in runs} == {"8"}
    assert with_truth(runs[0], table({"7": False})).recorded_score == 0


def test_a_run_without_a_case_is_found_by_its_question_its_file_or_its_folder(table):
    truth = table("case_id,question,component\nc1,Why  is it slow?,db\nc2,,ui")
    unnamed = case_of("Other")
    assert with_truth(a_run(case_id=case_of("Why is it slow?")), truth).case_id == "c1"
    for source in ("/runs/c2.jsonl", "/runs/c2/session.jsonl"):
        run = with_truth(a_run(case_id=unnamed, source=source), truth)
        assert (run.case_id, run.truth.faults) == ("c2", (UI,))
    assert truth.case_for("Bank/3", "r", "/runs/c2.jsonl", {}) is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("name,component\n7,db", "no column named case_id"),
        ("case_id,colour\n7,red", "has no component, reason, time or score"),
        ("case_id,score\n7,80", 'line 2: the score "80"'),
        ("case_id,score\n7,1\n7,0", "line 3: 7 has the scores 1 and 0"),
        ("case_id,score\n,1", "line 2: it has no case_id"),
        ("case_id,time\n7,3/4/2021 14:57", "line 2: .* day or the month first"),
        ("case_id,time\n7,1.61E+09", "line 2: .* is not a time"),
        ('{"case_id": 7, "score": 1}\n{"case_id": 8, "sco', "line 2: the JSON is cut off"),
        ({"7": {**GRAPH, "root_causes": []}}, "case 7.*names no root cause"),
    ],
)
def test_anything_unclear_is_refused_with_its_place(content, said, table):
    with pytest.raises(PitfallsError, match=f"truth.*{said}"):
        table(content)


def test_one_date_in_a_column_shows_the_order_of_the_others(table):
    truth = table("case_id,time\n7,4/3/2021 14:57\n8,24/3/2021 10:00")
    assert with_truth(a_run(case_id="7"), truth).truth.faults[0].time == datetime(2021, 3, 4, 14, 57)


def test_a_true_service_scores_a_ranking(table):
    run = with_truth(a_run(case_id="7", answer=Answer(ranking=("a", "b", "db"))), table("case_id,service\n7,db"))
    assert score(run).value == pytest.approx(3 / 5)
    assert with_truth(a_run(case_id="7"), table("case,service,metric\n7,db,Ranking")).truth.metric is Metric.RANKING


@pytest.mark.parametrize(
    ("injection", "fault"),
    [
        ({"engine_config": [{"app": "db", "chaos_type": "CPUStress"}]}, ("db", "container_cpu_saturated")),
        ({"fault_type": 30, "ground_truth": {"service": ["db"]}}, ("db", "database_call_failed")),
        (
            {
                "fault_type": 17,
                "display_config": '{"injection_point": {"source_service": "ui", "target_service": "db"}}',
            },
            ("ui->db", "network_delay"),
        ),
        (None, ("db", "")),
    ],
)
def test_causal_graphs_in_folders_take_their_kinds_from_the_injection(injection, fault, tmp_path):
    graph = write(tmp_path / "data" / "c1" / "causal_graph.json", GRAPH)
    write(tmp_path / "data" / "c1" / "metrics.json", {"cpu": 1})
    if injection:
        write(tmp_path / "data" / "c1" / "injection.json", injection)
    by_case = write(tmp_path / "all.json", {"c1": {**GRAPH, "injection": injection}})
    for path in (tmp_path / "data", graph, by_case, shutil.make_archive(tmp_path / "z", "zip", tmp_path / "data")):
        truth = with_truth(a_run(case_id="c1"), read_truth(path)).truth
        assert (truth.metric, [(f.component, f.reason) for f in truth.faults]) == (Metric.GRAPH, [fault])
        assert truth.graph.edges == (("service|db", "service|ui"),)


def test_openrcas_records_go_by_row_and_a_question_covers_its_half_hour(tmp_path):
    (folder := tmp_path / "dataset" / "Market" / "cloudbed-1").mkdir(parents=True)
    times = {"a": "14:31", "b": "14:57", "c": "15:01"}
    rows = "".join(f"pod,{name},0,2021-03-04 {time}:00,full\n" for name, time in times.items())
    (folder / "record.csv").write_text("level,component,timestamp,datetime,reason\n" + rows)
    truth = with_truth(a_run(case_id="Market/cloudbed-1/1", task="task_3"), read_truth(folder / "record.csv")).truth
    assert ([fault.component for fault in truth.faults], truth.asked) == (["b", "a"], (Element.COMPONENT,))

    points = "".join(f"task_2,Question {n},The only predicted root cause reason is full\n" for n in range(3))
    (folder / "query.csv").write_text("task_index,instruction,scoring_points\n" + points)
    run = with_truth(a_run(case_id=case_of("Question 2")), read_truth(tmp_path))
    assert (run.case_id, run.difficulty, run.truth.asked) == ("Market/cloudbed-1/2", "easy", (Element.REASON,))
