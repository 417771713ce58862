"""Figures as people read them: names for ids, each figure beside its interval, and a row as a sentence.

Commands, pages, charts and the report all word their figures here. Nothing in this module reads the store.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pitfalls.app.results.table_notes import notes_of, with_notes
from pitfalls.runs_db.grouping import groups
from pitfalls.stats.paired import ALPHA
from pitfalls.taxonomy.pitfall import Pitfall

UNKNOWN = "–"

_AMOUNT_FORMS = {"steps": ".1f", "duration": ",.1f", "tokens": ",.0f", "cost": ".4f"}  # other measures are shares
_Row = Mapping[Any, Any]


def without_inapplicable(rates: pd.DataFrame) -> pd.DataFrame:
    """A table of rates without the pitfalls that none of its runs can have, which a note names. For people's eyes."""
    totals = rates.groupby("pitfall", sort=False)[["runs", "not_assessable"]].sum()
    inapplicable = list(totals.index[totals["not_assessable"] == totals["runs"]])
    if len(inapplicable) in (0, len(totals)):
        return rates
    kept = rates[~rates["pitfall"].isin(inapplicable)].reset_index(drop=True)
    note = f"Left out, since none of these runs has what it takes to assess them: {', '.join(inapplicable)}."
    return with_notes(kept, [*notes_of(rates), note])


def rates_table(rates: pd.DataFrame, by: str, catalogue: Sequence[Pitfall]) -> pd.DataFrame:
    """Corrected rates for reading. The audit's columns are left out when nothing was audited."""
    columns = {name.capitalize(): rates[name] for name in groups(by)}
    columns["Pitfall"] = _pitfall_names(rates, catalogue)
    columns["Assessed"] = rates["assessed"]
    columns["Raw rate"] = ranged(rates, "rate", "ci_low", "ci_high")
    if rates["rule_only"].any():
        columns["Proved, outside the rate"] = rates["rule_only"]
    if cases_differ(rates):
        columns["On shared cases"] = _formatted(rates["shared_rate"], ".1%")
    if rates["audited"].any():
        columns["Corrected rate"] = ranged(rates, "corrected", "corrected_low", "corrected_high")
        columns["Audited"] = rates["audited"]
        columns["Note"] = rates["corrected_note"]
    return pd.DataFrame(columns)


def cases_differ(table: pd.DataFrame) -> bool:
    """Whether the groups of a table of rates or scores rest on other runs than those of the cases that they share."""
    count = "assessed" if "assessed" in table else "scored"
    return f"shared_{count}" in table and bool((table[f"shared_{count}"] != table[count]).any())


def agreement_table(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> pd.DataFrame:
    """The table of `agreement` for reading."""
    return pd.DataFrame(
        {
            "Pitfall": _pitfall_names(table, catalogue),
            "Runs": table["n"],
            "Agreement": _formatted(table["agreement"], ".0%"),
            "Kappa (95% interval)": ranged(table, "kappa", "kappa_low", "kappa_high", ".2f"),
            "Precision": _formatted(table["precision"], ".0%"),
            "Recall": _formatted(table["recall"], ".0%"),
            "Both present": table["both_present"],
            "Only A": table["only_a"],
            "Only B": table["only_b"],
            "Both absent": table["both_absent"],
        }
    )


def audit_plan_table(plan: pd.DataFrame) -> pd.DataFrame:
    """The table of `plan_audit` for reading."""
    headings = {"judge_95": "Judge 95% right", "judge_85": "Judge 85% right", "no_judge": "No judge"}
    widths = {heading: "±" + _formatted(100 * plan[name], ".1f") + " points" for name, heading in headings.items()}
    return pd.DataFrame({"Audited runs": plan["runs"], **widths})


def ranged(table: pd.DataFrame, value: str, low: str, high: str, form: str = ".1%") -> "pd.Series[str]":
    """Three columns as one, such as "41.2% (35.0% to 47.6%)", with a dash where the value is not known."""
    interval = _formatted(table[low], form) + " to " + _formatted(table[high], form)
    text = _formatted(table[value], form) + " (" + interval + ")"
    return text.where(table[value].notna(), UNKNOWN)


def measure_names(catalogue: Sequence[Pitfall]) -> dict[str, str]:
    """What the measures of a comparison are called, by their ids."""
    pitfalls = {pitfall.id: pitfall.name for pitfall in catalogue}
    return {"accuracy": "Fully right answers", **pitfalls, "steps": "Steps", "duration": "Seconds", "tokens": "Tokens"}


def is_share(measure: str) -> bool:
    """Whether a comparison's measure is a share of runs, and not an amount such as tokens."""
    return measure not in _AMOUNT_FORMS


def measure_text(measure: str, value: float) -> str:
    """A value of a comparison's measure, or a difference in it."""
    if pd.isna(value):
        return UNKNOWN
    form = _AMOUNT_FORMS.get(measure, ".1%")
    return format(value, f"z{form}")  # z: no minus sign before a zero


def rests_on(row: _Row) -> list[str]:
    """What a row of rates rests on, in a few lines."""
    left_out = f"{row['unlabelled']:,} unlabelled, {row['not_assessable']:,} not assessable"
    if row["rule_only"]:
        left_out += f"; rules proved it in {row['rule_only']:,} of the unlabelled"
    if not row["assessed"]:
        return [left_out]
    return [
        f"{row['rate']:.1%} (95% interval {row['ci_low']:.1%} to {row['ci_high']:.1%})",
        f"{row['present']:,} of {row['assessed']:,} assessed runs, in {row['cases']:,} cases",
        f"Verdicts: {row['by_rule']:,} by rules, {row['by_judge']:,} by the judge, {row['by_human']:,} by people",
        left_out,
    ]


def on_shared_cases(row: _Row, count: str, figure: str) -> list[str]:
    """A line with a row's figure on the cases that all groups have, if those are not all of its own."""
    runs = row.get(f"shared_{count}", row[count])
    if runs == row[count]:
        return []
    if not runs:
        return ["No run on the cases that all groups have"]
    return [f"{row[f'shared_{figure}']:.1%} of the {runs:,} runs on the cases that all groups have"]


def against_guessing(row: "pd.Series[Any]") -> str:
    """A row of `baseline` as a sentence."""
    if not row.p < ALPHA:
        verdict = "is not shown to beat"
    elif row.difference < 0:
        verdict = "does worse than"
    else:
        verdict = "beats"
    agent = f"{round(row.agent_right, 1):g}/{row.cases}"
    guesser = f"{row.guesser_right}/{row.cases}"
    return f"The agent ({agent}) {verdict} the guesser ({guesser}): p = {row.p:.2g}."


def finding_meaning(finding: str, level: float) -> str:
    """What a finding of the view "models" says, and what to do about it."""
    meanings = {
        "model": "The rate differs between models on the same cases. Try another model.",
        "framework": f"Every model has it in over {level:.0%} of runs. Change the framework.",
        "both": f"Models differ, yet all have it in over {level:.0%} of runs. Another model helps only in part.",
        "neither": f"No difference shows, and every model has it in under {level:.0%} of runs.",
        "too_little_data": "Too few cases have verdicts for two models to show a difference, or which side of "
        f"{level:.0%} the rate is on.",
    }
    return meanings[finding]


def link_with_failure(row: _Row) -> str:
    """A row of the view "outcomes" in a few words."""
    if row["uses_truth"]:
        return "tied to failure by definition"
    if pd.isna(row["difference"]):
        return "nothing to compare with"
    if row["ci_low"] > 0:
        return "commoner in failed runs"
    if row["ci_high"] < 0:
        return "commoner in right runs"
    return "no clear link with failure"


def _formatted(values: "pd.Series[float]", form: str) -> "pd.Series[str]":
    texts = values.map(lambda value: format(value, form))
    return texts.astype(str).where(values.notna(), UNKNOWN)


def _pitfall_names(table: pd.DataFrame, catalogue: Sequence[Pitfall]) -> "pd.Series[str]":
    return table["pitfall"].map({pitfall.id: pitfall.name for pitfall in catalogue})
