"""A user's own pitfalls, and their rewordings of the twelve.

`pitfalls definitions import` reads them from a TOML file, in which each table is one *entry*. This module checks
the entries and makes the catalogue from them.
"""

import difflib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from typing import Any, TypeVar

from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import NOT_PITFALLS
from pitfalls.taxonomy.pitfall import Category, Need, Pitfall, find_pitfall

Entries = dict[str, dict[str, Any]]  # by pitfall id, the keys that the user gave
_Choice = TypeVar("_Choice", bound=StrEnum)

_WORDING_KEYS = ("name", "question", "counts", "does_not_count", "close_calls")
_FREE_KEYS = (*_WORDING_KEYS, "remedy", "enabled")  # these can change for the twelve too
_KEYS = (*_FREE_KEYS, "category", "needs", "per_step")
_BUILT_IN = {pitfall.id: pitfall for pitfall in PITFALLS}
_LONGEST_MADE_ID = 48
_ID_PATTERN = re.compile(r"[a-z][a-z0-9_]{1,59}")
# A pitfall's id stands beside these in tables of measures and in a judge's reply.
_MEASURES = ("accuracy", "steps", "duration", "tokens", "cost")
_RESERVED_IDS = (*_MEASURES, "verdicts", "notes", "reading", "all", "any", *NOT_PITFALLS)


def with_own(entries: Mapping[str, object]) -> tuple[Pitfall, ...]:
    """The twelve, as reworded, and then the added ones, switched off or not. A bad entry raises PitfallsError."""
    pitfalls = dict(_BUILT_IN)
    for pitfall_id, entry in entries.items():
        if not isinstance(entry, dict) or _has_inner_table(entry):
            raise PitfallsError(
                f'"{pitfall_id}" is no pitfall. Start each with its id in brackets, as in [loudest_signal].'
            )
        try:
            pitfalls[pitfall_id] = _pitfall(pitfall_id, entry)
        except PitfallsError as error:
            raise PitfallsError(f"[{pitfall_id}] {error}") from None

    for pitfall_id in entries:
        others = [other for other in pitfalls.values() if other.id != pitfall_id]
        if twin := same_name(pitfalls[pitfall_id], others):
            raise PitfallsError(
                f"[{pitfall_id}] has the name or the id of {twin.id}. To reword that one, write [{twin.id}]."
            )
    if not any(pitfall.enabled for pitfall in pitfalls.values()):
        raise PitfallsError("Every pitfall is switched off. Leave at least one on.")
    return tuple(pitfalls.values())


def same_name(pitfall: Pitfall, others: Iterable[Pitfall]) -> Pitfall | None:
    """The one among `others` that a user could not tell from this one by name."""
    listed = list(others)
    for word in (pitfall.id, pitfall.name):
        with suppress(PitfallsError):
            return find_pitfall(word, listed)
    return None


def id_for(name: str) -> str:
    """A valid id that is close to `name`."""
    words = re.findall(r"[a-z0-9]+", name.lower())
    pitfall_id = "_".join(words)[:_LONGEST_MADE_ID].rstrip("_")
    if _is_valid_id(pitfall_id):
        return pitfall_id
    return f"pitfall_{pitfall_id}".rstrip("_")


def _is_valid_id(text: str) -> bool:
    return _ID_PATTERN.fullmatch(text) is not None and text not in _RESERVED_IDS


def _has_inner_table(entry: Mapping[str, object]) -> bool:
    return any(isinstance(value, dict) for value in entry.values())


def _pitfall(pitfall_id: str, entry: Mapping[str, object]) -> Pitfall:
    """The pitfall that one entry describes. The caller puts the entry's id before an error's message."""
    for key in entry:
        if key not in _KEYS:
            raise PitfallsError(f'has the unknown key "{key}".{_hint(key, _KEYS)} The keys are {", ".join(_KEYS)}.')
    fields: dict[str, Any] = {key: _field_value(key, value) for key, value in entry.items()}
    if fields.get("name") == "":
        del fields["name"]
    if pitfall_id in _BUILT_IN:
        return _reworded(_BUILT_IN[pitfall_id], fields)
    return _added(pitfall_id, fields)


def _reworded(built_in: Pitfall, fields: Mapping[str, Any]) -> Pitfall:
    if fields.get("question") == "":
        raise PitfallsError("needs a question.")
    for key, value in fields.items():
        if key not in _FREE_KEYS and value != getattr(built_in, key):
            raise PitfallsError(f"is built in, so its {key} cannot change. Add a pitfall under a new id instead.")
    return replace(built_in, **fields)


def _added(pitfall_id: str, fields: Mapping[str, Any]) -> Pitfall:
    if not fields.get("question"):
        # It may be a rewording whose id was mistyped.
        raise PitfallsError(f"needs a question.{_hint(pitfall_id, _BUILT_IN)}")
    if not _is_valid_id(pitfall_id):
        raise PitfallsError(f"cannot be an id. Use lower-case letters, digits and _, as in [{id_for(pitfall_id)}].")
    defaults: dict[str, Any] = {"name": pitfall_id.replace("_", " ").capitalize(), "category": Category.REASONING}
    return Pitfall(id=pitfall_id, **{**defaults, **fields})


def _field_value(key: str, value: object) -> object:
    """What the user wrote for a key, as the Pitfall's field holds it. A text or a need may be given as a list."""
    if key in ("per_step", "enabled"):
        if not isinstance(value, bool):
            raise PitfallsError(f"{key} is true or false, without quotes.")
        return value
    if key == "category":
        return _choice(Category, key, value)

    items: list[Any] = value if isinstance(value, list) else [value]
    if key == "needs":
        needs = [_choice(Need, key, item) for item in items]
        return tuple(dict.fromkeys(needs))
    if not all(isinstance(item, str) for item in items):
        raise PitfallsError(f"{key} is text, in quotes.")
    words = " ".join(items).split()
    return " ".join(words)  # so that wrapping a line anew makes no new version


def _choice(choices: type[_Choice], key: str, value: object) -> _Choice:
    """The member that `value` names, whatever its case, and with spaces or dashes for underscores."""
    name = re.sub(r"[ -]", "_", str(value).strip().lower())
    try:
        return choices(name)
    except ValueError:
        raise PitfallsError(f'{key} cannot be "{value}". Choose from: {", ".join(choices)}.') from None


def _hint(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, if `word` looks like a slip for one of `known`."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=0.75)
    return f" Did you mean {close[0]}?" if close else ""
