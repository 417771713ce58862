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
from pitfalls.importers.secrets import mask_run, mask_text
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.questions import difficulty_of

_CANNOT_START = (126, 127)  # a shell's statuses for a program that it cannot run, and cannot find
_LACKS_A_FILE = re.compile(r"no such file|no module named|cannot find module", re.IGNORECASE)
_SIGNED_OUT = re.compile(
    r"not (logged|signed) in|run /login|sign in again|401 unauthorized|authentication.?(failed|error)|failed to auth"
    r"|(invalid|incorrect|missing) api.?key|missing environment variable",
    re.IGNORECASE,
)


class Driver:
    """An outside agent at work on a dataset. Several threads can use one."""

    def __init__(self, dataset: Dataset, settings: OutsideSettings, model: str, secrets: Sequence[Path]) -> None:
        """Raises if the agent cannot work here, or if its sandbox would show any of `secrets`."""
        self._dataset = dataset
        self._settings = settings
        self._program = program_for(settings, model)
        self._enclosure = Enclosure(self._program, dataset.telemetry, secrets, sandboxed=settings.sandbox)
        if self._program.trial:
            self._require_its_own_sandbox()

    def investigate(self, case: Case, cancel: threading.Event) -> Run:
        """Let the agent work on one case. The caller names the config and numbers the sample.

        What concerns the whole study is raised: `Stopped`, and an agent that is missing or signed out.
        """
        task = task_text(self._dataset, case)
        started = datetime.now(UTC).replace(tzinfo=None)
        with _scratch_folder() as folder:
            outcome = self._work_on(case, self._program.command, Path(folder), cancel)
            keys = known_keys(self._settings.agent_command, harmless_text=task)
            outcome.stdout = without_keys(outcome.stdout, keys)
            outcome.stderr = without_keys(outcome.stderr, keys)
            told, _ = mask_run(run_from(outcome, Path(folder)))
        if self._settings.agent and told.ending is Ending.TIMEOUT and not told.steps:  # these print steps as they go
            told = replace(told, ending=Ending.PROVIDER_ERROR, ending_note="Its model gave no reply in time.")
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

    def _work_on(self, case: Case, command: Sequence[str], scratch: Path, cancel: threading.Event) -> Outcome:
        work = scratch / "case"
        settings = self._settings
        write_working_folder(work, self._dataset, case, settings.harness, link_telemetry=not settings.sandbox)
        launch = self._enclosure.prepare(command, work, scratch)
        return run_process(launch, settings, cancel, self._program.key_refused)

    def _require_its_own_sandbox(self) -> None:
        """Without one every command of the agent would fail, and it would seem merely bad at its job."""
        with _scratch_folder() as folder:
            outcome = self._work_on(self._dataset.cases[0], self._program.trial, Path(folder), threading.Event())
        if outcome.status:
            why, _ = mask_text(outcome.last_words)
            advice = " To rely on that one alone, add --no-sandbox." if self._settings.sandbox else ""
            raise PitfallsError(f"{self._program.name} cannot start its own sandbox here ({why}).{advice}")

    def _require_working_agent(self, run: Run, outcome: Outcome) -> None:
        name = self._program.name
        why = " ".join(run.ending_note.split()).rstrip(".")
        never_began = run.ending is Ending.PROVIDER_ERROR and not run.steps
        if never_began and (outcome.status in _CANNOT_START or _LACKS_A_FILE.search(why)):
            advice = " Name the files and folders that it needs by their full paths." if self._program.script else ""
            raise PitfallsError(f"{name} could not be started. {why}.{advice}")
        if run.ending in (Ending.PROVIDER_ERROR, Ending.UNKNOWN) and not run.answer and _SIGNED_OUT.search(why):
            raise PitfallsError(f"{name} is not signed in ({why}). {self._program.how_to_sign_in}")


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pitfalls-run-", ignore_cleanup_errors=True)
