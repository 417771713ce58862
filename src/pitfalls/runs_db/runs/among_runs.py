"""What is true of a run only in the company of the store's others. Whoever changes `runs` brings it up to date."""

from pitfalls.runs_db.connection import Connection
from pitfalls.taxonomy.scoring.answer_scores import Basis

# Two datasets can both have a case "7". Then each is known by its domain too, so that their runs do not pair.
_KEY_CASES = """
    UPDATE runs
    SET case_key = keyed.case_key
    FROM (
        WITH ambiguous AS (
            SELECT case_id FROM runs WHERE domain <> 'unknown' GROUP BY case_id HAVING min(domain) <> max(domain)
        )
        SELECT run_id, CASE WHEN case_id IN (FROM ambiguous) THEN domain || '/' || case_id ELSE case_id END AS case_key
        FROM runs
    ) keyed
    WHERE runs.run_id = keyed.run_id AND runs.case_key <> keyed.case_key"""

# A run without an answer scores 0. But while its fellows' answers all wait for a grade, such runs would be the only
# scored ones, and the accuracy 0%. So until then they are unscored, like the rest.
_UNANSWERED = f"basis = '{Basis.NO_ANSWER}' AND graded_by = ''"
_SCORE_BESIDE_PROSE = f"""
    UPDATE runs
    SET score = CASE WHEN counts THEN 0 END,
        outcome = CASE WHEN counts THEN 'wrong' ELSE 'unscored' END
    FROM (
        SELECT model, domain, config,
               NOT bool_or(basis = '{Basis.PROSE}') OR bool_or(score IS NOT NULL AND NOT ({_UNANSWERED})) AS counts
        FROM runs
        GROUP BY ALL
    ) fellows
    WHERE (runs.model, runs.domain, runs.config) = (fellows.model, fellows.domain, fellows.config)
      AND {_UNANSWERED} AND truth <> 'null' AND counts <> (score IS NOT NULL)"""

# The same holds where none of its fellows has a truth.
_BLIND_FAILURE = f"{_UNANSWERED} AND truth = 'null' AND recorded_score IS NULL"
_SCORE_BLIND_FAILURES = f"""
    UPDATE runs
    SET score = CASE WHEN counts THEN 0 END,
        outcome = CASE WHEN counts THEN 'wrong' ELSE 'unscored' END
    FROM (
        WITH graded AS (
            SELECT model, domain, config, case_key FROM runs WHERE score IS NOT NULL AND NOT ({_BLIND_FAILURE})
        )
        SELECT run_id,
               (model, domain, config) IN (SELECT (model, domain, config) FROM graded)
                   OR case_key IN (SELECT case_key FROM graded) AS counts
        FROM runs
        WHERE {_BLIND_FAILURE}
    ) failures
    WHERE runs.run_id = failures.run_id AND counts <> (score IS NOT NULL)"""


def refresh_among_runs(db: Connection) -> None:
    refresh_case_keys(db)
    refresh_unanswered(db)


def refresh_case_keys(db: Connection) -> None:
    db.execute(_KEY_CASES)


def refresh_unanswered(db: Connection) -> None:
    """Work out again which runs without an answer count as wrong."""
    if db.value(f"SELECT count(*) FROM runs WHERE {_UNANSWERED}"):
        db.execute(_SCORE_BESIDE_PROSE)
        db.execute(_SCORE_BLIND_FAILURES)
