"""Masking the credentials that agents print, and that would otherwise be stored and sent to a judge.

Every run passes through `mask_run` on its way into the store.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass, replace
from itertools import chain
from typing import Any, TypeVar, cast

from pitfalls.importers.files.json_values import Object, as_text, decoded
from pitfalls.taxonomy.diagnosis import CausalGraph, Truth
from pitfalls.taxonomy.run import Run

MASK = "[masked]"

_MIXED = rb"(?=[\w+/=.~-]{0,200}[0-9])(?=[\w+/=.~-]{0,200}[a-zA-Z])"  # letters and digits, so no word or number
_IS = rb"""\\{0,3}["']?\]? {0,3}[:=] {0,3}\\{0,3}["']?"""  # between a name and its value, also inside JSON
_NOT_CODE = rb"(?![(\[])"
_BREAK = rb"(?:\s|\\[rn]){0,40}+"
_PEM_LINE = rb"(?:[\w+/=]{16,}+|[A-Z][\w-]{3,12}: [\w,-]{1,80}+|[\w+/=]{1,15}+(?=" + _BREAK + rb"-----))"

# Each pattern costs one pass, which is quick only if it begins with a literal and looks behind from there. So those
# with one first letter share a pattern. The secret is the group if there is one, or else the whole match.
_BY_PREFIX = [
    rb"sk-(?<![\w-]sk-)(?:(?:ant|proj|or|svcacct|admin|lf)-[\w-]{20,}+|" + _MIXED + rb"\w{20,}+)",
    rb"A(?:(?:KIA|SIA(?=[A-Z]{0,15}[0-9]))(?<![A-Z0-9]....)[A-Z0-9]{16}\b|Iza(?<![\w+/]....)[\w-]{35}(?![\w+/]))",
    rb"g(?:h[pousr]_[a-zA-Z0-9]{30,}+|ithub_pat_\w{30,}+|lpat-[\w-]{20,}+|sk_[a-zA-Z0-9]{40,}+)",
    rb"hf_(?<!\whf_)[a-zA-Z0-9]{30,}+",
    rb"sk_(?:live|test)_[a-zA-Z0-9]{20,}+",
    rb"xox[abeprs]-[0-9][\w-]{10,}+",
    rb"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+",
    rb"PRIVATE KEY(?: BLOCK)?-----(?:\\r)?(?:\\n|\s)?((?:" + _BREAK + _PEM_LINE + rb")++)",
    rb"""://[^\s:/@"'<>]{0,200}+:(?![$<{*\[]|\d++[,;?|])([^\s/"'<>]{1,200})@(?=[\w\[])""",
]
# For the text in lower case: values that their name gives away.
_BY_NAME = [
    rb"bearer {1,3}(?:" + _MIXED + rb"|(?=\w{24}))([\w+/=.~-]{11,}[\w=])",
    rb"zation(?<=authorization)" + _IS + rb"(?:basic|token|apikey) ([\w+/=-]{12,}+)",
    rb"ke(?:y(?:(?<=api.key)|(?<=apikey)|(?<=secret.key)|(?<=access.key)|(?<=accountkey)|(?<=client-key)-data)"
    rb"|n(?<=token)(?<!page.token)(?<!pagetoken)(?<!nexttoken))" + _IS + _MIXED + rb"([\w+/=.-]{16,}+)" + _NOT_CODE,
    rb"_secret" + _IS + _MIXED + rb"([\w+/=.~-]{24,}+)" + _NOT_CODE,
    rb"word(?<=password)" + _IS + rb"""(?![$*%/])(?=[^\s"'\\,;&]{0,99}\d)([^\s"'\\,;&()\[\]{}<>]{6,}+)""" + _NOT_CODE,
]
_Record = TypeVar("_Record")
_PREFIX_PATTERNS = [re.compile(pattern) for pattern in _BY_PREFIX]
_NAME_PATTERNS = [re.compile(pattern) for pattern in _BY_NAME]


def mask_run(run: Run) -> tuple[Run, int]:
    """The run with every secret replaced by [masked], and how many there were.

    Half of a surrogate pair, which JSON can hold and no UTF-8 store can, becomes a replacement character.
    """
    if _are_clean(_texts(run)):
        return run, 0
    count = 0

    def masked(text: str) -> str:
        nonlocal count
        text, found = mask_text(text)
        count += found
        return text

    return _rewritten(run, masked), count


def masked_record(record: _Record) -> _Record:
    """Any other dataclass, with its secrets masked."""
    return cast(_Record, _rewritten(record, _masked_text))


def masked_json(records: list[Object]) -> list[Object]:
    """The records with their secrets masked. JSON that is kept in a string stays JSON."""
    texts_of_records = []
    for record in records:
        texts: list[str] = []
        _gather_texts(record, "", texts)
        texts_of_records.append(texts)
    if _are_clean(dict.fromkeys(chain.from_iterable(texts_of_records))):  # a conversation repeats from span to span
        return records
    pairs = zip(records, texts_of_records, strict=True)
    return [record if _are_clean(texts) else _masked_value(record, "") for record, texts in pairs]


def mask_text(text: str) -> tuple[str, int]:
    """The text with every secret replaced by [masked], and how many there were.

    >>> mask_text("psql postgres://app:hunter2@db/shop")
    ('psql postgres://app:[masked]@db/shop', 1)
    """
    try:
        data = text.encode()
    except UnicodeEncodeError:
        data = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    kept = []  # what stands before each secret
    position = 0
    for start, end in sorted(_secrets(data)):
        if start >= position:  # else it overlaps the one before
            kept.append(data[position:start])
        position = max(position, end)
    masked = MASK.encode().join([*kept, data[position:]])
    return masked.decode("utf-8", "ignore"), len(kept)


def _are_clean(texts: Iterable[str]) -> bool:
    """Most texts have nothing to mask, and one search of them all shows it."""
    try:
        data = "\n\0".join(texts).encode()
    except UnicodeEncodeError:
        return False
    return not any(_secrets(data))


def _gather_texts(value: Any, name: str, texts: list[str]) -> None:
    """Add each text in JSON, after the name that may give it away."""
    value = decoded(value)
    if isinstance(value, str):
        texts.append(f"{name}={value}")
    elif isinstance(value, dict):
        for key, member in value.items():
            if not key.isascii():
                texts.append(key)
            _gather_texts(member, key, texts)
    elif isinstance(value, list):
        for item in value:
            _gather_texts(item, name, texts)


def _masked_value(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {_masked_text(key): _masked_value(member, key) for key, member in value.items()}
    if isinstance(value, list):
        return [_masked_value(item, name) for item in value]
    if not isinstance(value, str):
        return value
    inner = decoded(value)
    if inner is value:
        return _rewritten_setting(name, value, _masked_text)
    masked = _masked_value(inner, name)
    return value if masked == inner else as_text(masked)


def _masked_text(text: str) -> str:
    return mask_text(text)[0]


def _secrets(data: bytes) -> Iterator[tuple[int, int]]:
    """The start and end of each secret. It takes bytes because they, unlike text, keep their length in lower case."""
    for searched, patterns in ((data, _PREFIX_PATTERNS), (data.lower(), _NAME_PATTERNS)):
        for pattern in patterns:
            for match in pattern.finditer(searched):
                yield match.span(pattern.groups)


def _texts(run: Run) -> list[str]:
    """Every text in the run."""
    texts = [run.id, run.source, run.model, run.domain, run.config, run.case_id, run.task, run.difficulty]
    texts += [run.briefing, run.question, run.conclusion, run.ending_note, run.unread, run.zone]
    texts += [f"{name}={value}" for name, value in (*run.settings.items(), *run.tags.items())]
    for step in run.steps:
        texts += [step.agent, step.tool, step.user, step.analysis, step.instruction]
        texts += [step.code, step.output, step.summary]
        for error in step.errors:
            texts += [error.text, error.code]
    truth = run.truth or Truth()
    for fault in (*run.answer.faults, *truth.faults):
        texts += [fault.component, fault.reason]
    graph = truth.graph or CausalGraph()
    texts += [*run.answer.ranking, *graph.nodes, *graph.alarms]
    for pair in (*run.answer.edges, *graph.edges, *graph.services):
        texts += pair
    return texts


def _rewritten(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a record with `change` applied to every text in it."""
    if type(value) is str:  # not a member of an enum
        return change(value)
    if isinstance(value, tuple):
        return tuple(_rewritten(item, change) for item in value)
    if isinstance(value, dict):
        return {change(name): _rewritten_setting(name, setting, change) for name, setting in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: _rewritten(getattr(value, field.name), change) for field in fields(value)}
        return replace(value, **parts)
    return value


def _rewritten_setting(name: str, value: str, change: Callable[[str], str]) -> str:
    """A setting's name can give its value away, so the two are looked at together."""
    assignment = change(f"{name}={value}")
    return assignment.split("=", name.count("=") + 1)[-1]
