"""The store that the tests of moving about share. Its groups have unequal cases, so figures differ from filters."""

import random
from itertools import product

from pitfalls.app.importing.storing import add_runs
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from tests.builders import a_label, a_run, step

PITFALLS = ("symptom_as_cause", "no_cross_validation")
CASES = {("ash", "old"): range(30), ("ash", "new"): range(6, 36), ("elm", "old"): range(12, 40)}
LONG_RUN = "long"


def a_diagnosis(run_id, case, *steps, right=False, **fields):
    """Its truth is `db`, and unless it is right it answers `web`."""
    steps = steps or (
        step(analysis="Look at the hosts.", tool="python", code="print(load())", output="web  0.9\ndb   0.7"),
        step(analysis=f"The web is the busiest in {run_id}.", tool="python", code="print(logs())", output="no data"),
    )
    answer = Answer(faults=(Fault(component="db" if right else "web"),))
    truth = Truth(faults=(Fault(component="db"),))
    return a_run(*steps, id=run_id, case_id=f"shop/{case}", answer=answer, truth=truth, conclusion="Done.", **fields)


def fill(store):
    chance = random.Random(0)
    runs = []
    for (model, config), cases in CASES.items():
        for case in cases:
            run_id = f"{model}-{config}-{case}"
            is_right = chance.random() < (0.6 if config == "new" else 0.3)
            domain = "shop" if case % 4 else "bank"
            runs.append(a_diagnosis(run_id, case, right=is_right, model=model, config=config, domain=domain))
    long_steps = [step(analysis=f"Thought {number}.", output=f"row {number}") for number in range(1, 131)]
    add_runs(store, [*runs, a_diagnosis(LONG_RUN, 99, *long_steps, model="elm", config="old")])

    labels = []
    for run, pitfall, author in product(runs, PITFALLS, ("first", "second")):
        verdict = chance.choice(["present", "present", "absent", "absent", "not_assessable"])
        places = (Occurrence(step=2, quote="the busiest"),) if chance.random() < 0.7 else ()
        labels.append(a_label(run.id, pitfall, verdict, author=author, occurrences=places, reason="It is loud."))
    for run in runs:
        cause = chance.choice([*PITFALLS, PITFALLS[0], ""])
        labels.append(a_label(run.id, DECISIVE, cause=cause, occurrences=(Occurrence(step=2),), reason="It gave up."))
    add_labels(store, labels)
