"""From the user's switches to the settings of the agent that they name, for `study_setup.py`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pitfalls.agent.drivers.harness_files import read_harness
from pitfalls.agent.settings import OUTSIDE_AGENTS, OutsideSettings, Settings
from pitfalls.app.improving.study_dataset import read_lessons
from pitfalls.taxonomy.errors import PitfallsError

_ONLY_REFERENCE = {field.name for field in fields(Settings)} - {field.name for field in fields(OutsideSettings)}
_ONLY_CLAUDE = ("max_steps", "max_cost")  # of the outside agents


def settings_from(
    switches: Mapping[str, Any], model: str | None, secrets: Sequence[Path]
) -> Settings | OutsideSettings:
    """A switch that is None was not given. One that the agent cannot obey is refused."""
    given = {name: value for name, value in switches.items() if value is not None}
    if "agent" in given or "agent_command" in given:
        return _outside_settings(given, secrets)
    if "harness" in given:
        raise PitfallsError("--harness goes with --agent or --agent-command. The reference agent takes --lessons FILE.")
    if not model:
        raise PitfallsError("Name a --model for the reference agent, or your own with --agent or --agent-command.")
    if not (find_spec("jupyter_client") and find_spec("ipykernel")):
        raise PitfallsError('The agent is not installed. In your checkout of Pitfalls, run: pip install ".[agent]"')
    if given.get("lessons"):
        given["lessons"] = read_lessons(Path(given["lessons"]))
    return Settings(**given)


def _outside_settings(given: dict[str, Any], secrets: Sequence[Path]) -> OutsideSettings:
    _require_one_agent(given)
    for name in sorted(_ONLY_REFERENCE):
        if given.pop(name, None):
            raise PitfallsError(f"{_flag(name)} is for the reference agent. Guide your own with --harness.")
    for name in _ONLY_CLAUDE:
        if name in given and given.get("agent") != "claude":
            raise PitfallsError(f"{_flag(name)} cannot be kept: this agent has no such limit. Use --timeout.")
    if "harness" in given:
        given["harness"] = read_harness(Path(given["harness"]), secrets)
    return OutsideSettings(**given)


def _require_one_agent(given: Mapping[str, Any]) -> None:
    if "agent" not in given:
        _require_a_command(given["agent_command"])
    elif "agent_command" in given:
        raise PitfallsError("Give either --agent or --agent-command.")
    elif given["agent"] not in OUTSIDE_AGENTS:
        raise PitfallsError(f"--agent is {' or '.join(OUTSIDE_AGENTS)}. Start any other with --agent-command.")


def _require_a_command(command: str) -> None:
    try:
        words = shlex.split(command, comments=True)
    except ValueError as error:
        raise PitfallsError(f"--agent-command cannot be read: {str(error).lower()}.") from error
    if not words:
        raise PitfallsError("--agent-command is empty.")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
