"""A large store is read in portions. Here a portion is made small, and must change no answer."""

import random
import threading
import time

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.judge_progress import runs_to_judge
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.labels.review_queues import Desk, hold, open_items
from pitfalls.runs_db.portions import portions, stored_together
from pitfalls.runs_db.runs.run_queries import load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.label import Queue
from tests.builders import a_label, a_run, step

ASKED = [each for each in PITFALLS if each.id in ("hallucination_in_interpretation", "no_cross_validation")]


@pytest.fixture
def ids(store):
    chance = random.Random(0)
    ids = add_runs(store, [a_run(step(code="x"), id=f"r{n}", case_id=f"c{n}") for n in range(20)]).ids
    labels = [
        a_label(run_id, pitfall.id, author="judge", definition=pitfall.version, confidence=chance.random())
        for run_id in ids[:15]
        for pitfall in ASKED
    ]
    add_labels(store, labels)
    return ids


def make_portions_small(monkeypatch, store):
    monkeypatch.setattr("pitfalls.runs_db.portions._RUNS_IN_A_PORTION", 7)
    assert len(portions(store)) == 3


def test_triage_has_the_same_order_and_total_in_portions(store, ids, monkeypatch):
    desk = Desk("Ann", Queue.TRIAGE, tuple(pitfall.id for pitfall in ASKED), ALL_RUNS)
    items = open_items(store, desk, 100).first
    hold(store, desk, [items[0]], skipped=True)
    hold(store, desk, [items[-1]])
    at_once = [open_items(store, desk, limit) for limit in (5, 100)]
    assert (at_once[1].first[0], at_once[1].first[-1], at_once[1].total) == (items[-1], items[0], 30)
    make_portions_small(monkeypatch, store)
    assert [open_items(store, desk, limit) for limit in (5, 100)] == at_once


def test_a_judge_gets_the_same_runs_in_the_same_order_in_portions(store, ids, monkeypatch):
    at_once = runs_to_judge(store, ["judge"], ASKED, ALL_RUNS, limit=18)
    assert at_once == {run_id: run_id in ids[15:] for run_id in at_once}
    make_portions_small(monkeypatch, store)
    assert list(runs_to_judge(store, ["judge"], ASKED, ALL_RUNS, limit=18).items()) == list(at_once.items())
    groups = stored_together(store, ids)
    assert len(groups) == 3
    assert sorted(run_id for group in groups for run_id in group) == sorted(ids)


def test_someone_who_waits_gets_a_turn_between_two_long_units(store):
    other = Store(store.path)
    had_a_turn = threading.Event()

    def take_a_turn():
        with other.reading():
            had_a_turn.set()

    waiter = threading.Thread(target=take_a_turn)
    with store.reading():
        waiter.start()
        time.sleep(0.2)
    for _ in range(5):
        with store.reading():
            if came_between := had_a_turn.is_set():
                break
            time.sleep(0.2)
    waiter.join()
    assert came_between


def test_steps_load_whether_or_not_they_are_committed_yet(store, ids):
    with store.writing():
        add_runs(store, [a_run(step(code="x"), step(code="longer"), id=ids[1], case_id="c1")])
        add_runs(store, [a_run(step(code="new"), id="new")])
        runs = load_runs(store, [ids[0], ids[1], "new"])
    assert [[each.code for each in run.steps] for run in runs] == [["x"], ["x", "longer"], ["new"]]
