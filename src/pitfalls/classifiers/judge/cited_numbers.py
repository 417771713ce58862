"""The numbers that agents cite, and the lines of output that they came from. `windows` keeps those lines in view."""

import re
from collections.abc import Iterable, Iterator
from itertools import product

from pitfalls.classifiers.evidence.excerpts import line_at

_NUMBER = re.compile(
    r"(?<![\d.])(?:\d\d:\d\d:\d\d|\d{1,3}(?:,\d{3}){1,6}(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?(?:e[+-]?\d\d?)?)"
)


def numbers_in(text: str) -> set[str]:
    """Clock times, and numbers of three digits or more. Shorter ones stand in any output by chance."""
    found = (match.replace(",", "") for match in _NUMBER.findall(text))
    return {number for number in found if 3 <= len(number.replace(".", "")) <= 24}


def sources(cited: Iterable[str], outputs: Iterable[str]) -> Iterator[tuple[str, int, str]]:
    """Each of the cited numbers that an output holds, as it is or before rounding.

    With it come the index of the first such output, and the line there.
    """
    left = set(cited)
    decimal_places = {len(number.partition(".")[2]) for number in left if ":" not in number}
    for index, output in enumerate(outputs):
        for match in _NUMBER.finditer(output):
            if not left:
                return
            for number in sorted(left & _ways_to_cite(match[0], decimal_places)):
                left.discard(number)
                yield number, index, line_at(output, match.start())


def _ways_to_cite(written: str, decimal_places: set[int]) -> set[str]:
    if ":" in written:
        return {written}
    numbers = {written.replace(",", ""), *written.split(",")}  # a comma may group thousands, or separate cells
    rounded = {f"{float(number):.{places}f}" for number, places in product(numbers, decimal_places)}
    return numbers | rounded
