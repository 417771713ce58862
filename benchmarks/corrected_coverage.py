"""How often the corrected 95% interval holds the rate that generated the runs.

    python benchmarks/corrected_coverage.py [--all]

Each trial makes 1,675 synthetic runs of five models, lets a faulty judge label them, audits a sample stratified by
model, and corrects the rate of all runs and of the one model that the judge treats worst. `partly_judged.py` adds
the cells in which a budget stopped the judge. Exits 1 on a missed target.
"""

import itertools
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import partly_judged

from pitfalls.stats.corrected import Split
from pitfalls.stats.intervals import wilson

TRIALS = 1000
MODELS = 5
RUNS_A_MODEL = 335
RATES = (0.02, 0.05, 0.10, 0.25, 0.50, 0.75)
ACCURACIES = (0.70, 0.85, 0.95, 0.98)
AUDITED = (50, 100, 150, 300)
# The judge's chance of a miss and of a false alarm, for each model, before scaling to its accuracy.
ERRORS = {
    "even": ([1] * 5, [1] * 5),
    "misses": ([4] * 5, [1] * 5),
    "false alarms": ([1] * 5, [4] * 5),
    "by model": ([8, 4, 2, 1, 0.5], [0.5, 1, 2, 3, 4]),
}
MOST_MISSED = 0.9
TARGET_COVERAGE = 0.92
TARGET_WORTH = 450  # runs that people would have to label for as narrow an interval


class Cell(NamedTuple):
    """One setting that is tried."""

    rate: float  # of the pitfall, in truth
    accuracy: float  # the judge's
    errors: str  # a key of ERRORS
    audited: int  # runs


def error_rates(cell):
    """Each model's chance of a miss and of a false alarm, scaled so that the judge has the cell's accuracy."""
    miss_weights, alarm_weights = np.array(ERRORS[cell.errors], dtype=float)
    all_errors = 1 - cell.accuracy
    mean_weight = (cell.rate * miss_weights + (1 - cell.rate) * alarm_weights).mean()
    miss = np.minimum(miss_weights * all_errors / mean_weight, MOST_MISSED)
    left_for_alarms = all_errors - cell.rate * miss.mean()
    alarm = alarm_weights * left_for_alarms / ((1 - cell.rate) * alarm_weights.mean())
    return miss, alarm


def simulate(random, cell):
    """Counts by trial, model, truth and the judge's verdict: of all runs, and of the audited ones."""
    miss, alarm = error_rates(cell)
    present, absent = cell.rate, 1 - cell.rate
    chances = np.stack([absent * (1 - alarm), absent * alarm, present * miss, present * (1 - miss)], axis=-1)

    def draw(runs):
        counts = random.multinomial(runs, chances, (TRIALS, MODELS))
        return counts.reshape(TRIALS, MODELS, 2, 2).astype(float)

    audited_a_model = cell.audited // MODELS
    audited = draw(audited_a_model)
    others = draw(RUNS_A_MODEL - audited_a_model)
    return audited + others, audited


def measure(all_runs, audited, rate):
    """How often each interval holds the rate. The counts are by trial, truth and the judge's verdict."""
    by_verdict = all_runs.sum(axis=1)
    corrected = Split(machine=by_verdict, audited=audited.sum(axis=1), present=audited[:, 1]).interval()
    raw = wilson(by_verdict[:, 1], by_verdict.sum(axis=1))
    return {
        "corrected": np.mean((corrected.low <= rate) & (rate <= corrected.high)),
        "raw": np.mean((raw.low <= rate) & (rate <= raw.high)),
        "width": np.mean(corrected.high - corrected.low),
    }


def coverage_table():
    random = np.random.default_rng(0)
    rows = []
    for settings in itertools.product(RATES, ACCURACIES, ERRORS, AUDITED):
        cell = Cell(*settings)
        all_runs, audited = simulate(random, cell)
        of_all_models = measure(all_runs.sum(axis=1), audited.sum(axis=1), cell.rate)
        of_first_model = measure(all_runs[:, 0], audited[:, 0], cell.rate)
        rows.append({"group": "all runs", **cell._asdict(), **of_all_models})
        rows.append({"group": "one model", **cell._asdict(), **of_first_model})
    return pd.DataFrame(rows)


def partly_judged_table():
    random = np.random.default_rng(0)
    rows = [cell._asdict() | partly_judged.measure(random, cell, TRIALS) for cell in partly_judged.cells()]
    return pd.DataFrame(rows)


def runs_for_width(width):
    """The most runs whose Wilson interval, at a rate of 50%, is still this wide."""
    sizes = np.arange(1, MODELS * RUNS_A_MODEL)
    low, high = wilson(sizes / 2, sizes)
    return sizes[high - low >= width].max()


def main():
    table = coverage_table()
    stopped = partly_judged_table()
    if "--all" in sys.argv:
        print(table.round(3).to_string(index=False), end="\n\n")
        print(stopped.round(3).to_string(index=False), end="\n\n")
    print(f"Coverage in {len(table)} cells of {TRIALS} trials")
    summary = table.groupby(["group", "rate"])[["corrected", "raw"]].agg(["min", "median"])
    print(summary.round(3).to_string())
    print(f"\nWith a stopped judge, in {len(stopped)} cells")
    summary = stopped.groupby(["others", "judged"])[["corrected", "width"]].agg(["min", "median"])
    print(summary.round(3).to_string())

    lowest_coverage = min(table["corrected"].min(), stopped["corrected"].min())
    typical = table.query("group == 'all runs' and rate == 0.5 and accuracy == 0.95 and audited == 150")
    width = typical["width"].max()
    worth = runs_for_width(width)
    print(f"\nLowest coverage: {lowest_coverage:.1%} (target {TARGET_COVERAGE:.0%})")
    print(
        f"Judge 95% right, rate 50%, 150 audited: ±{100 * width / 2:.1f} points, "
        f"as from {worth} runs (target {TARGET_WORTH})"
    )
    missed_a_target = lowest_coverage < TARGET_COVERAGE or worth < TARGET_WORTH
    return int(missed_a_target)


if __name__ == "__main__":
    sys.exit(main())
