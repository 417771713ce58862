"""From what an outside agent printed to a run, for `driver`: a trace that `import` reads, or else a conclusion."""

import re
from dataclasses import replace
from pathlib import Path

from pitfalls.agent.drivers.agent_process import Outcome
from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.detection import detect
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.registry import formats
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

_LONGEST_CONCLUSION = 20_000  # characters of plain text, from its end
_LONGEST_NOTE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[a-zA-Z]")


def run_from(outcome: Outcome, scratch: Path) -> Run:
    """The run as the agent tells it, with the ending that its process had."""
    run = _trace_in(outcome.stdout, scratch) or _plain_text(outcome.stdout)
    if outcome.limit:
        ending, note = outcome.limit
        return replace(run, ending=ending, ending_note=note, conclusion="", answer=parse_answer(""))
    if run.ending_note or run.answer:
        return _scored_if_cut_off(run)
    if outcome.status or not (run.steps or run.conclusion):
        return _failed(run, outcome)
    return _scored_if_cut_off(run)


def _trace_in(printed: bytearray, scratch: Path) -> Run | None:
    is_json = printed.lstrip().startswith((b"{", b"["))
    file = scratch / ("output.json" if is_json else "output.txt")
    file.write_bytes(printed)
    source = Source(file, file.name)
    format_number = detect([source])[0].format_number
    if format_number is None:
        return None
    notes = Notes()
    runs = list(formats()[format_number].importer.read([source], notes))
    if len(runs) > 1:
        raise PitfallsError(f"The agent printed {len(runs):,} runs for one case. Let it print only its own.")
    if not runs:
        return None
    unread = [runs[0].unread, *(warning for _, warning in notes.warnings)]
    return replace(runs[0], unread="; ".join(filter(None, unread)))


def _plain_text(printed: bytearray) -> Run:
    text = _decoded(printed)
    conclusion = text[-_LONGEST_CONCLUSION:]
    left_out = len(text) - len(conclusion)
    return Run(
        conclusion=conclusion,
        answer=parse_answer(conclusion),
        ending=Ending.ANSWERED,
        unread=f"the first {left_out:,} characters that it printed" if left_out else "",
    )


def _failed(run: Run, outcome: Outcome) -> Run:
    """A run with no answer and no word on why. One without steps says nothing of the agent, and is made again."""
    last_words = " ".join((_decoded(outcome.stderr) or run.conclusion).splitlines()[-2:])[-_LONGEST_NOTE:]
    note = f"It exited with status {outcome.status} and no answer. {last_words}".strip()
    ending = ending_of(last_words) if run.steps else Ending.PROVIDER_ERROR
    return _scored_if_cut_off(replace(run, ending=ending, ending_note=note, conclusion=""))


def _scored_if_cut_off(run: Run) -> Run:
    """An imported trace that breaks off may be a bad copy. Here the agent itself gave up, and that counts."""
    return replace(run, ending=Ending.UNKNOWN) if run.ending is Ending.UNFINISHED else run


def _decoded(printed: bytearray) -> str:
    return _COLOUR.sub("", printed.decode("utf-8-sig", "replace")).replace("\0", "").strip()
