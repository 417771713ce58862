"""A lesson: one small change to what an agent knows. `pitfalls lessons` proposes, keeps and exports them.

The tiers are those of OpsHarness (arXiv 2608.25661).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pitfalls.taxonomy.label import Occurrence

LONGEST_LESSON = 800  # characters


class Tier(StrEnum):
    """The kind of knowledge that a lesson holds. TIER_NAMES gives each one's heading."""

    K0 = "K0"
    K1 = "K1"
    K2 = "K2"
    K3 = "K3"


TIER_NAMES = {Tier.K0: "Method", Tier.K1: "This system", Tier.K2: "Workflows", Tier.K3: "Rules"}


class Change(StrEnum):
    """What a lesson does to the agent's knowledge."""

    ADD = "add"
    REVISE = "revise"
    REMOVE = "remove"


class Status(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Layout(StrEnum):
    """Where exported lessons go."""

    PROMPT = "prompt"  # into a system prompt
    AGENTS = "agents"  # into a section of an AGENTS.md
    SKILL = "skill"  # into a SKILL.md of its own


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    id: str
    text: str  # one line; for a removal, why the rule should go
    tier: Tier = Tier.K3
    pitfall: str = ""  # the one that it targets, if any
    change: Change = Change.ADD
    replaces: str = ""  # the id of the lesson that a revision or removal applies to, if it is to a lesson
    passage: str = ""  # the words of the agent's own briefing that it applies to, if it is to those
    why: str = ""  # how the failed run and the right one differ; never exported
    author: str = ""  # the model or the person that proposed it
    status: Status = Status.PROPOSED
    remarks: str = ""  # why a check rejected it, or who edited it

    @property
    def rule(self) -> str:
        """What the agent reads."""
        if not self.passage:
            return self.text
        opening = "Disregard the instruction" if self.change is Change.REMOVE else "In place of the instruction"
        return f'{opening} "{self.passage}": {self.text}'


@dataclass(frozen=True, slots=True)
class Source:
    """A place in a run that a lesson came from. Its quote was found there."""

    run_id: str
    failed: bool  # this is the failed run of the pair, and not the right one
    occurrence: Occurrence


_OPENINGS = {
    Layout.PROMPT: "Follow these rules when you look for the root cause of an incident.",
    Layout.AGENTS: "## Root cause analysis\n\nFollow these rules when you look for the root cause of an incident.",
    Layout.SKILL: "---\nname: rca-lessons\ndescription: Rules learned from earlier root cause analyses. Use when "
    "diagnosing an incident from metrics, logs or traces.\n---\n\n# Lessons for root cause analysis",
}


def in_force(accepted: Sequence[Lesson]) -> list[Lesson]:
    """The accepted lessons that an agent is to read: not those that another one revises or removes."""
    replaced = {lesson.replaces for lesson in accepted}
    lessons = []
    for lesson in accepted:
        only_removes_another = lesson.change is Change.REMOVE and lesson.replaces
        if lesson.id not in replaced and not only_removes_another:
            lessons.append(lesson)
    return lessons


def bullet(lesson: Lesson) -> str:
    """Its line in Markdown, where it opens no comment, such as a section's end mark, and has no file included.

    Claude Code reads `@path` in its instructions as the contents of that file, except between backticks.
    """
    text = lesson.rule.replace("<!--", "&lt;!--")
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"(?<!\w)@[^\s`]+", r"`\g<0>`", piece) for piece in pieces[::2]]
    return "- " + "".join(pieces)


def as_markdown(accepted: Sequence[Lesson], layout: Layout) -> str:
    """The lessons for an agent to read, under their tiers' headings.

    It gives the rules alone. The runs and reasons behind them would tell an agent about the cases.
    """
    heading_mark = "##" if layout is Layout.SKILL else "###"
    lessons = in_force(accepted)
    blocks = [_OPENINGS[layout]]
    for tier, name in TIER_NAMES.items():
        bullets = [bullet(lesson) for lesson in lessons if lesson.tier is tier]
        if bullets:
            blocks.append(f"{heading_mark} {name}")
            blocks.append("\n".join(bullets))
    return "\n\n".join(blocks) + "\n"
