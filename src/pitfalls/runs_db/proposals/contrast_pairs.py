"""The runs and the answers that `pitfalls lessons` makes lessons from.

Every query is confined to the cases that it is given, so that the held-out cases are never read.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.decisive_steps import decisive_steps_sql
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.diagnosis import Truth

_IN_CASES = "case_key IN (SELECT unnest($cases::VARCHAR[]))"
# A run that read the truth, or that the model's API ended, teaches nothing.
_CAN_TEACH = f"{_IN_CASES} AND steps > 0 AND NOT leak AND ending <> 'provider_error'"
_MOST_TO_PAIR = 500  # on each side, since each is held against all of the other


class ContrastPair(NamedTuple):
    """The ids of a run that failed, and of one that got the same case, or the same kind of fault, right."""

    failed: str
    right: str


class CaseFacts(NamedTuple):
    """What a proposed lesson is checked against."""

    truths: dict[str, Truth]  # by case, for those that have one
    briefings: list[str]  # one from each domain


def pairs_to_contrast(store: Store, cases: Sequence[str], filters: Filters, limit: int) -> list[ContrastPair]:
    """At most one pair a case. The order is fixed, so a larger limit only adds pairs.

    Runs that a known pitfall decided come first, each pitfall as often as it decides. After that, pairs within one
    case come first, and the kinds of fault take turns. The filters choose the failed runs; the right one may be any
    model's.
    """
    where, parameters = filters.where()
    query = f"""
        WITH good AS (
            SELECT run_id, case_key, domain, fault, model
            FROM runs
            WHERE {_CAN_TEACH} AND outcome = 'right'
        ),
        lost AS (
            SELECT run_id, case_key, domain, fault, model, cause,
                   count(cause) OVER (PARTITION BY cause) AS lost_alike,
                   case_key IN (SELECT case_key FROM good) AS same_case
            FROM runs r
            LEFT JOIN ({decisive_steps_sql()}) USING (run_id)
            WHERE {_CAN_TEACH} AND {where} AND outcome IN ('wrong', 'partial')
        ),
        -- Ordering by a hash of the id picks at random, and the same each time.
        failed AS (
            SELECT *
            FROM lost
            WHERE same_case OR (fault <> '' AND fault IN (SELECT fault FROM good))
            QUALIFY row_number() OVER (PARTITION BY case_key ORDER BY lost_alike DESC, md5(run_id)) = 1
        ),
        -- A pitfall that decides twice as many runs has its turn twice as often. Runs with none have NULL.
        chosen AS (
            SELECT *,
                   row_number() OVER (PARTITION BY cause ORDER BY same_case DESC, md5(run_id))
                       / nullif(lost_alike, 0) AS turn_of_cause,
                   row_number() OVER (PARTITION BY same_case, domain, fault ORDER BY md5(run_id)) AS turn
            FROM failed
            ORDER BY turn_of_cause NULLS LAST, same_case DESC, turn, md5(run_id)
            LIMIT $limit
        )
        -- For each, the right run that is most like it.
        SELECT chosen.run_id,
               arg_max(good.run_id, (good.case_key = chosen.case_key,
                                     good.domain = chosen.domain,
                                     good.model = chosen.model,
                                     md5(chosen.run_id || good.run_id)))
        FROM chosen
        JOIN good ON good.case_key = chosen.case_key OR (NOT same_case AND good.fault = chosen.fault)
        GROUP BY chosen.run_id, turn_of_cause, same_case, turn
        ORDER BY turn_of_cause NULLS LAST, same_case DESC, turn, md5(chosen.run_id)"""
    with store.reading() as db:
        rows = db.rows(query, parameters | {"cases": list(cases), "limit": limit})
    return [ContrastPair(failed, right) for failed, right in rows]


def corrections(store: Store, cases: Sequence[str], filters: Filters) -> dict[str, list[str]]:
    """What reviewers say went wrong, by failed run: the step that lost it, or a note with a grade or a pitfall."""
    where, parameters = filters.where()
    query = f"""
        SELECT run_id, list(
            concat(replace(pitfall, '_', ' '), ': ', verdicts.verdict, ' at step ' || verdicts.first_step,
                   ', through ' || nullif(labels.cause, ''), '. ' || nullif(reason, ''))
            ORDER BY pitfall
        )
        FROM verdicts
        JOIN labels USING (run_id, pitfall, label_id)
        WHERE verdicts.origin = 'human' AND verdicts.verdict IN ('present', 'partial', 'wrong')
          AND (reason <> '' OR pitfall = '{DECISIVE}')
          AND run_id IN (
              SELECT run_id FROM runs r WHERE {_CAN_TEACH} AND {where} AND outcome IN ('wrong', 'partial')
          )
        GROUP BY run_id
        ORDER BY min(label_id)"""
    with store.reading() as db:
        return dict(db.rows(query, parameters | {"cases": list(cases)}))


def runs_to_pair(store: Store, cases: Sequence[str], filters: Filters, outcomes: Sequence[str]) -> list[str]:
    """A fixed random choice of the runs with these outcomes that can teach, at most one a case."""
    where, parameters = filters.where()
    query = f"""
        SELECT run_id
        FROM runs r
        WHERE {_CAN_TEACH} AND {where} AND list_contains($outcomes, outcome)
        QUALIFY row_number() OVER (PARTITION BY case_key ORDER BY md5(run_id)) = 1
        ORDER BY md5(run_id)
        LIMIT {_MOST_TO_PAIR}"""
    with store.reading() as db:
        return db.column(query, parameters | {"cases": list(cases), "outcomes": list(outcomes)})


def contrasted(store: Store, author: str) -> set[str]:
    """The ids of the failed runs that this model has already been shown."""
    with store.reading() as db:
        return set(db.column("SELECT run_id FROM contrasts WHERE author = ?", [author]))


def mark_contrasted(store: Store, author: str, run_ids: Collection[str]) -> None:
    with store.writing() as db:
        db.insert("contrasts", [{"run_id": run_id, "author": author} for run_id in run_ids])


def truths_and_briefings(store: Store, cases: Sequence[str]) -> CaseFacts:
    fullest_truths = f"""
        SELECT case_key, arg_max(truth, length(truth))
        FROM runs
        WHERE {_IN_CASES}
        GROUP BY case_key
        ORDER BY case_key"""
    domain_briefings = f"""
        SELECT briefing
        FROM runs
        WHERE run_id IN (SELECT min(run_id) FROM runs WHERE {_IN_CASES} AND steps > 0 GROUP BY domain)
        ORDER BY domain"""
    parameters = {"cases": list(cases)}
    with store.reading() as db:
        truth_rows = db.rows(fullest_truths, parameters)
        briefings = db.column(domain_briefings, parameters)
    truths = {}
    for case_key, stored in truth_rows:
        truth = msgspec.json.decode(stored, type=Truth | None)
        if truth is not None:
            truths[case_key] = truth
    return CaseFacts(truths, briefings)
