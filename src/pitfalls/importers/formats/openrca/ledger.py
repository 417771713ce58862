"""Which result table a logged run belongs to, and which tables are only copies of others. `tables` asks here.

A row names neither launch nor sample, a table grows with every launch, and people keep merged and filtered
copies beside it. So tables are told apart by their rows, and rows by their outcome and how often it occurs.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from rapidfuzz.distance import Prefix

from pitfalls.importers.files.source import Notes
from pitfalls.importers.formats.openrca.tree import Place, names_a_model, split_agent

Outcomes = Counter[str]  # how many rows of a table have each outcome

_SAME_TABLE = 0.9  # the share of the smaller one's rows that two tables of one name must have in common
_NO_COINCIDENCE = 20  # this many equal rows are a copy, whatever the file is called
_NO_COINCIDENCE_IN_ONE_MODEL = 3
_UNTABLED = "#logs"  # stands for the table of runs whose result file has not been seen


@dataclass
class Table:
    """A result table, without the text of its rows."""

    file: str  # the name of its file
    place: Place
    outcomes: Outcomes  # of the rows that count; those copied from another table do not
    id: str = ""  # "<agent>#<n>"
    copies: list[str] = field(default_factory=list)  # stored tables whose runs are really this one's

    @property
    def agent(self) -> str:
        return self.place.agent

    def slots(self, outcome: str) -> tuple[str, ...]:
        """Where the store may hold a run of this table with that outcome. Its own slot comes first."""
        table_ids = (self.id, self.agent + _UNTABLED, *self.copies)
        return tuple(f"{table_id}:{outcome}" for table_id in table_ids)


class Ledger:
    """The result tables of one import, each with its id, less those that are copies."""

    def __init__(
        self,
        tables: Sequence[Table],
        stored: Mapping[str, Outcomes],
        logged_agents: Collection[str],
        notes: Notes,
        *,
        named: bool,
    ) -> None:
        """
        `stored` has the tables that the store has runs of, by id. `logged_agents` are those whose logs are part of
        the import. `named` says that the user named this experiment, so a table that differs at all is another one.
        """
        self.tables: list[Table] = []
        self._by_agents: dict[frozenset[str], list[Table]] = {}
        self._least_overlap = 1.0 if named else _SAME_TABLE
        self._logged_agents = logged_agents
        self._stored_ids = list(stored)
        known = dict(stored)
        for table in sorted(tables, key=self._originals_first):
            if self._admit(table, known):
                self.tables.append(table)
            else:
                notes.skipped.append((table.file, "a copy: all its rows are in other result files"))

    def table_of(self, agents: Collection[str], log_name: str, outcome: str) -> Table | None:
        """The table that has the row of a logged run. `agents` are those that its folder and its log name."""
        fitting = [table for table in self._tables_of(agents) if outcome in table.outcomes]
        if not fitting:
            with_outcome = [table for table in self.tables if outcome in table.outcomes]
            fitting = [table for table in with_outcome if self._may_be_renamed(table, agents)]
        return max(fitting, key=lambda table: Prefix.similarity(table.file, log_name), default=None)

    def slots_without_table(self, agents: Collection[str], outcome: str) -> tuple[str, ...]:
        """The slots of a logged run whose table is not in this import, though it may be stored already."""
        table_ids = [max(agents) + _UNTABLED]
        for table_id in self._stored_ids:
            if _agent_in(table_id) in agents or not names_a_model(table_id):
                table_ids.append(table_id)
        return tuple(f"{table_id}:{outcome}" for table_id in dict.fromkeys(table_ids))

    def _tables_of(self, agents: Collection[str]) -> list[Table]:
        """Worked out once, since each of an agent's runs asks."""
        key = frozenset(agents)
        if key not in self._by_agents:
            self._by_agents[key] = [table for table in self.tables if table.agent in agents]
        return self._by_agents[key]

    def _originals_first(self, table: Table) -> tuple[bool, bool, int, int]:
        has_logs = table.agent in self._logged_agents
        return not has_logs, not names_a_model(table.agent), -table.outcomes.total(), len(table.agent)

    def _may_be_renamed(self, table: Table, agents: Collection[str]) -> bool:
        """Whether a table of another name could be that of these agents."""
        if table.agent in self._logged_agents:
            return False
        if not names_a_model(table.agent):
            return True
        they_have_a_table = bool(self._tables_of(agents))
        return not they_have_a_table and any(_same_model(table.agent, agent) for agent in agents)

    def _admit(self, table: Table, known: dict[str, Outcomes]) -> bool:
        """Give the table its id and enter it in `known`. False if it has no rows of its own."""
        has_logs = table.agent in self._logged_agents
        earlier_id = self._earlier_id(table, known)
        others = {table_id: rows for table_id, rows in known.items() if _agent_in(table_id) != table.agent}
        if has_logs or names_a_model(table.agent):
            stored_others = {table_id: others[table_id] for table_id in self._stored_ids if table_id in others}
            table.copies = _copies_of(table, stored_others)
        if not has_logs and not table.copies:
            adopted = any(earlier_id in other.copies for other in self.tables)
            stands_on_its_own = earlier_id is not None and not adopted
            if not stands_on_its_own and _is_copy(table, others):
                return False
            if not names_a_model(table.agent):
                _drop_copied_rows(table, others)
        table.id = earlier_id or _free_id(table.agent, known)
        known[table.id] = known.get(table.id, Outcomes()) | table.outcomes
        return bool(table.outcomes)

    def _earlier_id(self, table: Table, known: Mapping[str, Outcomes]) -> str | None:
        """The id of a known table that has the same name and nearly the same rows."""
        for table_id, outcomes in known.items():
            is_namesake = _agent_in(table_id) == table.agent and not table_id.endswith(_UNTABLED)
            if is_namesake and _overlap(outcomes, table.outcomes) >= self._least_overlap:
                return table_id
        return None


def _agent_in(table_id: str) -> str:
    return table_id.rpartition("#")[0]


def _free_id(agent: str, taken: Collection[str]) -> str:
    table_ids = (f"{agent}#{number}" for number in count())
    return next(table_id for table_id in table_ids if table_id not in taken)


def _overlap(first: Outcomes, second: Outcomes) -> float:
    """The share of the smaller table's rows that both have."""
    shared = (first & second).total()
    smaller = min(first.total(), second.total())
    return shared / max(1, smaller)


def _same_model(first_agent: str, second_agent: str) -> bool:
    return split_agent(first_agent).model == split_agent(second_agent).model


def _is_copy(table: Table, others: Mapping[str, Outcomes]) -> bool:
    """Whether other tables hold all its rows, and that is no coincidence of two agents that answered alike."""
    rows = table.outcomes.total()
    could_be_coincidence = names_a_model(table.agent) and rows < _NO_COINCIDENCE
    if could_be_coincidence and rows < _NO_COINCIDENCE_IN_ONE_MODEL:
        return False
    elsewhere = Outcomes()
    for table_id, outcomes in others.items():
        if not could_be_coincidence or _same_model(table.agent, _agent_in(table_id)):
            elsewhere.update(outcomes)
    return table.outcomes <= elsewhere


def _copies_of(table: Table, stored: Mapping[str, Outcomes]) -> list[str]:
    """The stored tables that are filtered or merged copies of `table`, and happened to be imported first."""
    candidates = {table_id: outcomes for table_id, outcomes in stored.items() if not table_id.endswith(_UNTABLED)}
    filtered = []
    uncopied = table.outcomes.copy()
    for table_id, outcomes in candidates.items():
        named_like_a_copy = table_id.startswith(table.agent) or not names_a_model(table_id)
        if named_like_a_copy and outcomes <= table.outcomes:
            filtered.append(table_id)
            uncopied -= outcomes
    merged = []
    for table_id, outcomes in candidates.items():
        if uncopied and not names_a_model(table_id) and uncopied <= outcomes:
            merged.append(table_id)
    return list(dict.fromkeys(filtered + merged))


def _drop_copied_rows(table: Table, others: Mapping[str, Outcomes]) -> None:
    """A merged or filtered table adds only the rows that the tables which it was made from lack."""
    for table_id, outcomes in others.items():
        if outcomes <= table.outcomes or table.agent.startswith(_agent_in(table_id)):
            table.outcomes -= outcomes
