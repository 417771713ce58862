"""The report's methods paragraph, made from what the store holds."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.judge_progress import list_judges
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.provenance import Provenance, provenance
from pitfalls.stats.corrected import FEWEST_AUDITED
from pitfalls.taxonomy.plurals import counted

_MOST_NAMES = 10  # beyond this, models, domains and configs are only counted


def methods_paragraph(
    store: Store, filters: Filters, rates: pd.DataFrame, judge: pd.DataFrame, reviewers: pd.DataFrame
) -> str:
    """`rates` are corrected and ungrouped, `judge` is agreement with the audit, and `reviewers` that among people."""
    facts = provenance(store, filters)
    sentences = [
        *_about_the_runs(facts, filters, rates),
        *_about_the_labels(facts, rates, list_judges(store)),
        *_about_the_audit(facts, rates, judge, reviewers),
    ]
    return " ".join(sentences)


def _about_the_runs(facts: Provenance, filters: Filters, rates: pd.DataFrame) -> Iterator[str]:
    runs = counted(rates["runs"].iloc[0], "run")
    models = _named(facts.models, "model")
    cases = counted(facts.cases, "case")
    domains = _named(facts.domains, "domain")
    configs = _named(facts.configs, "config")
    yield f"We analysed {runs} of {models} on {cases} in {domains}, under {configs}."

    if synthetic := rates["synthetic"].iloc[0]:
        yield f"Of these runs, {synthetic:,} are synthetic."
    if filters.skip_provider_errors:
        yield "Runs ended by an error of the model's API were left out."
    if filters.skip_leaks:
        yield "Runs whose code read the truth were left out."


def _about_the_labels(facts: Provenance, rates: pd.DataFrame, all_judges: pd.DataFrame) -> Iterator[str]:
    verdicts = rates[["by_rule", "by_judge", "by_human"]].sum()
    yield (
        f"The raw rates of {counted(len(rates), 'pitfall')} rest on {verdicts.by_rule:,} verdicts by rules, "
        f"{verdicts.by_judge:,} by an LLM judge and {verdicts.by_human:,} by people."
    )
    if facts.rules:
        yield f"The rules were {', '.join(facts.rules)}."

    left_out = dict(zip(all_judges["author"], all_judges["left_out"], strict=True))
    judges = []
    for author, runs in facts.judges:
        name = author.replace("@", " with prompt version ")
        without = f"; some or all calls were made without: {left_out[author]}" if left_out.get(author) else ""
        judges.append(f"{name} ({counted(runs, 'run')}{without})")
    if len(judges) == 1:
        yield f"The judge was {judges[0]}."
    elif judges:
        yield f"The judges were {', '.join(judges)}."

    yield (
        "A raw rate is the share of the assessed runs that show the pitfall, with a 95% Wilson interval that is "
        "widened where runs of one case resemble each other."
    )
    if proofs := rates["rule_only"].sum():
        yield (
            f"Rules that can only prove presence gave {counted(proofs, 'further verdict')}, on runs that nothing else "
            "assessed. These are shown beside the rates and do not enter them."
        )
    if read := rates["decisive_read"].max():
        yield f"We asked of {counted(read, 'failed run')} after which step it was lost, and by which pitfall."


def _about_the_audit(
    facts: Provenance, rates: pd.DataFrame, judge: pd.DataFrame, reviewers: pd.DataFrame
) -> Iterator[str]:
    if not facts.audited:
        yield "No run was audited, so the rates are not corrected for the machine's errors."
        return
    yield (
        f"We drew {counted(facts.drawn, 'run')} at random, stratified by model, domain and config, and "
        f"{counted(facts.auditors, 'reviewer')} audited {facts.audited:,} of them "
        "without seeing the machine's verdicts."
    )
    if facts.judged_only:
        yield "The sample came from the runs that the judge had read."

    if not judge.empty:
        verdicts = judge["n"].sum()
        agreed = judge["both_present"].sum() + judge["both_absent"].sum()
        kappa = _spread(judge["kappa"], "Cohen's kappa")
        yield f"The judge agreed with them on {agreed / verdicts:.1%} of {counted(verdicts, 'verdict')}{kappa}."

    if read_twice := reviewers["n"].sum():
        alpha = _spread(reviewers["alpha"], "Krippendorff's alpha")
        yield f"Two or more reviewers assessed {counted(read_twice, 'item')}{alpha}."

    if rates["corrected"].notna().any():
        yield (
            "Corrected rates split the runs by the machine's verdict and its source, and give each part the rate that "
            "the audit found in it, weighted by stratum. A part with no audited run keeps the machine's verdict. "
            "Their 95% intervals cover the uncertainty of both the split and the audit."
        )
    yield f"A group with fewer than {FEWEST_AUDITED} audited runs has no corrected rate."


def _spread(values: "pd.Series[float]", name: str) -> str:
    """A figure over the pitfalls, in brackets to end a sentence. Empty where no pitfall has it."""
    known = values.dropna()
    if known.empty:
        return ""
    if len(known) == 1:
        return f" ({name} {known.iloc[0]:.2f})"
    extent = f"from {known.min():.2f} to {known.max():.2f}"
    return f" ({name} {extent} over {len(known)} pitfalls, median {known.median():.2f})"


def _named(names: Sequence[str], noun: str) -> str:
    """Such as "2 models (a, b)"."""
    count = counted(len(names), noun)
    if len(names) > _MOST_NAMES or not all(names):
        return count
    return f"{count} ({', '.join(names)})"
