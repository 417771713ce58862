"""Reading a judge's reply into findings with checked quotes, and joining several into one. `Judge` calls it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pitfalls.classifiers.judge.cited_numbers import numbers_in
from pitfalls.classifiers.judge.prompt import MOST_NOTES
from pitfalls.classifiers.judge.quotes import Quotes, claimed
from pitfalls.classifiers.judge.windows import View
from pitfalls.llm.replies import Unusable, json_object, objects_in, text_of
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.grade import GRADE, GRADE_VALUES
from pitfalls.taxonomy.label import PITFALL_VERDICTS, Occurrence, Verdict
from pitfalls.taxonomy.note import Note
from pitfalls.taxonomy.run import Part

# One window that shows the thing being done refutes these. For the rest, one window that shows them is proof.
_OMISSIONS = ("incomplete_exploration", "limited_telemetry_coverage", "no_cross_validation")
_UNSUPPORTED_CLAIMS = ("hallucination_in_interpretation", "misattributed_evidence")
_VERDICTS = {verdict.value: verdict for verdict in PITFALL_VERDICTS}
_NOT_THE_AGENTS = (Part.QUESTION, Part.USER, Part.OUTPUT, Part.ERROR, Part.ENDING)  # it wrote the other parts
_LONGEST_REASON = 2000
_NOTHING_MATTERED = "By the judge's own test, none of the differences that it found mattered."


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """What a model says of one pitfall in one run."""

    verdict: Verdict
    reason: str = ""
    confidence: float | None = None  # from 0 to 1
    occurrences: tuple[Occurrence, ...] = ()  # as the run has them; as the model gave them when unverified
    against: tuple[Occurrence, ...] = ()  # the checked places that they depart from
    cause: str = ""  # of a decisive step: the pitfall at work
    unverified: bool = False  # "present", and none of its quotes is in the run
    split: bool = False  # the votes disagreed


@dataclass(frozen=True, slots=True)
class Reading:
    findings: dict[str, Finding]  # by pitfall; a reply that was cut off lacks some
    notes: list[Note]


def read_reply(text: str, *, asked: Sequence[str], causes: Collection[str], quotes: Quotes, view: View) -> Reading:
    """The findings on what was asked about. Raises `Unusable` when there is none.

    `causes` are the pitfalls that a decisive step may name.
    """
    reply = json_object(text, ["verdicts", *asked])
    entries = _entries_by_pitfall(reply)
    findings = {}
    for pitfall in asked:
        if pitfall == DECISIVE:
            finding = _decisive_step(reply.get(DECISIVE), causes, quotes)
        elif pitfall == GRADE:
            finding = _grade(reply.get(GRADE), quotes)
        else:
            finding = _finding(entries.get(pitfall), quotes)
        if finding is None:
            continue
        if pitfall in _UNSUPPORTED_CLAIMS:
            finding = _without_unseen(finding, view)
        findings[pitfall] = finding
    if not findings:
        raise Unusable("The reply gives no verdict.")
    return Reading(findings, _notes(reply, quotes))


def across_windows(pitfall: str, findings: Sequence[Finding]) -> Finding:
    """One finding from those on each window of a long run."""
    if pitfall in _OMISSIONS:
        precedence = (Verdict.ABSENT, Verdict.PRESENT, Verdict.NOT_ASSESSABLE)
    else:
        precedence = (Verdict.PRESENT, Verdict.ABSENT, Verdict.NOT_ASSESSABLE)
    verdict = min((finding.verdict for finding in findings), key=precedence.index)
    return _joined([finding for finding in findings if finding.verdict is verdict])


def by_vote(votes: Sequence[Finding]) -> Finding:
    """The majority's finding. A tie goes to the surer side, then to the first voter. Dissent lowers the confidence."""
    if len(votes) == 1:
        return votes[0]
    sides: dict[Verdict, list[Finding]] = {}
    for vote in votes:
        sides.setdefault(vote.verdict, []).append(vote)
    winners = max(sides.values(), key=lambda side: (len(side), _total_confidence(side)))
    confidence = round(_total_confidence(winners) / len(votes), 3)
    return replace(_joined(winners), confidence=confidence, split=len(sides) > 1)


def earliest_step(findings: Sequence[Finding]) -> Finding:
    """One decisive step from those in each window of a long run."""
    return _in_order_of_steps(findings)[0]


def middle_step(votes: Sequence[Finding]) -> Finding:
    """One decisive step from several voters': the median, and of two the earlier."""
    ordered = _in_order_of_steps(votes)
    chosen = ordered[(len(ordered) - 1) // 2]
    named = {(vote.occurrences[0].step, vote.cause) for vote in votes}
    return replace(chosen, split=len(named) > 1)


def _in_order_of_steps(findings: Sequence[Finding]) -> list[Finding]:
    """Those with a checked quote, if there are any. The conclusion comes after every step."""
    sound = [finding for finding in findings if not finding.unverified] or findings
    return sorted(sound, key=lambda finding: finding.occurrences[0].step or math.inf)


def _total_confidence(votes: Sequence[Finding]) -> float:
    """A vote that gives no confidence counts in full."""
    return sum(vote.confidence or 1.0 for vote in votes)


def _joined(agreeing: Sequence[Finding]) -> Finding:
    """The surest finding with evidence, and the steps that the others add."""
    sound = [finding for finding in agreeing if not finding.unverified] or agreeing
    best = max(sound, key=lambda finding: finding.confidence or 0.0)
    known_steps = {found.step for found in best.occurrences}
    added = {}
    for finding in reversed(sound):  # so that the first to cite a step has the last word
        for found in finding.occurrences:
            if found.step not in known_steps:
                added[found.step] = found
    in_order = sorted(added.values(), key=lambda found: found.step or 0)
    return replace(best, occurrences=(*best.occurrences, *in_order))


def _entries_by_pitfall(reply: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model that ignores the schema may leave out the key "verdicts", or give a list under it."""
    entries = reply.get("verdicts", reply)
    if isinstance(entries, dict):
        return entries
    return {text_of(entry.get("pitfall") or entry.get("id")): entry for entry in objects_in(entries)}


def _notes(reply: Mapping[str, Any], quotes: Quotes) -> list[Note]:
    """The notes whose quotes are in the run."""
    notes = []
    for entry in objects_in(reply.get("notes")):
        flaw = text_of(entry.get("flaw"))
        place = quotes.locate(claimed(entry))
        if flaw and place:
            notes.append(Note(flaw[:_LONGEST_REASON], place))
    return notes[:MOST_NOTES]


def _finding(entry: object, quotes: Quotes) -> Finding | None:
    if not isinstance(entry, dict):
        return None
    written = text_of(entry.get("verdict")).lower()
    verdict = _VERDICTS.get(written.replace(" ", "_").replace("-", "_"))
    if verdict is None:
        return None
    reason = text_of(entry.get("reason"))[:_LONGEST_REASON]
    finding = Finding(verdict=verdict, reason=reason, confidence=_confidence(entry.get("confidence")))
    if verdict is not Verdict.PRESENT:
        return finding
    evidence = [claim for claim in objects_in(entry.get("evidence")) if claimed(claim).quote]
    that_mattered = [claim for claim in evidence if claim.get("mattered") not in (False, "false")]
    if evidence and not that_mattered:
        return Finding(verdict=Verdict.ABSENT, reason=f"{_NOTHING_MATTERED} {reason}".strip(), confidence=0.5)
    return _with_checked_evidence(finding, that_mattered, quotes)


def _with_checked_evidence(finding: Finding, evidence: Sequence[Mapping[str, Any]], quotes: Quotes) -> Finding:
    """A claim counts when the run holds its quote and, if it gives a second one, that too."""
    found = []
    against: list[Occurrence] = []
    for claim in evidence:
        place = quotes.locate(claimed(claim))
        seconds = [second for second in map(claimed, objects_in(claim.get("against"))) if second.quote]
        second_places = [quotes.locate(second) for second in seconds]
        if place and all(second_places):
            found.append(place)
            against += filter(None, second_places)
    if not found:
        return replace(finding, occurrences=tuple(map(claimed, evidence)), unverified=True)
    return replace(finding, occurrences=tuple(dict.fromkeys(found)), against=tuple(dict.fromkeys(against)))


def _decisive_step(entry: object, causes: Collection[str], quotes: Quotes) -> Finding | None:
    """The step is the one in which the quote stands, whichever the model names."""
    if not isinstance(entry, dict) or not claimed(entry).quote:
        return None
    place = quotes.locate(claimed(entry))
    if place and place.part is Part.QUESTION:  # the agent did not write it
        place = None
    cause = text_of(entry.get("pitfall"))
    return Finding(
        verdict=Verdict.PRESENT,
        reason=text_of(entry.get("reason"))[:_LONGEST_REASON],
        confidence=_confidence(entry.get("confidence")),
        occurrences=(place or claimed(entry),),
        cause=cause if cause in causes else "",
        unverified=place is None,
    )


def _grade(entry: object, quotes: Quotes) -> Finding | None:
    """Every grade needs the agent's own words, also a wrong one."""
    if not isinstance(entry, dict):
        return None
    grade = text_of(entry.get("grade") or entry.get("verdict")).lower()
    if grade not in GRADE_VALUES:
        return None
    place = quotes.locate(claimed(entry))
    if place and place.part in _NOT_THE_AGENTS:
        place = None
    return Finding(
        verdict=Verdict(grade),
        reason=text_of(entry.get("reason"))[:_LONGEST_REASON],
        confidence=_confidence(entry.get("confidence")),
        occurrences=(place or claimed(entry),),
        unverified=place is None,
    )


def _confidence(value: object) -> float | None:
    """Reads a fraction or a percentage. Zero is neither: a reply that is cut off inside "0.9" ends in 0."""
    try:
        number = float(str(value).rstrip("%"))
    except ValueError:
        return None
    if 0 < number <= 1:
        return number
    if 10 < number <= 100:
        return number / 100
    return None


def _without_unseen(finding: Finding, view: View) -> Finding:
    """Drops the doubts about numbers that do stand in an output, though in one that the judge was not shown."""
    if not view.unseen or not finding.occurrences:
        return finding
    kept = tuple(found for found in finding.occurrences if view.unseen.isdisjoint(numbers_in(found.quote)))
    if kept:
        return replace(finding, occurrences=kept)
    reason = "The doubted numbers stand in output that was cut for length."
    return Finding(verdict=Verdict.NOT_ASSESSABLE, reason=reason)
