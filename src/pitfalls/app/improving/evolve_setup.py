"""From the user's options to a loop that is safe to start. `Workbench.evolve` calls this."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pitfalls.agent.settings import OutsideSettings
from pitfalls.app.improving.evolving import Confirm, Evolution
from pitfalls.app.improving.study_setup import plan_study
from pitfalls.app.improving.trial_work import Bench
from pitfalls.llm.model_facts import facts_of
from pitfalls.runs_db.store import Store
from pitfalls.stats.gate import require_margins
from pitfalls.taxonomy.errors import PitfallsError


def plan_evolution(
    store: Store,
    dataset: Path,
    harness: Path,
    *,
    judge: str,
    api_base: str | None,
    model: str | None,
    limit: int | None,
    samples: int,
    concurrency: int,
    budget: float | None,
    margins: tuple[float, float],
    switches: Mapping[str, Any],
    confirm: Confirm,
    announce: Callable[[str], None],
) -> Evolution:
    require_margins(*margins)
    if not (switches.get("agent") or switches.get("agent_command")):
        raise PitfallsError("Name the agent whose harness this is, with --agent or --agent-command.")
    if budget is not None and facts_of(judge).cost(1, 1) is None:
        raise PitfallsError(f"{judge} has no known price, so --budget cannot be kept. Use --rounds and --limit.")
    study = plan_study(
        store,
        dataset,
        model=model,
        config=None,
        rows=(),
        limit=limit,
        samples=samples,
        switches={**switches, "harness": harness},
        announce=announce,
    )
    assert isinstance(study.settings, OutsideSettings)
    bench = Bench(
        store=store,
        study=study,
        settings=study.settings,
        judge=judge,
        api_base=api_base,
        concurrency=concurrency,
        budget=budget,
        margin=margins[0],
        cost_margin=margins[1],
        announce=announce,
    )
    return Evolution(bench, harness, confirm)
