"""Each version of a harness, with its accuracy and what the gate said of it: the table of `findings harness`."""

from collections.abc import Sequence

import pandas as pd

from pitfalls.app.improving.case_split import fixed_split
from pitfalls.app.results.rate_tables import scores
from pitfalls.app.results.table_notes import synthetic_note, with_notes
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.proposals.trials import NO_HARNESS, driven_runs, load_trials
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.trial import Trial

_KEYS = ["domain", "agent", "model", "version", "config"]
_SIDES = {"mining": True, "held_out": False}
_FIGURES = {"runs": "scored", "accuracy": "strict", "low": "ci_low", "high": "ci_high"}
_COLUMNS = [
    *_KEYS,
    *("outcome", "based_on", "change"),
    *(f"{side}_{figure}" for side in _SIDES for figure in _FIGURES),
    *("verdict", "synthetic"),
]
_CAVEAT = (
    "Lessons were made from the mining side and chosen for their gain there, so its accuracy flatters them. Promoted "
    "versions were chosen by the held-out side too. A figure to publish takes cases that neither side has."
)
_EMPTY = "No run was made with a harness yet. Start with: pitfalls harness DATASET DIR"


def harness_versions(store: Store, filters: Filters) -> pd.DataFrame:
    """A row for each version that an agent has run with, and for the bare agent, the oldest first."""
    runs = driven_runs(store, filters)
    if (runs["version"] == NO_HARNESS).all():
        return with_notes(pd.DataFrame(columns=_COLUMNS), [_EMPTY])
    runs["is_mined"] = runs["case_key"].map(fixed_split(store).mines)
    trials = load_trials(store)
    rows = []
    for _, own in runs.groupby(_KEYS, sort=False):
        row = {key: own[key].iloc[0] for key in _KEYS} | _history(own, trials)
        row["synthetic"] = own["synthetic"].sum()
        for side, is_mined in _SIDES.items():
            row |= _accuracy(store, side, list(own.loc[own["is_mined"] == is_mined, "run_id"]))
        rows.append(row)
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table = table.astype({f"{side}_runs": int for side in _SIDES})
    table["version"] = table["version"].replace(NO_HARNESS, "none")
    return with_notes(table, ([_CAVEAT] if trials else []) + synthetic_note(table))


def _history(own: pd.DataFrame, trials: Sequence[Trial]) -> dict[str, str]:
    """From the latest trial that led to this version before it came into use. One that a person wrote has none.

    A later trial can lead back to it, by removing a lesson.
    """
    first = own.iloc[0]
    history = dict.fromkeys(("outcome", "based_on", "change", "verdict"), "")
    for trial in trials:
        is_same_agent = (trial.agent, trial.model) == (first["agent"], first["model"])
        if not is_same_agent or not first["case_id"].startswith(f"{trial.dataset}/"):
            continue
        if trial.before == first["version"]:
            break
        if trial.after == first["version"]:
            history = {
                "outcome": trial.outcome,
                "based_on": trial.before,
                "change": trial.change,
                "verdict": trial.verdict,
            }
    return history


def _accuracy(store: Store, side: str, run_ids: Sequence[str]) -> dict[str, object]:
    if not run_ids:
        return {f"{side}_runs": 0}
    found = scores(store, filters=Filters(run_id=tuple(run_ids))).to_dict("records")[0]
    return {f"{side}_{figure}": found[column] for figure, column in _FIGURES.items()}
