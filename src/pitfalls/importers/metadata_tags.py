"""Tags from what a record says about itself: its metadata, or the attributes of its spans.

A tag is a short plain value of the user's. What the agent read or wrote, credentials, measurements, and what
libraries note for themselves are none.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

from pitfalls.importers.files.json_values import Object, as_name, as_text, decoded
from pitfalls.importers.secrets import MASK, mask_text

_MOST_TAGS = 30
_LONGEST_KEY = 60
_LONGEST_VALUE = 100
_MOST_NESTED = 3
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_KEY_AND_VALUE = re.compile(r"([\w.-]+) ?[:=] ?(.+)")

# These three are matched with a key's `words`.
_SECRET = re.compile(
    r"passw|passphrase|secret|credential|cookie|authoriz|apikey|connection_string"
    r"|(^|_)(auth|bearer|jwt|dsn|pwd|pass|pin|signature|headers?|e?mail|tokens?)(_|$)"
    r"|(?<!issue_)(?<!ticket_)(?<!incident_)(?<![^_])keys?$"
)
_PAYLOAD = re.compile(
    r"(^|_)(input|output|message|content|text|body|payload|query|question|answer|response|request|result|completion"
    r"|argument|arg|kwarg|instruction|description|summary|thought|reasoning|traceback|stacktrace|error|command)s?$"
    r"|(^|_)(truth|expected|reference|rubric|root_cause|usage|costs?)(_|$)"
)
_BOOKKEEPING = re.compile(
    r"(^|_)(time|timestamp|at|created|started|duration|latency|elapsed|seconds|ms|ns|count|uuid)$"
    r"|(^|_)(run|trace|span|parent|session|thread|conversation|request|response|call|checkpoint|user)_id$"
    r"|^(id|num_.*|ls_.*|lc_.*|langgraph_.*|langchain_.*|langsmith_.*|checkpoint_.*|finish_reason|revision_id)$"
)


def tags_in(fields: Object, *, but_for: Collection[str] = ()) -> dict[str, str]:
    """The tags among these fields. A nested one has a dotted key. `but_for` are keys, as `words`, with another use.

    >>> tags_in({"incident": {"severity": 1}, "api_key": "abc", "tags": ["canary", "team:db"]})
    {'incident.severity': '1', 'canary': 'true', 'team': 'db'}
    """
    tags: dict[str, str] = {}
    for key, value in plain_values(fields).items():
        if words(key) not in but_for and _is_a_tags_key(key) and _is_a_tags_value(key, value):
            tags[key] = value
        if len(tags) == _MOST_TAGS:
            break
    return tags


def plain_values(fields: Object) -> dict[str, str]:
    """The short texts, numbers and switches in these fields, by their dotted keys. The first of a key counts."""
    values: dict[str, str] = {}
    for key, value in _leaves(fields, "", _MOST_NESTED):
        text = as_text(value) if isinstance(value, bool) else as_name(value)
        if text and len(text) <= _LONGEST_VALUE and text.isprintable():
            values.setdefault(key, text)
    return values


@lru_cache(maxsize=4096)
def words(key: str) -> str:
    """One spelling for incident.id, incidentId and Incident ID: incident_id."""
    return "_".join(filter(None, _WORD_BREAK.split(key))).lower()


def _leaves(fields: Object, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, given in fields.items():
        key = f"{prefix}{name}".strip()
        value = decoded(given)
        if key == "tags" and isinstance(value, dict):
            yield from value.items()
        elif key == "tags":
            yield from _listed_tags(value if isinstance(value, list) else [value])
        elif not isinstance(value, dict):
            yield key, value
        elif depth > 1 and not _PAYLOAD.search(words(key)):
            yield from _leaves(value, f"{key}.", depth - 1)


def _listed_tags(listed: list[Any]) -> Iterator[tuple[str, Any]]:
    """Tracing tools keep tags as bare words, in which people write "team:db" for a pair."""
    for text in filter(None, map(as_name, listed)):
        pair = _KEY_AND_VALUE.fullmatch(text)
        yield (pair[1], pair[2]) if pair else (text, True)


@lru_cache(maxsize=4096)
def _is_a_tags_key(key: str) -> bool:
    """Options and links name a tag as KEY=VALUE, and in lists with commas."""
    can_be_typed = 0 < len(key) <= _LONGEST_KEY and key.isprintable() and not {"=", ","} & set(key)
    if not can_be_typed or key.startswith("_"):
        return False
    return not any(pattern.search(words(key)) for pattern in (_SECRET, _PAYLOAD, _BOOKKEEPING))


def _is_a_tags_value(key: str, value: str) -> bool:
    is_a_prompts_text = words(key).endswith("prompt") and " " in value  # and not its name, such as v2
    masked, _ = mask_text(f"{key}={value}")
    return not is_a_prompts_text and MASK not in masked
