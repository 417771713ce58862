"""What the Overview opens with, as facts from its tables. `overview/finding.html` puts them into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pitfalls.app.results.rate_tables import RatesAndScores
from pitfalls.taxonomy.pitfall import Pitfall


@dataclass(frozen=True, slots=True)
class Tally:
    """In how many runs, of how many."""

    pitfall: Pitfall | None  # None stands for none of the pitfalls
    runs: int
    among: int


@dataclass(frozen=True, slots=True)
class MainFinding:
    scores: Mapping[Any, Any]  # the row of all the runs
    decided: list[Tally]  # among the failed runs that were read for their decisive step, the most first
    leaders: list[Tally]  # the pitfalls that decided the most runs; without any, those with the highest rate
    leaders_decide: bool  # which of the two
    without_a_rate: int  # pitfalls that wait for the judge or a reviewer
    verdicts: int  # that enter a rate
    verified: int  # of those, the ones that people gave
    audited: int  # runs that were reviewed blind


def main_finding(tables: RatesAndScores, catalogue: Sequence[Pitfall]) -> MainFinding:
    """`tables` are of all the chosen runs together."""
    rates = tables.rates
    pitfalls = {pitfall.id: pitfall for pitfall in catalogue}
    rows = rates.to_dict("records")
    read = int(rates["decisive_read"].max())
    deciding = [Tally(pitfalls[row["pitfall"]], row["decisive"], read) for row in rows if row["decisive"]]
    present = [Tally(pitfalls[row["pitfall"]], row["present"], row["assessed"]) for row in rows if row["present"]]

    decided = sorted(deciding, key=lambda tally: -tally.runs)
    if by_none := read - int(rates["decisive"].sum()):
        decided.append(Tally(None, by_none, read))
    return MainFinding(
        scores=tables.scores.to_dict("records")[0],
        decided=decided,
        leaders=_highest(deciding or present),
        leaders_decide=bool(deciding),
        without_a_rate=int(((rates["assessed"] == 0) & (rates["unlabelled"] > 0)).sum()),
        verdicts=int(rates["assessed"].sum()),
        verified=int(rates["by_human"].sum()),
        audited=int(rates["audited"].max()) if "audited" in rates else 0,
    )


def _highest(tallies: Sequence[Tally]) -> list[Tally]:
    most = max((tally.runs / tally.among for tally in tallies), default=0)
    return [tally for tally in tallies if tally.runs / tally.among == most]
