"""A briefing as the judge needs it: what it says of the data, without its coaching. `Judge` shows it this way.

Most of a harness's system prompt can be advice on method, against which no built-in pitfall is measured.
"""

import re
from functools import lru_cache

from pitfalls.classifiers.evidence.components import candidates
from pitfalls.classifiers.evidence.telemetry_kinds import kinds_mentioned
from pitfalls.taxonomy.run import Run

_SHORTEST_QUESTION = 80  # characters; a shorter one may stand in the briefing by chance
_SHORTEST_ADVICE = 8  # words; a shorter point may be a candidate's name
_HEADING = re.compile(r"#{1,6} +(.*)")
# Only at the heading's start: "Alert rules" are data.
_ON_METHOD = re.compile(
    r"\W*(?:general |investigation |diagnosis )?(?:rules|guidelines|workflow|method(?:ology)?|best practices|tips)"
    r"(?:\W*$| (?:of|for) )",
    re.IGNORECASE,
)
_POINT = re.compile(r"\s*(?:[-*•]|\d+(?:\.\d+)*[.)])\s+(.*)")
_ON_TIME = re.compile(r"\b(?:utc|gmt|time ?zones?|timestamps?|epoch|(?:milli|micro|nano)?seconds)\b", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:[-.]\w+)*")
_FIGURE_OR_NAME = re.compile(r"[\d_]")
_EMPHASIS = re.compile(r"(?<![\w/*])\*\*([^*\n]+)\*\*(?![\w/*])|(?<!`)`([^`\n]+)`(?!`)")
_RULER = re.compile(r"[-|: ]*")
_ADVICE_LEFT_OUT = "[… advice left out]"


def short_briefing(run: Run) -> str:
    """The briefing without its copy of the question, its advice on method, and Markdown's decoration."""
    briefing = run.briefing
    if len(run.question) >= _SHORTEST_QUESTION:
        briefing = briefing.replace(run.question, "[… the question, as below]")
    return _shortened(briefing, frozenset(candidates(run)))


@lru_cache(maxsize=256)  # thousands of runs share one briefing
def _shortened(briefing: str, components: frozenset[str]) -> str:
    """Advice stays if it speaks of time or of a component, or gives a fact that the rest lacks."""
    lines = [line.rstrip() for line in briefing.splitlines() if not _RULER.fullmatch(line)]
    advice = _advice(lines)
    rest = "\n".join(line for index, line in enumerate(lines) if index not in advice)
    known = _facts(rest)
    shown: list[str] = []
    for index, line in enumerate(lines):
        if point := advice.get(index):
            is_about_the_data = _ON_TIME.search(point) or components.intersection(_WORD.findall(point))
            if not is_about_the_data and _facts(point) <= known:
                line = _ADVICE_LEFT_OUT
            known |= _facts(point)
        if line != _ADVICE_LEFT_OUT or shown[-1:] != [line]:
            shown.append(_undecorated(line))
    return "\n".join(shown)


def _advice(lines: list[str]) -> dict[int, str]:
    """The sentences that are listed under a heading such as "Rules" or "Workflow", by the index of their line.

    Any other heading ends them, also a lower one, which may well be about the data.
    """
    advice = {}
    is_on_method = False
    for index, line in enumerate(lines):
        if heading := _HEADING.match(line):
            is_on_method = bool(_ON_METHOD.match(heading[1]))
        point = _POINT.match(line)
        if is_on_method and point and len(point[1].split()) >= _SHORTEST_ADVICE:
            advice[index] = point[1]
    return advice


def _facts(text: str) -> set[str]:
    """The figures, the names of files and columns, and the kinds of telemetry in a text."""
    names = {word for word in _WORD.findall(text) if _FIGURE_OR_NAME.search(word)}
    return names | set(kinds_mentioned(text))


def _undecorated(line: str) -> str:
    if line.startswith("| ") and line.endswith(" |"):
        line = line[2:-2]
    return _EMPHASIS.sub(lambda match: match[1] or match[2], line)
