"""A reviewer's recent decisions at one desk, and taking them back. For `sitting.py`.

Labels are only appended, so an undo is a withdrawn label. Where it brings back an earlier decision, that one follows
with the same time. The labels of one key press share their time too. So the store alone says what Undo does next.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from pitfalls.runs_db.labels.label_rows import add_labels, now
from pitfalls.runs_db.labels.review_queues import Desk, Item, recent_labels
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.label import Label

_REMEMBERED = 200  # items that Back and Undo reach after a reload


class Decisions:
    def __init__(self, store: Store, desk: Desk) -> None:
        self._store = store
        self._given = _not_undone(recent_labels(store, desk, _REMEMBERED))  # oldest first

    @property
    def items(self) -> list[Item]:
        """Those that have a decision, in the order in which they got their first."""
        return list(dict.fromkeys(map(item_of, self._given)))

    @property
    def last(self) -> list[Label]:
        """The labels of the last key press."""
        presses = groupby(reversed(self._given), key=lambda label: (label.time, label.run_id))
        for _, labels in presses:
            return list(labels)[::-1]
        return []

    def on(self, item: Item) -> Label | None:
        """The decision that stands."""
        for label in reversed(self._given):
            if (label.run_id, label.pitfall) == item:
                return label
        return None

    def add(self, labels: list[Label]) -> None:
        """Store the labels of one key press."""
        time = now()
        stamped = [replace(label, time=time) for label in labels]
        add_labels(self._store, stamped)
        self._given += stamped

    def undo(self) -> None:
        """Take back the `last`. Each of its items is left with the decision that it had before, if any."""
        undone = self.last
        kept = self._given[: -len(undone)]
        earlier = {item_of(label): label for label in kept}
        rows = []
        for label in undone:
            rows.append(replace(label, withdrawn=True, time=None))
            if before := earlier.get(item_of(label)):
                rows.append(replace(before, time=None))
        add_labels(self._store, rows)
        self._given = kept

    def forget(self, run_id: str) -> None:
        """For a run that was removed from the store."""
        self._given = [label for label in self._given if label.run_id != run_id]


def item_of(label: Label) -> Item:
    return Item(label.run_id, label.pitfall)


def _not_undone(history: list[Label]) -> list[Label]:
    """The decisions that stand, and those that an undo would bring back, in the order of the history."""
    places: defaultdict[Item, list[int]] = defaultdict(list)
    for place, label in enumerate(history):
        of_item = places[item_of(label)]
        if _brings_back(history, place + 1):
            del of_item[-1:]
        elif label.withdrawn:
            of_item.clear()
        elif not _brings_back(history, place):
            of_item.append(place)
    kept = sorted(place for of_item in places.values() for place in of_item)
    return [history[place] for place in kept]


def _brings_back(history: list[Label], place: int) -> bool:
    """Whether the label at this place is the second half of an undo."""
    if not 0 < place < len(history):
        return False
    undo, label = history[place - 1], history[place]
    return undo.withdrawn and not label.withdrawn and (item_of(undo), undo.time) == (item_of(label), label.time)
