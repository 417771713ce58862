"""Tiers K2 and K3 of a harness: lessons come and go one line at a time, so that a team's own lines stay."""

from collections.abc import Sequence

from pitfalls.agent.harness.sections import section_of, with_section
from pitfalls.taxonomy.lesson import TIER_NAMES, Layout, Lesson, as_markdown, bullet

SECTION = "lessons"  # the one that `lessons export` writes too
_OPENING = as_markdown([], Layout.AGENTS)
_HEADINGS = {tier: f"### {name}" for tier, name in TIER_NAMES.items()}


def with_lessons(text: str, *, add: Sequence[Lesson] = (), remove: Sequence[Lesson] = ()) -> str:
    """The text of AGENTS.md, with lessons added under their tiers' headings and others taken out."""
    before = section_of(text, SECTION)
    unwanted = {bullet(lesson) for lesson in remove} - {bullet(lesson) for lesson in add}
    lines = [line for line in (before or _OPENING).splitlines() if line not in unwanted]
    for lesson in add:
        if bullet(lesson) not in lines:
            _insert(lines, lesson)
    after = "\n".join(_without_empty_tiers(lines)).rstrip() + "\n"
    if after == (before or _OPENING):
        return text
    return with_section(text, SECTION, after)


def _insert(lines: list[str], lesson: Lesson) -> None:
    """As the last line of its tier."""
    heading = _HEADINGS[lesson.tier]
    if heading not in lines:
        lines += ["", heading, "", bullet(lesson)]
        return
    start = lines.index(heading)
    end = _end_of_tier(lines, start)
    last = max(place for place in range(start, end) if lines[place].strip())
    lines[last + 1 : last + 1] = ["", bullet(lesson)] if last == start else [bullet(lesson)]


def _end_of_tier(lines: Sequence[str], start: int) -> int:
    later_headings = (place for place in range(start + 1, len(lines)) if lines[place].startswith("#"))
    return next(later_headings, len(lines))


def _without_empty_tiers(lines: list[str]) -> list[str]:
    kept = list(lines)
    for heading in set(_HEADINGS.values()).intersection(lines):
        start = kept.index(heading)
        end = _end_of_tier(kept, start)
        if not "".join(kept[start + 1 : end]).strip():
            del kept[start:end]
    return kept
