"""What the tables know about each question: its dataset, row, task and true faults. Runs and truth files ask here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from pitfalls.importers.files.csv_tables import read_table
from pitfalls.importers.formats.openrca.result_tables import QUERY_COLUMNS, ResultRow
from pitfalls.taxonomy.diagnosis import Fault, Metric, Truth
from pitfalls.taxonomy.identity import merge_truths, without_spaces
from pitfalls.taxonomy.ids import stable_id
from pitfalls.taxonomy.scoring.questions import asked_by, fault_count, parse_scoring_points


@dataclass(frozen=True, slots=True)
class Case:
    """One question of one dataset. What no table says is empty."""

    dataset: str = ""
    row: str = ""  # its number in the dataset
    task: str = ""
    truth: Truth | None = None


@lru_cache(maxsize=2048)  # every agent is asked the same ones
def question_id(question: str) -> str:
    return stable_id(without_spaces(question), prefix="")


class Cases:
    """The cases, gathered from whichever tables have them. Add all faults first, since a question can have several."""

    def __init__(self) -> None:
        self.by_question: dict[str, Case] = {}  # by `question_id`
        self._faults: dict[tuple[str, datetime], list[Fault]] = defaultdict(list)  # by dataset and half hour

    def get(self, question: str) -> Case:
        return self.by_question.get(question_id(question), Case())

    def add_faults(self, dataset: str, faults: Iterable[Fault]) -> None:
        for fault in faults:
            if not fault.time:
                continue
            known = self._faults[dataset, _half_hour(fault.time)]
            if fault not in known:
                known.append(fault)

    def add_queries(self, dataset: str, text: str, records: list[Fault]) -> None:
        """Add the questions of a query.csv. Its row n goes with row n of record.csv."""
        for number, (_, cells) in enumerate(read_table(text, QUERY_COLUMNS)):
            recorded = None
            if number < len(records):
                recorded = Truth(faults=tuple(self.around(dataset, records[number])), complete=False)
            truth = merge_truths(recorded, parse_scoring_points(cells["scoring_points"]))
            case = Case(dataset, str(number), cells.get("task_index", ""), truth)
            self.by_question[question_id(cells["instruction"])] = case

    def add_result(self, dataset: str, row: ResultRow, table: str) -> None:
        """Add what a result row says. Where the dataset is unknown, its faults go by the name of its `table`."""
        known = self.get(row.question)
        truth = merge_truths(row.points or self._truth(dataset or table, row), known.truth)
        case = Case(dataset or known.dataset, row.row or known.row, row.task or known.task, truth)
        self.by_question[question_id(row.question)] = case

    def around(self, dataset: str, fault: Fault) -> list[Fault]:
        """The fault, and the dataset's others in the same half hour. A question is about all of them."""
        if not fault.time:
            return [fault]
        same_half_hour = self._faults.get((dataset, _half_hour(fault.time)), [])
        return [fault] + [other for other in same_half_hour if other != fault]

    def _truth(self, dataset: str, row: ResultRow) -> Truth | None:
        """A row lists one fault. Its neighbours in time join it if they are what the harness checked."""
        if row.listed is None or row.listed.metric is Metric.LISTS:
            return row.listed
        asked = asked_by(row.task)
        expected_count = fault_count(row.question)
        neighbours = self.around(dataset, row.listed.faults[0])
        their_values = set()
        for fault in neighbours:
            their_values |= {str(getattr(fault, element)) for element in asked}
        faults = row.listed.faults
        if their_values == row.criteria or len(neighbours) == expected_count:
            faults = tuple(neighbours)
        # Without the task, nothing says which elements are scored, so the recorded score has to stand.
        complete = len(faults) >= expected_count and bool(asked)
        return replace(row.listed, asked=asked, faults=faults, complete=complete)


def _half_hour(time: datetime) -> datetime:
    return time.replace(minute=time.minute // 30 * 30, second=0, microsecond=0)
