"""How two sides differ on the cases that they share, or on their own: the tables of `pitfalls compare`."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from pitfalls.stats.intervals import Floats
from pitfalls.stats.paired import ALPHA, holm, paired
from pitfalls.stats.pairing import Pairing
from pitfalls.stats.unpaired import unpaired
from pitfalls.taxonomy.pitfall import Pitfall

AMOUNTS = ("steps", "duration", "tokens")  # the measures that are not shares


def measures_of(catalogue: Sequence[Pitfall]) -> list[str]:
    return ["accuracy", *(pitfall.id for pitfall in catalogue), *AMOUNTS]


def compare(pairing: Pairing, measures: Sequence[str]) -> pd.DataFrame:
    """A row a measure. Columns: measure pairs a b difference ci_low ci_high p p_adjusted change cases_a cases_b test.

    `difference` is b − a, and `p_adjusted` has Holm's correction across the measures. `change` is "better" or "worse"
    for side b where `p_adjusted` is below 0.05, and empty otherwise. More accuracy is better; more of anything else
    is worse.
    """
    rows = []
    for measure in measures:
        cases = pairing.cases(_column(measure))
        figures = paired(cases.a, cases.b, shares=measure not in AMOUNTS)
        rows.append({"measure": measure, **asdict(figures)})
    table = pd.DataFrame(rows)
    return _with_change(table, holm(table.p)).assign(cases_a=table.pairs, cases_b=table.pairs, test="paired")


def compare_unpaired(a: pd.DataFrame, b: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """The same table for two measured runs tables, each with all its own cases."""
    columns = list(map(_column, measures))
    means_a = a.groupby("case_id")[columns].mean()
    means_b = b.groupby("case_id")[columns].mean()
    rows = []
    for measure, column in zip(measures, columns, strict=True):
        figures = unpaired(means_a[column], means_b[column], shares=measure not in AMOUNTS)
        rows.append({"measure": measure, **asdict(figures)})
    table = pd.DataFrame(rows)

    # A measure that is the same in every case could show nothing, so it is no test to correct for (Tarone, 1990).
    varies = (pd.concat([means_a, means_b]).nunique() > 1).to_numpy()
    table = _with_change(table, np.where(varies, holm(table.p.where(varies)), table.p))
    return table.assign(cases_a=means_a.count().to_numpy(), cases_b=means_b.count().to_numpy(), test="unpaired")


def _column(measure: str) -> str:
    return measure if measure in ("accuracy", *AMOUNTS) else f"has_{measure}"


def _with_change(table: pd.DataFrame, p_adjusted: Floats) -> pd.DataFrame:
    table = table.assign(p_adjusted=p_adjusted)
    rose = table.difference > 0
    more_is_better = table.measure == "accuracy"
    direction = np.where(rose == more_is_better, "better", "worse")
    table["change"] = np.where(table.p_adjusted < ALPHA, direction, "")
    return table


def changed_cases(pairing: Pairing) -> pd.DataFrame:
    """The cases whose accuracy moved, broken ones first. Columns: case_id change ("fixed" or "broken") a b."""
    cases = pairing.cases("accuracy").reset_index()
    cases = cases[~np.isclose(cases.a, cases.b)]
    cases.insert(1, "change", np.where(cases.b > cases.a, "fixed", "broken"))
    return cases.sort_values(["change", "case_id"], ignore_index=True)
