"""What a study's figures were made from, and by whom. The report's methods paragraph is written from this."""

from dataclasses import dataclass
from typing import NamedTuple

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.audits import AUDIT_LABEL, JUDGED, REVIEWED
from pitfalls.runs_db.labels.verdicts import REVIEWER, opinions_sql
from pitfalls.runs_db.store import Store


@dataclass(frozen=True, slots=True)
class Provenance:
    models: list[str]
    domains: list[str]
    configs: list[str]
    cases: int  # how many
    drawn: int  # runs that were drawn for an audit
    judged_only: bool  # the audit was drawn from judged runs, and there are others
    audited: int  # runs with an audit label
    auditors: int  # people who gave those labels
    rules: list[str]  # the versions of the rules whose verdicts count
    judges: list[tuple[str, int]]  # those whose verdicts count, each with its number of runs


class Backlog(NamedTuple):
    """How many runs wait for reviewers."""

    unaudited: int  # drawn, and not yet begun
    disputed: int  # people tie on one of their labels


def review_backlog(store: Store, filters: Filters) -> Backlog:
    where, parameters = filters.where()
    query = f"""
        SELECT count(*) FILTER (run_id IN (SELECT run_id FROM audit_runs) AND run_id NOT IN ({REVIEWED})),
               count(*) FILTER (run_id IN (SELECT run_id FROM verdicts WHERE disputed))
        FROM runs r
        WHERE {where}"""
    with store.reading() as db:
        return Backlog(*db.rows(query, parameters)[0])


def provenance(store: Store, filters: Filters) -> Provenance:
    where, parameters = filters.where()
    of_runs = f"""
        WITH marked AS (SELECT *, run_id IN ({JUDGED}) AS judged FROM runs)
        SELECT list_sort(list(DISTINCT model)) AS models,
               list_sort(list(DISTINCT domain)) AS domains,
               list_sort(list(DISTINCT config)) AS configs,
               count(DISTINCT case_key) AS cases,
               count(chance) AS drawn,
               count(chance) FILTER (NOT judged) = 0 AND bool_or(steps > 0 AND NOT judged) AS judged_only
        FROM marked r
        LEFT JOIN audit_runs USING (run_id)
        WHERE {where}"""
    of_audit = f"""
        SELECT count(DISTINCT run_id) AS audited, count(DISTINCT {REVIEWER}) AS auditors
        FROM ({opinions_sql(AUDIT_LABEL)})
        JOIN runs r USING (run_id)
        WHERE {where}"""
    of_machines = f"""
        SELECT machine_origin, machine_author, count(DISTINCT run_id)
        FROM verdicts
        JOIN runs r USING (run_id)
        WHERE {where}
        GROUP BY ALL
        ORDER BY ALL"""
    with store.reading() as db:
        (run_facts,) = db.records(of_runs, parameters)
        (audit_facts,) = db.records(of_audit, parameters)
        machines = db.rows(of_machines, parameters)
    rules = [author for origin, author, _ in machines if origin == "rule"]
    judges = [(author, runs) for origin, author, runs in machines if origin == "judge"]
    return Provenance(**run_facts, **audit_facts, rules=rules, judges=judges)
