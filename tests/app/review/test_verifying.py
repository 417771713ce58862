"""Giving a label in full on a run's page, and taking it back."""

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.page_workbench import PageWorkbench
from pitfalls.app.review.verifying import Grounds
from pitfalls.runs_db.labels.label_rows import add_labels, standings
from pitfalls.taxonomy.decisive import DECISIVE
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.run import Part
from tests.app.dashboard.browsed_study import a_diagnosis
from tests.builders import a_label

PITFALL = "symptom_as_cause"
JUDGES_PLACE = Occurrence(step=2, part=Part.ANALYSIS, quote="the busiest")
AGAINST = (Occurrence(step=1, part=Part.OUTPUT, quote="db   0.7"),)


@pytest.fixture
def study(store):
    add_runs(store, [a_diagnosis("lost", 1), a_diagnosis("won", 2, right=True)])
    evidence = {"occurrences": (JUDGES_PLACE,), "against": AGAINST, "reason": "Loud."}
    add_labels(store, [a_label("lost", **evidence), a_label("lost", DECISIVE, cause=PITFALL, **evidence)])
    return PageWorkbench(store.path)


def counting(store, pitfall=PITFALL):
    return standings(store, "lost")[pitfall].effective


@pytest.mark.parametrize("keeps", [False, True])
def test_a_label_is_given_with_the_runs_own_words(store, study, keeps):
    grounds = Grounds(place=Occurrence(quote="web 0.9"), reason="It took the first row.", keeps_places=keeps)
    study.give_label("lost", PITFALL, "present", "Ann", grounds)
    label = counting(store)
    own_place = Occurrence(step=1, part=Part.OUTPUT, quote="web  0.9")
    assert (label.author, label.reason) == ("Ann", "It took the first row.")
    assert (label.occurrences, label.against) == (((own_place, JUDGES_PLACE), AGAINST) if keeps else ((own_place,), ()))


def test_the_decisive_step_is_confirmed_corrected_and_taken_back(store, study):
    def decided():
        row = study.runs(run_id="lost").iloc[0]
        return row.decisive_step, row.decisive_pitfall, counting(store, DECISIVE).author

    study.add_label("lost", DECISIVE, "present", reviewer="Ann")
    assert decided() == (2, PITFALL, "Ann")
    assert counting(store, DECISIVE).against == AGAINST
    study.give_label("lost", DECISIVE, "present", "Ann", Grounds(place=Occurrence(step=1), cause="timestamp_error"))
    assert decided() == (1, "timestamp_error", "Ann")
    study.take_back("lost", DECISIVE, "ann")
    assert decided() == (2, PITFALL, "j")
    with pytest.raises(PitfallsError, match="no label here to take back"):
        study.take_back("lost", DECISIVE, "Ann")


@pytest.mark.parametrize(
    ("run", "pitfall", "grounds", "complaint"),
    [
        ("lost", PITFALL, Grounds(place=Occurrence(step=1, quote="never said")), "does not hold that quote"),
        ("lost", PITFALL, Grounds(place=Occurrence(step=9)), "no step 9"),
        ("lost", DECISIVE, Grounds(reason="Somewhere."), "Choose the step"),
        ("lost", DECISIVE, Grounds(place=Occurrence(step=1), cause="gremlins"), 'no pitfall "gremlins"'),
        ("won", DECISIVE, Grounds(place=Occurrence(step=1)), "Only a failed run"),
    ],
)
def test_grounds_that_the_run_does_not_bear_are_refused(study, run, pitfall, grounds, complaint):
    with pytest.raises(PitfallsError, match=complaint):
        study.give_label(run, pitfall, "present", "Ann", grounds)
    assert "human" not in set(study.labels(everything=True).origin)
