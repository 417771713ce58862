"""A person gives, confirms or takes back one label, outside any queue: on a run's page, or by `Workbench.add_label`."""

from dataclasses import dataclass, replace

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.review.cards import Answer, Card, agreement_with
from pitfalls.classifiers.judge.quotes import Quotes
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.decisive_steps import failed_among
from pitfalls.runs_db.labels.label_rows import Standing, add_labels, standings
from pitfalls.runs_db.labels.review_queues import Desk
from pitfalls.runs_db.runs.run_queries import find_run
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE_QUESTION, verdicts_for
from pitfalls.taxonomy.label import Label, Occurrence, Queue, Verdict
from pitfalls.taxonomy.pitfall import find_pitfall
from pitfalls.taxonomy.run import Run


@dataclass(frozen=True, slots=True, kw_only=True)
class Grounds:
    """What a person says beside their verdict."""

    place: Occurrence | None = None  # its quote is checked against the run
    reason: str = ""
    cause: str = ""  # of a decisive step: the pitfall at work there
    keeps_places: bool = False  # `place` joins those that the label cites already, and does not replace them


def verify(
    store: Store, run_name: str, pitfall_name: str, verdict_word: str, reviewer: str, grounds: Grounds | None = None
) -> None:
    """Save the reviewer's verdict. Without a place of its own it keeps the evidence of a label that says the same."""
    pitfall = find_pitfall(pitfall_name, (*catalogue(store), DECISIVE_QUESTION, GRADE_QUESTION))
    verdict = member(verdicts_for(pitfall.id), verdict_word, "verdict")
    desk = Desk(_named(reviewer), Queue.NONE, (pitfall.id,), ALL_RUNS)
    with store.writing():
        run = find_run(store, run_name)
        standing = standings(store, run.id).get(pitfall.id, Standing())
        latest_first = standing.history[::-1]
        card = Card(run, pitfall, standing.machine, latest_first, standing.history, standing.effective)
        answer = _answer(card, verdict, grounds)
        if pitfall.id == DECISIVE:
            _check_decisive(store, run, answer)
        label = card.label(desk, answer)
        if grounds and answer.place:
            cited = card.label(desk, replace(answer, place=None))
            label = _with_place(label, answer.place, cited, grounds.keeps_places)
        add_labels(store, [label])


def take_back(store: Store, run_name: str, pitfall_id: str, reviewer: str) -> None:
    """Withdraw what the reviewer said with `verify`. What counted before counts again."""
    with store.writing():
        run_id = find_run(store, run_name).id
        own = own_label(standings(store, run_id).get(pitfall_id, Standing()), _named(reviewer))
        if own is None:
            raise PitfallsError("You have no label here to take back.")
        add_labels(store, [replace(own, withdrawn=True, time=None)])


def own_label(standing: Standing, reviewer: str) -> Label | None:
    """The one that `take_back` would withdraw."""
    given = [label for label in standing.history if label.is_by(reviewer) and label.queue is Queue.NONE]
    return given[-1] if given and not given[-1].withdrawn else None


def _named(reviewer: str) -> str:
    name = " ".join(reviewer.split())
    if not name:
        raise PitfallsError("Give your name first: every label says whose it is.")
    return name


def _answer(card: Card, verdict: Verdict, grounds: Grounds | None) -> Answer:
    if grounds is None:
        agrees = card.decided and card.decided.verdict is verdict
        return agreement_with(card.decided) if card.decided and agrees else Answer(verdict)
    if card.asks_for_a_step and verdict is not Verdict.PRESENT:
        return Answer(verdict, grounds.reason)
    place = _checked(grounds.place, card.run) if grounds.place else None
    return Answer(verdict, grounds.reason, place, grounds.cause if card.asks_for_a_step else "")


def _checked(place: Occurrence, run: Run) -> Occurrence:
    """The place with the run's own words. One that names neither step nor part is wherever its quote stands."""
    if place.step is not None and all(step.number != place.step for step in run.steps):
        raise PitfallsError(f"This run has no step {place.step}.")
    if not place.quote.strip():
        return replace(place, quote="")
    found = Quotes(run).locate(place)
    if found is None:
        raise PitfallsError("The run does not hold that quote. Copy a few words or more, from one part of one step.")
    names_a_place = place.step is not None or place.part is not None
    if names_a_place and found.step != place.step:
        where = f"step {found.step}" if found.step else f"the {found.part}"
        raise PitfallsError(f"That quote stands in {where}. Choose that place, or another quote.")
    return found


def _check_decisive(store: Store, run: Run, answer: Answer) -> None:
    if not failed_among(store, [run.id]):
        raise PitfallsError("Only a failed run with steps has a decisive step.")
    if answer.verdict is Verdict.PRESENT and answer.place is None:
        raise PitfallsError("Choose the step after which the run was lost.")
    if answer.cause:
        member([pitfall.id for pitfall in catalogue(store)], answer.cause, "pitfall")


def _with_place(label: Label, place: Occurrence, cited: Label, keeps_places: bool) -> Label:
    """The label with `place` first. `cited` has the evidence that was there already."""
    is_known = any((known.step, known.quote) == (place.step, place.quote) for known in cited.occurrences)
    others = [known for known in cited.occurrences if (known.step, known.quote) != (place.step, place.quote)]
    occurrences = (place, *others) if keeps_places else (place,)
    return replace(label, occurrences=occurrences, against=cited.against if is_known or keeps_places else ())
