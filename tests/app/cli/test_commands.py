import os
import sys

import duckdb
import numpy as np
import pytest

import pitfalls
from pitfalls.app.importing.storing import add_runs
from pitfalls.classifiers.rules import rulebook
from tests.builders import a_run, csv_rows, step
from tests.children import PITFALLS_COMMAND, run_child
from tests.openrca_files import RAISED, Attempt, write, write_tree


@pytest.fixture
def study(store, cli):
    cli("import", write_tree("test", Attempt(trouble=(RAISED,)), Attempt(row=2, component="web")))


def listed(cli, column, *arguments):
    return [row[column] for row in csv_rows(cli("runs", "--format", "csv", *arguments))]


def test_help_loads_nothing_heavy():
    check = "import sys, pitfalls.app.cli.main; print(*sys.modules)"
    loaded = set(run_child([sys.executable, "-c", check]).stdout.split())
    assert "typer" in loaded
    assert not loaded & {"pandas", "numpy", "litellm", "streamlit", "duckdb", "sqlmodel"}


def test_runs_are_found_by_pitfall_and_by_words(study, cli):
    assert listed(cli, "case_id", "--pitfall", "Code generation error") == ["Shop/1"]
    assert listed(cli, "case_id", "--text", "WEB busy") == ["Shop/2"]
    assert listed(cli, "case_id", "--text", "97.5 KeyError('kpi')") == ["Shop/1"]
    assert listed(cli, "case_id", "--text", "根因") == ["Shop/1", "Shop/2"]
    assert listed(cli, "case_id", "--text", "%' OR 1=1") == []


def test_show_pins_a_label_to_its_step(study, cli):
    story = cli("show", f"{Attempt().stem}.log").stdout
    assert story.index("Step 1") < story.index("▲ Code generation error:\n    KeyError: 'kpi'") < story.index("Step 2")
    assert "There is no run" in cli("show", "nothing", status=1).stderr


def test_a_runs_text_cannot_steer_the_terminal(store, cli):
    escape = "\x1b]0;title\x07\x9b2J"
    add_runs(store, [a_run(step(output=escape), model=f"[red]{escape}")])
    for command in (["show", "run-1"], ["runs"], ["stats", "--by", "model"], ["runs", "--format", "json"]):
        printed = cli(*command).stdout
        assert "[red]" in printed
        assert not set(printed) & set("\x1b\x07\x9b")


def test_a_new_name_survives_importing_again_and_reaches_later_runs(study, cli):
    ids = listed(cli, "run_id")
    cli("rename", "config", "rca", "baseline")
    cli("import", write_tree("test", Attempt(trouble=(RAISED,)), Attempt(row=2, component="web"), Attempt(row=3)))
    assert listed(cli, "config") == ["baseline"] * 3
    assert listed(cli, "run_id")[:2] == ids
    assert 'No run has the model "x"' in cli("rename", "model", "x", "y", status=1).stderr


def test_the_guessed_model_can_be_overridden_later(study, cli):
    cli("import", "test", "--model", "house")
    assert listed(cli, "model") == ["house"] * 2


def test_remove_asks_first_and_the_run_can_come_back(study, cli):
    first, second = listed(cli, "run_id")
    cli("remove", status=2)
    cli("remove", first, input="n\n", status=1)
    cli("remove", first, "--yes")
    assert {row["run_id"] for row in csv_rows(cli("labels", "--all", "--format", "csv"))} == {second}
    cli("import", "test")
    assert listed(cli, "run_id") == [first, second]


def test_truth_is_joined_to_stored_runs(store, cli):
    add_runs(store, [a_run(case_id="c1", answer=pitfalls.Answer(faults=(pitfalls.Fault(component="db"),)))])
    said = cli("import", "--truth", write("truth.csv", "case,component\nc1,db\nc9,web\n")).stderr
    assert "1 of its cases match no run's case_id (c9)" in said
    assert listed(cli, "outcome") == ["right"]


def test_sql_reads_the_views(study, cli):
    query = "SELECT case_id, quote FROM occurrences JOIN runs USING (run_id) WHERE pitfall = 'code_generation_error'"
    assert csv_rows(cli("sql", query, "--format", "csv")) == [{"case_id": "Shop/1", "quote": "KeyError: 'kpi'"}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM store.runs",
        "COPY runs TO 'out.csv'",
        "FROM read_text('mine.txt')",
        "SELECT 1; SELECT 2",
        "FROM nothing",
    ],
)
def test_sql_changes_nothing_and_reaches_no_file(store, cli, tmp_path, query):
    write("mine.txt", "private")
    result = cli("sql", query, status=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert not (tmp_path / "out.csv").exists()


def test_export_writes_parquet_that_joins(study, cli):
    cli("export", "it's here")
    joined = "FROM 'it''s here/steps.parquet' JOIN 'it''s here/runs.parquet' USING (run_id) SELECT count(*), min(model)"
    assert duckdb.sql(joined).fetchall() == [(4, "gpt-4o")]


def test_the_python_api_takes_loosely_typed_runs(store):
    run = pitfalls.Run(
        model="mine",
        steps=[pitfalls.Step(tool="python", code="1/0", errors=[pitfalls.StepError(text="ZeroDivisionError")])],
        conclusion='{"1": {"root cause component": "db"}}',
        truth=pitfalls.Truth(faults=[pitfalls.Fault(component="db")]),
        ending="answered",
        tokens_in=np.int64(7),
    )
    workbench = pitfalls.open()
    (run_id,) = workbench.add_runs([run])
    assert workbench.add_runs([run]) == [run_id]
    assert (workbench.run(run_id).steps[0].number, workbench.run(run_id).tokens_in) == (1, 7)
    assert workbench.scores(model="mine")["strict"].tolist() == [1.0]
    assert workbench.rates(by=["model"]).set_index("pitfall").loc["code_generation_error", "rate"] == 1.0
    with pytest.raises(pitfalls.PitfallsError, match="ending"):
        workbench.add_runs([pitfalls.Run(ending="exploded")])


def test_the_demo_keeps_out_of_a_real_store(study, store, cli):
    assert "holds real runs" in cli("demo", "--no-serve", "--db", store.path, status=1).stderr


@pytest.mark.slow
@pytest.mark.long
def test_the_demo_is_a_marked_study_with_every_rate(cli):
    cli("demo", "--no-serve")
    demo = pitfalls.open("pitfalls-demo.duckdb")
    study = demo.runs(config="rca")
    assert (len(study), study["model"].nunique(), study["domain"].nunique()) == (1675, 5, 3)
    assert demo.runs()["synthetic"].all()
    assert set(demo.runs(config="with-lessons")["model"]) == {"synthetic-cedar"}
    assert demo.rates(config="rca")["rate"].gt(0).tolist() == [True] * 12
    assert set(demo.labels()["author"]) == {"synthetic", rulebook.VERSION}


def test_a_name_that_the_user_gives_is_not_renamed(study, cli):
    cli("rename", "config", "rca", "before")
    cli("import", write_tree("later", Attempt(row=3)), "--config", "rca")
    assert listed(cli, "config") == ["before", "before", "rca"]


def test_joined_truth_outlasts_a_later_import(store, cli):
    tree = write_tree("test", Attempt())
    cli("import", tree / "monitor", "--truth", write("truth.csv", "case,component,reason\nShop/1,web,high CPU usage\n"))
    cli("import", tree)
    assert listed(cli, "score") == ["0.5"]


def test_an_imported_run_given_back_to_the_api_is_the_same_run(study, cli):
    first, _ = ids = listed(cli, "run_id")
    assert pitfalls.open().add_runs([pitfalls.open().run(first)]) == [first]
    assert listed(cli, "run_id") == ids


def test_a_verdict_edited_in_an_export_is_the_reviewers(study, cli):
    exported = cli("labels", "--format", "csv").stdout
    edited = write("edited.csv", exported.replace("code_generation_error,present", "code_generation_error,absent"))
    for _ in range(2):
        cli("labels", "import", edited, "--reviewer", "script")
    own = csv_rows(cli("sql", "SELECT pitfall, verdict, origin FROM labels WHERE origin <> 'rule'", "--format", "csv"))
    assert own == [{"pitfall": "code_generation_error", "verdict": "absent", "origin": "human"}]


def test_moving_only_the_effective_labels_warns_of_what_is_lost(study, cli):
    run_id = listed(cli, "run_id")[0]
    rows = f"{run_id},timestamp_error,present,rule,r,true,true\n{run_id},no_cross_validation,absent,judge,j,,\n"
    sheet = write("e.csv", f"run_id,pitfall,verdict,origin,author,certain,presence_only\n{rows}")
    assert "labels --all" in cli("labels", "import", sheet).stderr


def test_a_filled_audit_sheet_is_not_overwritten_and_its_runs_are_hidden(study, cli):
    run_id = listed(cli, "run_id")[0]
    assert "▲" in cli("show", run_id).stdout
    cli("audit", "--size", 2, "-o", "sheet.csv")
    story = cli("show", run_id).stdout
    assert "hidden until this run is audited" in story
    assert "▲" not in story
    filled = write("sheet.csv", "run_id,human_verdict\nr1,yes\n")
    assert "would be lost" in cli("audit", "--size", 2, "-o", filled, status=1).stderr
    assert "yes" in filled.read_text()


@pytest.mark.slow
def test_redirected_output_is_utf8_whatever_the_code_page(store):
    (run,) = add_runs(store, [a_run(step(output="数据库 is down"))]).ids
    as_on_windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert "数据库 is down" in run_child([*PITFALLS_COMMAND, "show", run], env=as_on_windows, encoding="utf-8").stdout
