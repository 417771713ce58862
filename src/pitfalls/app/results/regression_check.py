"""The check for CI: whether side b got worse in what is watched, or cannot be compared at all. For `comparing.py`."""

import math
from collections.abc import Sequence
from enum import StrEnum

import pandas as pd

from pitfalls.app.results.sides import Side, Sides
from pitfalls.stats.comparison import AMOUNTS
from pitfalls.taxonomy.errors import PitfallsError

_LEAST_USABLE = 0.5  # the share of a side's runs that must have come to an end, or of a's scores that b must have


class Check(StrEnum):
    PASSED = ""
    REGRESSION = "regression"
    NOTHING_TO_COMPARE = "nothing to compare"


def checked(table: pd.DataFrame, sides: Sides, margins: Sequence[str], *, named: bool) -> tuple[list[Check], list[str]]:
    """The check of each row of a comparison, and what to say of them.

    `named` says that the user chose the rows. Then each must be comparable, and otherwise accuracy, if it is known.
    """
    if len(margins) not in (0, 1, len(table) if named else 1):
        raise PitfallsError("Give one margin for all the measures, or one for each in their order.")
    each_margin = list(margins) if len(margins) > 1 else [margins[0] if margins else "0"] * len(table)
    why_not = _crashed(sides.a) or _crashed(sides.b)
    if table["p"].isna().all():
        why_not = why_not or "No measure is known on both sides."

    checks = []
    notes = [why_not] if why_not else []
    for row, margin in zip(table.to_dict("records"), each_margin, strict=True):
        allowed = _allowed(margin, row["measure"], row["a"])
        lack = _lacking_scores(sides) if row["measure"] == "accuracy" else ""
        if named and math.isnan(row["p"]):
            lack = lack or f"The sides cannot be compared in {row['measure']}."
        if why_not or lack:
            checks.append(Check.NOTHING_TO_COMPARE)
            notes += [] if why_not else [lack]
        elif row["change"] != "worse":
            checks.append(Check.PASSED)
        elif abs(row["difference"]) > allowed:
            checks.append(Check.REGRESSION)
        else:
            checks.append(Check.PASSED)
            notes.append(f"Worse, but within the margin of {margin}: {row['measure']}.")
    return checks, notes


def _allowed(margin: str, measure: str, before: float) -> float:
    """In the measure's own units. A share's margin is in points, and an amount's may be a percentage of side a's."""
    text = margin.strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise PitfallsError(f'The margin "{margin}" is not a number from 0 up, such as 5 or 10%.')
    if measure not in AMOUNTS:
        return number / 100
    return number / 100 * before if text.endswith("%") else number


def _crashed(side: Side) -> str:
    cut_off = int(side.runs["cut_off"].sum())
    if cut_off <= (1 - _LEAST_USABLE) * len(side.runs):
        return ""
    return f"Of the {len(side.runs):,} runs of {side.name}, {cut_off:,} are unfinished or ended by the model's API."


def _lacking_scores(sides: Sides) -> str:
    """Accuracy that rests on few of one side's runs proves nothing, and none at all still less."""
    fewer, more = sorted((sides.a, sides.b), key=lambda side: side.runs["accuracy"].notna().mean())
    scored = fewer.runs["accuracy"].notna()
    if scored.mean() >= _LEAST_USABLE * more.runs["accuracy"].notna().mean():
        return ""
    return f"Only {scored.sum():,} of the {len(scored):,} runs of {fewer.name} have a score."
