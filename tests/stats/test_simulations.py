"""A few of the seeded studies of benchmarks/simulations.py, which gives the precise figures."""

import pytest

from benchmarks.simulations import evolved, false_finding, gated, planted_drop
from pitfalls.stats.gate import level_of_use

pytestmark = pytest.mark.slow


def test_compare_seldom_finds_a_difference_that_is_not_there():
    assert [false_finding(seed, 3, 3) for seed in range(15)].count("found") <= 2


def test_compare_finds_a_planted_drop():
    assert [planted_drop(seed, "accuracy", 0.3, 0.4) for seed in range(10)].count("found") >= 8


def test_the_gate_accepts_a_real_gain():
    assert [gated(seed, 0.2, 0.15, 0.15) for seed in range(20)].count("accept") >= 15


def test_the_gate_seldom_accepts_a_change_that_does_nothing():
    assert [gated(seed, 0.2, 0, 0) for seed in range(40)].count("accept") <= 2


def test_the_gate_does_not_accept_a_change_that_only_fits_its_source_cases():
    assert [gated(seed, 0.2, 0.15, -0.1) for seed in range(20)].count("accept") <= 1


def test_five_rounds_of_useless_changes_are_paid_for():
    assert sum(map(level_of_use, range(1, 10_000))) < 0.05
    assert sum(evolved(seed, effect=0, margin=1) == "promoted" for seed in range(8)) <= 1
    assert evolved(0, effect=0.25) == "promoted"
