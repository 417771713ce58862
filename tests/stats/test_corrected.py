import re

import numpy as np
import pandas as pd
import pytest

from benchmarks import partly_judged
from pitfalls.stats.corrected import Split, correct


def corrected(present, absent, *audited, design_effect=1.0):
    """`audited` holds (how many, the machine's verdict, what people found, chance)."""
    counts = {"runs": present + absent, "present": present, "design_effect": design_effect}
    rows = [("p", "j", said == "present", *item) for times, said, *item in audited for _ in range(times)]
    audit = pd.DataFrame(rows, columns=["pitfall", "source", "machine_present", "found", "chance"])
    return correct(pd.DataFrame([{"pitfall": "p", "source": "j", **counts}]), audit, ["pitfall"]).iloc[0]


def width(row):
    return row["corrected_high"] - row["corrected_low"]


def judge_right_nine_times_in_ten(tens):
    right, wrong = 9 * tens, tens
    return [
        (right, "present", 1, 0.1),
        (wrong, "present", 0, 0.1),
        (right, "absent", 0, 0.1),
        (wrong, "absent", 1, 0.1),
    ]


def test_each_part_takes_the_rate_that_people_found_in_it():
    row = corrected(600, 400, (15, "present", 1, 0.1), (15, "present", 0, 0.1), (20, "absent", 0, 0.1))
    assert (row["corrected"], row["audited"]) == (pytest.approx(0.3), 50)
    assert row["corrected_low"] < 0.3 < row["corrected_high"] < 0.6


def test_in_a_large_sample_it_is_prediction_powered_inference():
    from ppi_py import ppi_mean_ci

    random = np.random.default_rng(0)
    truth = random.random(60_000) < 0.3
    judge = truth ^ (random.random(60_000) < np.where(truth, 0.2, 0.05))
    audited = [(1, "present" if j else "absent", float(t), 0.05) for j, t in zip(judge, truth[:3000], strict=False)]
    row = corrected(judge.sum(), (~judge).sum(), *audited)
    low, high = ppi_mean_ci(1.0 * truth[:3000], 1.0 * judge[:3000], 1.0 * judge[3000:], alpha=0.05)
    assert (row["corrected_low"], row["corrected_high"]) == pytest.approx((low.item(), high.item()), abs=0.001)


def test_runs_with_a_smaller_chance_weigh_more():
    row = corrected(1000, 0, (20, "present", 1, 0.2), (20, "present", 0, 0.2 / 9))
    assert row["corrected"] == pytest.approx(0.1)


@pytest.mark.parametrize("present", [0, 30, 500])
def test_an_audit_that_found_no_error_still_leaves_doubt(present):
    row = corrected(
        present, 1000 - present, (present // 20, "present", 1, 0.05), (50 - present // 20, "absent", 0, 0.05)
    )
    assert row["corrected"] == pytest.approx(present / 1000)
    assert width(row) > 0.04


def test_auditing_everything_leaves_the_uncertainty_of_the_runs_themselves():
    everything = [(200, "present", 1, 1), (200, "absent", 0, 1)]
    assert width(corrected(200, 200, *everything)) == pytest.approx(2 * 1.96 * 0.025, abs=0.003)
    assert width(corrected(200, 200, *everything, design_effect=4)) == pytest.approx(2 * 1.96 * 0.05, abs=0.01)


def test_too_few_audited_runs_give_words_and_no_number():
    for audited in ([(9, "present", 1, 0.1)], []):
        row = corrected(50, 50, *audited)
        assert np.isnan(row["corrected"]) and "too few" in row["corrected_note"]


def test_without_a_machine_the_audit_stands_alone():
    row = corrected(0, 400, (10, None, 1, 0.1), (30, None, 0, 0.1))
    assert row["corrected"] == pytest.approx(0.25)
    assert (row["corrected_low"], row["corrected_high"]) == pytest.approx((0.14, 0.40), abs=0.02)  # Wilson's


def test_runs_that_people_could_not_assess_leave_the_rate():
    row = corrected(500, 500, (20, "present", 1, 0.1), (10, "absent", 0, 0.1), (10, "absent", None, 0.1))
    assert (row["corrected"], row["audited"]) == (pytest.approx(2 / 3), 30)


def test_following_the_advice_reaches_the_promised_width():
    note = corrected(2000, 2000, *judge_right_nine_times_in_ten(2))["corrected_note"]
    more = int(re.fullmatch(r"audit (\d+) more runs to reach ±5 points", note)[1])
    after = corrected(2000, 2000, *judge_right_nine_times_in_ten(round((40 + more) / 20)))
    assert width(after) / 2 == pytest.approx(0.05, abs=0.006)


@pytest.mark.parametrize(("rate", "miss", "alarm"), [(0.02, 0.3, 0.3), (0.1, 0.15, 0.005), (0.75, 0.02, 0.4)])
def test_the_interval_holds_the_generating_rate(rate, miss, alarm):
    chances = [(1 - rate) * (1 - alarm), (1 - rate) * alarm, rate * miss, rate * (1 - miss)]
    random = np.random.default_rng(0)
    read, unread = (random.multinomial(n, chances, 1000).reshape(-1, 2, 2).astype(float) for n in (50, 1625))
    low, high = Split((read + unread).sum(1), read.sum(1), read[:, 1]).interval()
    assert np.mean((low <= rate) & (rate <= high)) >= 0.92


@pytest.mark.parametrize("others", partly_judged.OTHERS)
@pytest.mark.parametrize("judged", [0.02, 0.6])
def test_the_interval_holds_it_when_a_budget_stopped_the_judge(judged, others):
    cell = partly_judged.Cell(rate=0.25, judged=judged, others=others, audited=150)
    assert partly_judged.measure(np.random.default_rng(0), cell, trials=200)["corrected"] >= 0.92
