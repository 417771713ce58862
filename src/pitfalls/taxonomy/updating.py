"""What becomes of a stored run when another record of it arrives. The store asks once `identity` has matched them."""

from dataclasses import dataclass, field, replace

from pitfalls.taxonomy.identity import TRUTH_FILE, Arrival, Evidence, Known, could_be_one_run, merge_runs
from pitfalls.taxonomy.ids import is_stable_id
from pitfalls.taxonomy.run import Ending, Run
from pitfalls.taxonomy.run_names import OWN_NAMES, TAG, CameWith, all_names, is_named, with_names


@dataclass(frozen=True, slots=True)
class Override:
    """What the user's --model, --domain, --config and --tag mean for a run that is stored already."""

    names: dict[str, str] = field(default_factory=dict)  # those that can take the place of a guess or a gap
    refused: bool = False  # one of them differs from a name that the user or the record gave earlier
    came_so: bool = False  # the run got these very names from the user when it arrived

    @property
    def differs(self) -> bool:
        return bool(self.names) or self.refused


def updated(known: Known, old: Run, arrival: Arrival, *, replaces: bool = False) -> Run:
    """The stored run with what the arrival adds or corrects. It is the very same object if only the source differs."""
    replaces = replaces or _supersedes(known, old, arrival)
    merged = arrival.run if replaces else _combined(old, arrival)
    run = replace(merged, id=old.id, tags=_tags(known, old, arrival), zone=merged.zone or old.zone)
    run = with_names(run, _names(known, old, arrival, merged))
    if TRUTH_FILE in old.settings:  # what the user joined outranks what the run's own files say
        settings = run.settings | old.settings
        run = replace(run, truth=old.truth, recorded_score=old.recorded_score, settings=settings)
        run = replace(run, task=run.task or old.task, difficulty=run.difficulty or old.difficulty)
    return old if replace(run, source=old.source) == old else run


def came_with_both(known: Known, arrival: Arrival, names_now: dict[str, str]) -> CameWith:
    """What the run has come with, now that it has come again and is called `names_now`."""
    earlier, later = known.came_with, arrival.came_with
    names = dict(earlier.names)
    given = set(earlier.given | (later.given & arrival.overruling))
    arriving = all_names(arrival.run)
    for key in set(OWN_NAMES) - later.given:
        if names_now[key] == arriving[key]:  # so it is the record's own name that the run goes by
            names[key] = later.names[key]
            given.discard(key)
    return CameWith(names, frozenset(given), earlier.files | later.files, later.reader or earlier.reader)


def override_of(known: Known, arrival: Arrival) -> Override:
    keys = arrival.came_with.given - arrival.overruling
    if not keys:
        return Override()
    guessed = dict(zip(("config", "model"), arrival.guess or (), strict=False))
    names = {}
    refused = False
    for key in keys:
        name, stored_name = arrival.came_with.names[key], known.names.get(key)
        if name in known.names_for(key):
            continue
        if not is_named(key, stored_name) or stored_name == guessed.get(key):
            names[key] = name
        else:
            refused = True
    if "model" in names and known.names["config"] == guessed.get("config"):
        names["config"] = arrival.run.config  # a folder's name holds both, and the model says where the config ends
    came_so = not names and not refused and keys <= known.came_with.given
    return Override(names, refused, came_so)


def _supersedes(known: Known, old: Run, arrival: Arrival) -> bool:
    """Whether the arrival is a better reading of all that the stored run was made of."""
    if arrival.evidence is Evidence.KEYS:
        return False
    if arrival.evidence is Evidence.ID and known.source == arrival.run.source:
        has_changed = not known.has_unchanged_file(arrival)
        has_grown = has_changed and _has_grown(old, arrival.run)
        has_shrunk = has_changed and not _lasts_as_long(old, arrival.run)
        return has_grown or (known.is_outdated_by(arrival) and not has_shrunk)
    may_have_other_lines = not is_stable_id(arrival.run.id) and not arrival.is_mapped
    return known.is_outdated_by(arrival) and known.has_unchanged_file(arrival) and not may_have_other_lines


def _has_grown(old: Run, new: Run) -> bool:
    """Until the span that links them comes, two spans of one call make two steps. So a trace can grow to half."""
    is_timed_and_read_whole = bool(old.duration and new.duration) and not new.unread
    fewest_steps = len(old.steps) / 2 if is_timed_and_read_whole else len(old.steps)
    return _lasts_as_long(old, new) and len(new.steps) >= fewest_steps


def _lasts_as_long(old: Run, new: Run) -> bool:
    """If not, a trace's file has lost its earlier spans, and holds only some late ones."""
    return new.duration is None or new.duration >= (old.duration or 0)


def _combined(old: Run, arrival: Arrival) -> Run:
    """A part of a trace can have other steps than the whole. Then the two cannot be woven together."""
    new = arrival.run
    if arrival.evidence is Evidence.ID and not could_be_one_run(old, new, whenever=arrival.start_may_differ):
        return max(new, old, key=lambda run: (len(run.steps), run.duration or 0))
    return merge_runs(old, new)


def _tags(known: Known, old: Run, arrival: Arrival) -> dict[str, str]:
    """The record's own tags are taken. Those of --tag wait for `override_of`."""
    given = arrival.came_with.given | known.came_with.given
    own = {key: value for key, value in arrival.run.tags.items() if TAG + key not in given}
    return old.tags | own


def _names(known: Known, old: Run, arrival: Arrival, merged: Run) -> dict[str, str]:
    """Stored names stay, since the user may have chosen them. A gap gives way, and so does what a record misstated."""
    stored, arriving = all_names(old), all_names(arrival.run)
    names = {key: stored[key] for key in OWN_NAMES}
    takes_over = merged is arrival.run or arrival.from_original
    # A trace's root comes last, with the names. What the user gave for the lack of them was only a stand-in.
    begins_earlier = bool(old.started and merged.started and merged.started < old.started)
    was_half_a_trace = arrival.evidence is Evidence.ID and (begins_earlier or old.ending is Ending.UNFINISHED)
    given = frozenset() if was_half_a_trace else known.came_with.given
    for key in set(OWN_NAMES) - arrival.came_with.given:
        was_chosen = key in given or stored[key] != known.came_with.names.get(key)
        is_the_fuller_traces = arrival.evidence is Evidence.ID and str(getattr(merged, key)) == arriving[key]
        is_corrected = (takes_over or is_the_fuller_traces) and not was_chosen
        if is_named(key, stored[key]):
            gives_way = is_corrected and is_named(key, arriving[key])
        else:  # a case without a name follows its question
            gives_way = is_named(key, arriving[key]) or takes_over or merged.question != old.question
        if gives_way:
            names[key] = arriving[key]
    if arrival.evidence is Evidence.KEYS and "sample" not in known.came_with.given:
        names["sample"] = str(merged.sample)  # a result row has none, and its log has
    for key in arrival.overruling:
        if key not in known.came_with.given or known.source == arrival.run.source:
            names[key] = arriving[key]
    return names
