"""`import --dry-run`: a copy of the store to import into, and a look at what arrived there. `import_job` calls it."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from pitfalls.app.results.story import answer_lines, story_of, truth_lines
from pitfalls.app.results.story_text import story_text
from pitfalls.app.results.table_formats import to_text
from pitfalls.runs_db.runs.run_queries import list_runs, load_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.plurals import counted

_MOST_GROUPS = 30
_MOST_RUNS = 10
_LONGEST_CELL = 40


@contextmanager
def scratch_copy(store: Store) -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="pitfalls-") as folder:
        copy = Path(folder, store.path.name)
        with store.reading():  # so that no writer is at work
            shutil.copyfile(store.path, copy)
            if Path(f"{store.path}.wal").exists():
                shutil.copyfile(f"{store.path}.wal", f"{copy}.wal")
        yield Store(copy)


def preview(store: Store, run_ids: Collection[str] | None) -> str:
    """These runs by their names, some of them on a line each, and one in full. None stands for those with a truth."""
    runs = list_runs(store)
    runs = runs[runs["unscored_reason"] != "no truth" if run_ids is None else runs["run_id"].isin(run_ids)]
    if runs.empty:
        return ""
    spread = runs.iloc[:: max(1, len(runs) // _MOST_RUNS)].head(_MOST_RUNS)
    with_steps = runs[runs["steps"] > 0]
    typical = with_steps.sort_values("steps").iloc[len(with_steps) // 2] if len(with_steps) else runs.iloc[0]
    parts = [
        to_text(_groups(runs).head(_MOST_GROUPS), []).decode(),
        f"{len(spread):,} of {counted(len(runs), 'run')}:",
        to_text(_with_diagnoses(store, spread), []).decode(),
        story_text(story_of(store, typical["run_id"])),
    ]
    return "\n\n".join(part.rstrip() for part in parts)


def _groups(runs: pd.DataFrame) -> pd.DataFrame:
    counts = runs.assign(right=runs["outcome"] == "right").groupby(["model", "domain", "config"], as_index=False)
    return counts.agg(
        runs=("run_id", "size"),
        cases=("case_id", "nunique"),
        steps=("steps", "sum"),
        tool_calls=("tool_calls", "sum"),
        scored=("score", "count"),
        right=("right", "sum"),
    )


def _with_diagnoses(store: Store, rows: pd.DataFrame) -> pd.DataFrame:
    runs = load_runs(store, list(rows["run_id"]), steps=False)
    answers = [_cell(answer_lines(run)) for run in runs]
    truths = [_cell(truth_lines(run)) for run in runs]
    return rows[["model", "case_id", "steps", "ending", "score"]].assign(answer=answers, truth=truths)


def _cell(lines: list[str]) -> str:
    text = "; ".join(lines)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
