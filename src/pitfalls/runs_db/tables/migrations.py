"""The steps from each store format to the next. `Store` runs them when it opens an older store.

To change a table, edit its class, write a small function here that makes the same change to an old store, and
append it to the newest format's list. If that format has been released, start the next one's list.

    def add_colour_of_runs(db: Connection) -> None:
        schema.add_column(db, "runs", "colour", fill="'grey'")

    def add_table_of_paints(db: Connection) -> None:
        schema.create_table(db, "paints")

Steps work on a copy, which takes the store's place only when all of them have succeeded.
"""

from collections.abc import Callable

from pitfalls.runs_db.connection import Connection
from pitfalls.runs_db.labels.verdicts import refresh_verdicts
from pitfalls.runs_db.runs.among_runs import refresh_among_runs, refresh_case_keys
from pitfalls.runs_db.runs.run_rows import run_from_rows, score_columns
from pitfalls.runs_db.tables import schema

MigrationStep = Callable[[Connection], None]

_APPLIED_SETTING = "migration_steps"  # the names of the steps of its own format that a store has
_RUNS_AT_A_TIME = 5000


def add_table_of_files_read(db: Connection) -> None:
    """It takes the place of a setting that held a fingerprint of each whole import."""
    schema.create_table(db, "files_read")
    db.execute("DELETE FROM settings WHERE key = 'imports'")


def add_columns_for_states_that_were_sentences(db: Connection) -> None:
    """The sentences stay for people to read. They are quoted here as format 1 wrote them."""
    awaits_repair = "starts_with(remarks, 'The judge has yet to be asked for a better quote.')"
    schema.add_column(db, "labels", "awaits_repair", fill=awaits_repair)
    schema.add_column(db, "labels", "from_file", fill="contains(remarks, 'Loaded from a file.')")
    needs_review = "contains(ending_note, 'Needs review: the answer failed verification.')"
    schema.add_column(db, "runs", "needs_review", fill=needs_review)


def add_tags_of_runs(db: Connection) -> None:
    schema.add_column(db, "runs", "tags", fill="'{}'")


def add_what_a_record_does_not_show(db: Connection) -> None:
    """Only the files can tell, so this is right for a stored run once they have been imported again."""
    schema.add_column(db, "runs", "marks_failures", fill="true")
    schema.add_column(db, "runs", "unread", fill="''")


def add_zone_of_runs(db: Connection) -> None:
    """Format 1 moved every time into UTC+8 and dropped its zone. Saying so keeps the scores when files come again."""
    has_a_time = """contains(answer, '"time":"') OR contains(truth, '"time":"')"""
    schema.add_column(db, "runs", "zone", fill=f"CASE WHEN {has_a_time} THEN 'UTC+8' ELSE '' END")


def add_case_keys_and_near_misses(db: Connection) -> None:
    """The near misses are found when the next import applies the rules again."""
    schema.add_column(db, "runs", "case_key", fill="case_id")
    schema.add_column(db, "runs", "misses_by_case", fill="false")
    refresh_case_keys(db)


def add_what_runs_came_with(db: Connection) -> None:
    """Format 1 kept only the present names, and not who gave them. So they are taken for the user's."""
    came_with = """json_object(
        'names', json_object(
            'model', model, 'domain', domain, 'config', config, 'case_id', case_id, 'sample', sample::VARCHAR),
        'given', list_filter(
            [if(model <> 'unknown', 'model', NULL), if(domain <> 'unknown', 'domain', NULL),
             if(config <> 'default', 'config', NULL)], lambda key: key IS NOT NULL),
        'files', json_object(source, ''))"""
    schema.add_column(db, "runs", "came_with", fill=came_with)
    db.set_setting("ruled_by", "")  # so that the next import applies the rules again


def add_decisive_steps_and_second_quotes(db: Connection) -> None:
    schema.add_column(db, "labels", "against", fill="'[]'")
    schema.add_column(db, "labels", "cause", fill="''")
    schema.add_column(db, "verdicts", "cause", fill="CASE WHEN label_id IS NOT NULL THEN '' END")


def add_table_of_audit_scopes(db: Connection) -> None:
    """Format 1 did not keep an audit's filters, so its audits count as drawn from whole strata."""
    schema.create_table(db, "audit_scopes")


def count_peoples_votes_again(db: Connection) -> None:
    """Format 1 counted "can't tell" as a vote, and a name in another letter case as another reviewer."""
    refresh_verdicts(db, db.column("SELECT DISTINCT run_id FROM labels WHERE origin = 'human'"))


def add_what_scores_rest_on(db: Connection) -> None:
    """Format 1 scored an answer in prose 0, so every run is scored again."""
    schema.add_column(db, "runs", "ungraded_score", fill="score")
    schema.add_column(db, "runs", "basis", fill="''")
    schema.add_column(db, "runs", "graded_by", fill="''")
    run_ids = db.column("SELECT run_id FROM runs")
    for start in range(0, len(run_ids), _RUNS_AT_A_TIME):
        batch = [run_ids[start : start + _RUNS_AT_A_TIME]]
        rows = db.records("DELETE FROM runs WHERE run_id IN (SELECT unnest(?)) RETURNING *", batch)
        db.insert("runs", [row | score_columns(run_from_rows(row, [])) for row in rows])
    refresh_among_runs(db)


def add_table_of_kept_truth(db: Connection) -> None:
    schema.create_table(db, "kept_truth")


def add_table_of_edge_checks(db: Connection) -> None:
    schema.create_table(db, "edge_checks")


def add_table_of_trials(db: Connection) -> None:
    schema.create_table(db, "trials")


# For each format, the steps that lead to it from the one before, in order.
STEPS: dict[int, list[MigrationStep]] = {
    2: [
        add_table_of_files_read,
        add_columns_for_states_that_were_sentences,
        add_tags_of_runs,
        add_what_a_record_does_not_show,
        add_zone_of_runs,
        add_case_keys_and_near_misses,
        add_what_runs_came_with,
        add_table_of_audit_scopes,
        add_decisive_steps_and_second_quotes,
        count_peoples_votes_again,
        add_what_scores_rest_on,
        add_table_of_kept_truth,
        add_table_of_edge_checks,
        add_table_of_trials,
    ],
}


def current_format() -> int:
    return max(STEPS)


def pending_steps(db: Connection, stored_format: int) -> list[MigrationStep]:
    """The steps that a store lacks: those of later formats, and any that its own has gained since it was written."""
    applied = db.setting(_APPLIED_SETTING, [])
    pending = []
    for format_number, steps in STEPS.items():
        if format_number >= stored_format:
            pending += [step for step in steps if step.__name__ not in applied]
    return pending


def mark_up_to_date(db: Connection) -> None:
    """Record that a store, new or migrated, has all of today's steps in it."""
    db.set_setting(_APPLIED_SETTING, [step.__name__ for step in STEPS[current_format()]])
