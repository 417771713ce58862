"""Pairing a failed run with a right one where no incident happens twice. `app/improving/mining.py` calls this."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pitfalls.taxonomy.run import Run

# Likeness is 1 for the same true service, plus up to 1 each for the words of the alert and of the true reason.
_LEAST_LIKENESS = 0.3
_WORD = re.compile(r"[^\W\d_]{3,}")  # times, counts and ids differ between incidents that are alike
_CHARACTERS_READ = 2000

_Weights = dict[str, float]  # by word; their squares add up to 1


def similar_pairs(failed: Sequence[Run], right: Sequence[Run]) -> list[tuple[str, str]]:
    """The id of each failed run with that of the right run most like it, if any is. The most alike come first."""
    runs = [*failed, *right]
    alerts = _weighted_words(runs, (run.question for run in runs))
    reasons = _weighted_words(runs, (" ".join(_true("reason", run)) for run in runs))
    services = {run.id: _true("component", run) for run in runs}

    def likeness(first: str, second: str) -> float:
        same_service = bool(services[first] & services[second])
        return same_service + _cosine(alerts[first], alerts[second]) + _cosine(reasons[first], reasons[second])

    pairs = []
    for run in failed if right else ():
        best, partner = max((likeness(run.id, other.id), other.id) for other in right)
        if best >= _LEAST_LIKENESS:
            pairs.append((-best, run.id, partner))
    return [(failed_id, right_id) for _, failed_id, right_id in sorted(pairs)]


def _true(element: str, run: Run) -> set[str]:
    faults = run.truth.faults if run.truth else ()
    return {getattr(fault, element).casefold() for fault in faults} - {""}


def _weighted_words(runs: Sequence[Run], texts: Iterable[str]) -> dict[str, _Weights]:
    """By run id. A word weighs less the more runs have it, so what every alert says makes none alike."""
    words = [set(_WORD.findall(text[:_CHARACTERS_READ].casefold())) for text in texts]
    runs_with = Counter(word for of_run in words for word in of_run)
    weighted = {}
    for run, of_run in zip(runs, words, strict=True):
        weights = {word: math.log((len(runs) + 1) / runs_with[word]) for word in of_run}
        length = math.hypot(*weights.values())
        weighted[run.id] = {word: weight / length for word, weight in weights.items()}
    return weighted


def _cosine(first: _Weights, second: _Weights) -> float:
    return math.fsum(first[word] * second[word] for word in first.keys() & second.keys())
