"""From a dataset's folder and the user's switches to a study that is safe to start. `Workbench.run_agent` calls it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pitfalls.agent.drivers.programs import program_for
from pitfalls.agent.sandbox import NOT_CONTAINED, require_sandbox
from pitfalls.agent.settings import OutsideSettings
from pitfalls.app.improving.study import Study, StudyReport, choose_cases
from pitfalls.app.improving.study_dataset import read_dataset
from pitfalls.app.improving.study_switches import settings_from
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.plurals import counted
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.answer_scores import score

_FEW_CANDIDATES = 5  # with fewer components to choose from, a guess is often right


def check_inputs(folder: Path, rows: Sequence[int], model: str | None, switches: Mapping[str, Any]) -> None:
    """Raise what `plan_study` would, as far as that takes neither a store nor a look into the telemetry."""
    choose_cases(read_dataset(folder, describing=False), rows)
    settings = settings_from(switches, model, _truth_in(folder))
    if isinstance(settings, OutsideSettings):
        program_for(settings, model or "")


def plan_study(
    store: Store,
    folder: Path,
    *,
    model: str | None,
    config: str | None,
    rows: Sequence[int],
    limit: int | None,
    samples: int,
    switches: Mapping[str, Any],
    announce: Callable[[str], None],
) -> Study:
    """`switches` are the fields of `Settings` or `OutsideSettings`, except that `lessons` and `harness` are paths."""
    dataset = read_dataset(folder)
    secrets = [*_truth_in(folder), store.path]
    settings = settings_from(switches, model, secrets)
    cases = choose_cases(dataset, rows, limit)

    if settings.sandbox:
        require_sandbox(secrets, dataset.telemetry)
    else:
        announce(NOT_CONTAINED)
    if 0 < len(dataset.components) < _FEW_CANDIDATES:
        candidates = ", ".join(dataset.components)
        announce(f"The model is told of only {candidates} as candidates. List more in dataset.json.")
    announce(f"{dataset.name}: {len(cases):,} of {len(dataset.cases):,} cases, with {model or settings.name}.")
    return Study(
        dataset=dataset,
        cases=cases,
        model=model or "",
        config=config or settings.name,
        settings=settings,
        samples=samples,
        secrets=secrets,
    )


def _truth_in(folder: Path) -> list[Path]:
    return [folder / "query.csv", folder / "record.csv", *folder.glob("graphs/*")]


def run_line(run: Run, report: StudyReport) -> str:
    """One line on a run that has just ended."""
    result = score(run)
    outcome = f"score {result.value:.2f}" if result else run.ending_note or "unscored"
    place = f"[{report.made}/{report.made + report.missing}]"
    return f"{place} {run.id}  {run.case_id}  {run.ending}, {counted(len(run.steps), 'step')}, {outcome}"
