"""Which kinds of telemetry a run was offered, which each step read, and whether rows came back.

Coverage and the rules for exploration and telemetry coverage rest on it.
"""

import re
import string
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from pitfalls.taxonomy.run import Run, Step


class Kind(StrEnum):
    METRICS = "metrics"
    LOGS = "logs"
    TRACES = "traces"


class Reading(NamedTuple):
    """A step that read telemetry."""

    step: Step
    kinds: frozenset[Kind]


class _Call(NamedTuple):
    opened: frozenset[Kind]  # the kinds whose sources it names
    assigned: list[str]  # the variables that it sets
    used: list[str]  # the names in its code; left empty when it opens a source itself


_WORDS_FOR = {
    Kind.METRICS: {"metric", "metrics", "kpi", "kpis", "prometheus", "promql"},
    Kind.LOGS: {"log", "logs", "syslog", "journalctl", "loki", "logql", "logcli"},
    Kind.TRACES: {"trace", "traces", "span", "spans", "jaeger", "zipkin", "tempo", "traceql"},
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PATH_END = re.compile(r"\.(?:csv|parquet|jsonl?|log(?!\()|txt|tsv|gz)\b|/(?:metric|log|trace)s?\b/?(?![\w./-])")
_LONGEST_PATH = 200  # characters
_PATH = re.compile(r"[\w./*{}-]*")
# Other ways to name a source, in lower case: each pattern with a word without which it need not be tried.
_SOURCES = (
    ("select", re.compile(r"\b(?:from|join) [\"'`]?[\w.]{1,60}")),
    *((verb, re.compile(rf"{verb}\w{{1,40}}(?=\()")) for verb in ("get_", "read_", "load_", "fetch_", "query_")),
    *((client, re.compile(rf"{client}(?: \S{{1,60}}){{0,4}}? (?:logs|top)\b")) for client in ("kubectl", "docker")),
    *((server, re.compile(server)) for server in ("journalctl", "logcli", "loki", "prometheus", "jaeger", "zipkin")),
)
# What the scripts of a harness's idea cards read. Their commands name only a folder.
_READ_BY_CARDS = {
    "cards/rank.py": tuple(Kind),
    "cards/onset.py": (Kind.METRICS, Kind.TRACES),
    "cards/split.py": (Kind.TRACES,),
    "cards/path.py": (Kind.TRACES,),
    "cards/logs.py": (Kind.LOGS,),
}
_PUNCTUATION = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))
_ASSIGNED = re.compile(r"\n[ \t]*+(\w++(?:, ?\w++){0,5}) ?=(?!=)")
_COMMENT = re.compile(r"#(?<!\S#) [^\n]*")
_EMPTY_TABLE = re.compile(
    r"Empty DataFrame\s{1,9}Columns: \[[^\]]{0,5000}\]\s{1,9}Index: \[\]"
    r"|\[0 rows x \d+ columns\]|Series\(\[\][^)]{0,200}\)"
)
_NOTHING = re.compile(r"\W{0,9}(?:\[?error\b|no [^\n]{0,200}(?:found|available|detected)|Traceback)", re.IGNORECASE)
_TELLS_ITS_SOURCE = re.compile(r"^$|python|bash|shell|exec|command|terminal|sql|parquet|read|grep|kubectl", re.I)
_NO_TELEMETRY = re.compile(r"todo|plan|think|submit|finish|final|write|edit|patch|glob|list_|^(?:ls|task|agent)$", re.I)
_DATUM = re.compile(r"[1-9]")


def kinds_mentioned(text: str) -> frozenset[Kind]:
    """The kinds that any word of `text` stands for, also inside names such as `metric_app` and `getLogs`."""
    words = {word.lower() for word in set(_WORD.findall(text))}
    return frozenset(kind for kind, its_words in _WORDS_FOR.items() if words & its_words)


_kinds_named = lru_cache(maxsize=1024)(kinds_mentioned)  # thousands of runs share their briefing, tools and file names


def kinds_offered(run: Run) -> frozenset[Kind]:
    """The kinds that the briefing or the question speak of."""
    # By paragraph, so that the cache serves briefings that differ only in the question that they hold.
    paragraphs = [*run.briefing.split("\n\n"), run.question]
    return frozenset[Kind]().union(*map(_kinds_named, paragraphs))


def readings(run: Run) -> Iterator[Reading]:
    """Each step that read telemetry, with its kinds: those of its sources, or else of the variables it uses."""
    kinds_held: dict[str, frozenset[Kind]] = {}  # by variable
    for step in run.steps:
        call = _parse(step.tool, step.code)
        kinds = call.opened
        for variable in kinds_held.keys() & call.used:
            kinds |= kinds_held[variable]
        kinds_held.update(dict.fromkeys(call.assigned, kinds))
        if kinds:
            yield Reading(step, kinds)


def is_traceable(run: Run) -> bool:
    """Whether we can tell where each output came from: the record kept the call, and we know its tool."""
    return all(_source_is_known(step) for step in run.steps if step.output)


def _source_is_known(step: Step) -> bool:
    if step.code and _TELLS_ITS_SOURCE.search(step.tool):
        return True
    return bool(_kinds_named(step.tool) or _NO_TELEMETRY.search(step.tool))


def has_rows(step: Step) -> bool:
    """Whether the output holds any data, and is more than an error, empty tables and counts of zero."""
    if step.failed or step.exit_code or _NOTHING.match(step.output):
        return False
    rest = _EMPTY_TABLE.sub("", step.output) if "[]" in step.output else step.output
    return bool(_DATUM.search(rest)) or len(rest.split()) > 3


@lru_cache(maxsize=256)  # several rules read the same run
def _parse(tool: str, code: str) -> _Call:
    code = _COMMENT.sub("", code)
    opened = _kinds_named(tool) or _kinds_of_paths(code) or _kinds_of_other_sources(code)
    opened = opened.union(*(kinds for script, kinds in _READ_BY_CARDS.items() if script in code))
    targets = " ".join(_ASSIGNED.findall("\n" + code))
    assigned = targets.replace(",", " ").split()
    used = [] if opened else code.translate(_PUNCTUATION).split()
    return _Call(opened, assigned, used)


def _kinds_of_paths(code: str) -> frozenset[Kind]:
    """Goes by the name of each file or folder, or else by the two folders above it."""
    kinds: frozenset[Kind] = frozenset()
    for ending in _PATH_END.finditer(code):
        path = _path_ending_at(code, ending.end())
        *folders, name = path.rstrip("/").split("/")
        kinds |= _kinds_named(name) or _kinds_named(" ".join(folders[-2:]))
    return kinds


def _path_ending_at(code: str, end: int) -> str:
    """Reads backwards, which is far quicker than trying a pattern at every start."""
    before = code[max(0, end - _LONGEST_PATH) : end]
    backwards = _PATH.match(before[::-1])
    return backwards[0][::-1] if backwards else ""


def _kinds_of_other_sources(code: str) -> frozenset[Kind]:
    """Goes by the tables, functions, commands and servers that the code names."""
    lowered = code.lower()
    sources = []
    for word, pattern in _SOURCES:
        if word in lowered:
            sources += pattern.findall(lowered)
    return _kinds_named(" ".join(sources).replace(" top", " metrics"))  # `kubectl top` gives metrics
