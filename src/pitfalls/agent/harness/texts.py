"""What Pitfalls writes into a harness. The words of K0 and of the cards are in `templates/`."""

import re
from collections.abc import Collection
from datetime import timezone
from importlib.resources import files
from typing import NamedTuple

from pitfalls.telemetry.profile import ROWS_A_FILE, FileProfile, Profile
from pitfalls.telemetry.recording import Kind

AGENTS_FILE = "AGENTS.md"
CLAUDE_FILE = "CLAUDE.md"
CARDS = ("rank", "onset", "split", "logs", "path")
_SKILL_FILES = (".claude/skills/rca/SKILL.md", ".agents/skills/rca/SKILL.md")  # Claude Code's place, and Codex's

# Codex reads only the first 32 KiB of AGENTS.md, so each list in the profile has a limit, in characters.
_LONGEST_LIST = 2500
_LONGEST_CALL_LIST = 5000
_LONGEST_NAME = 80
_MOST_FILES = 15

_SCRIPT = '''"""The script of the idea card {name}.md. It needs the package pitfalls, and no store."""

from pitfalls import run_card

run_card("{name}", utc_offset={hours:g})
'''


class Part(NamedTuple):
    """A whole file, or a marked section of a file that a team may have already."""

    file: str
    section: str = ""

    def __str__(self) -> str:
        return f"{self.file} ({self.section})" if self.section else self.file


def harness_texts(profile: Profile, zone: timezone) -> dict[Part, str]:
    """All but the lessons. `zone` is that of the system's questions and answers."""
    texts = {
        Part(AGENTS_FILE, "method"): _template("method.md"),
        Part(AGENTS_FILE, "system"): _system(profile, zone),
        Part(CLAUDE_FILE, "method"): f"@{AGENTS_FILE}\n",
    }
    for file in _SKILL_FILES:
        texts[Part(file)] = _template("skill.md")
    hours = zone.utcoffset(None).total_seconds() / 3600
    for name in CARDS:
        texts[Part(f"cards/{name}.md")] = _template(f"cards/{name}.md")
        texts[Part(f"cards/{name}.py")] = _SCRIPT.format(name=name, hours=hours)
    return texts


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _system(profile: Profile, zone: timezone) -> str:
    """Names and units alone. A row of a log could hold a secret or an instruction, and this file is always loaded."""
    paragraphs = [
        "### This system",
        f"Measured from the first {ROWS_A_FILE:,} rows of each file in {profile.measured} of {profile.recordings:,} "
        "recordings, so rare components and calls may be missing.",
        f"Questions, answers and the cards give times in {zone}. Unix time has no zone, so convert it to that.",
        "A recording's folder holds:",
        "\n".join(_file_line(file) for file in list(profile.files.values())[:_MOST_FILES]),
    ]
    traced = profile.components[Kind.SPANS]
    for kind in Kind:
        if not profile.components[kind]:
            paragraphs.append(f"No {kind} were found.")
    if traced and not profile.has_status:
        paragraphs.append("Spans do not say whether they failed. Only logs can show that.")
    if profile.callees:
        paragraphs += ["Who calls whom:", _calls(profile)]
    in_calls = set(profile.callees).union(*profile.callees.values())
    if others := set().union(*profile.components.values()) - in_calls:
        paragraphs.append(f"Components that are in none of the traced calls: {_names(others)}.")
    if profile.metrics:
        seconds = profile.seconds_between_samples
        interval = f", sampled about every {seconds:,.0f} s" if seconds else ""
        paragraphs.append(f"Metrics{interval}: {_names(profile.metrics)}.")
    return "\n\n".join(paragraphs) + "\n"


def _file_line(file: FileProfile) -> str:
    line = f"- {_name(file.name)}: {file.kind or 'a table that the cards do not read'}"
    if file.fault_free:
        line += " from a time without faults"
    if file.columns:
        line += f", with the columns {_names(file.columns, in_order=True)}"
    return " ".join([f"{line}.", *(f"{_name(column)} is {unit}." for column, unit in file.units.items())])


def _calls(profile: Profile) -> str:
    lines = [f"- {_name(caller)} calls {_names(callees)}" for caller, callees in sorted(profile.callees.items())]
    shown = _as_many_as_fit(lines, _LONGEST_CALL_LIST)
    if len(shown) < len(lines):
        shown.append(f"- and {len(lines) - len(shown):,} more callers")
    return "\n".join(shown)


def _names(names: Collection[str], *, in_order: bool = False) -> str:
    shown = _as_many_as_fit([_name(name) for name in (names if in_order else sorted(names))], _LONGEST_LIST)
    rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return ", ".join(shown) + rest


def _as_many_as_fit(texts: list[str], room: int) -> list[str]:
    fitting = []
    for text in texts:
        room -= len(text)
        if room < 0:
            break
        fitting.append(text)
    return fitting


def _name(name: str) -> str:
    """A name from the telemetry as inline code, which it cannot leave."""
    plain = re.sub(r"[^\w .,:;/*%()\[\]{}=+|#@-]", "?", name[:_LONGEST_NAME])
    return f"`{plain}`"
