"""The switches and limits of a config. `pitfalls run` has an option for each."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from pitfalls.agent.drivers.harness_files import harness_version
from pitfalls.taxonomy.ids import stable_id

SWITCHES = ("hypotheses", "pitfall_aware", "enriched", "memory_watcher", "coverage", "verify")
OUTSIDE_AGENTS = ("claude", "codex")
_FINGERPRINT_LENGTH = 7
_TIMEOUT = 1800
_MEMORY = 4096


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """All that can change a run of the reference agent, besides the model and the case. See docs/agent.md."""

    hypotheses: bool = False  # the controller lists hypotheses before it looks at any data
    pitfall_aware: bool = False  # its briefing lists the twelve pitfalls
    enriched: bool = False  # it sees the executor's code and output, and the executor sees its analysis
    memory_watcher: bool = False  # running out of memory restarts the kernel, and the run goes on
    coverage: bool = False  # each turn, the controller is told what it has not yet examined
    verify: bool = False  # an answer that fails the checks is sent back, once
    lessons: str = ""  # Markdown, added to both briefings
    max_steps: int = 25  # after these an answer is demanded
    timeout: int = _TIMEOUT  # seconds for a run
    code_timeout: int = 120  # seconds for one piece of code
    memory: int = _MEMORY  # MB for the kernel and all that it starts
    max_cost: float | None = None  # US dollars for a run, after which an answer is demanded
    sandbox: bool = True  # generated code runs inside bubblewrap

    @property
    def recorded(self) -> dict[str, str]:
        """What is recorded with each run. Lessons appear as a fingerprint; their text is in the briefing."""
        values = asdict(self)
        if self.lessons:
            values["lessons"] = stable_id(self.lessons, prefix="l")[:_FINGERPRINT_LENGTH]
        return {name: _as_recorded(value) for name, value in values.items()}

    @property
    def name(self) -> str:
        """The config's name unless the user gives one: `baseline`, or the switches, as in `enriched+verify`."""
        parts = [switch.replace("_", "-") for switch in SWITCHES if getattr(self, switch)]
        if self.lessons:
            parts.append(f"lessons-{self.recorded['lessons']}")
        return "+".join(parts) or "baseline"


@dataclass(frozen=True, slots=True, kw_only=True)
class OutsideSettings:
    """The same for an outside agent, which either `agent` or `agent_command` names."""

    agent: str = ""  # one of OUTSIDE_AGENTS
    agent_command: str = field(default="", repr=False)  # for the shell; it may hold a key
    harness: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # from `read_harness`
    max_steps: int | None = None  # this and `max_cost` are for claude, which keeps them itself
    timeout: int = _TIMEOUT
    memory: int = _MEMORY  # MB for the agent and all that it starts
    max_cost: float | None = None
    sandbox: bool = True  # the agent runs inside bubblewrap

    @property
    def recorded(self) -> dict[str, str]:
        """What is recorded with each run. The command and the harness appear as fingerprints."""
        values = asdict(self) | {"agent": self.agent_name, "harness": self.harness and harness_version(self.harness)}
        del values["agent_command"]
        return {name: _as_recorded(value) for name, value in values.items()}

    @property
    def agent_name(self) -> str:
        """`claude`, `codex`, or for a command a name such as `command-c41d07e`."""
        return self.agent or f"command-{stable_id(self.agent_command, prefix='c')[:_FINGERPRINT_LENGTH]}"

    @property
    def name(self) -> str:
        """The config's name unless the user gives one, such as `claude` or `claude+harness-h3fa9c1`."""
        return f"{self.agent_name}+harness-{self.recorded['harness']}" if self.harness else self.agent_name


def _as_recorded(value: object) -> str:
    if value is True:
        return "on"
    if not value:
        return "off"
    return str(value)
