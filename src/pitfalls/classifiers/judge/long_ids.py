"""Trace ids and hashes, shown by their start. An id costs as much as a sentence, and says only which rows share it."""

import re
from collections import Counter

from pitfalls.taxonomy.run import Part, Run

_SHOWN = 6  # characters
_HEX = "[0-9a-fA-F]"
_UUID = rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"
_LONG_ID = re.compile(rf"(?<![\w.])(?:{_UUID}|{_HEX}{{16,64}})(?!\w)")
_NUMBER = re.compile(r"\d+(?:[eE]\d{0,3})?")
_START_OF_AN_ID = re.compile(rf"(?<!{_HEX}){_HEX}{{{_SHOWN}}}")
_SHORTENED = re.compile(rf"(?<!{_HEX})({_HEX}{{{_SHOWN}}})(?:…|\.\.\.)")


class LongIds:
    """The ids that stand only in a run's outputs, and that their start tells apart.

    An id that is named anywhere else stays whole, so that a claim about it can be checked letter by letter.
    """

    def __init__(self, run: Run) -> None:
        true_faults = run.truth.faults if run.truth else ()
        elsewhere = [run.briefing, *(fault.component for fault in (*true_faults, *run.answer.faults))]
        found = set()
        for _, part, text in run.parts():
            if part is Part.OUTPUT:
                found.update(_LONG_ID.findall(text))
            else:
                elsewhere.append(text)
        named = set(_START_OF_AN_ID.findall("\n".join(elsewhere).lower()))
        starts = Counter(long_id[:_SHOWN] for long_id in found)
        self._by_start = {}
        for long_id in found:
            start = long_id[:_SHOWN]
            if starts[start] == 1 and start.lower() not in named and not _NUMBER.fullmatch(long_id):
                self._by_start[start] = long_id

    def shortened(self, output: str) -> str:
        return _LONG_ID.sub(self._start_of, output) if self._by_start else output

    def restored(self, quote: str) -> str:
        """A quote from a shortened output, as the run has it."""
        return _SHORTENED.sub(lambda match: self._by_start.get(match[1], match[0]), quote)

    def _start_of(self, long_id: re.Match[str]) -> str:
        start = long_id[0][:_SHOWN]
        return f"{start}…" if start in self._by_start else long_id[0]
