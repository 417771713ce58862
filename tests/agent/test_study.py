"""Many runs: samples, parallel work, stopping and resuming."""

import signal
import subprocess
import sys
import threading

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.taxonomy.run import Ending
from tests.agent.stage import answer, instruct, play
from tests.builders import a_run
from tests.children import PITFALLS_COMMAND, child, run_child
from tests.model_server import ModelServer, Response, in_turn

ANSWER = play([answer()])


def slots(lab):
    return sorted((int(run.case_id[-1]), run.sample) for run in lab.runs())


def test_cases_run_side_by_side_and_a_second_command_adds_only_what_is_missing(lab):
    together = threading.Barrier(3, timeout=30)
    lab.run(lambda request: (together.wait(), answer())[1], "--concurrency", 3, cases=())
    said = lab.run(ANSWER, "--samples", 2, cases=())
    assert slots(lab) == [(case, sample) for case in range(3) for sample in range(2)]
    assert len(lab.requests) == 3
    assert "3 more were there already" in said


def test_the_line_on_a_run_counts_its_steps_in_words(lab):
    assert "answered, 1 step, " in lab.run(play([instruct("Look."), answer()], ["print(1)"]))


def test_a_study_says_what_it_waits_for(lab):
    said = lab.run(in_turn(Response("Slow down.", 429, {"Retry-After": "0.5"}), answer()))
    assert said.count("is at a rate limit. (Slow down.)") == 1


def test_a_limit_takes_the_same_cases_for_every_config(lab):
    lab.run(ANSWER, "--limit", 1, cases=())
    lab.run(ANSWER, "--limit", 1, "--enriched", cases=())
    first, second = slots(lab)
    assert first == second


def test_a_config_never_mixes_settings(lab, tmp_path):
    lessons = tmp_path / "lessons.md"
    lessons.write_text("- One.")
    lab.run(ANSWER, "--config", "mine", "--lessons", lessons)
    said = lab.run(ANSWER, "--config", "mine", "--lessons", lessons, "--verify", model="gpt-4o-mini", succeeds=False)
    assert "--verify was off and is now on" in said
    lessons.write_text("- Another.")
    assert "--lessons was" in lab.run(ANSWER, "--config", "mine", "--lessons", lessons, cases=(1,), succeeds=False)
    assert len(lab.runs()) == 1


def test_a_config_of_imported_runs_is_not_joined(lab):
    add_runs(lab.store, [a_run(config="baseline")])
    assert "they were imported" in lab.run(ANSWER, succeeds=False)


def test_a_renamed_config_resumes_under_its_new_name(lab):
    lab.run(ANSWER)
    lab.cli("rename", "config", "baseline", "first")
    lab.run(ANSWER, cases=(0, 1))
    assert [run.config for run in lab.runs()] == ["first", "first"]
    assert '"first" has runs made in another way' in lab.run(ANSWER, "--max-steps", 3, succeeds=False)


def test_a_run_that_the_provider_ended_is_kept_unscored_and_made_again(lab):
    said = lab.run(play(["Hm.", Response("Flagged by the content filter.", status=400)]), succeeds=False)
    assert "Runs still to make: 1" in said
    lab.run(ANSWER)
    assert [run.ending for run in lab.runs()] == [Ending.PROVIDER_ERROR, Ending.ANSWERED]


def test_a_refused_key_stops_the_study_and_stores_nothing(lab):
    said = lab.run(in_turn(Response("Incorrect API key", status=401)), cases=(), succeeds=False)
    assert "the key was refused" in said
    assert lab.runs() == []


def test_the_budget_stops_the_study_before_it_is_passed(lab):
    dear = Response('{"answer": {"1": {"root cause component": "db"}}}', usage=(1000, 8000))  # $0.0825
    said = lab.run(in_turn(dear), "--budget", 0.2, cases=(), succeeds=False)
    assert len(lab.runs()) == len(lab.requests) == 2
    assert "Stopped within the budget" in said


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_the_model_and_keeps_finished_runs(lab):
    with ModelServer(in_turn(answer(), Response(delay=600))) as server:
        options = ["--model", "openai/gpt-4o", "--api-base", server.url, "--concurrency", "1"]
        command = [*PITFALLS_COMMAND, "run", lab.dataset, "--no-sandbox", *options]
        with child(command, stderr=subprocess.PIPE) as study:
            next(line for line in study.stderr if line.startswith("[1/3]"))
            study.send_signal(signal.SIGINT)
            assert "Runs still to make: 2" in study.stderr.read()
    assert len(lab.runs()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--case", 3), "Its cases are 0 to 2"), (("--lessons", "none.md"), "none.md: No such file")],
)
def test_a_bad_option_gets_one_line_and_makes_no_store(lab, tmp_path, options, message):
    assert message in lab.run(ANSWER, *options, "--db", "new.duckdb", succeeds=False)
    assert not (tmp_path / "new.duckdb").exists()


@pytest.mark.slow
def test_without_the_extra_incidents_works_and_run_says_how_to_install_it(tmp_path):
    hide_the_extra = "import sys; sys.modules.update(jupyter_client=None, ipykernel=None)"
    without = [sys.executable, "-c", f"{hide_the_extra}; from pitfalls.app.cli.main import main; main()"]
    run_child([*without, "incidents", tmp_path, "--count", 1])
    result = run_child([*without, "run", tmp_path, "--model", "m"], status=1)
    assert result.stderr.endswith('pip install ".[agent]"\n')
