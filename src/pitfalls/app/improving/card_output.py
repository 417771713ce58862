"""An idea card's script from its arguments to the text that an agent reads."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from pitfalls.app.results.table_formats import printable, to_text
from pitfalls.importers.secrets import mask_text
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.cards.logs import logs
from pitfalls.telemetry.cards.onset import onset
from pitfalls.telemetry.cards.path import path
from pitfalls.telemetry.cards.rank import rank
from pitfalls.telemetry.cards.scene import Exhibit, open_scene
from pitfalls.telemetry.cards.split import split
from pitfalls.telemetry.finding import find_recording
from pitfalls.telemetry.reading import Period

_LONGEST_DETAIL = 320


class _Card(NamedTuple):
    compute: Callable[..., list[Exhibit]]
    fewest: int  # components that it takes
    most: float
    takes: str  # the same in words


_CARDS = {
    "rank": _Card(rank, 0, 0, "no component"),
    "onset": _Card(onset, 1, 1, "one component"),
    "split": _Card(split, 1, 1, "one component"),
    "logs": _Card(logs, 0, 1, "at most one component"),
    "path": _Card(path, 2, math.inf, "two components or more, from the cause to the symptom"),
}


def card_output(name: str, folder: Path, start: str, end: str, components: Sequence[str], zone: timezone) -> str:
    if name not in _CARDS:
        raise PitfallsError(f'There is no card "{name}". The cards are {", ".join(_CARDS)}.')
    card = _CARDS[name]
    if not card.fewest <= len(components) <= card.most:
        raise PitfallsError(f"After the folder, the start and the end, {name} takes {card.takes}. Put times in quotes.")
    first, last = _moment(start, zone), _moment(end, zone)
    if first >= last:
        raise PitfallsError(f"The window's end, {end}, is not after its start.")

    with open_scene(find_recording(folder), Period(first.timestamp(), last.timestamp()), zone) as scene:
        try:
            exhibits = card.compute(scene, *components)
        except PitfallsError as error:  # a component may be unknown because its file was not read
            raise PitfallsError("\n".join([str(error), *scene.problems])) from None
    heading = f"From {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S}. All times are in {zone}."
    return printable("\n\n".join([heading, *map(_as_text, exhibits), *scene.problems])) + "\n"


def _moment(text: str, zone: timezone) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise PitfallsError(f'"{text}" is not a date and time such as "2024-03-04 01:30".') from None
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def _as_text(exhibit: Exhibit) -> str:
    """A row's `detail` is too long for a cell, and stands on a line of its own beneath it."""
    lines = [f"## {exhibit.title}"]
    if exhibit.table.empty:
        return "\n".join([*lines, f"Nothing. {exhibit.note}".strip()])
    header, *rows = to_text(exhibit.table.drop(columns="detail", errors="ignore")).decode().rstrip("\n").split("\n")
    lines.append(header)
    for place, row in enumerate(rows):
        lines.append(row)
        if "detail" in exhibit.table:
            masked, _ = mask_text(exhibit.table["detail"].iloc[place] or "")
            lines.append("    " + " ".join(masked.split())[:_LONGEST_DETAIL])
    return "\n".join([*lines, exhibit.note]).rstrip()
