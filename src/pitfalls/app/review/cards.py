"""What a reviewer may see of a run's labels. An audit is blind, so much is kept back. For `sitting.py` and stories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.labels.label_rows import Standing
from pitfalls.runs_db.labels.review_queues import AuditOpinions, Desk, audit_opinions
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE, decision_of
from pitfalls.taxonomy.grade import GRADE
from pitfalls.taxonomy.label import Label, Occurrence, Origin, Queue, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Run


@dataclass(frozen=True, slots=True)
class Answer:
    """What a reviewer says of one item."""

    verdict: Verdict
    note: str = ""
    place: Occurrence | None = None  # the step that they point at, if any
    cause: str = ""  # of a decisive step


def agreement_with(proposed: Label) -> Answer:
    decision = decision_of(proposed)
    place = Occurrence(step=decision.step) if proposed.pitfall == DECISIVE else None
    return Answer(proposed.verdict, place=place, cause=decision.cause)


@dataclass(frozen=True, slots=True)
class Card:
    """All that may be shown of one item. An audit's card holds no label but the reviewer's own."""

    run: Run
    pitfall: Pitfall
    proposed: Label | None  # the machine's, in triage
    disputed: list[Label]  # the reviewers' opinions in adjudication; in triage, a machine's that differs
    history: list[Label]  # oldest first
    decided: Label | None  # the reviewer's own, when they come back to it

    @property
    def asks_for_a_step(self) -> bool:
        return self.pitfall.id == DECISIVE

    @property
    def asks_for_a_grade(self) -> bool:
        return self.pitfall.id == GRADE

    @property
    def note(self) -> str:
        """What the reviewer wrote. The reason that they took over by agreeing is none of it."""
        if not self.decided or (self.proposed and self.decided.reason == self.proposed.reason):
            return ""
        return self.decided.reason

    def label(self, desk: Desk, answer: Answer) -> Label:
        """The reviewer's label. It keeps the evidence that was shown for their answer, unless they name another step.

        Agreeing without a note takes over the machine's reason. Another reviewer's words are never taken over.
        """
        label = Label(
            run_id=self.run.id,
            pitfall=self.pitfall.id,
            verdict=answer.verdict,
            origin=Origin.HUMAN,
            author=desk.reviewer,
            reason=answer.note.strip(),
            definition=self.pitfall.version,
            queue=desk.queue,
        )
        if self.asks_for_a_step and answer.verdict is not Verdict.PRESENT:
            return label
        label = self._with_evidence(replace(label, cause=answer.cause), answer.place)
        if self.proposed and not label.reason and decision_of(label) == decision_of(self.proposed):
            return replace(label, reason=self.proposed.reason, remarks=f"The reason is that of {self.proposed.author}.")
        return label

    def _with_evidence(self, label: Label, place: Occurrence | None) -> Label:
        """With the checked quotes that this card shows in favour of the label's verdict, if they begin at `place`."""
        for shown in filter(None, (self.decided, self.proposed, *self.disputed)):
            if shown.verdict is not label.verdict or not shown.occurrences or shown.unverified:
                continue
            if place is None or place.step == shown.occurrences[0].step:
                return replace(label, occurrences=shown.occurrences, against=shown.against)
        return replace(label, occurrences=(place,) if place else ())


def make_card(desk: Desk, run: Run, pitfall: Pitfall, standing: Standing, decided: Label | None) -> Card:
    """The card of one run and pitfall, as the desk's queue shows it."""
    if desk.queue is Queue.TRIAGE:
        proposed = standing.machine
        return Card(run, pitfall, proposed, _dissent(proposed, standing.history), standing.history, decided)

    # An adjudicated verdict can enter an audit, so adjudication is blind to the machine too.
    by_people = [label for label in standing.history if label.origin is Origin.HUMAN]
    if desk.queue is Queue.ADJUDICATION:
        return Card(run, pitfall, None, _opinions(by_people), by_people, decided)
    own = [label for label in by_people if label.is_by(desk.reviewer) and label.queue is desk.queue]
    return Card(run, pitfall, None, [], own, decided)


def hidden_pitfalls(store: Store, run_id: str, reviewer: str = "") -> set[str]:
    """The pitfalls of a run whose labels this reader must not see, because they may yet audit them blind."""
    return hidden_by_run(store, reviewer, run_id).get(run_id, set())


def hidden_by_run(store: Store, reviewer: str, run_id: str | None = None) -> dict[str, set[str]]:
    """The same for every run that has such a pitfall, or for one."""
    with store.reading():
        drawn = audit_opinions(store, run_id)
        pitfalls = catalogue(store) if drawn else ()
    hidden = {drawn_id: _yet_to_audit(opinions, pitfalls, reviewer) for drawn_id, opinions in drawn.items()}
    return {drawn_id: names for drawn_id, names in hidden.items() if names}


def _yet_to_audit(opinions: AuditOpinions, pitfalls: Sequence[Pitfall], reviewer: str) -> set[str]:
    wanted, given = opinions
    enough = wanted if reviewer else 1  # a reader without a name is nobody's second reviewer
    hidden = set()
    for pitfall in pitfalls:
        auditors = [name for decided, name in given if decided == pitfall.id]
        if reviewer.lower() not in auditors and len(auditors) < enough:
            hidden.add(pitfall.id)
    return hidden


def _dissent(proposed: Label | None, history: list[Label]) -> list[Label]:
    """The judge's latest label where a rule's is proposed, or the other way round, if it says the opposite."""
    if not proposed:
        return []
    by_the_other = [label for label in history if label.origin not in (Origin.HUMAN, proposed.origin)]
    if not by_the_other:
        return []
    latest = by_the_other[-1]
    if latest.withdrawn or latest.verdict in (proposed.verdict, Verdict.NOT_ASSESSABLE):
        return []
    return [latest]


def _opinions(history: list[Label]) -> list[Label]:
    """Each reviewer's latest label that stands, adjudications aside."""
    latest = {(label.author.lower(), label.queue): label for label in history}
    by_reviewer = {}
    for label in history:
        stands = latest[label.author.lower(), label.queue] is label and not label.withdrawn
        if stands and label.queue is not Queue.ADJUDICATION:
            by_reviewer[label.author.lower()] = label
    return list(by_reviewer.values())
