"""One lesson as a change to a harness. The team's folder is touched only once `evolving.py` promotes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitfalls.agent.harness.lesson_lines import with_lessons
from pitfalls.agent.harness.texts import AGENTS_FILE, CLAUDE_FILE
from pitfalls.app.improving.harness_folder import save_text, text_of
from pitfalls.taxonomy.lesson import Lesson, in_force


@dataclass(frozen=True, slots=True)
class Change:
    lesson: Lesson
    words: str  # what it does, for people
    file: Path  # the one that it changes
    text: str  # of that file, afterwards
    files: Mapping[str, bytes]  # the whole harness, afterwards

    def write(self) -> None:
        save_text(self.file, self.text)


def change_for(lesson: Lesson, known: Sequence[Lesson], folder: Path, files: Mapping[str, bytes]) -> Change | None:
    """None if the harness says it already, or lacks the lesson that it would remove."""
    name = CLAUDE_FILE if CLAUDE_FILE in files and AGENTS_FILE not in files else AGENTS_FILE
    file = folder / name
    added = in_force([lesson])
    removed = [other for other in known if other.id == lesson.replaces]
    text = with_lessons(text_of(file), add=added, remove=removed)
    if text == text_of(file):
        return None
    linked = [other for other in files if (folder / other).resolve() == file.resolve()]
    words = [*(f"Removes: {each.rule}" for each in removed), *(f"Adds: {each.rule}" for each in added)]
    return Change(lesson, " ".join(words), file, text, {**files, **dict.fromkeys([name, *linked], text.encode())})
