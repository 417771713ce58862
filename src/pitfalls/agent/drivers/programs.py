"""How each outside agent is started, and which of the user's files sign it in. `driver` calls `program_for`."""

import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from pitfalls.agent.drivers.working_folder import TASK_FILE
from pitfalls.agent.settings import OutsideSettings
from pitfalls.taxonomy.errors import PitfallsError

_PROMPT = f"Read {TASK_FILE} in this folder, and do what it asks."


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    """An outside agent, ready to start in a working folder."""

    name: str  # as messages call it
    command: list[str]
    how_to_sign_in: str = "Give it its key in an environment variable."
    own_folder_variable: str = ""  # the environment variable that says where it keeps its files
    sign_in_files: list[Path] = field(default_factory=list)  # it writes to these when it renews a token
    settings_files: list[Path] = field(default_factory=list)


def program_for(settings: OutsideSettings, model: str) -> Program:
    """Without a `model`, the agent chooses its own."""
    if settings.agent == "claude":
        return _claude(settings, model)
    if settings.agent == "codex":
        return _codex(model)
    return Program(name="The command", command=["/bin/sh", "-c", settings.agent_command])


def _claude(settings: OutsideSettings, model: str) -> Program:
    command = [_installed("claude", "@anthropic-ai/claude-code"), "--print", _PROMPT]
    command += ["--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    command += ["--permission-mode", "acceptEdits"]
    command += ["--allowedTools", "Bash"]  # even in its sandbox, it would ask about a script with braces in it
    command += ["--settings", json.dumps({"sandbox": _claudes_sandbox(settings)})]
    for flag, value in (
        ("--model", model),
        ("--max-turns", settings.max_steps),
        ("--max-budget-usd", settings.max_cost),
    ):
        if value:
            command += [flag, str(value)]
    folder = _own_folder("CLAUDE_CONFIG_DIR", ".claude")
    return Program(
        name="claude",
        command=command,
        how_to_sign_in="Run `claude auth login`, or set ANTHROPIC_API_KEY.",
        own_folder_variable="CLAUDE_CONFIG_DIR",
        sign_in_files=[folder / ".credentials.json"],
        settings_files=[folder / "settings.json"],
    )


def _claudes_sandbox(settings: OutsideSettings) -> dict[str, bool]:
    """Its shell commands run there, and nobody has to approve them."""
    return {
        "enabled": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        "failIfUnavailable": settings.sandbox,  # --no-sandbox is for machines that can have none
        # Bubblewrap covers parts of /proc for root, and then a sandbox inside it cannot mount one of its own.
        "enableWeakerNestedSandbox": settings.sandbox and os.getuid() == 0,
    }


def _codex(model: str) -> Program:
    command = [_installed("codex", "@openai/codex"), "exec", "--json", "--ephemeral", "--skip-git-repo-check"]
    command += ["--sandbox", "workspace-write"]
    command += ["--config", "allow_login_shell=false"]  # a login shell resets the PATH, and loses `python`
    command += ["--config", 'web_search="disabled"']  # a benchmark's answers are on the web
    if model:
        command += ["--model", model]
    folder = _own_folder("CODEX_HOME", ".codex")
    return Program(
        name="codex",
        command=[*command, _PROMPT],
        how_to_sign_in="Run `codex login`, or set CODEX_API_KEY.",
        own_folder_variable="CODEX_HOME",
        sign_in_files=[folder / "auth.json"],
        settings_files=[folder / "config.toml"],
    )


def _installed(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise PitfallsError(f"{name} is not on the PATH. Install it with: npm install -g {package}")
    return str(Path(path).absolute())


def _own_folder(variable: str, usual_name: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual_name).absolute()
