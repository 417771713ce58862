"""The runs that were drawn for audits, and what people said of them.

`app/review/` draws and withdraws audits through this module. A *stratum* is the runs of one model, domain and
config. The *machine* is the rules and the judge together.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pitfalls.runs_db.filters import Filters
from pitfalls.runs_db.labels.verdicts import REVIEWER, VOTE, as_found, opinions_sql
from pitfalls.runs_db.runs.graded_scores import NEEDS_GRADE
from pitfalls.runs_db.store import Store

if TYPE_CHECKING:
    import pandas as pd

# A query for the runs in which some verdict of a judge counts for the machine.
JUDGED = "SELECT run_id FROM verdicts WHERE machine_origin = 'judge'"
# Conditions on `labels`: a person's own opinion, and one that was given blind on a drawn run.
OWN_LABEL = "origin = 'human' AND queue <> 'adjudication'"
AUDIT_LABEL = "queue = 'audit' AND run_id IN (SELECT run_id FROM audit_runs)"
# A query for the drawn runs on which somebody's blind opinion stands.
REVIEWED = f"SELECT run_id FROM ({opinions_sql(AUDIT_LABEL)})"

_STRATUM = "model, domain, config"
# A query for how far review has come with each drawn run. One that a reviewer passed over for a later run of its
# stratum cannot be withdrawn: the sample would be left with the runs that were easy to review.
_PROGRESS = f"""
    SELECT audit_id, run_id, position, reviewed,
           row_number() OVER (PARTITION BY audit_id ORDER BY position) AS place,
           NOT bool_or(reviewed) OVER (PARTITION BY audit_id, {_STRATUM} ORDER BY position DESC) AS withdrawable
    FROM (SELECT *, run_id IN ({REVIEWED}) AS reviewed FROM audit_runs)
    JOIN runs USING (run_id)"""


def own_verdicts_sql(where: str) -> str:
    """A query for `run_id pitfall reviewer verdict vote`: each reviewer's latest opinion, adjudications aside."""
    opinions = opinions_sql(f"{OWN_LABEL} AND {where}")
    return f"""
        SELECT run_id, pitfall, {REVIEWER} AS reviewer,
               arg_max({as_found("verdict")}, label_id) AS verdict,
               arg_max_null({VOTE}, label_id) AS vote
        FROM ({opinions})
        GROUP BY run_id, pitfall, reviewer"""


def people_sql(where: str) -> str:
    """A query for people's joint verdict on each run and pitfall that has a person's label which meets `where`.

    Columns: run_id, pitfall; present and absent (the votes for each); verdict (the adjudicated one, else the one that
    reviewers who differed have come to share, else the majority's, and NULL in a tie); found (that verdict as 1 or 0,
    and in a tie the share who found the pitfall). "Can't tell" is no vote.
    """
    adjudications = opinions_sql("queue = 'adjudication'")
    return f"""
        WITH votes AS (
            SELECT run_id, pitfall,
                   count(*) FILTER (verdict = 'present') AS present,
                   count(*) FILTER (verdict = 'absent') AS absent
            FROM ({own_verdicts_sql(where)})
            GROUP BY ALL
        ),
        settled AS (
            SELECT run_id, pitfall, arg_max({as_found("verdict")}, label_id) AS adjudicated
            FROM ({adjudications})
            GROUP BY ALL
        ),
        -- What all reviewers say by now, wherever they said it.
        unanimous AS (
            SELECT run_id, pitfall, any_value(verdict) AS agreed
            FROM ({own_verdicts_sql("true")})
            WHERE vote IS NOT NULL
            GROUP BY ALL
            HAVING count(DISTINCT verdict) = 1
        )
        SELECT run_id, pitfall, present, absent,
               CASE WHEN adjudicated IS NOT NULL THEN adjudicated
                    WHEN present > 0 AND absent > 0 AND agreed IS NOT NULL THEN agreed
                    WHEN present > absent THEN 'present'
                    WHEN absent > present THEN 'absent'
                    WHEN present = 0 THEN 'not_assessable'
               END AS verdict,
               CASE WHEN verdict IS NULL THEN present / (present + absent)
                    WHEN verdict <> 'not_assessable' THEN (verdict = 'present')::DOUBLE
               END AS found
        FROM votes
        LEFT JOIN settled USING (run_id, pitfall)
        LEFT JOIN unanimous USING (run_id, pitfall)"""


def audited_runs(store: Store) -> set[str]:
    """The runs that were drawn, whether or not anybody has reviewed them yet."""
    with store.reading() as db:
        return set(db.column("SELECT run_id FROM audit_runs"))


def drawable_runs(store: Store, filters: Filters) -> "pd.DataFrame":
    """The runs that an audit may draw: those with steps that were never an example in a judge's prompt.

    Columns: run_id model domain config judged chance. `chance` is empty unless the run was drawn before.
    """
    where, parameters = filters.where()
    query = f"""
        SELECT run_id, {_STRATUM}, run_id IN ({JUDGED}) AS judged, chance
        FROM runs r
        LEFT JOIN audit_runs USING (run_id)
        WHERE {where}
          AND steps > 0
          AND run_id NOT IN (SELECT run_id FROM judge_examples)"""
    with store.reading() as db:
        return db.frame(query, parameters)


def record_draw(store: Store, audit_id: str, drawn: "pd.DataFrame") -> None:
    """Keep what `stats.sampling.draw` gave: the new runs in their order, and the earlier ones' grown chances."""
    new = drawn[drawn["new"]]
    earlier = drawn[~drawn["new"]]
    update_chances = """
        UPDATE audit_runs
        SET chance = grown.chance
        FROM (SELECT unnest(?::VARCHAR[]) AS run_id, unnest(?::DOUBLE[]) AS chance) grown
        WHERE audit_runs.run_id = grown.run_id"""
    with store.writing() as db:
        db.execute(update_chances, [earlier["run_id"].tolist(), earlier["chance"].tolist()])
        first_position = db.next_number("audit_runs", "position")
        rows = [
            {"run_id": run.run_id, "audit_id": audit_id, "position": position, "chance": run.chance}
            for position, run in enumerate(new.itertuples(), first_position)
        ]
        db.insert("audit_runs", rows)


def record_scope(store: Store, audit_id: str, run_ids: Iterable[str]) -> None:
    """Keep which runs an audit could draw, where its filters took only a part of some stratum."""
    with store.writing() as db:
        known = set(db.column("SELECT run_id FROM audit_scopes WHERE audit_id = ?", [audit_id]))
        db.insert("audit_scopes", [{"audit_id": audit_id, "run_id": run} for run in run_ids if run not in known])


def list_audit(store: Store, audit_id: str | None = None) -> "pd.DataFrame":
    """One audit's runs, or those of all, in the order drawn: audit_id run_id source model domain config chance,
    and needs_grade."""
    query = f"""
        SELECT audit_id, run_id, source, {_STRATUM}, chance, {NEEDS_GRADE} AS needs_grade
        FROM audit_runs
        JOIN runs USING (run_id)
        WHERE audit_id = coalesce(?, audit_id)
        ORDER BY position"""
    with store.reading() as db:
        return db.frame(query, [audit_id])


def list_audits(store: Store) -> "pd.DataFrame":
    """A row an audit, the oldest first: audit_id, and how many runs are `drawn`, `reviewed` and `withdrawable`."""
    query = f"""
        SELECT audit_id,
               count(*) AS drawn,
               count(*) FILTER (reviewed) AS reviewed,
               count(*) FILTER (withdrawable) AS withdrawable
        FROM ({_PROGRESS})
        GROUP BY ALL
        ORDER BY min(position)"""
    with store.reading() as db:
        return db.frame(query)


def withdraw_runs(store: Store, audit_id: str, keep: int) -> int:
    """Take out of an audit the runs that review has not reached, beyond its first `keep`. Gives their number."""
    leaving = f"SELECT run_id FROM ({_PROGRESS}) WHERE audit_id = ? AND withdrawable AND place > ?"
    is_leaving = "run_id IN (SELECT unnest($leaving::VARCHAR[]))"
    lower_chances = f"""
        UPDATE audit_runs
        SET chance = chance * staying.share
        FROM (
            SELECT run_id, avg(if({is_leaving}, 0, 1)) OVER (PARTITION BY {_STRATUM}, chance) AS share
            FROM audit_runs
            JOIN runs USING (run_id)
        ) staying
        WHERE audit_runs.run_id = staying.run_id"""
    with store.writing() as db:
        runs = {"leaving": db.column(leaving, [audit_id, keep])}
        db.execute(lower_chances, runs)
        db.execute(f"DELETE FROM audit_runs WHERE {is_leaving}", runs)
        db.execute(f"DELETE FROM review_holds WHERE queue = 'audit' AND {is_leaving}", runs)
        db.execute("DELETE FROM audit_scopes WHERE audit_id NOT IN (SELECT audit_id FROM audit_runs)")
    return len(runs["leaving"])
