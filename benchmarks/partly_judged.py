"""The cells of `corrected_coverage.py` in which a budget stopped the judge.

The judge has read a random part of the runs. The rest have the verdicts of poorer rules, of another judge, or none.
These trials go through the whole of `stats.vouching`, with its weights and its choice of sources.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from pitfalls.stats.vouching import corrected_rates

STRATUM_SIZES = (800, 400, 300, 125, 50)
STRATUM_ODDS = np.array([0.6, 1, 2, 1, 3])  # how much likelier the pitfall is in each
RATES = (0.02, 0.10, 0.25, 0.50, 0.75)
JUDGED_SHARES = (0.02, 0.15, 0.60, 0.95)
AUDITED = (30, 150)
# For each source of the other runs' verdicts, its chances of a miss and of a false alarm. None gives no verdict.
OTHERS = {"rules that miss": (0.5, 0.02), "a judge with false alarms": (0.05, 0.3), "unlabelled": None}
JUDGE_ERRORS = (0.1, 0.05)


class Cell(NamedTuple):
    rate: float  # in a stratum with odds of 1
    judged: float  # the share of the runs that the judge read
    others: str  # a key of OTHERS
    audited: int  # runs


def cells():
    return [Cell(*settings) for settings in itertools.product(RATES, JUDGED_SHARES, OTHERS, AUDITED)]


def measure(random, cell, trials):
    """How often the corrected interval holds the rate of all runs, and how wide it is."""
    stratum = np.repeat(np.arange(len(STRATUM_SIZES)), STRATUM_SIZES)
    odds = STRATUM_ODDS[stratum] * cell.rate / (1 - cell.rate)
    chance = odds / (1 + odds)
    shape = (trials, len(stratum))
    truth = random.random(shape) < chance
    judged = random.random(shape) < cell.judged
    has_others = OTHERS[cell.others] is not None
    by_others = verdicts(random, truth, *OTHERS[cell.others]) if has_others else False
    said = np.where(judged, verdicts(random, truth, *JUDGE_ERRORS), by_others)

    # As `audit` does, this draws from the judged runs if there are enough. A trial stands in for a pitfall.
    too_few_judged = judged.sum(-1, keepdims=True) < cell.audited
    turn = random.random(shape) + ~(judged | too_few_judged)
    trial = np.repeat(np.arange(trials), cell.audited)
    run = np.argpartition(turn, cell.audited)[:, : cell.audited].ravel()
    audit = pd.DataFrame(
        {
            "pitfall": trial,
            "stratum": stratum[run],
            "source": np.where(judged[trial, run], "judge", "others"),
            "machine_present": said[trial, run],
            "found": truth[trial, run].astype(float),
        }
    )
    machine = pd.concat(
        [
            counts(judged, said).assign(source="judge", has_verdict=True),
            counts(~judged, said).assign(source="others", has_verdict=has_others),
        ]
    )
    machine = machine.assign(design_effect=1.0, in_raw_rate=machine["runs"] * machine["has_verdict"])
    table = corrected_rates(machine[machine["runs"] > 0], audit, ["pitfall"])
    low, high = table["corrected_low"], table["corrected_high"]
    return {"corrected": np.mean((low <= chance.mean()) & (chance.mean() <= high)), "width": np.mean(high - low)}


def verdicts(random, truth, miss, alarm):
    return truth ^ (random.random(truth.shape) < np.where(truth, miss, alarm))


def counts(is_of_source, said):
    """One source's runs, and those that it called present, by trial and stratum."""
    starts = np.cumsum([0, *STRATUM_SIZES[:-1]])
    runs = np.add.reduceat(is_of_source, starts, axis=1, dtype=int)
    present = np.add.reduceat(is_of_source & said, starts, axis=1, dtype=int)
    trial, stratum = np.indices(runs.shape)
    columns = {"pitfall": trial, "stratum": stratum, "runs": runs, "present": present}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})
