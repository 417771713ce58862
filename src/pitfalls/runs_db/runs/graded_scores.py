"""How a grade becomes a run's score, and SQL for what a score rests on. `refresh_verdicts` keeps this up to date."""

from collections.abc import Collection

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.runs.among_runs import refresh_unanswered
from pitfalls.taxonomy.grade import GRADE, GRADE_VALUES
from pitfalls.taxonomy.scoring.answer_scores import Basis

# Conditions and expressions on `runs`.
NEEDS_GRADE = f"basis IN ('{Basis.PROSE}', '{Basis.WORDING}')"
AWAITING = {
    "truth": f"basis = '{Basis.NO_TRUTH}' AND graded_by = ''",
    "grade": f"{NEEDS_GRADE} AND graded_by = ''",
}
SCORING_COLUMNS = f"""
    nullif(graded_by, '') AS graded_by,
    CASE WHEN score IS NOT NULL THEN NULL
         WHEN basis = '{Basis.CUT_OFF}' THEN replace(ending, '_', ' ')
         WHEN basis = '{Basis.PROSE}' THEN 'not graded'
         WHEN basis = '{Basis.NO_ANSWER}' AND truth <> 'null' THEN 'no other run is graded'
         ELSE 'no truth'
    END AS unscored_reason"""

_VALUE_OF_GRADE = " ".join(f"WHEN '{grade}' THEN {value}" for grade, value in GRADE_VALUES.items())
_OUTCOME = "CASE value WHEN 1 THEN 'right' WHEN 0 THEN 'wrong' ELSE if(value IS NULL, 'unscored', 'partial') END"
# A person's grade counts on any run, and a judge's only where a program cannot tell.
_APPLY_GRADES = f"""
    UPDATE runs
    SET score = value, outcome = {_OUTCOME}, graded_by = grader
    FROM (
        SELECT run_id,
               CASE WHEN origin = 'human' OR {NEEDS_GRADE} THEN CASE verdict {_VALUE_OF_GRADE} END END AS graded,
               coalesce(graded, ungraded_score) AS value,
               if(graded IS NULL, '', origin) AS grader
        FROM runs
        LEFT JOIN (FROM verdicts WHERE pitfall = '{GRADE}') USING (run_id)
        WHERE run_id IN (SELECT unnest(?))
    ) grades
    WHERE runs.run_id = grades.run_id"""


def ever_graded(db: Connection, run_ids: Collection[str] | None) -> list[str]:
    """Those of these runs, or of all, that have or had a grade."""
    graded = db.column(f"SELECT DISTINCT run_id FROM labels WHERE pitfall = '{GRADE}'")
    return graded if run_ids is None else list(set(run_ids).intersection(graded))


def apply_grades(db: Connection, run_ids: Collection[str] | None) -> None:
    """Give these runs, or all, the score of the grade that counts, or take it away again."""
    if graded := ever_graded(db, run_ids):
        db.execute(_APPLY_GRADES, [graded])
        refresh_unanswered(db)
