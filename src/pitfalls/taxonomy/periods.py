"""The ends of a period as people type them: a date, a time, or a span back from now. All are in UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta

from pitfalls.taxonomy.errors import PitfallsError

_SPAN = re.compile(r"(\d{1,4}) ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}  # by the unit's first letter
_LAST_INSTANT = time.max


def period_end(given: str | date, *, is_last: bool = False) -> datetime:
    """The instant that `given` names. A date stands for its first instant, or for its last if it `is_last`.

    >>> period_end("2026-11-30", is_last=True).hour
    23
    """
    text = str(given).strip()
    try:
        if span := _SPAN.fullmatch(text):
            hours = int(span[1]) * _HOURS[span[2][0].lower()]
            instant = datetime.now(UTC) - timedelta(hours=hours)
        elif ":" in text:
            instant = datetime.fromisoformat(text)
        else:
            instant = datetime.combine(date.fromisoformat(text), _LAST_INSTANT if is_last else time.min)
        return instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
    except (ValueError, OverflowError):
        raise PitfallsError(
            f'"{text}" is no time. Give a date such as 2026-11-30, or a span such as 12h, 7d, 8w or 3mo.'
        ) from None
