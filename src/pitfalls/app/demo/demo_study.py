"""Filling a store with the demo, for `Workbench` and `pitfalls demo`."""

import random
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

from pitfalls.app.demo.graph_runs import graph_runs
from pitfalls.app.demo.harness_files import write_launch
from pitfalls.app.demo.plot import Planted, Plot
from pitfalls.app.demo.world import AGENTS, CHANGED_AGENT, SYSTEMS, incidents
from pitfalls.app.importing.import_job import Progress, import_paths
from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.decisive_steps import failed_among
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.runs.run_queries import contents, list_runs
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.catalogue import PITFALLS
from pitfalls.taxonomy.decisive import DECISIVE, DECISIVE_QUESTION
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.label import Label, Occurrence, Origin, Verdict
from pitfalls.taxonomy.pitfall import Pitfall
from pitfalls.taxonomy.run import Part

JUDGE = "synthetic"  # the author of the invented judge's labels
_MISS_CHANCE = 0.08  # that the judge overlooks a planted pitfall
_FALSE_ALARM_CHANCE = 0.04  # that it sees one which was not planted
_CAN_DECIDE = ("incomplete_exploration", "symptom_as_cause", "hallucination_in_interpretation", "timestamp_error")
_FILLED_SETTING = "demo"
_FOLDER = "synthetic"  # the source of every run begins with it
_FIRST_LAUNCH = datetime(2031, 6, 1)
_TIME_BETWEEN_LAUNCHES = timedelta(days=2)


def fill_demo(store: Store, progress: Progress | None = None) -> None:
    """Add a study the size of the paper's, one model's second try, and a few graph answers.

    A store that has them already is left as it is, and one that holds real runs is refused.
    """
    with store.reading() as db:
        if db.setting(_FILLED_SETTING):
            return
        stored = contents(store)
    if stored.synthetic < stored.runs:
        raise PitfallsError(f"{store.path} holds real runs. The demo needs a store of its own; choose one with --db.")

    with tempfile.TemporaryDirectory(prefix="pitfalls-") as scratch:
        root = Path(scratch, _FOLDER)
        plot_by_log = _write_study(root)
        import_paths(store, [root], progress=progress, shown_from=Path(scratch))
    add_runs(store, graph_runs())
    labels = _judge_all(store, plot_by_log)
    with store.writing() as db:
        add_labels(store, labels)
        db.set_setting(_FILLED_SETTING, True)


def _write_study(root: Path) -> dict[str, Plot]:
    """Write every agent's runs on every system. Returns each plot by the path of its log from `root`."""
    plot_by_log: dict[str, Plot] = {}
    launched = _FIRST_LAUNCH
    for agent, system in product((*AGENTS, CHANGED_AGENT), SYSTEMS):
        plots = [Plot(agent, incident) for incident in incidents(system)]
        plot_by_log |= write_launch(root, agent, launched, plots)
        launched += _TIME_BETWEEN_LAUNCHES
    return plot_by_log


def _judge_all(store: Store, plot_by_log: dict[str, Plot]) -> list[Label]:
    runs = list_runs(store)
    run_id_by_source = dict(zip(runs["source"], runs["run_id"], strict=True))
    failed = failed_among(store, list(runs["run_id"]))
    labels = []
    for log, plot in plot_by_log.items():
        run_id = run_id_by_source[f"{_FOLDER}/{log}"]
        rng = random.Random(run_id)
        of_pitfalls = [_judge(run_id, plot, pitfall, rng) for pitfall in PITFALLS]
        labels += of_pitfalls
        if run_id in failed:
            labels.append(_decisive_step(of_pitfalls, plot))
    return labels


def _decisive_step(of_pitfalls: list[Label], plot: Plot) -> Label:
    """The first of the pitfalls that bend the answer which the judge saw, or else the step that names the suspect."""
    seen = {label.pitfall: label for label in of_pitfalls if label.occurrences and label.pitfall in plot.planted}
    causes = [pitfall for pitfall in _CAN_DECIDE if pitfall in seen]
    if causes:
        return replace(seen[causes[0]], pitfall=DECISIVE, cause=causes[0], definition=DECISIVE_QUESTION.version)
    return replace(
        of_pitfalls[0],
        pitfall=DECISIVE,
        verdict=Verdict.PRESENT,
        reason="The true cause was in view, and the run settled on another.",
        occurrences=(_false_alarm(plot).occurrence,),
        definition=DECISIVE_QUESTION.version,
    )


def _judge(run_id: str, plot: Plot, pitfall: Pitfall, rng: random.Random) -> Label:
    """The label for what was planted. Like a real judge, this one errs now and then, and is less sure when it does."""
    planted = plot.planted.get(pitfall.id)
    error_chance = _MISS_CHANCE if planted else _FALSE_ALARM_CHANCE
    if rng.random() < error_chance:
        seen = None if planted else _false_alarm(plot)
        confidence = rng.uniform(0.55, 0.85)
    else:
        seen = planted
        confidence = rng.uniform(0.7, 0.99)
    return Label(
        run_id=run_id,
        pitfall=pitfall.id,
        verdict=Verdict.PRESENT if seen else Verdict.ABSENT,
        origin=Origin.JUDGE,
        author=JUDGE,
        reason=seen.reason if seen else "No step shows it.",
        confidence=round(confidence, 2),
        occurrences=(seen.occurrence,) if seen else (),
        definition=pitfall.version,
    )


def _false_alarm(plot: Plot) -> Planted:
    last_step = plot.steps[-1]
    occurrence = Occurrence(step=last_step.number, part=Part.ANALYSIS, quote=last_step.analysis)
    return Planted("This step looks like it.", occurrence)
