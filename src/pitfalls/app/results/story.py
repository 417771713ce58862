"""A run with its labels pinned to its steps. The run's page and `story_text.py` tell it."""

import textwrap
from dataclasses import dataclass

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.review.cards import hidden_pitfalls
from pitfalls.classifiers.judge.quotes import Quotes
from pitfalls.runs_db.labels.decisive_steps import failed_among
from pitfalls.runs_db.labels.label_rows import Standing, standings
from pitfalls.runs_db.runs.run_queries import find_run
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.grade import GRADE, GRADE_VALUES
from pitfalls.taxonomy.label import Label, Occurrence, Origin, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Part, Run
from pitfalls.taxonomy.scoring.answer_scores import RECORDED_ROUNDING, Basis, Score, scoring
from pitfalls.taxonomy.scoring.zones import on_one_clock

__all__ = ["Pin", "Standing", "Story", "answer_lines", "credit", "facts", "pins_of", "story_of", "truth_lines"]

_PROSE_READ = 2000  # characters of a last message that are looked at for a short answer
_PROSE_SHOWN = 300


@dataclass(frozen=True, slots=True)
class Pin:
    """A pitfall, pinned to the place where it shows."""

    pitfall: Pitfall  # of a decisive step, the one at work there if there is one
    label: Label  # the one that says so
    occurrence: Occurrence  # one of that label's places
    found: Occurrence | None = None  # where its quote stands, if the run was searched for it and has it
    is_missing: bool = False  # the run lacks the quote
    is_against: bool = False  # the place is what the label's evidence departs from

    @property
    def place(self) -> Occurrence:
        return self.found or self.occurrence

    @property
    def section(self) -> str:
        """Where the quote stands: "question", a step's number, or "end"."""
        return _section(self.place)

    @property
    def named_section(self) -> str:
        """Where the label says that it stands. A pitfall's label that names no place is where its quote is."""
        names_none = self.occurrence.step is None and self.occurrence.part is None
        return self.section if names_none and not self.is_decisive else _section(self.occurrence)

    @property
    def is_decisive(self) -> bool:
        return self.label.pitfall == DECISIVE


@dataclass(frozen=True, slots=True)
class Story:
    """All that one reader may see of a run."""

    run: Run
    standings: list[tuple[Pitfall, Standing]]  # one for each pitfall, in the catalogue's order
    pins: list[Pin]  # every place of the decisive step, and then of every pitfall that is present
    hidden: frozenset[str]  # pitfalls whose labels are kept from this reader, who may yet audit them
    decision: Standing | None  # that of the decisive step; None where none can be asked or shown
    grading: Standing | None  # that of the answer's grade; None where it needs none, and no person gave one

    @property
    def decisive(self) -> Label | None:
        """The label that counts, if the run failed and it names a step."""
        return _if_present(self.decision) if self.decision else None

    @property
    def grade(self) -> Label | None:
        """The label that is the run's score, if any is."""
        label = self.grading.effective if self.grading else None
        return label if label and label.verdict in GRADE_VALUES else None

    @property
    def score(self) -> Score | None:
        return Score(GRADE_VALUES[self.grade.verdict]) if self.grade else scoring(self.run)[1]


def story_of(store: Store, name: str, reviewer: str = "") -> Story:
    """The run with this id, or whose source ends so, as this reviewer may see it."""
    with store.reading():
        run = find_run(store, name)
        hidden = frozenset(hidden_pitfalls(store, run.id, reviewer))
        labelled = standings(store, run.id)
        pitfalls = {pitfall.id: pitfall for pitfall in catalogue(store)}
        has_failed = bool(failed_among(store, [run.id]))
    visible = {pitfall: standing for pitfall, standing in labelled.items() if pitfall not in hidden}
    each = [(pitfall, visible.get(pitfall.id, Standing())) for pitfall in pitfalls.values()]
    # The decisive step names a pitfall, which would tell an auditor what the judge found.
    decision = labelled.get(DECISIVE, Standing()) if has_failed and not hidden else None

    pins = []
    if decision and (label := _if_present(decision)):
        pins += pins_of(run, pitfalls.get(label.cause, DECISIVE_QUESTION), label)
    for pitfall, standing in each:
        if label := _if_present(standing):
            pins += pins_of(run, pitfall, label)
    return Story(run, each, pins, hidden, decision, _grading(run, labelled))


def pins_of(run: Run, pitfall: Pitfall, label: Label) -> list[Pin]:
    """A label's evidence and what it is held against, each quote sought in the whole run."""
    quotes = Quotes(run)
    pins = []
    for places, is_against in ((label.occurrences, False), (label.against, True)):
        for place in places:
            found = quotes.locate(place) if place.quote else None
            is_missing = not found and not any(place.quote in text for _, _, text in run.parts())
            pins.append(Pin(pitfall, label, place, found, bool(place.quote) and is_missing, is_against))
    return pins


def facts(run: Run, grade: Label | None = None) -> list[tuple[str, str]]:
    """The run's particulars as (name, value), those that are known."""
    tokens = (run.tokens_in or 0) + (run.tokens_out or 0)
    particulars = {
        "data": "synthetic" if run.synthetic else "",
        "model": run.model,
        "domain": run.domain,
        "config": run.config,
        "case": run.case_id,
        "task": f"{run.task} ({run.difficulty})" if run.difficulty else run.task,
        "zone": run.zone,
        "ending": run.ending.value.replace("_", " "),
        "score": _score_text(run, grade),
        "duration": f"{run.duration:,.0f} s" if run.duration else "",
        "tokens": f"{tokens:,}" if tokens else "",
        "cost": f"${run.cost:.4f}" if run.cost else "",
    }
    everything = [*particulars.items(), ("not read", run.unread), *run.tags.items(), *run.settings.items()]
    return [(name, value) for name, value in everything if value]


def answer_lines(run: Run) -> list[str]:
    """The faults and the ranking that the agent gave; without either, the beginning of its last message."""
    lines = [str(fault) for fault in on_one_clock(run).answer.faults]
    if run.answer.ranking:
        lines.append(f"ranked: {', '.join(run.answer.ranking)}")
    if lines:
        return lines
    prose = textwrap.shorten(run.conclusion[:_PROSE_READ], _PROSE_SHOWN, placeholder=" …")
    return [prose or "(none)"]


def truth_lines(run: Run, *, with_asked: bool = True) -> list[str]:
    """The true faults, and what of them counts for the score."""
    run = on_one_clock(run)
    if run.truth is None:
        return ["(not known)"]
    lines = [str(fault) for fault in run.truth.faults]
    if run.truth.asked and with_asked:
        lines.append(f"scored on: {', '.join(run.truth.asked)}")
    if not run.truth.complete:
        lines.append("(the files give only part of it)")
    return lines


def credit(label: Label) -> str:
    """Who gave a label, and what a reader should know about it."""
    if label.origin is Origin.RULE:
        kind = "certain" if label.certain else "heuristic"
        return f"{kind} rule ({label.author})"
    role = "reviewer" if label.origin is Origin.HUMAN else "judge"
    parts = [f"{role} {label.author}"]
    if label.confidence is not None:
        parts.append(f"{label.confidence:.0%} sure")
    if label.unverified:
        parts.append("quote not found in the run")
    if label.split:
        parts.append("split vote")
    return ", ".join(parts)


def _grading(run: Run, labelled: dict[str, Standing]) -> Standing | None:
    standing = labelled.get(GRADE, Standing())
    is_by_a_person = standing.effective is not None and standing.effective.origin is Origin.HUMAN
    return standing if is_by_a_person or scoring(run)[0].needs_grade else None


def _score_text(run: Run, grade: Label | None) -> str:
    if grade:
        return f"{GRADE_VALUES[grade.verdict]:.2g}, graded {grade.verdict} by {credit(grade)}"
    basis, result = scoring(run)
    if result is None:
        return {Basis.PROSE: "unscored without a grade", Basis.NO_TRUTH: "unscored: no truth"}.get(basis, "unscored")
    recorded = run.recorded_score
    if recorded is not None and abs(result.value - recorded) > RECORDED_ROUNDING:
        return f"{result.value:.2g} (the harness recorded {recorded:.2g})"
    return f"{result.value:.2g}"


def _if_present(standing: Standing) -> Label | None:
    label = standing.effective
    return label if label and label.verdict is Verdict.PRESENT else None


def _section(place: Occurrence) -> str:
    if place.step is not None:
        return str(place.step)
    return "question" if place.part is Part.QUESTION else "end"
