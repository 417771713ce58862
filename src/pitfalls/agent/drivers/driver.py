"""One run of an outside agent: set the case out, start the agent there, and read what it prints.

A study (`app/improving/study_agents.py`) calls `Driver.investigate` for each case and sample.
"""

import re
import tempfile
import threading
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pitfalls.agent.dataset import Case, Dataset
from pitfalls.agent.drivers.agent_process import Outcome, run_process
from pitfalls.agent.drivers.enclosure import Enclosure
from pitfalls.agent.drivers.known_keys import known_keys, without_keys
from pitfalls.agent.drivers.printed_run import run_from
from pitfalls.agent.drivers.programs import program_for
from pitfalls.agent.drivers.working_folder import task_text, write_working_folder
from pitfalls.agent.settings import OutsideSettings
from pitfalls.importers.secrets import mask_run
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.questions import difficulty_of

_CANNOT_START = (126, 127)  # a shell's statuses for a program that it cannot run, and cannot find
_SIGNED_OUT = re.compile(
    r"not (logged|signed) in|/login|unauthori[sz]ed|authenticat|(invalid|incorrect|missing) api.?key", re.IGNORECASE
)


class Driver:
    """An outside agent at work on a dataset. Several threads can use one."""

    def __init__(self, dataset: Dataset, settings: OutsideSettings, model: str, secrets: Sequence[Path]) -> None:
        """Raises if the agent is not installed, or if its sandbox would show any of `secrets`."""
        self._dataset = dataset
        self._settings = settings
        self._program = program_for(settings, model)
        self._enclosure = Enclosure(self._program, dataset.telemetry, secrets, sandboxed=settings.sandbox)

    def investigate(self, case: Case, cancel: threading.Event) -> Run:
        """Let the agent work on one case. The caller names the config and numbers the sample.

        What concerns the whole study is raised: `Stopped`, and an agent that is missing or signed out.
        """
        task = task_text(self._dataset, case)
        started = datetime.now(UTC).replace(tzinfo=None)
        with tempfile.TemporaryDirectory(prefix="pitfalls-run-", ignore_cleanup_errors=True) as folder:
            outcome = self._work_on(case, Path(folder), cancel)
            keys = known_keys(self._settings.agent_command, harmless_text=task)
            outcome.stdout = without_keys(outcome.stdout, keys)
            outcome.stderr = without_keys(outcome.stderr, keys)
            told, _ = mask_run(run_from(outcome, Path(folder)))
        self._require_working_agent(told, outcome)
        return replace(
            told,
            id=stable_id(uuid.uuid4()),
            domain=self._dataset.name.partition("/")[0],
            case_id=case.id,
            task=case.task,
            difficulty=difficulty_of(case.task),
            briefing=f"{task}\n{told.briefing}".strip(),
            question=case.question,
            window=case.window,
            zone="",  # the task says which, whatever the trace does
            truth=case.truth,
            recorded_score=None,  # an agent does not score itself
            started=started,
            duration=outcome.seconds,
            settings=self._settings.recorded,
            synthetic=self._dataset.synthetic,
        )

    def _work_on(self, case: Case, scratch: Path, cancel: threading.Event) -> Outcome:
        work = scratch / "case"
        settings = self._settings
        write_working_folder(work, self._dataset, case, settings.harness, link_telemetry=not settings.sandbox)
        command, environment = self._enclosure.prepare(work, scratch)
        return run_process(command, work, environment, settings, cancel)

    def _require_working_agent(self, run: Run, outcome: Outcome) -> None:
        if run.answer or outcome.limit:
            return
        name = self._program.name
        why = " ".join(run.ending_note.split()).rstrip(".")
        if outcome.status in _CANNOT_START and not run.steps:
            raise PitfallsError(f"{name} could not be started. {why}. Name its files by their full paths.")
        if _SIGNED_OUT.search(why):
            raise PitfallsError(f"{name} is not signed in ({why}). {self._program.how_to_sign_in}")
