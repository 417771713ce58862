"""How often `compare`, "model or framework?", `gate` and `evolve` are right, in seeded studies whose truth is known.

    python benchmarks/simulations.py [STUDIES]

A study has 335 synthetic cases. Each case has a difficulty for each measure, shared by all its runs: a normal
shift on the probit scale that makes up 40% of the variance, or none of it where cases are "alike".
"""

import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pitfalls.stats.attribution import attribute
from pitfalls.stats.comparison import compare, compare_unpaired, measures_of
from pitfalls.stats.gate import MARGIN, Decision, Result, gate, level_of_use
from pitfalls.stats.pairing import pair_runs
from pitfalls.stats.split import Split
from pitfalls.taxonomy.catalogue import PITFALLS

CASES = np.array([f"synthetic/{number}" for number in range(335)])
# The mean of each measure, unless a scenario sets another.
RATES = {"accuracy": 0.15} | {f"has_{pitfall.id}": pitfall.paper_rate or 0.2 for pitfall in PITFALLS}
AMOUNTS = {"steps": 11, "duration": 200, "tokens": 90_000, "cost": 0.3}
AMOUNT_SPREAD = 0.6  # amounts are log-normal, with this standard deviation of the logarithm
RESEMBLANCE = 0.4  # the share of the variance that a case's difficulty makes up
PLANTED_DROP = 0.15
MEASURES = measures_of(PITFALLS)


class Study:
    """The cases with their difficulties, from which any number of sides can be drawn."""

    def __init__(self, seed, resemblance=RESEMBLANCE):
        self.random = np.random.default_rng(seed)
        self.resemblance = resemblance
        self.difficulty = {measure: self.random.normal(size=len(CASES)) for measure in RATES | AMOUNTS}

    def runs(self, samples=1, model="m", **rates):
        """A measured runs table. A rate is one number, or one for each case."""
        table = {"case_id": np.tile(CASES, samples), "model": model, "config": "c"}
        for measure, mean in (RATES | AMOUNTS | rates).items():
            luck = self.random.normal(size=(samples, len(CASES)))
            draw = self.resemblance**0.5 * self.difficulty[measure] + (1 - self.resemblance) ** 0.5 * luck
            values = mean * np.exp(AMOUNT_SPREAD * draw) if measure in AMOUNTS else draw < ndtri(mean)
            table[measure] = values.ravel().astype(float)
        table["steps"] = np.ceil(table["steps"])
        return pd.DataFrame(table)


def false_finding(seed, samples_a, samples_b):
    """Whether `compare` finds any difference between two sides that have none."""
    study = Study(seed)
    pairing = pair_runs(study.runs(samples_a), study.runs(samples_b), "model")
    table = compare(pairing, MEASURES)
    return "found" if any(table.change) else "none"


def unpaired_alarm(seed, cases_a, cases_b, measures, samples=1):
    """Whether `compare` finds any difference between two sides that have none, and share no case."""
    runs = Study(seed).runs(samples, accuracy=0.5)
    a = runs[runs.case_id.isin(CASES[:cases_a])]
    b = runs[runs.case_id.isin(CASES[cases_a : cases_a + cases_b])]
    return "found" if any(compare_unpaired(a, b, measures).change) else "none"


def unpaired_gain(seed, measures):
    """Whether `compare` finds a rise in accuracy from 31% to 73%, with 32 incidents on each side."""
    study = Study(seed)
    table = compare_unpaired(study.runs(accuracy=0.31)[:32], study.runs(accuracy=0.73)[32:64], measures)
    return "found" if table.change[0] == "better" else "missed"


def planted_drop(seed, measure, rate, resemblance):
    """Whether `compare` finds that one measure fell from `rate`."""
    study = Study(seed, resemblance)
    column = measure if measure == "accuracy" else f"has_{measure}"
    before = study.runs(**{column: rate})
    after = study.runs(**{column: rate - PLANTED_DROP})
    table = compare(pair_runs(before, after, "model"), MEASURES)
    row = table.set_index("measure").loc[measure]
    return "found" if row.change and row.difference < 0 else "missed"


def alike_models(seed):
    """Whether any pitfall is put down to the model, among five models that are alike and each ran 80% of the cases."""
    study = Study(seed)
    runs = [study.runs(model=model).sample(frac=0.8, random_state=study.random) for model in "abcde"]
    findings = attribute(pd.concat(runs), PITFALLS).findings
    return "found" if findings.finding.isin(["model", "both"]).any() else "none"


def gated(seed, rate, mining, held_out, resemblance=RESEMBLANCE, mining_share=None):
    """The gate's decision on a change that moves accuracy from `rate`, by `mining` and `held_out` on the two sides."""
    study = Study(seed, resemblance)
    split = Split(seed) if mining_share is None else Split(seed, mining_share)
    mined = [split.mines(case) for case in CASES]
    before = study.runs(accuracy=rate)
    after = study.runs(accuracy=rate + np.where(mined, mining, held_out))
    return gate(pair_runs(before, after, "model"), split).decision.value


def evolved(seed, effect, margin=MARGIN, level=level_of_use, rounds=5):
    """Whether `evolve` promotes any of five changes with this effect, all held against the same runs from 30% right.

    With a margin of 1 the held-out side stops nothing, which is the worst case.
    """
    study = Study(seed)
    before = study.runs(accuracy=0.3)
    held_out_uses = 0
    for number in range(1, rounds + 1):
        pairing = pair_runs(before, study.runs(accuracy=0.3 + effect), "model")
        found = gate(pairing, Split(seed), margin, levels=(level(number), level(held_out_uses + 1)))
        held_out_uses += found.gain.result is Result.PASSED
        if found.decision is Decision.ACCEPT:
            return "promoted"
    return "none promoted"


def scenarios():
    """By name, functions from a seed to how that study came out."""
    named = {}
    for samples_a, samples_b in ((1, 1), (3, 3), (1, 3)):
        name = f"compare, no difference, {samples_a} and {samples_b} samples"
        named[name] = partial(false_finding, samples_a=samples_a, samples_b=samples_b)
    for watched, measures in {"all measures": MEASURES, "accuracy": ["accuracy"], "duration": ["duration"]}.items():
        for cases_a, cases_b, samples in ((8, 8, 1), (32, 32, 1), (10, 100, 1), (150, 150, 1), (32, 32, 3)):
            name = f"unpaired, no difference, {cases_a} and {cases_b} × {samples}, {watched}"
            named[name] = partial(unpaired_alarm, cases_a=cases_a, cases_b=cases_b, measures=measures, samples=samples)
    named["unpaired, 31% to 73%, all measures"] = partial(unpaired_gain, measures=MEASURES)
    named["unpaired, 31% to 73%, accuracy"] = partial(unpaired_gain, measures=["accuracy"])
    accuracy_drops = partial(planted_drop, measure="accuracy", rate=0.3)
    pitfall_drops = partial(planted_drop, measure=PITFALLS[0].id, rate=0.575)
    named["compare, accuracy drops from 30%"] = partial(accuracy_drops, resemblance=RESEMBLANCE)
    named["compare, a pitfall drops from 57.5%"] = partial(pitfall_drops, resemblance=RESEMBLANCE)
    named["compare, a pitfall drops from 57.5%, cases alike"] = partial(pitfall_drops, resemblance=0.0)
    named["model or framework, five alike models"] = alike_models

    for rate in (0.1, 0.3):
        start = f"gate, from {rate:.0%}"
        named[f"{start}, +15 everywhere"] = partial(gated, rate=rate, mining=0.15, held_out=0.15)
        named[f"{start}, no effect"] = partial(gated, rate=rate, mining=0, held_out=0)
        named[f"{start}, +15 mining, -10 held out"] = partial(gated, rate=rate, mining=0.15, held_out=-0.1)
        named[f"{start}, +15 mining, 0 held out"] = partial(gated, rate=rate, mining=0.15, held_out=0)
    real_gain = partial(gated, rate=0.3, mining=0.15, held_out=0.15)
    named["gate, from 30%, +15 everywhere, cases alike"] = partial(real_gain, resemblance=0.0)
    for share in (0.5, 0.7):
        named[f"gate, from 30%, +15 everywhere, {share:.0%} mined"] = partial(real_gain, mining_share=share)
    named["evolve, five useless changes"] = partial(evolved, effect=0)
    named["evolve, five useless changes, any margin"] = partial(evolved, effect=0, margin=1)
    named["evolve, five useless changes, any margin, 5% each"] = partial(
        evolved, effect=0, margin=1, level=lambda _: 0.05
    )
    named["evolve, +15 in the first round"] = partial(evolved, effect=0.15, rounds=1)
    return named


def main():
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for name, simulate in scenarios().items():
        counts = Counter(simulate(seed) for seed in range(studies))
        shares = [f"{result} {count / studies:.1%}" for result, count in sorted(counts.items())]
        print(f"{name:<58} {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
