"""Marked sections of a Markdown file, around which a team keeps its own text."""

from pitfalls.taxonomy.errors import PitfallsError


def marks(name: str) -> tuple[str, str]:
    return f"<!-- pitfalls {name}: begin -->", f"<!-- pitfalls {name}: end -->"


def section_of(text: str, name: str, file: object = "AGENTS.md") -> str | None:
    """What stands between its marks, or None if the text has no such section."""
    begin, end = marks(name)
    if begin not in text:
        return None
    inside, found_end, _ = text.partition(begin)[2].partition(end)
    if not found_end:
        raise PitfallsError(f"{file} has lost the line {end}. Put it back below the {name}.")
    return inside.removeprefix("\n")


def with_section(text: str, name: str, contents: str) -> str:
    """The text with the section replaced, or added at its end."""
    begin, end = marks(name)
    marked = f"{begin}\n{contents}{end}"
    if section_of(text, name) is None:
        return f"{text.rstrip()}\n\n{marked}\n".lstrip("\n")
    before, _, rest = text.partition(begin)
    return before + marked + rest.partition(end)[2]
