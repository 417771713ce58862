"""A run's score: its answer held against the truth, in the way of the truth's benchmark. The store keeps it."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import permutations

from pitfalls.taxonomy.diagnosis import Answer, Element, Fault, Metric, Truth, time_between
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.graphs import score_process
from pitfalls.taxonomy.scoring.questions import asked_by
from pitfalls.taxonomy.scoring.rankings import accuracy_at, average_at_5
from pitfalls.taxonomy.scoring.zones import on_one_clock

RECORDED_ROUNDING = 0.011  # harnesses round scores to two places, so only a larger gap is a difference

_TOLERANCE_SECONDS = 60  # OpenRCA counts a time this close as right
_MOST_PAIRED = 7  # every pairing is tried up to here; more faults than that are taken in order
_LONGEST_KIND = 6  # words; a longer true reason is free text, and no name of a kind of fault
_OWN_FAILURES = (Ending.TIMEOUT, Ending.OUT_OF_MEMORY, Ending.CONTEXT_OVERFLOW)
_UNSCORED = (Ending.PROVIDER_ERROR, Ending.UNFINISHED)


@dataclass(frozen=True, slots=True)
class Score:
    """From 0 to 1, where 1 is fully right."""

    value: float  # of the whole answer
    time: float | None = None  # this and the next two score one element; None when it was not asked for
    component: float | None = None
    reason: float | None = None


class Basis(StrEnum):
    """What a run's score rests on, before anybody has graded it."""

    MATCH = "match"  # its answer, held against the truth by a program
    RECORDED = "recorded"  # the harness's own score
    NO_ANSWER = "no answer"  # it gave none, or its own failure ended it
    WORDING = "wording"  # a match, in which only the reason differs; a reader may find that it means the same
    PROSE = "prose"  # nothing yet: the answer or the truth is free text, and needs a reader
    NO_TRUTH = "no truth"  # nothing yet
    CUT_OFF = "cut off"  # nothing: the model's API ended it, or its record breaks off

    @property
    def needs_grade(self) -> bool:
        return self in (Basis.PROSE, Basis.WORDING)


def score(run: Run) -> Score | None:
    """The run's score before any grade, or None when it is counted apart as unscored."""
    return scoring(run)[1]


def scoring(run: Run) -> tuple[Basis, Score | None]:
    """The run's score, and what it rests on.

    A run that its own failure ended scores 0, or dying on hard cases would look good. Where a program cannot hold
    the answer against the truth, the harness's recorded score stands in.
    """
    if run.ending in _UNSCORED:
        return Basis.CUT_OFF, None
    run = on_one_clock(run)
    basis = Basis.NO_TRUTH
    only_harness_could_read = not run.answer and run.recorded_score is not None
    if run.truth is not None and _can_score_against(run.truth) and not only_harness_could_read:
        matched = score_answer(credited(run.answer, run.ending), run.truth)
        basis = _basis_of_match(run, run.truth, matched)
        if basis is not Basis.PROSE:
            return basis, matched
    if run.ending in _OWN_FAILURES:
        return Basis.NO_ANSWER, Score(0.0)
    if run.recorded_score is None:
        return basis, None
    return Basis.RECORDED, Score(run.recorded_score)


def misses_by_letter_case(run: Run) -> bool:
    """Whether the run would score more if "Cart" were taken for "cart"."""
    if run.truth is None or not run.answer.faults or not _can_score_against(run.truth):
        return False
    answer = replace(run.answer, faults=_in_lower_case(run.answer.faults))
    truth = replace(run.truth, faults=_in_lower_case(run.truth.faults))
    return score_answer(answer, truth).value > score_answer(run.answer, run.truth).value


def credited(answer: Answer, ending: Ending) -> Answer:
    """The answer that is scored: none, where the run's own failure ended it."""
    return Answer() if ending in _OWN_FAILURES else answer


def score_answer(answer: Answer, truth: Truth) -> Score:
    """Scores by the truth's metric. A score of 1 always means a fully right answer."""
    if truth.metric is Metric.GRAPH:
        return _score_graph(answer, truth)
    if truth.metric is Metric.RANKING:
        return Score(average_at_5(answer, truth), component=accuracy_at(1, answer, truth))
    if truth.metric is Metric.LISTS:
        return _score_lists(answer, truth)
    return _score_faults(answer, truth)


def asked_elements(truth: Truth) -> tuple[Element, ...]:
    """The elements that are scored: those that the question asks for, or else all that a true fault has."""
    if not truth.faults:
        return ()
    if truth.asked:
        return truth.asked
    return tuple(element for element in Element if _values_of(element, truth.faults))


def _basis_of_match(run: Run, truth: Truth, matched: Score) -> Basis:
    """A benchmark asks for its own format and words, so there an answer that misses them is wrong."""
    if run.ending in _OWN_FAILURES or not (run.answer or run.conclusion.strip()):
        return Basis.NO_ANSWER
    if truth.asked or asked_by(run.task) or truth.metric is not Metric.FAULTS:
        return Basis.MATCH
    if not run.answer:
        return Basis.PROSE
    if matched.reason in (None, 1):
        return Basis.MATCH
    if any(len(fault.reason.split()) > _LONGEST_KIND for fault in truth.faults):
        return Basis.PROSE
    rest_is_right = {matched.time, matched.component} <= {None, 1}
    gives_a_reason = any(fault.reason for fault in run.answer.faults)
    return Basis.WORDING if rest_is_right and gives_a_reason else Basis.MATCH


def _in_lower_case(faults: tuple[Fault, ...]) -> tuple[Fault, ...]:
    return tuple(
        Fault(time=fault.time, component=fault.component.casefold(), reason=fault.reason.casefold()) for fault in faults
    )


def _can_score_against(truth: Truth) -> bool:
    return truth.complete and bool(asked_elements(truth))


def _score_faults(answer: Answer, truth: Truth) -> Score:
    """OpenRCA's way: the wrong number of faults scores 0, and otherwise the best pairing with the true ones counts."""
    asked = asked_elements(truth)
    totals = dict.fromkeys(asked, len(truth.faults))
    if len(answer.faults) != len(truth.faults):
        return _shares(dict.fromkeys(asked, 0), totals)
    orders = permutations(answer.faults) if len(answer.faults) <= _MOST_PAIRED else [answer.faults]
    hits_by_order = [_hits(order, truth.faults, asked) for order in orders]
    best = max(hits_by_order, key=lambda hits: sum(hits.values()))
    return _shares(best, totals)


def _score_graph(answer: Answer, truth: Truth) -> Score:
    """F1 over (service, fault kind) pairs, or over services alone where the true kinds are unknown."""
    process = score_process(answer, truth)
    value = process.service_f1 if process.f1 is None else process.f1
    return Score(value, component=process.service_f1)


def _score_lists(answer: Answer, truth: Truth) -> Score:
    """The share of the true components and reasons that the answer names, however it pairs them."""
    hits = {}
    totals = {}
    for element in (Element.COMPONENT, Element.REASON):
        true_values = _values_of(element, truth.faults)
        if true_values:
            hits[element] = len(true_values & _values_of(element, answer.faults))
            totals[element] = len(true_values)
    return _shares(hits, totals)


def _values_of(element: Element, faults: tuple[Fault, ...]) -> set[object]:
    return {getattr(fault, element) for fault in faults} - {"", None}


def _hits(given: tuple[Fault, ...], true: tuple[Fault, ...], asked: tuple[Element, ...]) -> dict[Element, int]:
    """For each element, how many of the given faults have it right, when they are paired with the true in order."""
    pairs = list(zip(given, true, strict=True))
    hits = {}
    for element in asked:
        hits[element] = sum(_is_right(element, given_fault, true_fault) for given_fault, true_fault in pairs)
    return hits


def _is_right(element: Element, given: Fault, true: Fault) -> bool:
    if element is not Element.TIME:
        return bool(getattr(given, element) == getattr(true, element))
    if given.time is None or true.time is None:
        return False
    seconds_off = abs(time_between(true.time, given.time).total_seconds())
    return seconds_off <= _TOLERANCE_SECONDS


def _shares(hits: dict[Element, int], totals: dict[Element, int]) -> Score:
    by_element = {element.value: hits[element] / total for element, total in totals.items()}
    overall = sum(hits.values()) / max(1, sum(totals.values()))
    return Score(overall, **by_element)
