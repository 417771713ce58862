"""Which runs the audited ones vouch for, and so the table of corrected rates with a note on each row.

An audited run vouches for the runs that the same source labelled, first of all for those of its own stratum.
`corrected.py` does the arithmetic.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pitfalls.stats.corrected import FEWEST_AUDITED, correct

UNCHECKED = "unchecked"  # begins the note of a row in which the audit has hardly met some source

_WORTH_A_NOTE = 0.05  # the share of a row's runs from which an unchecked source is named
_EXPECTED_IN_MISSED_STRATUM = 3  # a stratum with no audited run was missed, if its size would have earned it this many


def corrected_rates(machine: pd.DataFrame, audit: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """`keys` with `corrected corrected_low corrected_high audited corrected_note`. `keys` ends in "pitfall".

    `machine` counts all runs by `keys`, `stratum` and `source`, in the columns `runs present in_raw_rate has_verdict
    design_effect`. `audit` has a row for each audited run and pitfall, with those keys, `machine_present` and `found`.
    """
    keys = list(keys)
    audit = audit.assign(chance=_chances(machine, audit))
    sources = _sources(machine, audit, keys)
    counted = sources[sources["counted"]]
    table = correct(counted, audit, keys).set_index(keys)

    caveats = pd.DataFrame(
        {
            "unchecked": _unchecked_notes(counted, keys),
            "scope": _scope_notes(sources, keys),
            "pooled": _pooled_notes(machine.merge(counted[[*keys, "source"]]), audit, keys),
        }
    ).reindex(table.index)
    caveats = caveats[table["corrected"].notna() & caveats.notna().any(axis="columns")].fillna("")
    table.loc[caveats.index, "corrected_note"] = ["; ".join(filter(None, notes)) for notes in caveats.to_numpy()]
    return table.reset_index()


def _chances(machine: pd.DataFrame, audit: pd.DataFrame) -> "pd.Series[float]":
    """For each audited run, the audited share of the runs that have its source and stratum."""
    source = ["pitfall", "source"]
    cell = [*source, "stratum"]

    def runs_and_share(columns: list[str]) -> tuple["pd.Series[int]", "pd.Series[float]"]:
        runs = audit.join(machine.groupby(columns)["runs"].sum(), on=columns)["runs"]
        return runs, audit.groupby(columns)["stratum"].transform("size") / runs

    runs, share = runs_and_share(cell)
    _, share_of_source = runs_and_share(source)
    # A stratum too small to be sure of a run had the chance of the whole draw. Its one run also stands for the
    # strata like it that got none.
    is_lucky = (runs * share_of_source < 1) & np.isclose(runs * share, 1)
    return share.mask(is_lucky, share_of_source)


def _sources(machine: pd.DataFrame, audit: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A row for each source in each group and pitfall, with how many of its runs were `audited`.

    The runs without a machine's verdict are `counted` only where the audit has enough of them to stand alone.
    """
    each_source = [*keys, "source"]
    by_source = machine.groupby(each_source)
    sources = by_source[["runs", "present", "in_raw_rate"]].sum()
    sources = sources.join(by_source[["has_verdict", "design_effect"]].first())
    sources["audited"] = audit.groupby(each_source)["found"].count().reindex(sources.index, fill_value=0)

    audited_with_verdict = (sources["audited"] * sources["has_verdict"]).groupby(keys).transform("sum")
    stands_alone = (sources["audited"] >= FEWEST_AUDITED) | (sources["audited"] > audited_with_verdict)
    return sources.assign(counted=sources["has_verdict"] | stands_alone).reset_index()


def _unchecked_notes(sources: pd.DataFrame, keys: list[str]) -> "pd.Series[str]":
    """Where a source labelled many of the runs and few of the audited ones."""
    in_row = sources.groupby(keys)[["runs", "audited"]].transform("sum")
    sources = sources.assign(share=sources["runs"] / in_row["runs"])
    is_rare_in_audit = sources["audited"] / in_row["audited"] < sources["share"] / 2
    is_unchecked = is_rare_in_audit & (sources["audited"] < FEWEST_AUDITED) & (sources["share"] >= _WORTH_A_NOTE)

    rows = sources[is_unchecked].groupby(keys).agg(share=("share", "sum"), names=("source", ", ".join))
    notes = [f"{UNCHECKED}: {share:.0%} of the runs, labelled by {names}" for share, names in rows.to_numpy()]
    return pd.Series(notes, rows.index, dtype=str)


def _scope_notes(sources: pd.DataFrame, keys: list[str]) -> "pd.Series[str]":
    """Where the corrected rate speaks for other runs than the raw one: more of them, or not those that people added."""
    counted = sources["counted"]
    beyond_machine = counted & ~sources["has_verdict"]
    facts = sources[keys].assign(
        runs=sources["runs"] * counted,
        added=(sources["runs"] - sources["in_raw_rate"]) * beyond_machine,
        left_out=sources["in_raw_rate"] * ~counted,
    )
    rows = facts.groupby(keys).sum().query("added > 0 or left_out > 0")
    notes = [
        f"speaks for {runs:,} runs, {added:,} of them outside the raw rate"
        if added
        else f"speaks for {runs:,} runs, without {left_out:,} that only people labelled"
        for runs, added, left_out in rows.to_numpy()
    ]
    return pd.Series(notes, rows.index, dtype=str)


def _pooled_notes(machine: pd.DataFrame, audit: pd.DataFrame, keys: list[str]) -> "pd.Series[str]":
    """Where whole strata have no audited run, so that others stand in for them."""
    each_stratum = [*keys, "stratum"]
    strata = machine.groupby(each_stratum)[["runs"]].sum()
    strata["audited"] = audit.groupby(each_stratum).size().reindex(strata.index, fill_value=0)
    in_row = strata.groupby(keys).transform("sum")
    share = strata["runs"] / in_row["runs"]
    is_missed = (strata["audited"] == 0) & (share * in_row["audited"] >= _EXPECTED_IN_MISSED_STRATUM)
    missed = share[is_missed].groupby(keys).sum()
    notes = [f"pooled: {part:.0%} of the runs are of a kind with no audited run" for part in missed]
    return pd.Series(notes, missed.index, dtype=str)
