"""How each outside agent is started, and which of the user's files it needs. `driver` calls `program_for`."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pitfalls.agent.drivers.working_folder import TASK_FILE
from pitfalls.agent.settings import OutsideSettings
from pitfalls.taxonomy.errors import PitfallsError

_PROMPT = f"Read {TASK_FILE} in this folder, and do what it asks."
_CLAUDES_ACCOUNT = ("primaryApiKey", "oauthAccount", "customApiKeyResponses")  # the rest of .claude.json is history
# Claude Code tries a refused key ten times, for minutes. A token that it can renew is refused only once.
_CLAUDES_THIRD_REFUSAL = re.compile(rb'"api_retry","attempt":3,[^\n]{0,200}"error":"authentication_failed"')


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    """An outside agent, ready to start in a working folder."""

    name: str  # as messages call it
    command: list[str]
    script: str = ""  # the user's own command, which `command` hands to a shell
    trial: list[str] = field(default_factory=list)  # a command that fails where the agent's own sandbox would
    how_to_sign_in: str = "Give it its key in an environment variable."
    key_refused: re.Pattern[bytes] | None = None  # what it prints when waiting for it is of no use
    own_folder_variable: str = ""  # the environment variable that says where it keeps its files
    sign_in_file: Path | None = None
    settings_files: dict[str, bytes] = field(default_factory=dict, repr=False)  # by their names in that folder


def program_for(settings: OutsideSettings, model: str) -> Program:
    """Without a `model`, the agent chooses its own."""
    if settings.agent == "claude":
        return _claude(settings, model)
    if settings.agent == "codex":
        return _codex(model)
    script = settings.agent_command
    return Program(name="The command", command=["/bin/sh", "-c", script], script=script)


def _claude(settings: OutsideSettings, model: str) -> Program:
    # Bubblewrap covers parts of /proc for root, and a sandbox inside it then cannot mount a /proc of its own.
    shares_proc = settings.sandbox and os.getuid() == 0
    its_sandbox = {
        "enabled": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        "failIfUnavailable": settings.sandbox,  # --no-sandbox is for machines that can have none
        "enableWeakerNestedSandbox": shares_proc,
    }
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", *([] if shares_proc else ["--proc", "/proc"]), "true"]

    command = [_installed("claude", "@anthropic-ai/claude-code"), "--print", _PROMPT]
    command += ["--output-format", "stream-json", "--verbose", "--no-session-persistence"]
    command += ["--permission-mode", "acceptEdits", "--settings", json.dumps({"sandbox": its_sandbox})]
    command += ["--allowedTools", "Bash"]  # even in its sandbox, it would ask about a script that has braces
    options = {"--model": model, "--max-turns": settings.max_steps, "--max-budget-usd": settings.max_cost}
    for flag, value in options.items():
        if value:
            command += [flag, str(value)]
    if settings.sandbox and not shutil.which("socat"):
        raise PitfallsError("Claude Code's own sandbox needs socat. Install the package of that name.")

    chosen_folder = os.environ.get("CLAUDE_CONFIG_DIR")
    folder = Path(chosen_folder or Path.home() / ".claude")
    account = _claudes_account(Path(chosen_folder or Path.home()) / ".claude.json")
    return Program(
        name="claude",
        command=command,
        trial=trial if settings.sandbox else [],
        how_to_sign_in="Run `claude auth login`, or set ANTHROPIC_API_KEY.",
        key_refused=_CLAUDES_THIRD_REFUSAL,
        own_folder_variable="CLAUDE_CONFIG_DIR",
        sign_in_file=folder / ".credentials.json",
        settings_files=_contents(folder / "settings.json") | {".claude.json": account},
    )


def _claudes_account(state_file: Path) -> bytes:
    account = {}
    with suppress(OSError, ValueError):
        state = json.loads(state_file.read_bytes())
        account = {key: state[key] for key in _CLAUDES_ACCOUNT if key in state}
    return json.dumps(account).encode()


def _codex(model: str) -> Program:
    codex = _installed("codex", "@openai/codex")
    command = [codex, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "workspace-write"]
    command += ["--config", "allow_login_shell=false"]  # a login shell resets the PATH, and loses `python`
    command += ["--config", 'web_search="disabled"']  # a benchmark's answers are on the web
    if model:
        command += ["--model", model]
    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return Program(
        name="codex",
        command=[*command, _PROMPT],
        trial=[codex, "sandbox", "--", "true"],  # its trace leaves out the commands that a broken sandbox fails
        how_to_sign_in="Run `codex login`, or set CODEX_API_KEY.",
        own_folder_variable="CODEX_HOME",
        sign_in_file=folder / "auth.json",
        settings_files=_contents(folder / "config.toml"),
    )


def _installed(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise PitfallsError(f"{name} is not on the PATH. Install it with: npm install -g {package}")
    return str(Path(path).absolute())


def _contents(file: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes()} if file.is_file() else {}
