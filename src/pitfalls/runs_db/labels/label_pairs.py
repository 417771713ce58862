"""Two sources' verdicts on the same runs, side by side. `app/review/` measures their agreement from these."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from pitfalls.runs_db.connection import literal
from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.audits import AUDIT_LABEL, people_sql
from pitfalls.runs_db.labels.verdicts import REVIEWER, as_found, chosen_judge, opinions_sql
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.label import Origin

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two sources whose labels are compared."""

    origin: Origin
    author: str = ""  # empty for all authors of that origin

    def __str__(self) -> str:
        return self.author or self.origin.value


class Basis(StrEnum):
    """Which of people's labels are used."""

    AUDIT = "audit"
    UNQUEUED = "not a random sample"  # given on a run's page or loaded from a file
    ALL = "all labels"


_LABELS_OF_BASIS = {Basis.AUDIT: AUDIT_LABEL, Basis.UNQUEUED: "queue = ''", Basis.ALL: "true"}
# A judge that had a run's right answer in its prompt cannot be tested on that run.
_NOT_ITS_EXAMPLE = "ANTI JOIN judge_examples USING (author, run_id)"


def label_authors(store: Store) -> list[Side]:
    """Everyone who has given a label, the most recent first."""
    query = f"""
        SELECT origin, arg_max(author, label_id)
        FROM labels
        GROUP BY origin, if(origin = 'human', {REVIEWER}, author)
        ORDER BY max(label_id) DESC"""
    with store.reading() as db:
        rows = db.rows(query)
    return [Side(Origin(origin), author) for origin, author in rows]


def has_audited(store: Store, side: Side) -> bool:
    audit_labels = opinions_sql(f"{AUDIT_LABEL} AND {_given_by(side)}")
    with store.reading() as db:
        return bool(db.value(f"SELECT count(*) FROM ({audit_labels})"))


def pair_counts(store: Store, sides: tuple[Side, Side], basis: Basis, filters: Filters) -> "pd.DataFrame":
    """Each pitfall's confusion table, with the first side as a and the second as b.

    Columns: pitfall both_present only_a only_b both_absent; a_one_sided and b_one_sided (that side can only prove
    presence).
    """
    where, parameters = filters.where()
    with store.reading() as db:
        query = f"""
            SELECT pitfall,
                   count(*) FILTER (a AND b) AS both_present,
                   count(*) FILTER (a AND NOT b) AS only_a,
                   count(*) FILTER (b AND NOT a) AS only_b,
                   count(*) FILTER (NOT a AND NOT b) AS both_absent,
                   bool_or(a_one_sided) AS a_one_sided,
                   bool_or(b_one_sided) AS b_one_sided
            FROM ({_pairs_sql(store, sides, basis, of_runs=where)})
            GROUP BY ALL"""
        return db.frame(query, parameters)


def paired_runs(store: Store, sides: tuple[Side, Side], basis: Basis, filters: Filters, pitfall: str) -> "pd.DataFrame":
    """The runs in one pitfall's confusion table. `a` and `b` say whether each side found it."""
    where, parameters = filters.where()
    with store.reading() as db:
        pairs = _pairs_sql(store, sides, basis, of_runs=where, of_labels=f"pitfall = {literal(pitfall)}")
        return db.frame(f"SELECT run_id, model, domain, config, case_id, a, b FROM ({pairs}) ORDER BY ALL", parameters)


def judge_hits(store: Store, judge: Side, filters: Filters) -> "pd.DataFrame":
    """`author pitfall assessed present`: how often a judge, or each that can count, finds each pitfall."""
    where, parameters = filters.where()
    with store.reading() as db:
        judge = Side(Origin.JUDGE, judge.author or chosen_judge(store) or "")
        query = f"""
            SELECT author, pitfall, count(*) AS assessed, count(*) FILTER (verdict = 'present') AS present
            FROM ({opinions_sql(_given_by(judge))})
            JOIN runs r USING (run_id)
            WHERE verdict <> 'not_assessable' AND {where}
            GROUP BY ALL
            ORDER BY ALL"""
        return db.frame(query, parameters)


def reviewer_votes(store: Store, filters: Filters) -> "pd.DataFrame":
    """`pitfall present absent`: how many reviewers said each, of every item that two or more have assessed."""
    where, parameters = filters.where()
    query = f"""
        SELECT pitfall, present, absent
        FROM ({people_sql("true")})
        JOIN runs r USING (run_id)
        WHERE present + absent > 1 AND {where}"""
    with store.reading() as db:
        return db.frame(query, parameters)


def _pairs_sql(store: Store, sides: tuple[Side, Side], basis: Basis, *, of_runs: str, of_labels: str = "true") -> str:
    """A query with a row for each run and pitfall that both sides assessed, within the two conditions."""
    first, second = sides
    judge = chosen_judge(store)
    if Origin.HUMAN in (first.origin, second.origin):  # people read few runs, so start from those
        of_labels += " AND run_id IN (SELECT run_id FROM labels WHERE origin = 'human')"
    return f"""
        SELECT run_id, pitfall, model, domain, config, case_id,
               a.verdict = 'present' AS a,
               b.verdict = 'present' AS b,
               a.presence_only AS a_one_sided,
               b.presence_only AS b_one_sided
        FROM ({_side_sql(first, second, basis, judge, of_labels)}) a
        JOIN ({_side_sql(second, first, basis, judge, of_labels)}) b USING (run_id, pitfall)
        JOIN runs r USING (run_id)
        WHERE {of_runs}
          AND a.verdict <> 'not_assessable'
          AND b.verdict <> 'not_assessable'"""


def _side_sql(side: Side, other: Side, basis: Basis, judge: str | None, of_labels: str) -> str:
    """A query for `run_id pitfall verdict presence_only`: what `side` says, when it is held against `other`."""
    whole_origin = not side.author
    where = f"{of_labels} AND {_given_by(side)}"
    if whole_origin and other.author:  # or that author would be compared with themselves
        where += f" AND NOT ({_given_by(other)})"

    if side.origin is Origin.HUMAN:
        where += f" AND {_LABELS_OF_BASIS[basis]}"
        if whole_origin and other.origin is not Origin.HUMAN:
            return f"SELECT *, false AS presence_only FROM ({people_sql(where)})"
        # A person's own opinion, from before any adjudication.
        return _latest_verdicts_sql(f"{where} AND queue <> 'adjudication'")

    if side.origin is Origin.JUDGE:
        if whole_origin and judge and judge != other.author:
            where += f" AND author = {literal(judge)}"
        return _latest_verdicts_sql(where, _NOT_ITS_EXAMPLE)

    # Beside two-sided verdicts, the hits of a rule that can only prove presence would flatter the rules.
    return f"""
        SELECT *
        FROM ({_latest_verdicts_sql(where)})
        QUALIFY NOT presence_only OR bool_and(presence_only) OVER (PARTITION BY pitfall)"""


def _latest_verdicts_sql(where: str, join: str = "") -> str:
    return f"""
        SELECT run_id, pitfall,
               arg_max({as_found("verdict")}, label_id) AS verdict,
               arg_max(presence_only, label_id) AS presence_only
        FROM ({opinions_sql(where)}) {join}
        GROUP BY run_id, pitfall"""


def _given_by(side: Side) -> str:
    """A condition on `labels`."""
    condition = f"origin = '{side.origin}'"
    if side.author and side.origin is Origin.HUMAN:
        condition += f" AND {REVIEWER} = lower({literal(side.author)})"
    elif side.author:
        condition += f" AND author = {literal(side.author)}"
    return condition
