"""A run with its labels pinned to its steps. The run's page and `story_text.py` tell it."""

import textwrap
from dataclasses import dataclass

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.review.cards import hidden_pitfalls
from pitfalls.runs_db.labels.decisive_steps import failed_among
from pitfalls.runs_db.labels.label_rows import Standing, standings
from pitfalls.runs_db.runs.run_queries import find_run
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.grade import GRADE, GRADE_VALUES
from pitfalls.taxonomy.label import Label, Occurrence, Origin, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.answer_scores import RECORDED_ROUNDING, Basis, scoring
from pitfalls.taxonomy.scoring.zones import on_one_clock

__all__ = ["Pin", "Standing", "Story", "answer_lines", "credit", "facts", "story_of", "truth_lines"]

_PROSE_READ = 2000  # characters of a last message that are looked at for a short answer
_PROSE_SHOWN = 300


@dataclass(frozen=True, slots=True)
class Pin:
    """A pitfall, pinned to the place where it shows."""

    pitfall: Pitfall
    label: Label  # the one that says so
    occurrence: Occurrence  # one of that label's places


@dataclass(frozen=True, slots=True)
class Story:
    """All that one reader may see of a run."""

    run: Run
    standings: list[tuple[Pitfall, Standing]]  # one for each pitfall, in the catalogue's order
    hidden: frozenset[str] = frozenset()  # pitfalls whose labels are kept from this reader, who may yet audit them
    decisive: Label | None = None  # the one that counts, if the run failed and it names a step
    grade: Label | None = None  # the one that is the run's score, if any is

    @property
    def pins(self) -> list[Pin]:
        """Every place of every pitfall that is present."""
        pins = []
        for pitfall, standing in self.standings:
            label = standing.effective
            if label and label.verdict is Verdict.PRESENT:
                pins += [Pin(pitfall, label, place) for place in label.occurrences]
        return pins


def story_of(store: Store, name: str, reviewer: str = "") -> Story:
    """The run with this id, or whose source ends so, as this reviewer may see it."""
    with store.reading():
        run = find_run(store, name)
        hidden = frozenset(hidden_pitfalls(store, run.id, reviewer))
        labelled = standings(store, run.id)
        pitfalls = catalogue(store)
        has_failed = bool(failed_among(store, [run.id]))
    visible = {pitfall: standing for pitfall, standing in labelled.items() if pitfall not in hidden}
    each = [(pitfall, visible.get(pitfall.id, Standing())) for pitfall in pitfalls]
    decisive = labelled.get(DECISIVE, Standing()).effective
    names_a_step = decisive is not None and decisive.verdict is Verdict.PRESENT
    # It names a pitfall, which would tell an auditor what the judge found.
    is_shown = names_a_step and has_failed and not hidden
    return Story(run, each, hidden, decisive if is_shown else None, _counting_grade(run, labelled))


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
    everything = [*particulars.items(), *run.tags.items(), *run.settings.items(), ("not read", run.unread)]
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


def truth_lines(run: Run) -> list[str]:
    """The true faults, and what of them counts for the score."""
    run = on_one_clock(run)
    if run.truth is None:
        return ["(not known)"]
    lines = [str(fault) for fault in run.truth.faults]
    if run.truth.asked:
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


def _counting_grade(run: Run, labelled: dict[str, Standing]) -> Label | None:
    label = labelled.get(GRADE, Standing()).effective
    if label is None or label.verdict not in GRADE_VALUES:
        return None
    return label if label.origin is Origin.HUMAN or scoring(run)[0].needs_grade else None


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
