"""The work on an arriving run that needs no store: tidying, masking and the rules. Workers do it while reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC

from pitfalls.classifiers.rules.rulebook import apply_rules
from pitfalls.importers.secrets import mask_run
from pitfalls.runs_db.runs.run_rows import words_row
from pitfalls.taxonomy.identity import UNNAMED, Arrival, case_of
from pitfalls.taxonomy.label import Label
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Run, Step
from pitfalls.taxonomy.run_names import own_names, tag_names


@dataclass(frozen=True, slots=True)
class Ready:
    """An arrival that is ready to store. Its labels and words hold only if it is stored just as it is."""

    arrival: Arrival  # its run is tidied and masked
    secrets: int  # how many were masked
    labels: list[Label]  # the rules'
    words: dict[str, str]  # what a search finds it by
    file: str  # the name of the input file that it is recorded with; empty for a run from code


def made_ready(arrival: Arrival, pitfalls: Sequence[Pitfall], file: str = "") -> Ready:
    run, secrets = mask_run(_tidied(arrival.run))
    names = own_names(run)
    for key, name in tag_names(run.tags).items():
        if key in arrival.came_with.given or key in arrival.overruling:
            names[key] = name
    arrival = replace(arrival, run=run, came_with=replace(arrival.came_with, names=names))
    return Ready(arrival, secrets, apply_rules(run, pitfalls), words_row(run), file)


def characters_in(run: Run) -> int:
    return len(run.briefing) + sum(len(text) for _, _, text in run.parts())


def _tidied(run: Run) -> Run:
    """The run with a value in every field that the store groups by, rising step numbers, and its start in UTC."""
    started = run.started
    if started and started.tzinfo:
        started = started.astimezone(UTC).replace(tzinfo=None)
    return replace(
        run,
        steps=_numbered(run.steps),
        started=started,
        model=run.model or UNNAMED["model"],
        domain=run.domain or UNNAMED["domain"],
        config=run.config or UNNAMED["config"],
        case_id=run.case_id or case_of(run.question or run.id),
    )


def _numbered(steps: Sequence[Step]) -> tuple[Step, ...]:
    numbered = []
    last_number = 0
    for step in steps:
        if step.number <= last_number:
            step = replace(step, number=last_number + 1)
        numbered.append(step)
        last_number = step.number
    return tuple(numbered)
