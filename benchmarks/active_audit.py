"""Would an audit gain from drawing more of the runs on which the judge is unsure (Zrnic and Candès, 2024)?

    python benchmarks/active_audit.py

A reviewer reads a whole run, so one chance of being drawn has to serve all of its pitfalls. Each trial draws about 150
of 1,675 synthetic runs, evenly and with chances that follow the judge's doubt, and corrects the same pitfall from both.
The judge's doubts about one run's pitfalls are independent. Widths and errors are in percentage points.
"""

import itertools

import numpy as np
import pandas as pd

from pitfalls.stats.corrected import correct

TRIALS = 1000
RUNS = 1675
AUDITED = 150
RATE = 0.5
UNSURE = 0.2  # the share of verdicts on which the judge is unsure
ERRORS = 0.1  # the share that it gets wrong
PITFALLS = (1, 7)  # that the judge is asked of each run; seven need reading
ERRORS_WHEN_UNSURE = (0.2, 0.6, 0.9)  # the share of its errors that fall on unsure verdicts; 0.2 is chance
EVEN_SHARE = 0.3  # of each chance that stays even, as the paper advises, so that no weight grows large
ASSUMED = 0.6  # the value of ERRORS_WHEN_UNSURE that the chances are made for


def error_chances(unsure, when_unsure):
    return ERRORS * np.where(unsure, when_unsure / UNSURE, (1 - when_unsure) / (1 - UNSURE))


def corrected(random, chances, truth, said, is_apart):
    """A row a trial. The verdicts marked in `is_apart` are corrected apart from the others."""
    trial, run = np.nonzero(random.random(truth.shape) < chances)
    audit = pd.DataFrame(
        {
            "trial": trial,
            "source": is_apart[trial, run],
            "chance": chances[trial, run],
            "machine_present": said[trial, run],
            "found": truth[trial, run].astype(float),
        }
    )
    sources = []
    for source in np.unique(is_apart):
        own = is_apart == source
        counts = {"runs": own.sum(-1), "present": (own & said).sum(-1), "design_effect": 1.0}
        sources.append(pd.DataFrame({"trial": np.arange(TRIALS), "source": source, **counts}))
    return correct(pd.concat(sources), audit, ["trial"])


def compare_draws(random, pitfalls, when_unsure):
    unsure_of_each = random.random((pitfalls, TRIALS, RUNS)) < UNSURE
    unsure = unsure_of_each[0]
    truth = random.random(unsure.shape) < RATE
    said = truth ^ (random.random(unsure.shape) < error_chances(unsure, when_unsure))

    even = np.full(unsure.shape, AUDITED / RUNS)
    doubt = np.sqrt(error_chances(unsure_of_each, ASSUMED).mean(0))
    active = even * (EVEN_SHARE + (1 - EVEN_SHARE) * doubt / doubt.mean())
    nothing_apart = np.zeros_like(unsure)
    designs = {
        "even": (even, nothing_apart),
        "even, unsure apart": (even, unsure),
        "active": (active, nothing_apart),
        "active, unsure apart": (active, unsure),
    }
    for name, (chances, is_apart) in designs.items():
        table = corrected(random, chances, truth, said, is_apart)
        low, high = table["corrected_low"], table["corrected_high"]
        yield {
            "pitfalls": pitfalls,
            "errors when unsure": when_unsure,
            "draw": name,
            "half width": 100 * np.mean(high - low) / 2,
            "rms error": 100 * np.sqrt(np.mean((table["corrected"] - RATE) ** 2)),
            "coverage": np.mean((low <= RATE) & (high >= RATE)),
        }


def main():
    random = np.random.default_rng(0)
    settings = itertools.product(PITFALLS, ERRORS_WHEN_UNSURE)
    rows = [row for setting in settings for row in compare_draws(random, *setting)]
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
