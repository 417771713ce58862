import pytest

import pitfalls
from pitfalls.agent.settings import OutsideSettings
from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.proposals.trials import load_trials, save_trial
from pitfalls.taxonomy.trial import Trial
from tests.app.improving import weak_agent as weak
from tests.app.improving.weak_agent import DATASET, HARMS, HARNESS, MENDS, MINED, OVERFITS, USELESS
from tests.builders import a_run, csv_rows
from tests.model_server import ModelServer

AGENTS = HARNESS / "AGENTS.md"


@pytest.fixture
def evolve(cli, store):
    """evolve([lessons], *options) gives what was said, and keeps the judge's requests in evolve.requests."""
    weak.write_dataset()
    cli("harness", DATASET, HARNESS)

    def run(lessons, *options, **expected):
        with ModelServer(weak.judge_proposing(*lessons)) as server:
            agent = ["--agent-command", weak.AGENT, "--no-sandbox", "--concurrency", 4]
            judge = ["--judge", "openai/gpt-4o", "--api-base", server.url]
            said = cli("evolve", DATASET, "--harness", HARNESS, *agent, *judge, *options, **expected).stderr
        run.requests = server.requests
        return said

    return run


def statuses():
    lessons = pitfalls.open().lessons()
    return dict(zip(lessons.text, lessons.status, strict=True))


@pytest.mark.slow
def test_the_mending_lesson_is_promoted_and_harmful_ones_are_not(evolve, cli, store):
    said = evolve([HARMS, OVERFITS, MENDS], "--rounds", 5, "--yes")
    assert statuses() == {HARMS: "rejected", OVERFITS: "rejected", MENDS: "accepted"}
    assert [text for text in (HARMS, OVERFITS, MENDS) if text in AGENTS.read_text()] == [MENDS]
    assert "No proposal is left to try" in said
    assert "3 rounds so far, 1 promoted" in said

    contrasts = list(filter(weak.is_contrast, evolve.requests))
    assert contrasts
    assert set().union(*map(weak.incidents_in, contrasts)) <= set(MINED)
    assert [trial.held_out_use for trial in load_trials(store)] == [0, 1, 2]
    assert "its gain was tested at 0.50%, and its harm at 0.83%" in said

    first, harms, overfits, mends = csv_rows(cli("findings", "harness", "--format", "csv"))
    assert float(first["held_out_accuracy"]) == len(weak.HELD_OUT[::2]) / len(weak.HELD_OUT)
    assert (harms["outcome"], harms["mining_runs"], harms["held_out_runs"]) == ("rejected", str(len(MINED)), "0")
    assert (float(overfits["mining_accuracy"]), float(overfits["held_out_accuracy"])) == (1, 0)
    assert (mends["outcome"], mends["based_on"], mends["change"]) == ("promoted", first["version"], f"Adds: {MENDS}")

    promoted = AGENTS.read_bytes()
    assert "Kept" not in cli("harness", DATASET, HARNESS).stderr
    assert AGENTS.read_bytes() == promoted
    command = ["--agent-command", weak.AGENT, "--no-sandbox", "--harness", HARNESS]
    assert f'{mends["config"]}": 0 new runs' in cli("run", DATASET, *command).stderr


@pytest.mark.slow
@pytest.mark.long
def test_it_stops_at_the_budget_waits_for_a_word_and_repeats_no_paid_work(evolve, store):
    before = AGENTS.read_bytes()
    assert "Stopped at the budget of $0.5:" in evolve([MENDS], "--rounds", 1, "--budget", 0.5, status=1)
    assert "waits for your word" in evolve([MENDS], "--rounds", 1, status=1)
    assert AGENTS.read_bytes() == before

    said = evolve([MENDS], "--rounds", 1, input="y\n")
    assert "new runs" not in said
    assert not any(map(weak.is_contrast, evolve.requests))
    assert MENDS in AGENTS.read_text()
    assert [(trial.number, trial.held_out_use) for trial in load_trials(store)] == [(1, 1)]
    assert len(pitfalls.open().runs()) == 2 * weak.CASES

    evolve([MENDS], "--rounds", 1)
    assert not evolve.requests


@pytest.mark.slow
@pytest.mark.long
def test_despite_a_crash_a_useless_lesson_stays_a_proposal_and_a_declined_one_is_rejected(evolve, monkeypatch):
    monkeypatch.setattr(weak, "AGENT", f"grep -qF incident-{MINED[0]}. task.md && exit 1 {weak.AGENT}")
    before = AGENTS.read_bytes()
    said = evolve([USELESS, MENDS], "--rounds", 2, input="n\n")
    assert "Left out of the trials, as the agent or its model failed: 1 run." in said
    assert "Undecided. The harness stays as it is." in said
    assert statuses() == {USELESS: "proposed", MENDS: "rejected"}
    assert AGENTS.read_bytes() == before


def test_an_open_trial_of_a_harness_that_has_been_edited_since_is_closed(evolve, store):
    weak_trial = {"dataset": "shop", "model": "", "lesson": "l", "change": "", "before": "h1", "after": "h2", "runs": 1}
    agent = OutsideSettings(agent_command=weak.AGENT).agent_name
    save_trial(store, Trial(number=1, agent=agent, **weak_trial))
    before = AGENTS.read_bytes()
    assert "takes at least 7 cases" in evolve([MENDS], "--limit", 5, status=1)  # its use of the cases is paid for
    assert [trial.outcome for trial in load_trials(store)] == ["overtaken"]
    assert AGENTS.read_bytes() == before


def test_nothing_is_spent_where_no_change_could_pass_or_no_budget_be_kept(evolve):
    assert "takes at least 6 cases" in evolve([MENDS], "--limit", 5, status=1)
    assert "has no known price" in evolve([MENDS], "--budget", 1, "--judge", "openai/unheard-of", status=1)
    assert pitfalls.open().runs().empty


@pytest.mark.slow
def test_a_harness_that_keeps_changing_stops_the_loop(evolve, store, monkeypatch):
    monkeypatch.setattr(weak, "AGENT", f"echo ran >> '{HARNESS.resolve()}/log' {weak.AGENT}")
    assert "log has changed meanwhile" in evolve([MENDS], "--yes", "--limit", 18, status=1)
    assert len(pitfalls.open().runs()) == 18
    assert not load_trials(store)


def test_a_trial_that_leads_back_to_a_version_leaves_its_history_alone(cli, store):
    settings = {"agent": "claude", "harness": "h2"}
    add_runs(store, [a_run(case_id="shop/1", model="m", config="c", settings=settings)])
    steps = [("h1", "h2", "promoted"), ("h2", "h3", "promoted"), ("h3", "h2", "rejected")]
    alike = {"dataset": "shop", "agent": "claude", "model": "m", "lesson": "l", "change": "", "runs": 1}
    for number, (before, after, outcome) in enumerate(steps, 1):
        save_trial(store, Trial(number=number, before=before, after=after, outcome=outcome, **alike))
    [row] = csv_rows(cli("findings", "harness", "--format", "csv"))
    assert (row["outcome"], row["based_on"]) == ("promoted", "h1")
