"""One reviewer working through a queue: which item is on the screen, and what each key does. For the Review page."""

import itertools
import time
from collections.abc import Iterable
from typing import NamedTuple

from pitfalls.app.judging.store_pitfalls import pitfall_names, questions
from pitfalls.app.review.cards import Answer, Card, agreement_with, make_card
from pitfalls.app.review.decisions import Decisions, item_of
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.label_rows import Standing, standings
from pitfalls.runs_db.labels.review_queues import HOLD, Desk, Item, OpenItems, hold, open_items
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.label import Label, Queue
from pitfalls.taxonomy.run import Run

_RUNS_HELD = 4  # when working on one pitfall; otherwise one run is held, with all its pitfalls
_RANKED = 600  # triage items ranked at once, since ranking reads every label
_RUNS_TRIED = 20  # of the ranked ones, before they are ranked anew
_turns = itertools.count(1)


class Elsewhere(NamedTuple):
    """The items that still wait for a reviewer whose own queue is empty."""

    filtered_out: int
    with_others: int  # another reviewer was given them, and has not decided yet
    minutes: int = HOLD.seconds // 60  # after which those are free again


class _LoadedRun(NamedTuple):
    run: Run
    standings: dict[str, Standing]  # by pitfall


class Sitting:
    """Every decision is in the store before its method returns, so a new sitting resumes where the last stopped."""

    def __init__(self, store: Store, desk: Desk) -> None:
        self.store = store
        self.desk = desk
        self.left = 0  # items that this reviewer can still take
        self.turn = 0  # new for each screen, so that a key meant for an earlier one can be told apart
        self._at = 0  # the place in the trail that is on the screen
        self._ranked: list[str] = []  # in triage, the ids of the runs that come next
        self._loaded: dict[str, _LoadedRun] = {}
        self._held_at = 0.0
        self._skipped: set[Item] = set()
        with store.reading():
            self._pitfalls = {pitfall.id: pitfall for pitfall in questions(store)}
            self.pitfall_names = pitfall_names(store)
            self._decisions = Decisions(store, desk)
        self._trail = self._decisions.items  # those that this reviewer was given, in order
        self._go(len(self._trail))

    @property
    def card(self) -> Card | None:
        """None when the queue is empty."""
        if self._at >= len(self._trail):
            return None
        return self._card(self._trail[self._at])

    @property
    def cards_of_run(self) -> list[Card]:
        """The items of the run on the screen that this reviewer was given."""
        run_id = self._trail[self._at].run_id
        return [self._card(item) for item in dict.fromkeys(self._trail) if item.run_id == run_id]

    @property
    def rest_of_run(self) -> list[Card]:
        """The run's other items that have a proposal, and that the reviewer has neither decided nor skipped."""
        here = self._trail[self._at]
        rest = []
        for card in self.cards_of_run:
            item = Item(card.run.id, card.pitfall.id)
            if card.proposed and not card.decided and item != here and item not in self._skipped:
                rest.append(card)
        return rest

    @property
    def last_decisions(self) -> list[Label]:
        """What `undo` would take back: the labels of one key press."""
        return self._decisions.last

    @property
    def can_go_back(self) -> bool:
        return self._at > 0

    def elsewhere(self) -> Elsewhere:
        """Why an empty queue may not be a finished one."""
        unfiltered = self.desk._replace(pitfalls=asked_in(self.store, self.desk.queue), filters=ALL_RUNS)
        free = open_items(self.store, unfiltered, 1).total
        waiting = open_items(self.store, unfiltered, 1, held_too=True).total
        return Elsewhere(free, max(waiting - free, 0))  # others may have decided some in between

    def decide(self, answer: Answer) -> None:
        """Save an answer to the item on the screen, and show the next."""
        if card := self.card:
            self._save([card.label(self.desk, answer)])

    def agree_with_rest(self, answer: Answer) -> None:
        """Save an answer to the item on the screen, and what is proposed for the `rest_of_run`."""
        card = self.card
        if not card:
            return
        labels = [card.label(self.desk, answer)]
        for other in self.rest_of_run:
            assert other.proposed
            labels.append(other.label(self.desk, agreement_with(other.proposed)))
        self._save(labels)

    def skip(self) -> None:
        card = self.card
        if card and not card.decided:
            self._skipped.add(self._trail[self._at])
            hold(self.store, self.desk, [self._trail[self._at]], skipped=True)
        self._go(min(self._at + 1, len(self._trail)))

    def back(self) -> None:
        self._go(max(self._at - 1, 0))

    def undo(self) -> None:
        """Take back the last key press, with new labels, and show its item again."""
        items = [item_of(label) for label in self.last_decisions]
        if not items:
            return
        self._decisions.undo()
        self.left += sum(self._decisions.on(item) is None for item in items)
        self._loaded.pop(items[0].run_id, None)
        places = [place for place, each in enumerate(self._trail) if each == items[0]]
        self._go(places[-1])

    def _save(self, labels: list[Label]) -> None:
        """Store the decisions, and go to the next undecided item."""
        first_decisions = sum(self._decisions.on(item_of(label)) is None for label in labels)
        self._decisions.add(labels)
        self.left -= first_decisions
        for label in labels:
            loaded = self._loaded[label.run_id]
            loaded.standings.setdefault(label.pitfall, Standing()).history.append(label)
        later_places = range(self._at + 1, len(self._trail))
        ahead = [place for place in later_places if self._decisions.on(self._trail[place]) is None]
        hold_runs_out = time.monotonic() - self._held_at > HOLD.total_seconds() / 2
        if ahead and hold_runs_out:
            self._hold([self._trail[place] for place in ahead])
        self._go(ahead[0] if ahead else len(self._trail))

    def _go(self, place: int) -> None:
        """Put this place of the trail on the screen. At the trail's end, more items are taken."""
        self.turn = next(_turns)
        self._at = place
        if place == len(self._trail):
            self._take()
            return
        run_id = self._trail[place].run_id
        if run_id not in self._loaded:
            self._load([run_id])
        if run_id not in self._loaded:  # the run was removed
            self._trail = [item for item in self._trail if item.run_id != run_id]
            self._decisions.forget(run_id)
            self._go(min(place, len(self._trail)))

    def _take(self) -> None:
        """Finding and holding are one unit of work, so two reviewers never get the same item by accident."""
        if self.desk.queue is not Queue.TRIAGE:
            with self.store.writing():
                self._take_from(self._whole_queue())
            return
        while not self._take_ranked():
            waiting = self._whole_queue()  # outside a unit of work, since it takes seconds in a large store
            self._ranked = _runs_of(waiting.first)
            if not self._ranked:
                self._take_from(waiting)
                return

    def _take_ranked(self) -> bool:
        """Take from the runs that were ranked next. False if none of their items is still open."""
        if not self._ranked:
            return False
        with self.store.writing():
            waiting = open_items(self.store, self.desk, _RANKED, self._ranked[:_RUNS_TRIED])
            if waiting.first:
                self._take_from(waiting)
        return bool(waiting.first)

    def _take_from(self, waiting: OpenItems) -> None:
        runs_wanted = _RUNS_HELD if len(self.desk.pitfalls) == 1 else 1
        self._skipped |= waiting.skipped
        in_turn = [item for item in waiting.first if item not in waiting.skipped] or waiting.first
        runs = _runs_of(in_turn)[:runs_wanted]
        items = [item for item in in_turn if item.run_id in runs]
        self._ranked = [run_id for run_id in self._ranked if run_id not in runs]
        self._hold(items)
        self._loaded.clear()
        self._load(runs)
        self._trail += items

    def _whole_queue(self) -> OpenItems:
        waiting = open_items(self.store, self.desk, _RANKED)
        self.left = waiting.total
        return waiting

    def _hold(self, items: list[Item]) -> None:
        hold(self.store, self.desk, items)
        self._held_at = time.monotonic()

    def _load(self, run_ids: list[str]) -> None:
        with self.store.reading():
            for run in load_runs(self.store, run_ids):
                self._loaded[run.id] = _LoadedRun(run, standings(self.store, run.id))

    def _card(self, item: Item) -> Card:
        loaded = self._loaded[item.run_id]
        standing = loaded.standings.get(item.pitfall, Standing())
        return make_card(self.desk, loaded.run, self._pitfalls[item.pitfall], standing, self._decisions.on(item))


def asked_in(store: Store, queue: Queue) -> tuple[str, ...]:
    """The ids of all that a queue asks about. An audit is for the rates, which the decisive step does not enter."""
    ids = [question.id for question in questions(store) if question.enabled]
    if queue is Queue.AUDIT:
        ids.remove(DECISIVE)
    return tuple(ids)


def _runs_of(items: Iterable[Item]) -> list[str]:
    return list(dict.fromkeys(item.run_id for item in items))
