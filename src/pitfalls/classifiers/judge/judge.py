"""The judge: it asks models about a run, checks their quotes, and gives labels. `classify` calls it for each run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from itertools import product

from pitfalls.classifiers.judge import prompt
from pitfalls.classifiers.judge.checked_findings import (
    Finding,
    Reading,
    across_windows,
    by_vote,
    earliest_step,
    middle_step,
    read_reply,
)
from pitfalls.classifiers.judge.claim_tests import is_built_in
from pitfalls.classifiers.judge.quotes import Quotes
from pitfalls.classifiers.judge.short_briefing import short_briefing
from pitfalls.classifiers.judge.windows import View, describe, views_of
from pitfalls.llm.asking import Asker, Pending, Request, together
from pitfalls.llm.chat import ContextOverflow, FatalModelError, Message, ModelError, Stopped, estimate_tokens
from pitfalls.llm.model_facts import facts_of
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE, GRADE_QUESTION, NOT_PITFALLS
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.label import Label, Origin, Verdict
from pitfalls.taxonomy.note import Note
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Run

ASSUMED_CONTEXT = 128_000
_REPLY_ROOM = 8192  # tokens of the context that are kept for the reply, or a quarter of a small one
_SAFE_SHARE = 0.85  # of the rest, since tokens are only estimated
_QUESTION_TOKENS = 300
_AWAITS_REPAIR = "The judge has yet to be asked for a better quote."


@dataclass(frozen=True, slots=True, kw_only=True)
class Assignment:
    """What is left to do for one run."""

    run: Run
    pitfalls: Sequence[Pitfall]  # those that this judge has not labelled yet
    rule_labels: Sequence[Label] = ()  # the certain ones
    unverified: Sequence[Label] = ()  # this judge's earlier labels that await their repair call
    decisive: bool = False  # whether to ask where the run was lost, if it was
    grade: bool = False  # whether to ask if the answer is right
    notes: bool = True  # whether to ask for flaws that no pitfall describes
    time: datetime | None = None  # when the run was read; labels carry it, so that a change since then outdates them


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the judge made of one run."""

    run_id: str
    labels: list[Label]
    notes: list[Note] | None  # None when none were asked for
    unanswered: Sequence[Pitfall] = ()  # the grade or the decisive step, where it was asked for and no reply gave it


@dataclass(frozen=True, kw_only=True)
class Judge:
    """One or more models that read runs against a catalogue. Each model votes `samples` times."""

    models: Sequence[str]
    catalogue: Sequence[Pitfall]
    samples: int = 1
    examples: Sequence[str] = ()
    context: int | None = None  # tokens; by default what litellm's table says

    @cached_property
    def author(self) -> str:
        """Such as `gpt-4o@p4x7kq`, or `a+b@p4x7kq-x3-e2m5a` with three samples and examples."""
        return self._name(prompt.VERSION)

    @property
    def earlier_authors(self) -> list[str]:
        """The names that this same judge had under the released prompts."""
        return [self._name(version) for version in prompt.EARLIER_VERSIONS]

    def _name(self, version: str) -> str:
        samples = f"-x{self.samples}" if self.samples > 1 else ""
        examples = f"-{stable_id(*self.examples, prefix='e')[:5]}" if self.examples else ""
        return f"{'+'.join(sorted(self.models))}@{version}{samples}{examples}"

    @cached_property
    def system(self) -> Message:
        return Message("system", prompt.system_text(self.catalogue, self.examples))

    @cached_property
    def room(self) -> int:
        """The tokens that one call has for the run itself."""
        listed = [facts_of(model).context or ASSUMED_CONTEXT for model in self.models]
        context = self.context or min(listed)
        for_prompt = context - min(_REPLY_ROOM, context // 4)
        return int(for_prompt * _SAFE_SHARE) - estimate_tokens(self.system.content) - _QUESTION_TOKENS

    def judge(self, assignment: Assignment, asker: Asker) -> Judgement:
        """A label for every pitfall of the assignment, or an error and none at all."""
        run = assignment.run
        if all(map(is_built_in, self.catalogue)):  # a user's pitfall may be about following the briefing's advice
            run = replace(run, briefing=short_briefing(run))
        room = self.room
        while True:
            views = views_of(run, room, assignment.rule_labels)
            try:
                return _Sitting(self, assignment, asker, views, Quotes(assignment.run)).judgement()
            except ContextOverflow:
                # This ends: views_of refuses a room that is too small.
                largest = max(view.tokens for view in views)
                room = min(room, largest) * 2 // 3


@dataclass(frozen=True, slots=True)
class _Sitting:
    """The calls on one run."""

    judge: Judge
    assignment: Assignment
    asker: Asker
    views: list[View]
    quotes: Quotes
    notes: dict[object, Note] = field(default_factory=dict)  # one for each place in the run
    held_up: list[Exception] = field(default_factory=list)  # why repair calls could not be made yet

    def judgement(self) -> Judgement:
        run, pitfalls = self.assignment.run, self.assignment.pitfalls
        findings = {}
        asked = []
        for pitfall in pitfalls:
            if lack := pitfall.lacks(run):
                findings[pitfall.id] = Finding(verdict=Verdict.NOT_ASSESSABLE, reason=lack)
            else:
                asked.append(pitfall)
        besides = [GRADE_QUESTION] if self.assignment.grade else []
        if self.assignment.decisive and (asked or besides):  # it is worth no call of its own
            besides.append(DECISIVE_QUESTION)
        if asked or besides:
            findings |= self._vote([*asked, *besides])
        is_graded_right = GRADE in findings and findings[GRADE].verdict is Verdict.RIGHT
        if is_graded_right:
            besides = [GRADE_QUESTION]
        answered = [question for question in (*pitfalls, *besides) if question.id in findings]
        labels = {question.id: self._label(question, findings[question.id]) for question in answered}
        newly_unverified = [label for label in labels.values() if label.unverified]
        labels |= self._repaired([*self.assignment.unverified, *newly_unverified])
        if not labels:
            raise self.held_up[0]
        notes = list(self.notes.values()) if self.assignment.notes and asked else None
        unanswered = [question for question in besides if question.id not in labels]
        return Judgement(run.id, list(labels.values()), notes, unanswered)

    def _vote(self, asked: list[Pitfall]) -> dict[str, Finding]:
        """Each voter reads every view. Its findings are joined across the views, and then the voters' are."""
        calls = product(self.judge.models, range(self.judge.samples), self.views)
        replies = together(partial(self._read_all, view, asked, model, sample) for model, sample, view in calls)
        view_count = len(self.views)
        ballots = [replies[start : start + view_count] for start in range(0, len(replies), view_count)]
        findings = {}
        if decisive := _decisive_by_vote(ballots):
            findings[DECISIVE] = decisive
        if grades := _grades(ballots):
            findings[GRADE] = by_vote(grades)
        for pitfall in _pitfalls_among(asked):
            votes = []
            for ballot in ballots:
                by_view = [reply[pitfall.id] for reply in ballot]
                votes.append(across_windows(pitfall.id, by_view))
            findings[pitfall.id] = by_vote(votes)
        return findings

    def _read_all(self, view: View, asked: list[Pitfall], model: str, sample: int) -> dict[str, Finding]:
        """Asks again for the pitfalls that a reply leaves out. Each usable reply holds an answer, so this ends."""
        findings: dict[str, Finding] = {}
        is_first_voter = model == self.judge.models[0] and sample == 0
        left = asked
        while not findings or _pitfalls_among(left):
            text = prompt.user_text(view, left, notes=self.assignment.notes)
            reading = self._ask(view, left, text, model, sample)
            findings |= reading.findings
            if is_first_voter:  # the others would note the same flaws in other words, and inflate their count
                self.notes.update({note.occurrence: note for note in reading.notes})
            left = [pitfall for pitfall in asked if pitfall.id not in findings]
        return findings

    def _repaired(self, unverified: list[Label]) -> dict[str, Label]:
        """The labels whose one repair call has been made: one call for each window that they point into."""
        by_view: dict[int, list[Label]] = {}
        for label in unverified:
            by_view.setdefault(self._view_cited_by(label), []).append(label)
        repaired = {}
        for index, labels in by_view.items():
            labels.sort(key=lambda label: label.pitfall)
            findings = self._ask_for_better_quotes(self.views[index], labels)
            if findings is None:
                continue
            for label in labels:
                repaired[label.pitfall] = self._mended(label, findings.get(label.pitfall))
        return repaired

    def _view_cited_by(self, label: Label) -> int:
        """The index of the first view that holds the label's first step, or else -1, for the last view."""
        step = label.occurrences[0].step if label.occurrences else None
        for index, view in enumerate(self.views):
            if step in view.steps:
                return index
        return -1

    def _ask_for_better_quotes(self, view: View, labels: list[Label]) -> dict[str, Finding] | None:
        """The repair call's findings: none if it was made and failed, and None if it is still to be made."""
        doubted = {label.pitfall for label in labels}
        questions = (*self.judge.catalogue, GRADE_QUESTION, DECISIVE_QUESTION)
        asked = [question for question in questions if question.id in doubted]
        text = prompt.user_text(view, asked, notes=False, unverified=labels)
        try:
            return self._ask(view, asked, text, self.judge.models[0], 0).findings
        except FatalModelError:
            raise
        except (Pending, Stopped, ModelError) as cause:
            if self.asker.live and isinstance(cause, ModelError):
                return {}
            self.held_up.append(cause)
            return None

    def _mended(self, label: Label, second: Finding | None) -> Label:
        """The label after its repair call, whose finding is `second`."""
        label = replace(label, awaits_repair=False, remarks=describe(self.views), time=self.assignment.time)
        if second is None or second.unverified:
            return label
        if second.verdict is label.verdict:
            return replace(
                label,
                occurrences=second.occurrences,
                against=second.against,
                cause=second.cause,
                reason=second.reason or label.reason,
                unverified=False,
            )
        if len(self.judge.models) * self.judge.samples > 1:
            return label  # one call does not overturn a vote
        withdrawn = f"First called {label.verdict}, on a quote that is not in the run."
        return replace(
            label,
            verdict=second.verdict,
            reason=second.reason,
            confidence=min(second.confidence or 0.5, 0.5),
            occurrences=second.occurrences,
            unverified=False,
            remarks=f"{withdrawn} {label.remarks}".strip(),
        )

    def _ask(self, view: View, asked: list[Pitfall], text: str, model: str, sample: int) -> Reading:
        request = Request(
            topic=self.assignment.run.id,
            model=model,
            messages=(self.judge.system, Message("user", text)),
            schema=prompt.reply_schema(asked, self.judge.catalogue),
            sample=sample,
            temperature=0.0 if self.judge.samples == 1 else None,
            reply_tokens=600 + 160 * len(asked),
        )
        asked_ids = [pitfall.id for pitfall in asked]
        causes = [pitfall.id for pitfall in self.judge.catalogue]
        read = partial(read_reply, asked=asked_ids, causes=causes, quotes=self.quotes, view=view)
        return self.asker.ask(request, read)

    def _label(self, pitfall: Pitfall, finding: Finding) -> Label:
        remarks = describe(self.views)
        if finding.unverified:
            remarks = f"{_AWAITS_REPAIR} {remarks}".strip()
        return Label(
            run_id=self.assignment.run.id,
            pitfall=pitfall.id,
            verdict=finding.verdict,
            origin=Origin.JUDGE,
            author=self.judge.author,
            reason=finding.reason,
            confidence=finding.confidence,
            occurrences=finding.occurrences,
            against=finding.against,
            cause=finding.cause,
            definition=pitfall.version,
            unverified=finding.unverified,
            awaits_repair=finding.unverified,
            split=finding.split,
            remarks=remarks,
            time=self.assignment.time,
        )


def _pitfalls_among(asked: Sequence[Pitfall]) -> list[Pitfall]:
    return [pitfall for pitfall in asked if pitfall.id not in NOT_PITFALLS]


def _grades(ballots: Sequence[Sequence[dict[str, Finding]]]) -> list[Finding]:
    """Each voter's grade from the last view, in which the run ends."""
    return [ballot[-1][GRADE] for ballot in ballots if GRADE in ballot[-1]]


def _decisive_by_vote(ballots: Sequence[Sequence[dict[str, Finding]]]) -> Finding | None:
    """A ballot is one voter's findings in each view. None if no voter named a decisive step."""
    votes = []
    for ballot in ballots:
        named = [findings[DECISIVE] for findings in ballot if DECISIVE in findings]
        if named:
            votes.append(earliest_step(named))
    return middle_step(votes) if votes else None
