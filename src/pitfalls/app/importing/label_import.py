"""Loading a file of labels into the store, for `labels import` and the dashboard's upload."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from pitfalls.app.importing.written_cells import is_cell_of, plain_cell
from pitfalls.app.judging.store_pitfalls import questions
from pitfalls.importers.files.csv_tables import read_table
from pitfalls.importers.files.text import check_encoding, decode, encoding_of, encoding_remark
from pitfalls.importers.files.workbooks import first_sheet
from pitfalls.importers.label_files import Known, read_labels
from pitfalls.runs_db.labels.audits import audited_runs
from pitfalls.runs_db.labels.label_lookups import label_authors, label_histories, run_sources
from pitfalls.runs_db.labels.label_rows import add_labels, opinions
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE, decision_of
from pitfalls.taxonomy.errors import PitfallsError, UnreadableFile
from pitfalls.taxonomy.label import Label, Origin, Queue

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
_FROM_A_FILE = "Loaded from a file."

_Opinion = tuple[str, str, Origin, str]  # run id, pitfall, origin and author: what one label can replace another in


@dataclass(frozen=True, slots=True)
class Loaded:
    """What became of a file's labels. Printing it gives the closing report."""

    added: int
    audit: int  # of the added ones
    beside_audit: int  # of the added ones, people's verdicts on an audit's runs that do not count for it
    known: int  # the store had them already
    outdated: int  # of the known ones, those whose author has since decided otherwise
    others: int  # rows that name an author other than the given reviewer
    unread: int  # proofs of presence in judged runs, where the file lacks the judge's label that the proof outranked
    encoding: str | None = None  # the one that was detected; None if the user named it
    sheet_remark: str = ""  # what of a workbook was not read

    def __str__(self) -> str:
        if not self.added + self.known:
            return "No row has a verdict, so nothing was imported."
        sentences = [f"Labels added: {self.added:,}."]
        if self.audit:
            sentences.append(f"Of them for the audit: {self.audit:,}.")
        if self.known:
            sentences.append(f"Already in the store: {self.known:,}.")
        if self.outdated:
            sentences.append(f"Changed by their author since, and left so: {self.outdated:,}.")
        if self.others:
            sentences.append(f"Kept under the author that the file names: {self.others:,}.")
        if self.encoding and encoding_remark(self.encoding):
            sentences.append(f"The file was {encoding_remark(self.encoding)}.")
        if self.sheet_remark:
            sentences.append(f"Of the workbook, {self.sheet_remark}.")
        if self.beside_audit:
            sentences.append(
                f"Warning: verdicts on an audit's runs that do not count for the audit: {self.beside_audit:,}. "
                "To count, they need the sheet's column audit_id, and no column named verdict beside human_verdict."
            )
        if self.unread:
            sentences.append(
                f"Warning: the file lacks the judge's labels that a rule outranked ({self.unread:,}), "
                "so rates here will be too low. To move a study, export it with `labels --all`."
            )
        return " ".join(sentences)


class _News(NamedTuple):
    labels: list[Label]  # that the store lacks
    outdated: int  # opinions that the store has since moved past


def import_labels(store: Store, name: str, data: bytes, reviewer: str = "", encoding: str | None = None) -> Loaded:
    """Add the labels in `data` that the store lacks: all of them or, if a row is bad, none.

    `name` is the file's, for errors. `encoding` is its encoding, in place of detecting it.
    """
    check_encoding(encoding)
    reviewer = " ".join(reviewer.split())
    sheet_remark = ""
    if data.startswith(_WORKBOOK_STARTS):
        with _refusing(name):
            data, sheet_remark = first_sheet(data)
        encoding = "utf-8"
    labels = _read(store, name, data, reviewer, encoding)
    with store.writing():
        labels = _under_stored_names(labels, label_authors(store))
        authors = {reviewer} | {label.author for label in labels}
        history = label_histories(store, {label.run_id for label in labels}, authors)
        if reviewer:
            labels = _with_edits(labels, history, reviewer)
        news = _news(labels, history)
        add_labels(store, [_stamped(label) for label in news.labels])
        unread = _count_unread(store, labels)
        audited = audited_runs(store)
    return Loaded(
        added=len(news.labels),
        audit=sum(label.queue is Queue.AUDIT for label in news.labels),
        beside_audit=sum(label.run_id in audited for label in news.labels if _is_newly_typed(label)),
        known=len(labels) - len(news.labels),
        outdated=news.outdated,
        others=sum(label.author != reviewer for label in labels) if reviewer else 0,
        unread=unread,
        encoding=None if encoding else encoding_of(io.BytesIO(data)),
        sheet_remark=sheet_remark,
    )


def has_verdicts(sheet: bytes) -> bool:
    """Whether somebody has begun to fill in this audit sheet."""
    try:
        if sheet.startswith(_WORKBOOK_STARTS):
            sheet = first_sheet(sheet).csv
        rows = read_table(decode(sheet), ["human_verdict"])
    except UnreadableFile:
        return False
    return any(row.cells["human_verdict"] for row in rows)


def _read(store: Store, name: str, data: bytes, reviewer: str, encoding: str | None) -> list[Label]:
    with store.reading():
        known = Known(run_sources(store), questions(store), audited_runs(store))
    with _refusing(name):
        return read_labels(data, known, reviewer, encoding)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    """Turns what is wrong with the file into an error that names it."""
    try:
        yield
    except UnreadableFile as error:
        problems = "\n".join(f"{name}, {problem}" for problem in str(error).split("\n"))
        if not problems.endswith("?"):
            problems += "."
        raise PitfallsError(f"{problems} Nothing was imported.") from None


def _under_stored_names(labels: Sequence[Label], authors: Collection[str]) -> list[Label]:
    """An export spells out what cannot be seen in a name, such as a mark of writing direction. It is one author."""
    by_cell = {plain_cell(author): author for author in authors}
    strangers = {label.author for label in labels}.difference(authors)
    names = {name: by_cell[plain_cell(name)] for name in strangers if plain_cell(name) in by_cell}
    return [replace(label, author=names[label.author]) if label.author in names else label for label in labels]


def _is_newly_typed(label: Label) -> bool:
    """A person's label that is in no queue and, having no time, is from no export."""
    return label.origin is Origin.HUMAN and label.queue is Queue.NONE and label.time is None


def _with_edits(labels: Sequence[Label], stored: Sequence[Label], reviewer: str) -> list[Label]:
    """A machine's label with a verdict that the machine never gave was edited, and so is the reviewer's."""
    stored_by_opinion = _by_opinion(stored)
    owned = []
    for label in labels:
        verdicts_given = {decision_of(earlier) for earlier in stored_by_opinion[_opinion(label)]}
        if label.origin is not Origin.HUMAN and verdicts_given and decision_of(label) not in verdicts_given:
            label = Label(
                run_id=label.run_id,
                pitfall=label.pitfall,
                verdict=label.verdict,
                origin=Origin.HUMAN,
                author=reviewer,
                definition=label.definition,
                occurrences=label.occurrences if label.pitfall == DECISIVE else (),
                cause=label.cause,
            )
        owned.append(label)
    return owned


def _news(labels: Sequence[Label], stored: Sequence[Label]) -> _News:
    """The labels that the store lacks, in the file's order."""
    stored_by_opinion = _by_opinion(stored)
    lacking: set[int] = set()  # by identity, since a history can hold equal labels
    outdated = 0
    for opinion, given in _by_opinion(labels).items():
        for queue in {label.queue for label in given}:
            in_queue = [label for label in given if label.queue is queue]
            news = _news_of_opinion(in_queue, stored_by_opinion[opinion])
            lacking.update(map(id, news.labels))
            outdated += news.outdated
    return _News([label for label in labels if id(label) in lacking], outdated)


def _news_of_opinion(given: Sequence[Label], stored: Sequence[Label]) -> _News:
    """`given` is one author's history of one run and pitfall, in one queue."""
    latest = given[-1]
    history = [label for label in stored if label.queue is latest.queue]
    if latest.queue is Queue.NONE and not history:  # a file may have lost its queue column
        history = list(stored)
    if history and _same(latest, history[-1]):
        return _News([], outdated=0)
    decided_here = bool(history) and not history[-1].from_file
    if decided_here and any(_same(latest, label) for label in history):
        return _News([], outdated=1)
    lacking = [label for label in given if not _is_among(label, history)]
    return _News(lacking, outdated=0 if lacking else 1)


def _count_unread(store: Store, labels: Sequence[Label]) -> int:
    """In how many judged runs a rule's proof of presence stands without a label that could have said "absent"."""
    proofs = {(label.run_id, label.pitfall) for label in labels if label.presence_only}
    for label in opinions(store, [run_id for run_id, _ in proofs]):
        if not label.presence_only:
            proofs.discard((label.run_id, label.pitfall))
    judged_runs = {label.run_id for label in labels if label.origin is Origin.JUDGE}
    return sum(run_id in judged_runs for run_id, _ in proofs)


def _opinion(label: Label) -> _Opinion:
    author = label.author.lower() if label.origin is Origin.HUMAN else label.author
    return label.run_id, label.pitfall, label.origin, author


def _by_opinion(labels: Iterable[Label]) -> defaultdict[_Opinion, list[Label]]:
    grouped = defaultdict(list)
    for label in labels:
        grouped[_opinion(label)].append(label)
    return grouped


def _is_among(given: Label, history: Sequence[Label]) -> bool:
    return any(given.time == stored.time and _same(given, stored) for stored in history)


def _same(given: Label, stored: Label) -> bool:
    """A person's new note is news. A machine's reason is not, since a spreadsheet may have changed it."""
    has_note = given.origin is Origin.HUMAN and bool(given.reason)
    if has_note and not is_cell_of(given.reason, stored.reason):
        return False
    return (decision_of(given), given.withdrawn) == (decision_of(stored), stored.withdrawn)


def _stamped(label: Label) -> Label:
    """The label as it is stored: marked as loaded, and with the time of loading."""
    remarks = label.remarks
    if not remarks.endswith(_FROM_A_FILE):  # an exported label may say so already
        remarks = f"{remarks} {_FROM_A_FILE}".strip()
    return replace(label, from_file=True, remarks=remarks, time=None)
