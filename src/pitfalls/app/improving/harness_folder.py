"""Writing a harness into a team's folder, and keeping what they edited there. `Workbench.write_harness` calls this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

import msgspec

from pitfalls.agent.drivers.harness_files import BOOKKEEPING, read_harness
from pitfalls.agent.harness.lesson_lines import with_lessons
from pitfalls.agent.harness.sections import section_of, with_section
from pitfalls.agent.harness.texts import AGENTS_FILE, CLAUDE_FILE, Part, harness_texts
from pitfalls.app.user_files import read_bytes, read_text, replacing
from pitfalls.runs_db.proposals.stored_lessons import accepted_lessons, lessons_ever_accepted
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.lesson import Lesson, in_force
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.scoring.answers import OPENRCA_ZONE
from pitfalls.telemetry.finding import find_recordings
from pitfalls.telemetry.layouts import openrca
from pitfalls.telemetry.profile import measure

_READ_BY_CODEX = 32 * 1024  # bytes of AGENTS.md


class _Record(msgspec.Struct):
    """Fingerprints of what Pitfalls last wrote. Whatever differs from them, the team has edited."""

    parts: dict[str, str] = {}
    lessons: list[str] = []

    @property
    def text(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"


@dataclass
class _Drafts:
    """The folder's files as they will be. Nothing is written until all of them are ready."""

    folder: Path
    texts: dict[str, str] = field(default_factory=dict)

    def file(self, name: str) -> str:
        if name not in self.texts:
            self.texts[name] = text_of(self.folder / name)
        return self.texts[name]

    def part(self, part: Part) -> str | None:
        if not part.section:
            return self.file(part.file) if (self.folder / part.file).exists() else None
        return section_of(self.file(part.file), part.section, self.folder / part.file)

    def put(self, part: Part, text: str) -> None:
        self.texts[part.file] = with_section(self.file(part.file), part.section, text) if part.section else text


def write_harness(store: Store, dataset: Path, folder: Path) -> list[str]:
    """Gives what the user has to be told."""
    if folder.exists() and not folder.is_dir():
        raise PitfallsError(f"{folder} is a file. Name a folder for the harness.")
    profile = measure(find_recordings(dataset))
    zone = OPENRCA_ZONE if openrca.recordings(dataset) else UTC
    texts = harness_texts(profile, zone)
    if (folder / CLAUDE_FILE).resolve() == (folder / AGENTS_FILE).resolve():  # many teams link the one to the other
        del texts[Part(CLAUDE_FILE, "method")]

    record = _read_record(folder)
    drafts = _Drafts(folder)
    edited = _draft_parts(drafts, texts, record)
    lessons = _draft_lessons(drafts, store, record)
    drafts.texts[BOOKKEEPING] = record.text
    for name, text in drafts.texts.items():
        save_text(folder / name, text)

    notes = list(profile.problems)
    if edited:
        notes.append(f"Kept as you edited them: {', '.join(map(str, edited))}. Delete one to have it written anew.")
    if len(drafts.file(AGENTS_FILE).encode()) > _READ_BY_CODEX:
        notes.append(f"{AGENTS_FILE} is over 32 KiB, and Codex reads no further by default. Shorten it.")
    try:
        read_harness(folder, [dataset, store.path])
    except PitfallsError as error:  # a repository's root serves on call all the same
        notes.append(f"`run` and `evolve` cannot use this folder. {error}")
    components = set().union(*profile.components.values())
    contents = f"a profile of {counted(len(components), 'component')}, and {counted(len(lessons), 'accepted lesson')}"
    return [*notes, f"Wrote the harness in {folder}: the method, the idea cards, {contents}."]


def record_lessons(folder: Path, added: Sequence[Lesson], removed: Sequence[Lesson]) -> None:
    """So that writing again treats the lessons that `evolve` put in or took out like its own."""
    record = _read_record(folder)
    kept = set(record.lessons) - {stable_id(lesson.rule) for lesson in removed}
    record.lessons = sorted(kept | {stable_id(lesson.rule) for lesson in added})
    save_text(folder / BOOKKEEPING, record.text)


def text_of(file: Path) -> str:
    """Empty if there is no such file. Git may have changed the ends of its lines, which is no edit."""
    return read_text(file).replace("\r\n", "\n") if file.exists() else ""


def save_text(file: Path, text: str) -> None:
    """A file that says this already is left alone, unless it is in UTF-16, which not every agent reads."""
    if file.exists() and text_of(file) == text and b"\0" not in read_bytes(file):
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            draft.write_bytes(text.encode())
    except OSError as error:
        raise PitfallsError(f"{file}: {error.strerror}.") from None


def _read_record(folder: Path) -> _Record:
    try:
        return msgspec.json.decode(text_of(folder / BOOKKEEPING) or "{}", type=_Record)
    except msgspec.DecodeError as error:
        advice = "Delete it: every file that differs from a new one is then kept as yours."
        raise PitfallsError(f"{folder / BOOKKEEPING}: {error}. {advice}") from None


def _draft_parts(drafts: _Drafts, texts: Mapping[Part, str], record: _Record) -> list[Part]:
    """Gives the parts that the team edited, which stay."""
    edited = []
    for part, text in texts.items():
        present = drafts.part(part)
        if present is None or present == text or stable_id(present) == record.parts.get(str(part)):
            drafts.put(part, text)
            record.parts[str(part)] = stable_id(text)
        else:
            edited.append(part)
    return edited


def _draft_lessons(drafts: _Drafts, store: Store, record: _Record) -> Sequence[Lesson]:
    """A lesson is added once, so one that the team reworded or deleted does not come back. Gives the accepted ones."""
    accepted = in_force(accepted_lessons(store))
    rules = {lesson.rule for lesson in accepted}
    withdrawn = [lesson for lesson in lessons_ever_accepted(store) if lesson.rule not in rules]
    has_section = drafts.part(Part(AGENTS_FILE, "lessons")) is not None
    written = set(record.lessons) if has_section else set()
    new = [lesson for lesson in accepted if stable_id(lesson.rule) not in written]
    drafts.texts[AGENTS_FILE] = with_lessons(drafts.file(AGENTS_FILE), add=new, remove=withdrawn)

    written -= {stable_id(lesson.rule) for lesson in withdrawn}
    record.lessons = sorted(written | set(map(stable_id, rules)))
    return accepted
