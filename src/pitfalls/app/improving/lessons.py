"""What people do with lessons: read, write, accept, edit, reject and take back. `Workbench` calls these."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import pandas as pd

from pitfalls.app.improving.case_split import mining_cases
from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.classifiers.evidence.components import listed
from pitfalls.classifiers.proposals.contrast import lesson_id
from pitfalls.classifiers.proposals.giveaways import Answers
from pitfalls.runs_db.proposals.contrast_pairs import truths_and_briefings
from pitfalls.runs_db.proposals.stored_lessons import (
    accepted_lessons,
    add_lessons,
    load_lessons,
    load_sources,
    update_lessons,
)
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.lesson import LONGEST_LESSON, Lesson, Source, Status, Tier
from pitfalls.taxonomy.pitfall import find_pitfall

_COLUMNS = [
    *("lesson", "status", "change", "tier", "pitfall", "failed_runs", "text"),
    *("replaces", "passage", "why", "author", "remarks", "run_ids"),
]


def sourced_lessons(store: Store) -> list[tuple[Lesson, list[Source]]]:
    """Proposed, accepted, then rejected; within those, the ones from more failed runs first."""
    with store.reading():
        lessons = load_lessons(store)
        sources = load_sources(store)
    statuses = list(Status)

    def place(lesson: Lesson) -> tuple[int, int]:
        return statuses.index(lesson.status), -failed_runs(sources.get(lesson.id, []))

    return [(lesson, sources.get(lesson.id, [])) for lesson in sorted(lessons, key=place)]


def failed_runs(sources: Sequence[Source]) -> int:
    """How many failed runs a lesson came from."""
    return len({source.run_id for source in sources if source.failed})


def list_lessons(store: Store) -> pd.DataFrame:
    """One row a lesson, with the columns of _COLUMNS."""
    rows = []
    for lesson, sources in sourced_lessons(store):
        run_ids = dict.fromkeys(source.run_id for source in sources)
        row = asdict(lesson)
        row.update(lesson=lesson.id, failed_runs=failed_runs(sources), run_ids=" ".join(run_ids))
        rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS)


def find_lesson(store: Store, name: str) -> Lesson:
    """By its id, in any case."""
    for lesson in load_lessons(store):
        if lesson.id == name.strip().lower():
            return lesson
    raise PitfallsError(f'There is no lesson "{name}". `pitfalls lessons` lists them.')


def known_answers(store: Store) -> Answers:
    """The answers that a lesson must not give away: the mining side's. Even a refusal would tell of a held-out case."""
    truths, briefings = truths_and_briefings(store, mining_cases(store))
    components: list[str] = []
    for briefing in briefings:
        components += listed(briefing)
    return Answers(truths, components)


def write_lesson(store: Store, text: str, *, tier: str, pitfall: str, reviewer: str) -> tuple[str, int | None]:
    """Add a person's own lesson, as accepted. Gives its id and the new version."""
    answers = known_answers(store)
    with store.writing():
        known = load_lessons(store)
        same_words = [lesson for lesson in known if lesson_id(lesson.rule) == lesson_id(text)]
        # An edited lesson keeps the id of its first words, so words alone could give an id that is taken.
        new_id = lesson_id(text, str(len(known)))
        lesson = same_words[0] if same_words else Lesson(id=new_id, text=text, author=reviewer)

        lesson = _reworded(store, lesson, None, tier, pitfall or None)
        lesson = replace(lesson, status=Status.ACCEPTED, remarks=_warning(lesson, answers))
        add_lessons(store, [(lesson, [])], compared=True)
        return lesson.id, update_lessons(store, [lesson], reviewer=reviewer, change=f"Added {lesson.id}")


def edit_lesson(
    store: Store, name: str, *, text: str | None, tier: str | None, pitfall: str | None, reviewer: str
) -> int | None:
    """Change what is not None. A rejected lesson becomes a proposal again."""
    answers = known_answers(store)
    with store.writing():
        old = find_lesson(store, name)
        new = _reworded(store, old, text, tier, pitfall)
        if new == old:
            return None
        status = Status.ACCEPTED if old.status is Status.ACCEPTED else Status.PROPOSED
        remarks = f"Edited by {reviewer}." if reviewer else "Edited."
        new = replace(new, status=status, remarks=f"{remarks} {_warning(new, answers)}".strip())
        return update_lessons(store, [new], reviewer=reviewer, change=f"Edited {new.id}")


def decide(store: Store, names: Sequence[str], status: Status, reviewer: str) -> int | None:
    """Accept or reject all of these lessons, or none. Gives the new version, if the accepted set changed."""
    answers = known_answers(store) if status is Status.ACCEPTED else Answers({})
    with store.writing():
        lessons = []
        for name in names:
            lesson = find_lesson(store, name)
            _refuse_a_giveaway(lesson, answers)
            lessons.append(replace(lesson, status=status))
        ids = ", ".join(lesson.id for lesson in lessons)
        return update_lessons(store, lessons, reviewer=reviewer, change=f"{status.capitalize()} {ids}")


def restore(store: Store, version: int, reviewer: str) -> int | None:
    """Make an earlier accepted set the latest version. Lessons accepted since then are proposals again."""
    with store.writing():
        dropped = [replace(lesson, status=Status.PROPOSED) for lesson in accepted_lessons(store)]
        lessons = [*dropped, *accepted_lessons(store, version)]
        return update_lessons(store, lessons, reviewer=reviewer, change=f"Restored version {version}")


def _reworded(store: Store, lesson: Lesson, text: str | None, tier: str | None, pitfall: str | None) -> Lesson:
    """The lesson with whatever is not None changed, once it has been checked."""
    words = (lesson.text if text is None else text).split()
    text = " ".join(words)
    if not 0 < len(text) <= LONGEST_LESSON:
        raise PitfallsError(f"A lesson is one rule of 1 to {LONGEST_LESSON} characters. This has {len(text):,}.")
    if pitfall is None:
        pitfall = lesson.pitfall
    elif pitfall:
        pitfall = find_pitfall(pitfall, catalogue(store)).id
    return replace(lesson, text=text, tier=member(Tier, tier or lesson.tier, "tier"), pitfall=pitfall)


def _warning(lesson: Lesson, answers: Answers) -> str:
    """A team's runbook names its services and their faults. That spoils a benchmark, and is for them to decide."""
    how = answers.given_away(lesson)
    return f"On a benchmark this may give away an answer. {how}" if how else ""


def _refuse_a_giveaway(lesson: Lesson, answers: Answers) -> None:
    """Only where the words are still the model's, from which its id was made."""
    is_the_models = lesson.id == lesson_id(lesson.text, lesson.replaces, lesson.passage)
    if is_the_models and (how := answers.given_away(lesson)):
        raise PitfallsError(f"The lesson gives away an answer. {how} Edit it first. Nothing was changed.")
