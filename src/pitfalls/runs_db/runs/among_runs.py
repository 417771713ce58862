"""What is true of a run only in the company of the store's others. Whoever changes `runs` brings it up to date."""

from pitfalls.runs_db.connection import Connection
from pitfalls.taxonomy.run_names import UNNAMED_CASE
from pitfalls.taxonomy.scoring.answer_scores import Basis

# An expression on `runs`: the case as lists name it.
SHOWN_CASE = f"if(starts_with(case_id, '{UNNAMED_CASE}') AND contains(case_key, '@'), case_key, case_id)"

# A case without a name is known by its question. But an alert has the same text whenever it fires. So a question that
# names no date, and that one agent was asked on different days, is an alert. Its runs are then one incident for as
# long as each starts within an hour of the one before, and that incident's key ends with when it began.
_NAMES_A_DATE = r"(?i)\d{4}[-/年]\d\d?[-/月]\d|\d{10}|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d"
_INCIDENTS = f"""
    WITH unnamed AS (FROM runs WHERE starts_with(case_id, '{UNNAMED_CASE}') AND started IS NOT NULL),
    recurring AS (
        SELECT any_value(run_id) AS run_id
        FROM unnamed
        GROUP BY case_id, model, config, sample
        HAVING max(started) - min(started) > INTERVAL 1 DAY
    ),
    alerts AS (
        SELECT case_id
        FROM runs
        SEMI JOIN recurring USING (run_id)
        WHERE time_window = 'null' AND NOT regexp_matches(question, '{_NAMES_A_DATE}')
    ),
    fired AS (
        SELECT run_id, case_id, started,
               started - lag(started) OVER (PARTITION BY case_id ORDER BY started) <= INTERVAL 1 HOUR AS goes_on
        FROM unnamed
        SEMI JOIN alerts USING (case_id)
    )
    SELECT run_id, max(started) FILTER (goes_on IS NOT TRUE) OVER (PARTITION BY case_id ORDER BY started) AS began
    FROM fired"""
# Two datasets can both have a case "7". Then each is known by its domain too, so that their runs do not pair.
_KEY_CASES = f"""
    UPDATE runs
    SET case_key = keyed.case_key
    FROM (
        WITH ambiguous AS (
            SELECT case_id FROM runs WHERE domain <> 'unknown' GROUP BY case_id HAVING min(domain) <> max(domain)
        )
        SELECT run_id,
               concat(if(case_id IN (FROM ambiguous), domain || '/', ''), case_id, strftime(began, '@%Y-%m-%dT%H:%M'))
                   AS case_key
        FROM runs
        LEFT JOIN ({_INCIDENTS}) USING (run_id)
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
