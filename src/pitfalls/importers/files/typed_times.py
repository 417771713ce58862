"""Times as people type them, and as spreadsheets rewrite them. Truth files are read with it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from pitfalls.taxonomy.errors import UnreadableFile
from pitfalls.taxonomy.scoring.answers import parse_time

_SINCE_1970 = re.compile(r"(?P<seconds>\d{10})(\d{3})?([.,]\d+)?")  # in seconds or milliseconds
_TYPED_TIME = re.compile(
    r"(?P<first>\d{1,4})(?P<separator>[./-])(?P<second>\d\d?)(?P=separator)(?P<third>\d{1,4}),? +"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d))? ?(?P<half>[ap]m)?",
    re.IGNORECASE,
)
_LAST_MONTH = 12
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_NAMED_DATES = (
    re.compile(rf"^(?P<day>\d\d?)[ -]{_MONTH},?[ -](?P<year>\d{{4}}),?", re.IGNORECASE),
    re.compile(rf"^{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}}),?", re.IGNORECASE),
)


def read_time(text: str, day_first: bool | None) -> datetime:
    """`day_first` is what `days_come_first` says of the column. A date that could be read both ways is refused."""
    with suppress(ValueError):
        for named in _NAMED_DATES:
            text = named.sub(_in_numbers, text)
        if count := _SINCE_1970.fullmatch(text):
            text = datetime.fromtimestamp(int(count["seconds"]), UTC).isoformat()
        if parsed := parse_time(text):
            return parsed
        if typed := _TYPED_TIME.fullmatch(text):
            return datetime.combine(_date(typed, day_first), _time_of_day(typed))
    raise UnreadableFile(f'"{text[:80]}" is not a time such as 2021-03-04 14:57:00')


def days_come_first(times: Sequence[str]) -> bool | None:
    """What a column of dates shows by a number above 12. None when it shows neither order, or both."""
    day_is_first = day_is_second = False
    for text in times:
        typed = _TYPED_TIME.fullmatch(text)
        if typed and len(typed["first"]) <= 2:
            day_is_first |= int(typed["first"]) > _LAST_MONTH
            day_is_second |= int(typed["second"]) > _LAST_MONTH
    return None if day_is_first == day_is_second else day_is_first


def _in_numbers(named: re.Match[str]) -> str:
    """A date whose month has its English name, as in 14 Nov 2023 or November 14, 2023."""
    month = _MONTHS.index(named["month"].lower()) + 1
    return date(int(named["year"]), month, int(named["day"])).isoformat()


def _date(typed: re.Match[str], day_first: bool | None) -> date:
    first, second, third = int(typed["first"]), int(typed["second"]), int(typed["third"])
    if len(typed["first"]) == 4:
        return date(year=first, month=second, day=third)
    if typed["separator"] == ".":  # nobody who writes dots puts the month first
        day_first = True
    elif day_first is None:
        day_first = days_come_first([typed[0]])
    if day_first is None and first != second:
        raise UnreadableFile(f'"{typed[0]}" could have the day or the month first; write it as year-month-day')
    year = 2000 + third if third < 100 else third
    if day_first:
        return date(year, month=second, day=first)
    return date(year, month=first, day=second)


def _time_of_day(typed: re.Match[str]) -> time:
    hour = int(typed["hour"])
    if typed["half"]:
        hour %= 12
        if typed["half"].lower() == "pm":
            hour += 12
    return time(hour, int(typed["minute"]), int(typed["seconds"] or 0))
