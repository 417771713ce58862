"""Telling the harness's files from others, and which of them are about one run. `detection` calls it."""

import re
from enum import Enum, auto

from pitfalls.importers.files.csv_tables import has_columns
from pitfalls.importers.files.first_lines import only_quotes_the_rest
from pitfalls.importers.files.source import Source
from pitfalls.importers.formats.openrca.log import is_log
from pitfalls.importers.formats.openrca.result_tables import QUERY_COLUMNS, RECORD_COLUMNS, RESULT_COLUMNS, is_report
from pitfalls.importers.formats.openrca.tree import STEM, monitor_place


class Kind(Enum):
    # The three files of one run. A console's output is a log with many runs.
    LOG = auto()
    PROMPT = auto()
    NOTEBOOK = auto()
    # The tables: an agent's answers and scores, and a dataset's questions and faults.
    RESULTS = auto()
    QUERIES = auto()
    RECORDS = auto()

    @property
    def is_table(self) -> bool:
        return self in _COLUMNS


_COLUMNS = {Kind.RESULTS: RESULT_COLUMNS, Kind.QUERIES: QUERY_COLUMNS, Kind.RECORDS: RECORD_COLUMNS}
_SUFFIXES = {"log": Kind.LOG, "json": Kind.PROMPT, "ipynb": Kind.NOTEBOOK}
_SUBFOLDERS = ("history", "prompt", "trajectory")
_LIST_OF_OBJECTS = re.compile(r"\[\n \{\n")  # as a table in JSON begins
_MOST_SEARCHED_BYTES = 100_000_000


def kind_of(source: Source) -> Kind | None:
    """Which of the harness's files this is, if any: by the name that the harness gave it, or else by its content."""
    stem, _, suffix = source.file_name.rpartition(".")
    if STEM.fullmatch(stem) and suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    head = source.head
    if head.lstrip().startswith("{"):
        return _kind_of_json(head)
    if _is_a_log(source):
        return Kind.LOG
    table = head.replace("\r", "\n")
    for kind, columns in _COLUMNS.items():
        if has_columns(table, columns):
            return kind
    return Kind.RESULTS if is_report(table) else None


def tie_of(source: Source, kind: Kind) -> str:
    """What the file has in common with those that it has to be read with."""
    if kind.is_table:
        return "openrca tables"  # one can be a copy of another
    place = monitor_place(source.name)
    if place.dataset and place.agent:
        return f"openrca run {launch_folder(source)}/{run_stem(source)}"
    # Outside the tree, an unfinished log learns its dataset and agent from the logs beside it.
    return f"openrca folder {launch_folder(source)}"


def launch_folder(source: Source) -> str:
    """The folder that holds all three files of a run, directly or in a subfolder each."""
    above, _, last = source.folder.rpartition("/")
    stem = STEM.match(source.file_name)
    above_is_the_launch = stem is not None and above.endswith(stem["launch"])
    if last in _SUBFOLDERS or above_is_the_launch:
        return above
    return source.folder


def run_stem(source: Source) -> str:
    """The name that the three files of a run share."""
    return source.file_name.rpartition(".")[0] or source.file_name


def agent_of(source: Source) -> str:
    """The agent's folder that a run's file lies under. Empty outside the tree."""
    return monitor_place(f"{launch_folder(source)}/-").agent


def _is_a_log(source: Source) -> bool:
    if only_quotes_the_rest(source.head) or _LIST_OF_OBJECTS.match(source.head):
        return False
    # A launch can print a great deal before its first run.
    worth_searching = source.name.endswith((".log", ".out")) and source.path.stat().st_size < _MOST_SEARCHED_BYTES
    return is_log(source.head) or (worth_searching and is_log(source.text()))


def _kind_of_json(head: str) -> Kind | None:
    if '"cells"' in head and "# In[" in head and "Out[" in head:
        return Kind.NOTEBOOK
    if '"messages"' in head[:100] and "Administrator of a DevOps Assistant" in head[:1000]:
        return Kind.PROMPT
    return None
