"""Finding what a truth file says about a run, and giving it to the run. The import job calls it for `--truth`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pitfalls.importers.files.csv_tables import column_name
from pitfalls.importers.files.source import Notes
from pitfalls.importers.truth.truth_columns import Layout
from pitfalls.importers.truth.truth_entries import ALIASES, Entry
from pitfalls.importers.truth.truth_files import read_entries
from pitfalls.taxonomy.diagnosis import Element, Fault, Metric, Truth
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.identity import TRUTH_FILE, UNNAMED, UNNAMED_CASE, case_of
from pitfalls.taxonomy.run import Run
from pitfalls.taxonomy.scoring.questions import asked_by, difficulty_of


class TruthTable:
    """A truth file's entries, by the case or run that they are about."""

    def __init__(self, entries: Iterable[Entry], file_name: str, remarks: Sequence[tuple[str, str]]) -> None:
        self.file_name = file_name
        self.remarks = remarks  # (file, what was guessed in reading it)
        self._entries: defaultdict[str, list[Entry]] = defaultdict(list)
        self._cases_by_key: dict[str, str] = {}
        for entry in entries:
            self._add(entry)
        self.cases = frozenset(self._entries)  # as the file names them, for telling which matched no run

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        """Each entry, after the case or run that it is about."""
        for case, entries in self._entries.items():
            for entry in entries:
                yield case, entry

    def case_for(self, case_id: str, run_id: str, source: str, tags: Mapping[str, str]) -> str | None:
        """Which of `cases` is about this run, if any.

        A run whose files name no case is also found by its question, by the name of its file or folder,
        or by a tag such as incident.id.
        The case Bank/3 is also found as 3, by a row that names its domain.
        """
        keys = [run_id, case_id]
        if _is_unnamed(case_id):
            path = PurePosixPath(source)
            keys += [path.name, path.stem, path.parent.name]
            keys += [value for name, value in tags.items() if ALIASES.get(column_name(name)) == "case_id"]
        for key in keys:
            if key in self._cases_by_key:
                return self._cases_by_key[key]
        return self._cases_by_key.get(_within_dataset(case_id))

    def entries(self, run: Run) -> list[Entry]:
        """Those about this run, with the most particular last."""
        by_case = self.case_for(run.case_id, "", run.source, run.tags)
        by_id = self._cases_by_key.get(run.id)
        fitting = []
        for case in dict.fromkeys([by_case, by_id]):
            if not case:
                continue
            entries = [entry for entry in self._entries[case] if _fits(entry, run)]
            if case == _within_dataset(run.case_id):  # every dataset has a case 3
                fitting += [entry for entry in entries if _domain_of(entry) == run.domain.casefold()]
            else:
                fitting += _in_its_domain(entries, run)
        return sorted(fitting, key=lambda entry: (bool(entry.run_id), len(entry.only)))

    def _add(self, entry: Entry) -> None:
        case = entry.run_id or entry.case or entry.question
        self._cases_by_key[case] = case
        if entry.question and not entry.run_id:
            self._cases_by_key.setdefault(case_of(entry.question), case)
        entries = self._entries[case]
        for position, earlier in enumerate(entries):
            if earlier.only == entry.only:
                entries[position] = _joined(earlier, entry, case)
                return
        entries.append(entry)


def read_truth(path: str | Path, encoding: str | None = None, layout: Layout | None = None) -> TruthTable:
    """The truth or scores in a file, a folder or an archive. Anything unclear in them raises PitfallsError."""
    remarks = Notes()
    entries = read_entries(Path(path), encoding, layout or Layout(), remarks)
    return TruthTable(entries, Path(path).name, _once_each(remarks.warnings))


def with_truth(run: Run, table: TruthTable, *, among_rankings: bool = False) -> Run:
    """The run with what the table says of it. Each part that the table gives replaces what the run had.

    `among_rankings` says that the run's fellows answer with rankings, so that no answer is an empty ranking.
    """
    is_ranked = bool(run.answer.ranking) or (among_rankings and not run.answer)
    for entry in table.entries(run):
        task = run.task or entry.task
        gains_a_case = bool(entry.case) and _is_unnamed(run.case_id)
        run = replace(
            run,
            case_id=entry.case if gains_a_case else run.case_id,
            task=task,
            difficulty=run.difficulty or entry.difficulty or difficulty_of(task),
            truth=_truth_after(entry, run, task, is_ranked),
            recorded_score=run.recorded_score if entry.score is None else entry.score,
            tags=run.tags | entry.tags,
        )
    return run


def _truth_after(entry: Entry, run: Run, task: str, is_ranked: bool) -> Truth | None:
    if entry.is_open and TRUTH_FILE in run.settings:  # an earlier sheet's cause has been taken back
        return None
    truth = entry.truth
    if truth is None:
        return run.truth
    if entry.root_cause and truth.faults and not run.answer:  # whoever reads prose needs the words, beside the kind
        first, *others = truth.faults
        truth = replace(truth, faults=(replace(first, reason=f"{first.reason}: {entry.root_cause}"), *others))
    return _as_asked(_over(truth, run.truth), run, task, is_ranked)


def _is_unnamed(case_id: str) -> bool:
    return not case_id or case_id.startswith(UNNAMED_CASE)


def _within_dataset(case_id: str) -> str:
    """A case's name without that of its dataset. Empty if it has no such part."""
    return case_id.partition("/")[2]


def _domain_of(entry: Entry) -> str:
    return dict(entry.only).get("domain", "").casefold()


def _fits(entry: Entry, run: Run) -> bool:
    return all(str(getattr(run, field)) == value for field, value in entry.only if field != "domain")


def _in_its_domain(entries: list[Entry], run: Run) -> list[Entry]:
    """A run that names no domain takes a row's, unless its case is in several."""
    domains = [_domain_of(entry) for entry in entries]
    if run.domain == UNNAMED["domain"] and len(set(domains) - {""}) == 1:
        return entries
    return [entry for entry, domain in zip(entries, domains, strict=True) if domain in ("", run.domain.casefold())]


def _over(new: Truth, old: Truth | None) -> Truth:
    """The new truth, with the old one's values for the elements that it does not give."""
    if old is None or new.graph:
        return new
    given = [element for element in Element if _values(new, element)]
    says_the_same = all(_values(new, element) == _values(old, element) for element in given)
    if says_the_same and len(new.faults) <= len(old.faults):
        metric = old.metric if new.metric is Metric.FAULTS else new.metric
        return replace(old, metric=metric, asked=new.asked or old.asked)
    if len(new.faults) != len(old.faults) or old.graph:
        return new  # nothing tells which of the old faults a new one is

    unpaired = list(old.faults)
    faults = []
    for fault in new.faults:
        partner = max(unpaired, key=lambda other: _likeness(fault, other))
        unpaired.remove(partner)
        faults.append(replace(partner, **{element.value: getattr(fault, element) for element in given}))
    return replace(new, faults=tuple(faults))


def _values(truth: Truth, element: Element) -> set[object]:
    return {getattr(fault, element) for fault in truth.faults} - {"", None}


def _likeness(first: Fault, second: Fault) -> int:
    return sum(getattr(first, element) == getattr(second, element) for element in Element)


def _once_each(remarks: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """A folder can hold a file for each case, all read alike."""
    files_by_remark = defaultdict(list)
    for name, remark in remarks:
        files_by_remark[remark].append(name)
    folded = []
    for remark, (first, *others) in files_by_remark.items():
        folded.append((f"{first} and {len(others):,} more" if others else first, remark))
    return folded


def _as_asked(truth: Truth, run: Run, task: str, is_ranked: bool) -> Truth:
    """A list of faults does not say what a question asked for, or how to score it. The run may."""
    asked_earlier = run.truth.asked if run.truth else ()
    metric = truth.metric
    if metric is Metric.FAULTS and run.truth and run.truth.metric is Metric.LISTS:
        metric = Metric.LISTS
    elif metric is Metric.FAULTS and is_ranked:
        metric = Metric.RANKING
    return replace(truth, asked=truth.asked or asked_earlier or asked_by(task), metric=metric)


def _joined(first: Entry, second: Entry, case: str) -> Entry:
    """Several rows of one case are its several faults."""
    both_have_scores = first.score is not None and second.score is not None
    if both_have_scores and first.score != second.score:
        raise PitfallsError(
            f"{second.place}: {case} has the scores {first.score:g} and {second.score:g}. "
            "Tell its runs apart with a column run_id, model, config or sample."
        )
    truth = first.truth or second.truth
    if first.truth and second.truth:
        distinct_faults = dict.fromkeys(first.truth.faults + second.truth.faults)
        truth = replace(first.truth, faults=tuple(distinct_faults))
    score = second.score if first.score is None else first.score
    return replace(first, truth=truth, is_open=first.is_open and not truth, score=score, tags=second.tags | first.tags)
