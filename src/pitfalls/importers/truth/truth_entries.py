"""What one row or JSON record of a truth file says, whatever its columns are called. `truth_files` calls it."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

from pitfalls.importers.files.csv_tables import NO_VALUE, column_name, parse_number
from pitfalls.importers.files.json_values import Object, as_name, as_text, first
from pitfalls.importers.files.typed_times import read_time
from pitfalls.importers.truth.injections import injected_faults
from pitfalls.taxonomy.diagnosis import Fault, Metric, Truth
from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.scoring.answers import answer_from
from pitfalls.taxonomy.scoring.graphs import graph_truth

KEYS = ("run_id", "case_id", "question")  # a record needs one of them, to say which runs it is about
# Other names for our columns. Of two for the same column, the earlier wins.
OTHER_NAMES = {
    "case_id": (
        *("case", "problem_id", "task_id", "instance_id", "incident_id", "file", "id"),
        *("incident_number", "incident_no", "incident_key", "ticket_id", "ticket", "issue_key", "incident"),
    ),
    "question": ("instruction",),
    "component": ("root_cause_component", "root_cause_service", "service"),
    "root_cause": ("root_cause_summary", "root_cause_description", "root_cause_analysis", "rca", "cause"),
    "reason": ("root_cause_reason", "fault_kind", "fault_type", "fault"),
    "time": ("root_cause_occurrence_datetime", "datetime", "timestamp", "inject_time"),
    "score": ("reward", "correct", "success"),
}
ALIASES: dict[str, str] = {}  # our name for each of those
for _name, _others in OTHER_NAMES.items():
    ALIASES |= dict.fromkeys(_others, _name)

_NARROWING_COLUMNS = ("model", "domain", "config", "sample")
# All that a record can say. Its other members are tags.
FIELDS = (
    *(*KEYS, *_NARROWING_COLUMNS, "task", "difficulty", "score", "metric", "component", "reason", "time", "timestamp"),
    *("root_cause", "faults", "root_causes", "truth", "ground_truth", "root_cause_entities", "root_cause_types"),
    *("causal_graph", "graph", "injection", "nodes", "edges", "alarm_nodes", "component_to_service"),
)
# What a post-mortem sheet holds until the cause is known, as `column_name` spells it. "?" and "-" are spelt empty.
_TBD = r"(tb[acd]|t_b_d|to_be_(determined|confirmed)|(still|under)_investigat(ing|ion))(_.*)?"
_NOT_KNOWN_YET = re.compile(
    rf"""
    {_TBD}
    | (rca_|post_?mortem_)?(pending|in_progress|ongoing)(_(rca|review|investigation|post_?mortem))?
    | investigating|todo|unknown|unclear|undetermined|not_(yet_)?known(_yet)?|
    """,
    re.VERBOSE,
)
_NO_REASON_YET = re.compile(_TBD)  # "pending" and "unknown" can be kinds of fault
_LONGEST_NAME = 3  # words; a longer root cause tells what happened, and is no component's name
_SCORE_WORDS = {"true": 1.0, "yes": 1.0, "correct": 1.0, "false": 0.0, "no": 0.0, "incorrect": 0.0}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """What a file says about a case, or about one run."""

    place: str  # file and line
    case: str = ""
    run_id: str = ""
    question: str = ""
    only: tuple[tuple[str, str], ...] = ()  # (field, value) that a run must have
    truth: Truth | None = None
    root_cause: str = ""  # in free text, where the truth has another reason
    is_open: bool = False  # the file says that the cause is not known yet
    score: float | None = None
    task: str = ""
    difficulty: str = ""
    tags: dict[str, str] = field(default_factory=dict)


def entry_of(record: Object, place: str, day_first: bool | None = None) -> Entry:
    """The entry for a record whose members have our names. `day_first` is the order of the file's dates, if known."""
    if not any(_cell(record, key) for key in KEYS):
        raise UnreadableFile("it has no case_id, run_id or question")
    run_id = _cell(record, "run_id")
    only = tuple((name, _cell(record, name)) for name in _NARROWING_COLUMNS if _cell(record, name))
    is_open = _is_open(record)
    return Entry(
        place=place,
        case=_cell(record, "case_id"),
        run_id=run_id,
        question=_cell(record, "question"),
        only=() if run_id else only,
        truth=None if is_open else _truth(record, day_first),
        root_cause=_known(record, "root_cause") if _known(record, "reason") else "",
        is_open=is_open,
        score=_score(as_text(record.get("score")).strip()),
        task=_cell(record, "task"),
        difficulty=_cell(record, "difficulty"),
        tags=_tags(record.get("tags")),
    )


def with_our_names(record: Any) -> Object:
    """A JSON record with its members also under our names. Anything but an object gives an empty one."""
    if not isinstance(record, dict):
        return {}
    named = {column_name(key): value for key, value in record.items()}
    for other, name in ALIASES.items():
        if other in named:
            named.setdefault(name, named[other])
    return named


def key_of(record: Any) -> str:
    """The run, case or question that a JSON record is about. Empty if it does not say."""
    return as_name(first(with_our_names(record), *KEYS))


def _cell(record: Object, name: str) -> str:
    """Cells are compared exactly, so what cannot be seen in them is made plain."""
    words = as_name(record.get(name)).split()
    text = unicodedata.normalize("NFC", " ".join(words))
    return "" if text.lower() in NO_VALUE else text


def _known(record: Object, name: str) -> str:
    """A cell of the truth. Empty also where it only says that nobody knows yet."""
    text = _cell(record, name)
    placeholder = _NO_REASON_YET if name == "reason" else _NOT_KNOWN_YET
    return "" if placeholder.fullmatch(column_name(text[:200])) else text


def _is_open(record: Object) -> bool:
    """Whether the row says that its cause is not known yet. A service beside a "TBD" is only where it showed."""
    if _known(record, "root_cause") or _known(record, "reason"):
        return False
    if _known(record, "component"):
        return bool(column_name(_cell(record, "root_cause")))
    return any(_cell(record, name) for name in ("root_cause", "reason", "component"))


def _tags(members: Any) -> dict[str, str]:
    """Those that have a plain value. A member that is itself called "tags" may hold further ones."""
    if not isinstance(members, dict):
        return {}
    tags = {name: _cell(members, name) for name, value in members.items() if not isinstance(value, dict | list)}
    return {name: value for name, value in tags.items() if value} | _tags(members.get("tags"))


def _truth(record: Object, day_first: bool | None) -> Truth | None:
    graph = first(record, "causal_graph", "graph") or record
    if isinstance(graph, dict) and "edges" in graph:
        graph_faults = injected_faults(record.get("injection")) or record.get("faults") or graph.get("faults")
        return graph_truth({**graph, "faults": graph_faults})
    listed = [_fault(item, day_first) for item in _fault_records(record)]
    faults = tuple(fault for fault in listed if str(fault)) or answer_from(record).faults
    metric = _cell(record, "metric").lower() or Metric.FAULTS
    if metric not in (Metric.FAULTS, Metric.LISTS, Metric.RANKING):
        raise UnreadableFile(f'the metric "{metric}" is not faults, lists or ranking')
    return Truth(faults=faults, metric=Metric(metric)) if faults else None


def _fault_records(record: Object) -> list[Object]:
    """One record for each true fault. They can be listed, or the record can be one itself."""
    listed = first(record, "faults", "root_causes", "truth", "ground_truth")
    if listed is None:
        components = record.get("component")
        if isinstance(components, list):
            return [with_our_names({**record, "component": name}) for name in components]
        return [with_our_names(record)]
    fault_records = []
    for item in listed if isinstance(listed, list) else [listed]:
        fault_records.append(with_our_names(item) if isinstance(item, dict) else {"component": item})
    return fault_records


def _fault(record: Object, day_first: bool | None) -> Fault:
    time_text = _cell(record, "time")
    timestamp = _cell(record, "timestamp")
    lacks_seconds = time_text.count(":") < 2  # a spreadsheet drops them
    if lacks_seconds and timestamp.partition(".")[0].isdecimal():
        time_text = timestamp
    time = read_time(time_text, day_first) if time_text else None
    component, reason, root_cause = (_known(record, name) for name in ("component", "reason", "root_cause"))
    is_a_name = len(root_cause.split()) <= _LONGEST_NAME
    if is_a_name and "component" not in record:
        return Fault(time=time, component=root_cause, reason=reason)
    return Fault(time=time, component=component, reason=reason or root_cause)


def _score(text: str) -> float | None:
    if text.lower() in NO_VALUE:
        return None
    score = _SCORE_WORDS.get(text.lower(), parse_number(text))
    if score is None or not 0 <= score <= 1:
        raise UnreadableFile(f'the score "{text[:80]}" is not a number from 0 to 1, a percentage, or true or false')
    return score
