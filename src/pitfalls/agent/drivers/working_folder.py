"""The folder in which an outside agent works on one case: task.md, the telemetry and the harness."""

from collections.abc import Mapping
from pathlib import Path

from pitfalls.agent import prompts
from pitfalls.agent.dataset import Case, Dataset, files_under

TASK_FILE = "task.md"

_TASK = """\
# Find the root cause

{question}

A root cause is the component where a failure began, the reason why, and the moment at which it began. The question \
and the answer give times in UTC+8. Work from the files in this folder. `python` has pandas and duckdb. Nobody is \
there to answer questions."""

_HOW_TO_ANSWER = """\
## HOW TO ANSWER

End your last message with one JSON object. Give one numbered entry for each failure that the question speaks of, \
earliest first. Fill in all three fields, and copy component and reason exactly from any lists above:

{"1": {"root cause occurrence datetime": "YYYY-MM-DD HH:MM:SS", "root cause component": "...", \
"root cause reason": "..."}}
"""


def task_text(dataset: Dataset, case: Case) -> str:
    """What task.md says. It names neither the dataset nor the case."""
    return "\n\n".join([_TASK.format(question=case.question), *prompts.dataset_sections(dataset), _HOW_TO_ANSWER])


def write_working_folder(
    folder: Path, dataset: Dataset, case: Case, harness: Mapping[str, bytes], *, link_telemetry: bool = True
) -> None:
    """Set a case out in a new or empty folder.

    The telemetry is linked, since it runs to gigabytes, and so nothing here keeps it from being changed. The sandbox
    mounts it read-only, and needs no links.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in harness.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
        if contents.startswith(b"#!"):
            path.chmod(0o755)
    (folder / TASK_FILE).write_text(task_text(dataset, case), encoding="utf-8")
    if link_telemetry:
        for name, shared in dataset.telemetry.items():
            for file in files_under(shared) or [shared]:
                _link(folder / name / file.relative_to(shared), file)


def _link(link: Path, file: Path) -> None:
    """A hard link does not show where the dataset lies, but cannot cross to another disk."""
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        link.hardlink_to(file)
    except OSError:
        link.symlink_to(file)
