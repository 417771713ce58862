"""The tables of `findings`, for `Workbench`: do pitfalls go with a model, with failure, or with each other?"""

from dataclasses import replace

import pandas as pd

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.app.results.harness_versions import harness_versions
from pitfalls.app.results.rate_tables import rates
from pitfalls.app.results.readable import finding_meaning
from pitfalls.app.results.table_notes import notes_of, with_notes
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.runs.run_queries import run_ids
from pitfalls.runs_db.store import Store
from pitfalls.runs_db.sums.measures import measured_runs, step_figures
from pitfalls.stats import association
from pitfalls.stats.attribution import Attribution, attribute
from pitfalls.stats.priorities import priorities
from pitfalls.stats.rates import DECISIVE_COLUMNS
from pitfalls.taxonomy.errors import PitfallsError


def findings(store: Store, view: str, filters: Filters, level: float) -> pd.DataFrame:
    """One of the views. `level` is the share of runs from which a pitfall counts as common."""
    if view == "harness":
        return harness_versions(store, filters)
    table = _view(store, view, filters, level)
    if view == "together":
        return table
    return _decisive_first(table, rates(store, filters=filters))


def _view(store: Store, view: str, filters: Filters, level: float) -> pd.DataFrame:
    match view:
        case "models":
            table = model_or_framework(store, filters, level).findings
            meanings = [f"{name}: {finding_meaning(name, level)}" for name in table.finding.unique()]
            return with_notes(table, meanings)
        case "outcomes":
            caveat = "These are associations, not causes. Where uses_truth is yes, the link is partly by definition."
            return with_notes(_by_outcome(store, filters), [caveat])
        case "together":
            pitfalls = catalogue(store)
            return with_notes(association.together(measured_runs(store, filters, pitfalls), pitfalls), [])
        case "steps":
            return with_notes(_by_step(store, filters), [])
        case "priorities":
            table = priorities(_by_outcome(store, filters), catalogue(store))
            return with_notes(table, ["No failed run has a pitfall yet."] if table.empty else [])
    raise PitfallsError(
        f'There is no view "{view}". Choose from: models, outcomes, together, steps, priorities, harness.'
    )


def _decisive_first(table: pd.DataFrame, all_rates: pd.DataFrame) -> pd.DataFrame:
    """A table with a row a pitfall, led by those that most often decided a failure, and with their counts."""
    by_pitfall = all_rates.set_index("pitfall")
    led = table.assign(**{column: table["pitfall"].map(by_pitfall[column]) for column in DECISIVE_COLUMNS})
    led = led.sort_values("decisive", ascending=False, kind="stable", ignore_index=True)
    return with_notes(led, _decisive_note(all_rates) + notes_of(table))


def _decisive_note(all_rates: pd.DataFrame) -> list[str]:
    most = all_rates["decisive"].max()
    if all_rates.empty or not most:
        return []
    leaders = all_rates.loc[all_rates["decisive"] == most, "pitfall"]
    read = all_rates["decisive_read"].max()
    each = " each" if len(leaders) > 1 else ""
    return [f"Most often decisive: {' and '.join(leaders)}, in {most:,}{each} of {read:,} failed runs that were read."]


def model_or_framework(store: Store, filters: Filters, level: float) -> Attribution:
    """Whether each pitfall differs between models, or is common in all of them."""
    if not 0 < level < 1:
        raise PitfallsError("The level is a share of runs, between 0 and 1.")
    pitfalls = catalogue(store)
    return attribute(measured_runs(store, filters, pitfalls), pitfalls, level)


def runs_with_both(store: Store, filters: Filters, pitfall: str, other: str) -> list[str]:
    """The ids of the runs behind one row of the view "together"."""
    with_pitfall = run_ids(store, replace(filters, pitfall=pitfall, in_rate=True))
    with_other = run_ids(store, replace(filters, pitfall=other, in_rate=True))
    return sorted(set(with_pitfall) & set(with_other))


def _by_outcome(store: Store, filters: Filters) -> pd.DataFrame:
    pitfalls = catalogue(store)
    return association.by_outcome(measured_runs(store, filters, pitfalls), pitfalls)


def _by_step(store: Store, filters: Filters) -> pd.DataFrame:
    """The columns of `step_figures`, and `rate_per_step` for the pitfalls that belong to single steps."""
    is_per_step = pd.Series({pitfall.id: pitfall.per_step for pitfall in catalogue(store)})
    table = step_figures(store, filters).set_index("pitfall")
    table = table.reindex([pitfall for pitfall in is_per_step.index if pitfall in table.index])
    table["steps_present"] = table.steps_present.astype("Int64").where(is_per_step[table.index])
    table["rate_per_step"] = table.steps_present.astype(float) / table.steps.where(table.steps > 0)
    return table.reset_index()
