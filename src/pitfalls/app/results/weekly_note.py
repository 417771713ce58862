"""A period in a few lines of Markdown, to paste in chat. `Workbench.report` gives it for a file that ends in .md."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from textwrap import shorten

import pandas as pd

from pitfalls.app.judging.store_pitfalls import pitfall_names
from pitfalls.app.results import rate_tables
from pitfalls.app.results.comparing import compare_sides
from pitfalls.app.results.confounders import what_else_differs
from pitfalls.app.results.document_tables import markdown_text
from pitfalls.app.results.sides import sides_of_periods
from pitfalls.app.results.table_formats import printable
from pitfalls.app.results.table_notes import synthetic_note
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.label_rows import now
from pitfalls.runs_db.runs.run_queries import list_runs
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.provenance import review_backlog
from pitfalls.taxonomy.decisive import NO_PITFALL
from pitfalls.taxonomy.plurals import counted

_MOST_PITFALLS = 3
_MOST_RUNS = 3
_LONGEST_REASON = 160
_LONGEST_WARNING = 250
_LONGEST_NAME = 50


def weekly_note(store: Store, filters: Filters) -> str:
    """Accuracy and its change, what decided the failures, the runs to read, and what is waiting."""
    with store.reading():
        scores = rate_tables.scores(store, "", filters)
        paragraphs = [f"**Root cause analysis, {_period(filters)}**", *synthetic_note(scores)]
        if scores.empty:
            paragraphs.append("There were no runs.")
        else:
            failed = list_runs(store, replace(filters, outcome=("wrong", "partial")))
            names = pitfall_names(store)
            paragraphs.append(" ".join([*_accuracy(scores.iloc[0]), *_change(store, filters, scores.iloc[0])]))
            paragraphs += _deciding_pitfalls(store, filters, len(failed), names)
            paragraphs += _runs_to_read(failed, names)
        paragraphs += _waiting(store, filters)
    return "\n\n".join(paragraphs) + "\n"


def _period(filters: Filters) -> str:
    last = f"{filters.until or now():%Y-%m-%d}"
    return f"{filters.since:%Y-%m-%d} to {last}" if filters.since else f"up to {last}"


def _accuracy(row: "pd.Series[float]") -> Iterator[str]:
    if not row["scored"]:
        yield f"**Accuracy:** not known. None of the {counted(int(row['runs']), 'run')} is scored yet."
        return
    interval = f"95% interval {row['ci_low']:.0%} to {row['ci_high']:.0%}"
    yield f"**Accuracy:** {row['strict']:.0%}, {row['right']:,.0f} of {row['scored']:,.0f} scored runs ({interval})."
    if row["by_judge"]:
        yield f"A judge graded {row['by_judge']:,.0f} of them."


def _change(store: Store, filters: Filters, row: "pd.Series[float]") -> Iterator[str]:
    """Against the period of the same length before."""
    if not filters.since or not row["scored"]:
        return
    length = (filters.until or now()) - filters.since
    before = replace(filters, since=filters.since - length, until=filters.since - timedelta.resolution)
    earlier = rate_tables.scores(store, "", before)
    if earlier.empty or not earlier["scored"][0]:
        yield "The period before has no scored run."
        return
    strict, right, scored = earlier.loc[[0], ["strict", "right", "scored"]].to_numpy(float)[0]
    yield f"In the period before it was {strict:.0%} ({right:,.0f} of {scored:,.0f})."
    sides = sides_of_periods(store, before, filters)
    found = compare_sides(store, sides, measures=["accuracy"])
    if change := found.table["change"][0]:
        yield f"It is {change} now, beyond chance in a test of accuracy alone."
        yield "`pitfalls compare` tests all measures at once and so asks more, unless given `--measure accuracy`."
        yield from (_text(warning, _LONGEST_WARNING) for warning in what_else_differs(store, sides))
    else:
        yield "A difference of this size may be chance."


def _deciding_pitfalls(store: Store, filters: Filters, failed: int, names: dict[str, str]) -> list[str]:
    if not failed:
        return []
    rates = rate_tables.rates(store, "", filters)
    read = int(rates["decisive_read"].max())
    if not read:
        return ["**What decided the failures:** not known until the judge has named their decisive steps."]
    leading = rates[rates["decisive"] > 0].nlargest(_MOST_PITFALLS, "decisive")
    counts = [f"{_text(names[pitfall])} ({count:,})" for pitfall, count in leading[["pitfall", "decisive"]].to_numpy()]
    return [f"**What decided the failures** ({read:,} of {failed:,} read): {', '.join(counts) or NO_PITFALL}."]


def _runs_to_read(failed: pd.DataFrame, names: dict[str, str]) -> list[str]:
    """The latest failure of each leading pitfall, and then others, the commonest pitfall's first."""
    if failed.empty:
        return []
    causes = failed["decisive_pitfall"]
    latest_first = failed.assign(alike=causes.map(causes.value_counts())).sort_values("started", ascending=False)
    repeats = latest_first["decisive_pitfall"].duplicated() | latest_first["decisive_pitfall"].isna()
    ranked = latest_first.assign(repeats=repeats).sort_values(["repeats", "alike"], ascending=[True, False])
    lines = ["**Runs to read** (`pitfalls show ID`):"]
    for run in ranked.head(_MOST_RUNS).to_dict("records"):
        line = f"- {_text(run['run_id'])} ({_text(run['case_id'])}): {run['outcome']}"
        if pd.notna(run["decisive_step"]):
            cause = names.get(run["decisive_pitfall"], NO_PITFALL).lower()
            reason = _text(run["decisive_reason"], _LONGEST_REASON)
            line += f", lost after step {run['decisive_step']:.0f} by {_text(cause)}. {reason}"
        lines.append(line.strip())
    return ["\n".join(lines)]


def _waiting(store: Store, filters: Filters) -> list[str]:
    """Truth comes days after its incident, so what earlier runs still wait for counts too."""
    ever = replace(filters, since=None)
    scores = rate_tables.scores(store, "", ever)
    backlog = review_backlog(store, ever)
    counts = {
        "for their truth": scores["awaiting_truth"].sum(),
        "for a grade": scores["awaiting_grade"].sum(),
        "for a person to check the judge's grade": scores["by_judge"].sum(),
        "for their audit": backlog.unaudited,
        "for a dispute to be settled": backlog.disputed,
    }
    waiting = [f"{count:,} {what}" for what, count in counts.items() if count]
    return [f"**Runs that wait,** earlier ones too: {', '.join(waiting) or 'none'}."]


def _text(untrusted: str, longest: int = _LONGEST_NAME) -> str:
    """It also keeps a chat from taking "@channel" for a call."""
    line = shorten(untrusted, longest, placeholder="…") if " " in untrusted else untrusted[:longest]
    return markdown_text(printable(line)).replace("@", "＠")
