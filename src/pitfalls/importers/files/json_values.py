"""Taking values out of JSON that others wrote, where any member can be missing or of another type.

The formats and the truth files use these in place of indexing. None of the `as_` functions raises.
"""

import json
import math
from datetime import UTC, datetime
from typing import Any

import msgspec

Object = dict[str, Any]

_LENIENT = json.JSONDecoder(strict=False)
_MOST_COUNTED = 2**31
_MOST_SECONDS = 1e11  # since 1970; a larger number counts something finer


def loads(text: str) -> Any:
    """Raises ValueError. The slower second try takes NaN, raw control characters and half a surrogate pair."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, UnicodeError):
        return _LENIENT.decode(text)


def decoded(value: Any) -> Any:
    """The object or list that a string holds as JSON. Anything else is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def at(value: Any, *path: str) -> Any:
    """The member at the end of a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(value: Any, *keys: str) -> Any:
    """The first of these members that is there and is neither null nor an empty string."""
    if not isinstance(value, dict):
        return None
    for key in keys:
        member = value.get(key)
        if member is not None and member != "":
            return member
    return None


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Object]:
    """The objects in a list."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def as_text(value: Any) -> str:
    """A string as it is, null and NaN as nothing, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return json.dumps(value, ensure_ascii=False, default=str)


def as_name(value: Any) -> str:
    """A string or a number as a name. pandas writes the id 7 as 7.0."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return as_text(value).strip()


def as_number(value: Any) -> float | None:
    """A finite number, also from a string."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_integer(value: Any) -> int | None:
    """A number without its fraction. None for one too large to be a count."""
    number = as_number(value)
    return int(number) if number is not None and abs(number) < _MOST_COUNTED else None


def as_share(value: Any) -> float | None:
    """A number from 0 to 1, or true or false as one."""
    number = as_number(value)
    return number if number is not None and 0 <= number <= 1 else None


def as_time(value: Any) -> datetime | None:
    """ISO text, or seconds to nanoseconds since 1970. One with a zone is moved to UTC and loses it."""
    try:
        number = as_number(value)
        if number is None or "_" in str(value):  # Python takes 20260302_090000 for a number
            time = datetime.fromisoformat(value)
        else:
            while number > _MOST_SECONDS:
                number /= 1000
            time = datetime.fromtimestamp(number, UTC)
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def total(*counts: Any) -> int | None:
    """The sum of those that are known; None when none is."""
    known = [number for number in map(as_integer, counts) if number is not None]
    return sum(known) if known else None
