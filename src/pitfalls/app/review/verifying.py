"""A person confirms or changes one label, outside any queue. `Workbench.add_label` calls this."""

from pitfalls.app.judging.store_pitfalls import catalogue
from pitfalls.runs_db.labels.label_rows import Standing, add_labels, standings
from pitfalls.runs_db.runs.run_queries import find_run
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.grade import GRADE_QUESTION, verdicts_for
from pitfalls.taxonomy.label import Label, Origin
from pitfalls.taxonomy.pitfall import find_pitfall


def verify(store: Store, run_name: str, pitfall_name: str, verdict_word: str, reviewer: str) -> None:
    """Save the reviewer's verdict. It keeps the checked evidence of the latest label that says the same."""
    reviewer = " ".join(reviewer.split())
    if not reviewer:
        raise PitfallsError("Give your name first: every label says whose it is.")
    pitfall = find_pitfall(pitfall_name, (*catalogue(store), GRADE_QUESTION))
    verdict = member(verdicts_for(pitfall.id), verdict_word, "verdict")
    with store.writing():
        run_id = find_run(store, run_name).id
        history = standings(store, run_id).get(pitfall.id, Standing()).history
        agreeing = [label for label in history if label.verdict is verdict]
        latest = agreeing[-1] if agreeing else None
        label = Label(
            run_id=run_id,
            pitfall=pitfall.id,
            verdict=verdict,
            origin=Origin.HUMAN,
            author=reviewer,
            reason=latest.reason if latest else "",
            occurrences=latest.occurrences if latest and not latest.unverified else (),
            definition=pitfall.version,
        )
        add_labels(store, [label])
