"""The one rule for what a run is, and how two records of one run are made into one.

1. Two records are one run only on positive evidence: the same session, trace or line id, or the same steps.
2. An outcome with neither is the same run only in the same file, or in an exact copy of that file.
3. They are never one if their model, domain, config, case or sample differ, or a tag that the user gave.
4. But a file that is imported again holds the same runs, whatever they are called this time.
5. When a better reader reads a file again, each stored run becomes the new one that it is most like.

The store asks `may_be_one_run` and then `is_one_run` of each arrival, and `heirs` for the fifth line.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from enum import Enum, auto
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

import msgspec

from pitfalls.taxonomy.diagnosis import Element, Fault, Truth
from pitfalls.taxonomy.ids import is_stable_id, stable_id
from pitfalls.taxonomy.run import Ending, Run, Step
from pitfalls.taxonomy.run_names import UNNAMED as UNNAMED
from pitfalls.taxonomy.run_names import UNNAMED_CASE as UNNAMED_CASE
from pitfalls.taxonomy.run_names import CameWith, all_names, is_named

TRUTH_FILE = "truth file"  # the setting of a run that names the file which gave its truth
MAPPED = " --map "  # in the name of a reader, this comes before each of the user's expressions

_WORD = re.compile(r"\w+")
_MOSTLY = 0.5  # the share of a stored run's words that its heir must have, if their file is unchanged
_NEARLY_ALL = 0.9  # and the share of the agent's own words, if the file may have been overwritten
_TELLING_GROUP = 200  # a case, question or key that more runs have does not narrow the search for an heir

_Record = TypeVar("_Record", Run, Step, Fault, Truth)
_FIELD_NAMES = {kind: [field.name for field in fields(kind)] for kind in (Run, Step, Fault, Truth)}
_VALUES_OF = {kind: attrgetter(*names) for kind, names in _FIELD_NAMES.items()}
_LATER_FIELDS = ("tags", "zone", "needs_review", "marks_failures", "unread")
_EMPTY_RUN = Run()
_STEP_TEXTS = ("analysis", "instruction", "code", "output", "summary")


class Evidence(Enum):
    """What it shows that an arrival has the key of a stored run."""

    ID = auto()  # the key is a session's or a trace's id, so they are one run even if their steps differ
    KEYS = auto()  # they are one run unless they contradict each other; OpenRCA's names are only guesses
    OPENING = auto()  # the key may be made of how the run opens, or be a line's number, so the rest must agree too


@dataclass(frozen=True, slots=True)
class Arrival:
    """A run on its way into the store, with what can identify it.

    A row of a result table names no run, and two samples can give equal rows. So such a row has no `keys`,
    only a slot, "table:outcome", and is the `rank`-th run of that slot, counting those with keys first.
    """

    run: Run
    keys: tuple[str, ...] = ()  # only a stored run with one of these can be the same run
    slots: tuple[str, ...] = ()  # its own, and then those of stored copies of its table
    rank: int = 0
    guess: tuple[str, str] | None = None  # the config and model that its folder suggests, whatever the user named
    evidence: Evidence = Evidence.KEYS
    came_with: CameWith = field(default_factory=CameWith)
    overruling: frozenset[str] = frozenset()  # the keys of the names from --names and --map, which outrank others
    file_changed: datetime | None = None  # when its file last did, in UTC
    from_original: bool = False  # the stored run is a row of a mere copy of this one's table
    start_may_differ: bool = False  # another record of this run can give another start

    @property
    def is_result_row(self) -> bool:
        return not self.keys

    @property
    def file_digest(self) -> str:
        return self.came_with.files.get(self.run.source, "")

    @property
    def is_mapped(self) -> bool:
        return MAPPED in self.came_with.reader


@dataclass(frozen=True, slots=True)
class Known:
    """What the store can tell of a run without loading it."""

    names: dict[str, str]  # its present ones, with all its tags
    came_with: CameWith
    source: str
    has_steps: bool
    started: datetime | None
    changed_at: datetime | None = None  # when the store last changed its evidence, in UTC

    @classmethod
    def of(cls, run: Run, came_with: CameWith) -> "Known":
        return cls(all_names(run), came_with, run.source, bool(run.steps), run.started)

    def names_for(self, key: str) -> set[str]:
        """What it is called and what it was called first. Either is its name."""
        names = {self.names.get(key, ""), self.came_with.names.get(key, "")}
        return {name for name in names if is_named(key, name)}

    def has_unchanged_file(self, arrival: Arrival) -> bool:
        """Whether the arrival's file is byte for byte one that this run was read from, wherever it lies now."""
        if arrival.file_digest and arrival.file_digest in self.came_with.files.values():
            return True
        has_no_digest = self.came_with.files.get(arrival.run.source) == ""
        if has_no_digest and arrival.file_changed and self.changed_at:
            return arrival.file_changed <= self.changed_at
        return False

    def may_share_a_file_with(self, arrival: Arrival) -> bool:
        """Whether the arrival's file is one of this run's, though it may have grown, or could be a copy of one."""
        files = self.came_with.files
        return arrival.run.source in files or self.has_unchanged_file(arrival) or "" in files.values()

    def is_outdated_by(self, arrival: Arrival) -> bool:
        """Whether the arrival comes from another reader than this run did."""
        return bool(arrival.came_with.reader) and arrival.came_with.reader != self.came_with.reader


class Reading(NamedTuple):
    """A run that was read from a file, for `heirs`."""

    run: Run
    keys: Collection[str]


def may_be_one_run(known: Known, arrival: Arrival) -> bool:
    """Whether their names and files allow it, given that they share a key. This is lines 2 to 4 of the rule."""
    if arrival.evidence is Evidence.KEYS:
        return True
    run = arrival.run
    differing, one_sided = _unlike_names(known, arrival)
    by_user = known.came_with.given | arrival.came_with.given
    is_proven = arrival.evidence is Evidence.ID or _start_together(known.started, run.started)
    is_imported_again = known.source == run.source and (is_proven or known.has_unchanged_file(arrival))
    if is_imported_again:
        differing -= by_user
        one_sided -= by_user
    if arrival.evidence is Evidence.ID:
        differing &= by_user  # a part of a trace can show another model than the whole
    if differing:
        return False

    is_vouched_for = is_proven or known.may_share_a_file_with(arrival)
    if known.has_steps or run.steps:
        # To name one file and not another is to name them apart. But a line that adds a score needs no names.
        only_adds_to_it = not (known.has_steps and run.steps)
        naming_apart = arrival.came_with.given if only_adds_to_it else by_user
        return is_vouched_for or not one_sided & naming_apart
    has_own_id = not is_stable_id(run.id)
    return not one_sided and (is_vouched_for or has_own_id)


def is_one_run(known: Known, stored: Run, arrival: Arrival) -> bool:
    """Whether their contents show it, given that they `may_be_one_run`. This is line 1 of the rule."""
    run = arrival.run
    if arrival.evidence is Evidence.ID:
        return True
    file_has_grown = run.source in known.came_with.files and not known.has_unchanged_file(arrival)
    was_saved_again = file_has_grown and len(run.steps) > len(stored.steps) > 0  # perhaps with the time of saving
    if not could_be_one_run(stored, run, whenever=arrival.start_may_differ or was_saved_again):
        return False
    if arrival.evidence is Evidence.KEYS or _have_same_steps(stored, run):
        return True
    # One record stops where the other goes on. So would two runs that merely open alike.
    has_id = not is_stable_id(run.id) or _start_together(stored.started, run.started)
    return has_id or (file_has_grown and _goes_on_from(stored, run))


def looks_repeated(stored: Known, added: Known) -> bool:
    """For two runs with one key that the rule keeps apart: whether the user should hear that they may be one."""
    files = stored.came_with.files
    if added.source in files:
        return added.has_steps == stored.has_steps and added.names != stored.names
    is_a_copy = added.came_with.files.get(added.source) in set(files.values()) - {""}
    is_called_the_same = added.names == stored.names and not (added.has_steps or stored.has_steps)
    return is_a_copy or is_called_the_same or _start_together(stored.started, added.started)


def distance(known: Known, arrival: Arrival) -> tuple[int, bool]:
    """Sorts first the stored run that an arrival is likeliest to be, where several have its key."""
    names = arrival.came_with.names
    unlike = sum(known.came_with.names.get(key) != name for key, name in names.items())
    return unlike, arrival.run.source not in known.came_with.files


def heirs(
    earlier: Sequence[Reading], later: Sequence[Reading], new_ids: Collection[str], *, unchanged: bool
) -> dict[str, str]:
    """For the id of each run that an earlier reader made of a file, that of the later reader's run which it is.

    Several can have one heir, and some have none. `new_ids` are the later runs that are nobody's heir yet, and
    `unchanged` says that both readers saw the same bytes. This is line 5 of the rule.
    """
    words = {reading.run.id: _words(_all_texts(reading.run)) for reading in (*earlier, *later)}
    by_trait = defaultdict(list)
    for reading in later:
        for trait in _traits(reading):
            by_trait[trait].append(reading)
    unclaimed = set(new_ids)

    def likeness(old: Reading, new: Reading) -> tuple[float, int, bool]:
        old_words, new_words = words[old.run.id], words[new.run.id]
        shared_words = _share(old_words, new_words) + _share(new_words, old_words) / 2
        return shared_words, len(_traits(old) & _traits(new)), new.run.id in unclaimed

    found = {}
    for old in earlier:
        candidates = []
        for trait in sorted(_traits(old)):
            if len(by_trait[trait]) <= _TELLING_GROUP:
                candidates += by_trait[trait]
        heir = max(candidates or later, key=partial(likeness, old)).run
        if unchanged:
            is_alike = len(later) == 1 or _share(words[old.run.id], words[heir.id]) >= _MOSTLY
        else:
            starts_with_it = heir.id in unclaimed and _start_together(old.run.started, heir.started)
            is_alike = starts_with_it or _is_retold(old.run, heir, words[heir.id])
        may_be_renamed = unchanged and heir.id in unclaimed
        if is_alike and (may_be_renamed or _are_one_attempt(old.run, heir)):
            found[old.run.id] = heir.id
            unclaimed.discard(heir.id)
    return found


def case_of(question: str) -> str:
    """The id of a case that has no name. Questions with the same words get the same one."""
    return UNNAMED_CASE + stable_id(without_spaces(question), prefix="")[:8]


def content_digest(run: Run, salt: object = "") -> str:
    """A digest of everything in the run but the name of its file.

    Ids are made from it, so the fields that came after the first release count only where they are set.
    """
    values = dict(zip(_FIELD_NAMES[Run], _VALUES_OF[Run](run), strict=True))
    values["source"] = ""
    for name in _LATER_FIELDS:
        if values[name] == getattr(_EMPTY_RUN, name):
            del values[name]
    content = msgspec.json.encode((values, salt))
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()[:20]


def could_be_one_run(first: Run, second: Run, *, whenever: bool = False) -> bool:
    """Whether nothing in one record contradicts the other. With `whenever`, their starts do not count."""
    if first.started and second.started and first.started != second.started and not whenever:
        return False
    if not _texts_agree(first.question, second.question):
        return False
    answers_differ = bool(first.answer and second.answer) and first.answer != second.answer
    if answers_differ and len(first.steps) == len(second.steps):  # a session that went on may answer anew
        return False
    fewer, more = sorted((first.steps, second.steps), key=len)
    return _occur_in_order(fewer, more)


def merge_runs(old: Run, new: Run) -> Run:
    """The fuller record, with its gaps filled from the other. Between equals the newer one leads."""
    lesser, fuller = sorted((old, new), key=_fullness)
    with_steps = [run for run in (old, new) if run.steps]
    return replace(
        _filled(fuller, lesser),
        steps=_merge_steps(fuller.steps, lesser.steps),
        conclusion=lesser.conclusion if fuller.conclusion in lesser.conclusion else fuller.conclusion,
        truth=merge_truths(old.truth, new.truth),
        started=min(filter(None, (old.started, new.started)), default=None),
        unread=fuller.unread,
        all_attempts=not with_steps or any(run.all_attempts for run in with_steps),
    )


def merge_truths(old: Truth | None, new: Truth | None) -> Truth | None:
    """The complete one, with the elements that the other adds to the same faults."""
    if old is None or new is None:
        return old or new
    lesser, fuller = sorted((old, new), key=lambda truth: truth.complete)
    unmatched = list(fuller.faults)
    matched = []
    for other in lesser.faults:
        same = next((fault for fault in unmatched if _faults_agree(fault, other)), None)
        if same:
            unmatched.remove(same)
            matched.append(_filled(same, other))
    return replace(_filled(fuller, lesser), faults=(*matched, *unmatched))


def _unlike_names(known: Known, arrival: Arrival) -> tuple[set[str], set[str]]:
    """The keys of the names in which the two differ, and of those that only one of them has."""
    differing: set[str] = set()
    one_sided: set[str] = set()
    arriving = arrival.came_with.names
    if arriving == known.came_with.names:
        return differing, one_sided
    after_renames = all_names(arrival.run)
    for key in {*arriving, *known.came_with.names}:
        stored_names = known.names_for(key)
        if not is_named(key, arriving.get(key)):
            if is_named(key, known.came_with.names.get(key)):
                one_sided.add(key)
        elif not stored_names:
            one_sided.add(key)
        elif arriving[key] not in stored_names:
            follows_the_user = key in known.came_with.given and after_renames[key] in stored_names
            if not follows_the_user:
                differing.add(key)
    return differing, one_sided


def _start_together(first: datetime | None, second: datetime | None) -> bool:
    return first is not None and first == second


def _have_same_steps(first: Run, second: Run) -> bool:
    """For two records that do not contradict each other: whether neither goes further."""
    if len(first.steps) != len(second.steps):
        return False
    return without_spaces(first.conclusion) == without_spaces(second.conclusion)


def _goes_on_from(earlier: Run, later: Run) -> bool:
    """Whether the later record could have been written by adding to the earlier one."""
    return len(later.steps) > len(earlier.steps) or _texts_agree(earlier.conclusion, later.conclusion)


def _traits(reading: Reading) -> set[tuple[str, str]]:
    """What a run is likely to keep from one reader to the next."""
    run = reading.run
    traits = {("case", f"{run.case_id} {run.sample}"), *(("key", key) for key in reading.keys)}
    if run.question:
        traits.add(("question", run.question))
    return traits


def _are_one_attempt(first: Run, second: Run) -> bool:
    both_have_a_case = is_named("case_id", first.case_id) and is_named("case_id", second.case_id)
    return first.sample == second.sample and (first.case_id == second.case_id or not both_have_a_case)


def _is_retold(old: Run, new: Run, new_words: set[str]) -> bool:
    """Whether the new run holds what the agent did in the old one, and is not just a second try with the same words."""
    if not old.steps or _share(_words(_agents_texts(old)), new_words) < _NEARLY_ALL:
        return False
    if old.started and new.started and abs(old.started - new.started).total_seconds() > (new.duration or 0):
        return False
    if old.conclusion and old.conclusion == new.conclusion:
        return True  # whatever answer each reader found in it
    blamed = [[fault.component for fault in run.answer.faults] for run in (old, new)]
    return not all(blamed) or blamed[0] == blamed[1]


def _all_texts(run: Run) -> list[str]:
    return [text for _, _, text in run.parts()]


def _agents_texts(run: Run) -> list[str]:
    texts = [run.conclusion]
    for step in run.steps:
        texts += [step.analysis, step.instruction, step.code]
    return texts


def _words(texts: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))


def _share(words: set[str], among: set[str]) -> float:
    return len(words & among) / len(words) if words else 1.0


def _fullness(run: Run) -> tuple[bool, bool, int, bool]:
    """Sorts the fuller record last."""
    is_finished = run.ending not in (Ending.UNFINISHED, Ending.UNKNOWN)
    shows_failed_attempts = bool(run.steps) and run.all_attempts
    return is_finished, shows_failed_attempts, len(run.steps), run.ending is not Ending.UNKNOWN


def _merge_steps(leading: tuple[Step, ...], others: tuple[Step, ...]) -> tuple[Step, ...]:
    if not leading or not others:
        return leading or others
    by_number = {step.number: step for step in others}
    for step in leading:
        if step.number in by_number and not _steps_agree(step, by_number[step.number]):
            return max(leading, others, key=len)  # steps arrived in the middle, so the numbers moved
    for step in leading:
        by_number[step.number] = _filled(step, by_number.get(step.number, step))
    return tuple(by_number[number] for number in sorted(by_number))


def _filled(record: _Record, other: _Record) -> _Record:
    """`record`, with `other`'s value wherever it has none. Zero and False are values."""
    kind = type(record)
    own_values = _VALUES_OF[kind](record)
    other_values = _VALUES_OF[kind](other)
    gained = {}
    for name, own, others in zip(_FIELD_NAMES[kind], own_values, other_values, strict=True):
        is_missing = not own and own != 0
        if is_missing and own != others:
            gained[name] = others
    return replace(record, **gained) if gained else record


def _occur_in_order(steps: tuple[Step, ...], among: tuple[Step, ...]) -> bool:
    remaining = iter(among)  # each search goes on where the one before stopped
    for step in steps:  # noqa: SIM110
        if not any(_steps_agree(step, other) for other in remaining):
            return False
    return True


def _steps_agree(first: Step, second: Step) -> bool:
    return all(_texts_agree(getattr(first, part), getattr(second, part)) for part in _STEP_TEXTS)


def _faults_agree(first: Fault, second: Fault) -> bool:
    """Whether they have an element in common, and differ in none that both have."""
    shared = [element for element in Element if getattr(first, element) and getattr(second, element)]
    return bool(shared) and all(getattr(first, element) == getattr(second, element) for element in shared)


def _texts_agree(first: str, second: str) -> bool:
    """One text is the other, or its beginning: a file can be cut off anywhere. White space does not count."""
    if first.startswith(second) or second.startswith(first):
        return True
    first, second = without_spaces(first), without_spaces(second)
    return first.startswith(second) or second.startswith(first)


def without_spaces(text: str) -> str:
    """Spreadsheets and logs both change white space, so texts are compared without it."""
    return "".join(text.split())
