"""One lesson as a change to a harness. The team's folder is touched only once `evolving.py` promotes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pitfalls.agent.harness.lesson_lines import with_lessons
from pitfalls.agent.harness.texts import AGENTS_FILE, CLAUDE_FILE
from pitfalls.app.improving.harness_folder import record_lessons, save_text, text_of
from pitfalls.taxonomy.lesson import Lesson, bullet, in_force


@dataclass(frozen=True, slots=True)
class Change:
    lesson: Lesson
    added: Sequence[Lesson]
    removed: Sequence[Lesson]
    file: Path  # the one that it changes
    text: str  # of that file, afterwards
    files: Mapping[str, bytes]  # the whole harness, afterwards

    @property
    def words(self) -> str:
        """What it does, for people."""
        removals = [f"Removes: {lesson.rule}" for lesson in self.removed]
        return " ".join([*removals, *(f"Adds: {lesson.rule}" for lesson in self.added)])

    def write(self) -> None:
        save_text(self.file, self.text)
        record_lessons(self.file.parent, self.added, self.removed)


def change_for(lesson: Lesson, known: Sequence[Lesson], folder: Path, files: Mapping[str, bytes]) -> Change | None:
    """None if the harness says it already, or lacks the lesson that it would remove."""
    name = CLAUDE_FILE if CLAUDE_FILE in files and AGENTS_FILE not in files else AGENTS_FILE
    file = folder / name
    before = text_of(file)
    added = in_force([lesson])
    removed = [other for other in known if other.id == lesson.replaces and bullet(other) in before.splitlines()]
    text = with_lessons(before, add=added, remove=removed)
    if text == before:
        return None
    linked = [other for other in files if (folder / other).resolve() == file.resolve()]
    return Change(lesson, added, removed, file, text, {**files, **dict.fromkeys([name, *linked], text.encode())})
