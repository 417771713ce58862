"""Which label counts: a person's, else a certain rule's, else the judge's, else a heuristic rule's.

The answer for each run and pitfall is kept in the table `verdicts`, which every rate reads. Whoever changes labels
calls `refresh_verdicts` in the same transaction.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.runs.graded_scores import apply_grades
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.grade import GRADE

if TYPE_CHECKING:  # the store's migrations use this module
    from pitfalls.runs_db.store import Store

JUDGE_SETTING = "judge"
_SWITCHED_OFF_SETTING = "switched_off"  # the ids of the pitfalls whose labels do not count
# Expressions on `labels`. Who a person is: "Ann" and "ann" are one reviewer.
REVIEWER = "lower(author)"
# What a label decides, like `taxonomy.decisive.decision_of`. It is NULL for "can't tell", which is no vote.
VOTE = f"""
    CASE WHEN pitfall = '{DECISIVE}' AND verdict = 'present' THEN concat_ws(' ', verdict, first_step, cause)
         ELSE nullif(verdict, 'not_assessable')
    END"""
# A judge's grade of an answer or a truth that has changed since. Nobody knows when one from a file was given.
_OUTDATED_GRADE = f"""
    pitfall = '{GRADE}' AND origin = 'judge' AND NOT from_file
    AND time < (SELECT changed_at FROM runs WHERE runs.run_id = label.run_id)"""


def as_found(verdict: str) -> str:
    """An expression for the verdict in that column, with a grade as present if it is right, and else as absent."""
    grades = "WHEN 'right' THEN 'present' WHEN 'partial' THEN 'absent' WHEN 'wrong' THEN 'absent'"
    return f"CASE {verdict} {grades} ELSE {verdict} END"


def opinions_sql(where: str = "true") -> str:
    """A query for the labels that still stand: each author's latest in each queue, unless it is withdrawn.

    All versions of the rules count as one author, so a newer one replaces the older. `where` is a condition on
    `labels`; it must keep or drop an author's labels of one run, pitfall and queue together.
    """
    latest_ids = f"""
        SELECT max(label_id)
        FROM labels
        WHERE {where}
        GROUP BY run_id, pitfall, origin, queue,
                 CASE origin WHEN 'human' THEN {REVIEWER} WHEN 'judge' THEN author END"""
    return f"""
        SELECT *
        FROM labels
        WHERE NOT withdrawn AND ({where}) AND label_id IN ({latest_ids})"""


def refresh_verdicts(db: Connection, run_ids: Collection[str] | None = None) -> None:
    """Work out the verdicts of these runs again, or of all runs."""
    where = "true"
    parameters = {}
    if run_ids is not None:
        where = "run_id IN (SELECT unnest($ids))"
        parameters["ids"] = list(run_ids)
    judge = {"judge": db.setting(JUDGE_SETTING)}
    switched_off = {"off": db.setting(_SWITCHED_OFF_SETTING, [])}
    db.execute(f"DELETE FROM verdicts WHERE {where}", parameters)
    db.execute(f"INSERT INTO verdicts BY NAME {_verdicts_sql(where)}", parameters | judge | switched_off)
    db.execute(_without_refuted_causes_sql(where), parameters | switched_off)
    apply_grades(db, run_ids)


def chosen_judge(store: "Store") -> str | None:
    """The judge whose labels count. None means that each run's latest judge does."""
    with store.reading() as db:
        author: str | None = db.setting(JUDGE_SETTING)
    return author


def choose_judge(store: "Store", author: str | None) -> None:
    with store.writing() as db:
        db.set_setting(JUDGE_SETTING, author)
        refresh_verdicts(db)


def switch_off(store: "Store", pitfalls: list[str]) -> None:
    """Let the labels of these pitfalls, and of no others, have no verdict."""
    with store.writing() as db:
        if pitfalls != db.setting(_SWITCHED_OFF_SETTING, []):
            db.set_setting(_SWITCHED_OFF_SETTING, pitfalls)
            refresh_verdicts(db)


def _without_refuted_causes_sql(where: str) -> str:
    """A decisive step keeps its place, and loses its pitfall, where that is switched off, or a judge's and absent."""
    absent = f"SELECT (run_id, pitfall) FROM verdicts WHERE {where} AND verdict = 'absent'"
    return f"""
        UPDATE verdicts
        SET cause = ''
        WHERE {where} AND pitfall = '{DECISIVE}'
          AND (list_contains($off::VARCHAR[], cause) OR (origin = 'judge' AND (run_id, cause) IN ({absent})))"""


def _verdicts_sql(where: str) -> str:
    """A query for the rows of `verdicts`, from the labels that meet `where`. It takes $judge and $off."""
    return f"""
        WITH opinions AS (
            SELECT label_id, run_id, pitfall, verdict, origin, author, first_step, step_count,
                   certain, presence_only, queue, cause
            FROM ({opinions_sql(where)}) label
            WHERE (origin <> 'judge' OR author = coalesce($judge, author))
              AND NOT list_contains($off::VARCHAR[], pitfall)
              AND NOT ({_OUTDATED_GRADE})
        ),
        -- The machine's best label. It enters a rate only if some machine could have said "absent".
        machine AS (
            SELECT *, bool_or(NOT presence_only) OVER (PARTITION BY run_id, pitfall) AS two_sided
            FROM opinions
            WHERE origin <> 'human'
            QUALIFY 1 = row_number() OVER (
                PARTITION BY run_id, pitfall
                ORDER BY origin = 'rule' AND certain DESC, origin = 'judge' DESC, label_id DESC)
        ),
        -- A person has one vote, in however many queues they met the item. An adjudication is kept beside it.
        people AS (
            SELECT *, queue = 'adjudication' AS adjudicated, {REVIEWER} AS reviewer, {VOTE} AS vote
            FROM opinions
            WHERE origin = 'human'
            QUALIFY 1 = row_number() OVER (PARTITION BY run_id, pitfall, reviewer, adjudicated ORDER BY label_id DESC)
        ),
        -- Each person's label, with the number of votes for what it decides. "Can't tell" wins only where none is cast.
        votes AS (
            SELECT *, if(adjudicated, 0, count(vote) OVER (PARTITION BY run_id, pitfall, vote)) AS votes
            FROM people
        ),
        tally AS (
            SELECT run_id, pitfall,
                   count(DISTINCT reviewer) AS reviewers,
                   arg_max(label_id, (adjudicated, votes, label_id)) AS winner,
                   -- In a tie, the decisions with the most votes are not all the same one.
                   NOT bool_or(adjudicated)
                       AND arg_max(vote, (votes, vote)) IS DISTINCT FROM arg_min(vote, (-votes, vote)) AS tie
            FROM votes
            GROUP BY run_id, pitfall
        ),
        -- `tie` is NULL where no person has looked, and then too the machine's label counts.
        chosen AS (
            SELECT run_id, pitfall,
                   CASE WHEN NOT tie THEN winner ELSE machine.label_id END AS label_id,
                   coalesce(tie, false) AS disputed,
                   coalesce(reviewers, 0) AS reviewers,
                   machine.label_id AS machine_label_id,
                   machine.verdict AS machine_verdict,
                   machine.origin AS machine_origin,
                   machine.author AS machine_author,
                   coalesce(two_sided AND machine.verdict <> 'not_assessable', false) AS machine_in_rate
            FROM machine
            FULL JOIN tally USING (run_id, pitfall)
        )
        SELECT chosen.*, verdict, origin, author, first_step, step_count, cause,
               CASE WHEN chosen.pitfall = '{DECISIVE}' THEN false
                    WHEN origin = 'human' THEN verdict <> 'not_assessable'
                    ELSE machine_in_rate
               END AS in_rate
        FROM chosen
        LEFT JOIN opinions USING (label_id)"""
