"""`pitfalls run --agent-command`: what a command is given, and what becomes of what it prints."""

import re
import signal
import subprocess
import time
import uuid

import psutil
import pytest

from pitfalls import Workbench
from pitfalls.taxonomy.run import Ending
from pitfalls.taxonomy.scoring.answer_scores import score
from tests.agent.stage import HAS_SANDBOX
from tests.children import PITFALLS_COMMAND, child

STEP = {"tool": "shell", "code": "cat task.md", "output": "a question"}


def trace(desk, **fields):
    return desk.printing({"question": "q", "steps": [STEP], "conclusion": desk.right_answer, **fields})


def running(marker):
    return [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or ())]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def a_unique_sleep():
    return f"600.{uuid.uuid4().int % 10**9}"


def test_plain_text_is_the_conclusion_and_is_scored(desk):
    said = desk.shell(desk.printing(f"It was this one: {desk.right_answer}"))
    run = desk.only_run()
    assert (run.case_id, run.question, run.ending) == (desk.first_case.id, desk.first_case.question, Ending.ANSWERED)
    assert score(run).value == 1
    assert re.fullmatch(r"command-c\w{6}", run.config)
    assert "1 new runs, 1 fully right." in said


def test_a_trace_gives_steps_model_and_cost_but_not_its_own_case_or_score(desk):
    command = trace(desk, model="m-1", cost=0.25, case_id="mine", conclusion="No idea.", recorded_score=1, id="same")
    said = desk.shell(command, "--samples", 2)
    runs = desk.runs()
    assert sorted(run.sample for run in runs) == [0, 1]
    for run in runs:
        assert (run.model, run.case_id, run.steps[0].code) == ("m-1", desk.first_case.id, "cat task.md")
        assert run.recorded_score is None
    assert "0 fully right, $0.50 spent" in said


def test_resuming_works_when_the_trace_names_the_model(desk):
    command = trace(desk, model="m-1")
    desk.shell(command)
    assert "1 new runs" in desk.shell(command, cases=(0, 1))
    assert "0 new runs" in desk.shell(command, cases=(0, 1))
    assert "2 new runs" in desk.shell(command, "--model", "other", cases=(0, 1))


def test_a_run_under_a_named_model_does_not_stand_in_for_the_agents_own_choice(desk):
    desk.shell(trace(desk), "--model", "other")
    assert "1 new runs" in desk.shell(trace(desk))


def test_a_card_runs_with_pitfalls_and_the_harness_version_is_recorded(desk, harness):
    desk.shell("cat AGENTS.md; python cards/count.py", "--harness", harness)
    run = desk.only_run()
    assert run.conclusion == f"Look before you answer.files: {len(list(desk.dataset.glob('telemetry/*/*/*')))}"
    assert run.config.endswith(f"+harness-{run.settings['harness']}")


def test_a_config_keeps_to_one_version_of_the_harness(desk, harness):
    desk.shell("echo hello", "--harness", harness, "--config", "mine")
    (harness / "AGENTS.md").write_text("Guess.")
    said = desk.shell("echo hello", "--harness", harness, "--config", "mine", status=1)
    assert re.search(r"--harness was h\w{6} and is now h\w{6}", said)


def test_the_reference_agent_cannot_join_a_commands_config(desk):
    pytest.importorskip("jupyter_client")
    desk.shell("echo hello", "--config", "mine")
    assert "is now the reference agent" in desk.run("--model", "openai/gpt-4o", "--config", "mine", status=1)


def test_the_task_has_the_question_and_candidates_and_does_not_name_the_case(desk):
    desk.shell("cat task.md")
    task = desk.only_run().conclusion
    assert desk.first_case.question in task
    assert f"- {desk.first_case.truth.faults[0].component}\n" in task
    assert desk.dataset.name not in task
    assert str(desk.first_case.truth.faults[0].time) not in task


@pytest.mark.parametrize("sandbox", [pytest.param([], marks=pytest.mark.sandbox), ["--no-sandbox"]])
def test_a_time_out_scores_0_keeps_the_steps_and_ends_every_process(desk, sandbox):
    seconds = a_unique_sleep()
    desk.shell(f"{trace(desk)}; setsid sleep {seconds} & sleep {seconds}", "--timeout", 1, *sandbox)
    run = desk.only_run()
    assert (run.ending, score(run).value, len(run.steps)) == (Ending.TIMEOUT, 0, 1)
    wait_until(lambda: not running(seconds))


def test_a_process_left_in_the_background_neither_holds_up_the_run_nor_outlives_it(desk):
    seconds = a_unique_sleep()
    desk.shell(f"sleep {seconds} & echo done", "--no-sandbox")
    assert desk.only_run().conclusion == "done"
    wait_until(lambda: not running(seconds))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_kill_ends_every_process_and_stores_nothing(desk, stop):
    seconds = a_unique_sleep()
    words = ["run", desk.dataset, "--agent-command", f"sleep {seconds} & sleep {seconds}", "--no-sandbox"]
    with child([*PITFALLS_COMMAND, *words], stderr=subprocess.PIPE) as job:
        wait_until(lambda: running(seconds))
        job.send_signal(stop)
        assert "Interrupted. Runs still to make: 3." in job.communicate()[1]
        wait_until(lambda: not running(seconds))
    assert not desk.runs()


def test_endless_output_is_cut_off(desk):
    desk.shell("yes 'and so on, and so on, and so on'")
    run = desk.only_run()
    assert "over 32 MB" in run.ending_note
    assert score(run).value == 0


def test_too_much_memory_ends_the_run(desk):
    desk.python("import time; held = b'x' * 300_000_000; time.sleep(60)", "--memory", 200)
    assert desk.only_run().ending is Ending.OUT_OF_MEMORY


def test_a_crash_after_some_steps_scores_0(desk):
    desk.shell(f"{trace(desk, conclusion='', ending='unfinished')}; echo 'KeyError: 3' >&2; exit 1")
    run = desk.only_run()
    assert score(run).value == 0
    assert "KeyError: 3" in run.ending_note


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("no-such-agent --go", "could not be started"),
        ("echo 'Error: not logged in' >&2; exit 1", "is not signed in"),
        ("python my_agent.py", "by their full paths"),
        ("true", "status 0 and no answer"),
    ],
)
def test_an_agent_that_does_not_work_stops_the_job_in_one_line(desk, command, why):
    said = desk.shell(command, "--concurrency", 1, "--samples", 10, status=1)
    assert why in said.splitlines()[-1]
    assert "Runs still to make: 10." in said.splitlines()[-1]
    assert not desk.runs()


def test_keys_reach_neither_the_store_nor_the_terminal(desk, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "plainwordsonly")
    known_shape = "sk-ant-" + "a1" * 20
    command = f"echo $ACME_TOKEN {known_shape} --api-key justsomeletters"
    said = desk.shell(command) + desk.shell(f"{command} >&2; exit 1", status=1)
    assert desk.only_run().conclusion == "[masked] [masked] --api-key [masked]"
    for key in ("plainwordsonly", known_shape, "justsomeletters"):
        assert key not in said + repr(desk.only_run())


def test_a_password_that_is_also_a_candidate_does_not_spoil_the_answer(desk, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", desk.first_case.truth.faults[0].reason)
    desk.shell(desk.printing(desk.right_answer))
    assert score(desk.only_run()).value == 1


def test_no_run_starts_that_would_pass_the_budget(desk):
    options = {"samples": 3, "budget": 1, "concurrency": 4, "sandbox": HAS_SANDBOX}
    report = Workbench().run_agent(desk.dataset, agent_command=trace(desk, cost=0.3), **options)
    assert (report.made, report.cost) == (3, pytest.approx(0.9))
    assert "budget of $1" in report.stopped


def test_tokens_are_priced_where_the_trace_has_no_cost(desk):
    said = desk.shell(trace(desk, model="gpt-4o", tokens_in=1_000_000, tokens_out=0))
    assert "$2.50 spent" in said
    assert "1 run at list price" in said


def test_a_budget_that_cannot_be_kept_stops_the_job_after_one_run(desk):
    assert "--budget cannot be kept" in desk.shell("echo hello", "--budget", 5, cases=(0, 1, 2), status=1)
    assert len(desk.runs()) == 1


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ([], "Name a --model"),
        (["--model", "m", "--harness", "."], "takes --lessons"),
        (["--agent", "gemini"], "--agent is claude or codex"),
        (["--agent", "claude"], "npm install -g @anthropic-ai/claude-code"),
        (["--agent", "codex", "--agent-command", "x"], "either"),
        (["--agent", "codex", "--max-steps", 25], "--max-steps cannot be kept"),
        (["--agent-command", "x", "--verify"], "--verify is for the reference agent"),
        (["--agent-command", "x", "--code-timeout", 120], "--code-timeout is for the reference agent"),
        (["--agent-command", "x 'y"], "no closing quotation"),
        (["--agent-command", " "], "is empty"),
    ],
)
def test_a_mistake_is_refused_before_there_is_a_store(cli, shop, tmp_path, monkeypatch, options, why):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert why in cli("run", shop, *options, status=1).stderr
    assert not (tmp_path / "pitfalls.duckdb").exists()
