"""From what an outside agent printed to a run, for `driver`: a trace that `import` reads, or else a conclusion."""

from dataclasses import replace
from pathlib import Path

from pitfalls.agent.drivers.agent_process import Outcome, plain
from pitfalls.importers.chat.endings import ending_of
from pitfalls.importers.detection import detect
from pitfalls.importers.files.source import Notes, Source
from pitfalls.importers.registry import formats
from pitfalls.importers.secrets import mask_text
from pitfalls.taxonomy.diagnosis import Answer
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.scoring.answers import parse_answer

_LONGEST_CONCLUSION = 20_000  # characters of plain text, from its end
_LONGEST_NOTE = 300


def run_from(outcome: Outcome, scratch: Path) -> Run:
    """The run as the agent tells it, with the ending that its process had."""
    run = _trace_in(outcome.stdout, scratch) or _plain_text(outcome.stdout)
    if outcome.limit:
        ending, note = outcome.limit
        return replace(run, ending=ending, ending_note=note, conclusion="", answer=Answer())
    has_failed = outcome.status != 0 or not (run.steps or run.conclusion)
    if has_failed and not run.answer:
        run = _failed(run, outcome)
    if run.ending is Ending.UNFINISHED:  # that would go unscored, though here it is the agent that gave up
        return replace(run, ending=Ending.UNKNOWN)
    return run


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
        why = "; ".join(cause for _, cause in notes.skipped) or "it holds no run"
        return Run(ending_note=f"Its trace cannot be read: {why}.")
    unread = [runs[0].unread, *(warning for _, warning in notes.warnings)]
    return replace(runs[0], unread="; ".join(filter(None, unread)))


def _plain_text(printed: bytearray) -> Run:
    text, _ = mask_text(plain(printed))  # before it is cut, which could halve a key
    conclusion = text[-_LONGEST_CONCLUSION:]
    left_out = len(text) - len(conclusion)
    return Run(
        conclusion=conclusion,
        answer=parse_answer(conclusion),
        ending=Ending.ANSWERED,
        unread=f"the first {left_out:,} characters that it printed" if left_out else "",
    )


def _failed(run: Run, outcome: Outcome) -> Run:
    """A failure before the first step says nothing of the agent's skill. It counts as the provider's, to be retried."""
    if not run.ending_note:
        last_words, _ = mask_text(outcome.last_words or run.conclusion.rpartition("\n")[2])
        note = f"It exited with status {outcome.status} and no answer. {last_words[-_LONGEST_NOTE:]}"
        run = replace(run, ending=ending_of(last_words), ending_note=note.strip(), conclusion="")
    if run.steps or run.ending is Ending.MAX_STEPS:
        return run
    return replace(run, ending=Ending.PROVIDER_ERROR)
