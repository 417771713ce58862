"""The real Claude Code and Codex at work, against a scripted model on loopback.

They get an empty home, a dummy key and the server's address, with their usage reports and update checks off.
"""

import json
import os
import shutil

import pytest

from pitfalls.taxonomy.run import Ending
from pitfalls.taxonomy.scoring.answer_scores import score
from tests.agent.drivers.agent_models import messages_script, responses_script
from tests.model_server import ModelServer, refusal

pytestmark = [pytest.mark.real_agents, pytest.mark.sandbox, pytest.mark.slow]

KEY = "dummy-key-for-loopback"
CODEX_SETTINGS = """
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
requires_openai_auth = true
stream_max_retries = 0
"""
SCRIPTS = {"claude": messages_script, "codex": responses_script}
SKILL_AS_LISTED = "- rca: "


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    """point_at(agent, server) sets the agent up as a user would, and signs it in."""
    home = tmp_path / "home"
    (home / ".codex").mkdir(parents=True)
    for name in set(os.environ) - {"PATH", "PITFALLS_DB", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    for switch in ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"):
        monkeypatch.setenv(switch, "1")

    def set_up(agent, server, signed_in=True):
        for program in (agent, "socat"):
            if not shutil.which(program):
                pytest.skip(f"{program} is not on the PATH")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
        (home / ".codex/config.toml").write_text(CODEX_SETTINGS.format(url=server.url))
        if signed_in:
            (home / ".claude.json").write_text(json.dumps({"primaryApiKey": KEY}))
            (home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": KEY}))

    return set_up


@pytest.mark.parametrize("agent", SCRIPTS)
def test_it_loads_the_harness_runs_a_card_in_its_own_sandbox_and_is_scored(agent, desk, cli, point_at, tmp_path):
    cli("harness", desk.dataset, tmp_path / "harness")
    window = desk.first_case.window
    commands = [
        f'python cards/rank.py telemetry/{window.start:%Y_%m_%d} "{window.start}" "{window.end}"',
        "python - <<'END'\nprint({'braces': 'work'})\nEND",
        "touch /agent/mine || echo confined",  # our sandbox allows this, and the agent's own does not
    ]
    with ModelServer(SCRIPTS[agent](commands, desk.right_answer)) as server:
        point_at(agent, server)
        desk.run("--agent", agent, "--harness", tmp_path / "harness", "--timeout", 120)

    told_at_the_start = json.dumps(server.requests[0])
    assert "Idea cards" in told_at_the_start
    assert SKILL_AS_LISTED in told_at_the_start
    run = desk.only_run()
    card, braces, outside = run.steps[:3]
    assert not card.failed
    assert desk.first_case.truth.faults[0].component in card.output
    assert "{'braces': 'work'}" in braces.output
    assert "confined" in outside.output
    assert (run.ending, score(run).value, run.tokens_in) == (Ending.ANSWERED, 1, 1000 * len(server.requests))
    assert run.config == f"{agent}+harness-{run.settings['harness']}"
    assert run.model == (server.requests[0]["model"] if agent == "claude" else "codex")


@pytest.mark.parametrize(("agent", "has_a_key"), [("claude", False), ("claude", True), ("codex", False)])
def test_signed_out_it_stops_the_job_in_one_line(agent, has_a_key, desk, point_at):
    with ModelServer(lambda request: refusal(401, type="authentication_error", message="No.")) as server:
        point_at(agent, server, signed_in=has_a_key)
        said = desk.run("--agent", agent, "--concurrency", 1, "--timeout", 60, cases=(0, 1, 2), status=1)
    assert f"{agent} is not signed in" in said.splitlines()[-1]
    assert not desk.runs()
