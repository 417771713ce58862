"""Adding what the audit makes of each rate to a table of rates. `results/rate_tables.py` calls this."""

import pandas as pd

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.grouping import groups
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.audit_counts import audit_findings, machine_counts, machine_sums_by_case
from pitfalls.stats.corrected import too_few
from pitfalls.stats.intervals import design_effect
from pitfalls.stats.vouching import UNCHECKED, corrected_rates

_FIGURES = ["corrected", "corrected_low", "corrected_high"]


def with_corrected(store: Store, rates: pd.DataFrame, by: str, filters: Filters) -> pd.DataFrame:
    """`rates`, made with the same `by` and `filters`, plus the columns of stats.vouching.corrected_rates."""
    keys = [*groups(by), "pitfall"]
    keys_as_text = dict.fromkeys(keys, str)
    table = rates[keys].astype(keys_as_text)
    with store.reading():
        audit = audit_findings(store, by, filters).astype(keys_as_text)
        if not audit.empty:
            machine = machine_counts(store, by, filters).astype(keys_as_text)
            by_case = machine_sums_by_case(store, by, filters).astype(keys_as_text)
            corrected = corrected_rates(_with_design_effect(machine, by_case, keys), audit, keys)
            table = table.merge(corrected, how="left", on=keys)

    table = table.reindex(columns=[*_FIGURES, "audited", "corrected_note"])
    table["audited"] = table["audited"].fillna(0).astype(int)
    table["corrected_note"] = table["corrected_note"].astype(str).fillna(too_few(0))
    return rates.assign(**{name: table[name].to_numpy() for name in table.columns})


def unchecked_note(rates: pd.DataFrame) -> list[str]:
    """What to do about rows whose interval is wide because the audit has hardly met one source's verdicts."""
    if not rates["corrected_note"].astype(str).str.startswith(UNCHECKED).any():
        return []
    return [
        "Audited runs vouch only for runs that the same source labelled. Rows marked unchecked hold others too, which "
        "widens their interval. Let the audited judge read those runs, or audit some of them."
    ]


def _with_design_effect(machine: pd.DataFrame, by_case: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    sums = {name: by_case[name] for name in by_case.columns.drop(keys)}
    effects = by_case[keys].assign(design_effect=design_effect(**sums))
    return machine.merge(effects, how="left", on=keys).fillna({"design_effect": 1})
