"""compare, gate, baseline and findings, through the command."""

from dataclasses import replace

import pytest

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.improving.case_split import fixed_split, mining_cases
from pitfalls.app.results import comparing
from pitfalls.runs_db.filters import ALL_RUNS
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.runs_db.sums.measures import closest_pair, measured_runs
from pitfalls.stats.split import Split
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth
from pitfalls.taxonomy.label import Occurrence
from pitfalls.taxonomy.pitfall import Category, Pitfall
from pitfalls.taxonomy.run import Ending
from tests.builders import REAL_DATA, a_label, a_run, csv_rows, needs_real_data, step

PITFALL = "no_cross_validation"
CASES = range(300)
MINED = [case for case in CASES if Split().mines(f"shop/{case}")]
HELD_OUT = [case for case in CASES if case not in MINED]


def runs(config, cases, right=(), model="m", sample=0, **fields):
    return [
        a_run(
            id=f"{config}-{model}-{case}-{sample}",
            model=model,
            config=config,
            case_id=f"shop/{case}",
            sample=sample,
            recorded_score=float(case in right),
            **fields,
        )
        for case in cases
    ]


def judged(store, its_runs, present, pitfall=PITFALL, **fields):
    """The first `present` of the runs have the pitfall."""
    steps = tuple(step(analysis=text) for text in ("Look", "Think", "Answer"))
    ids = add_runs(store, [replace(run, steps=steps) for run in its_runs]).ids
    verdicts = ["present"] * present + ["absent"] * (len(ids) - present)
    add_labels(store, [a_label(run, pitfall, verdict, **fields) for run, verdict in zip(ids, verdicts, strict=True)])


def by(column, result):
    return {row[column]: row for row in csv_rows(result)}


def test_compare_pairs_by_case_and_leaves_what_is_unknown_empty(store, cli):
    add_runs(store, runs("old", range(50), right=range(9)) + runs("new", range(60), right=range(9, 36)))
    result = cli("compare", "old", "new", "--format", "csv")
    rows = by("measure", result)
    assert result.stdout.startswith("measure,pairs,a,b,difference,ci_low,ci_high,p,p_adjusted")
    assert [rows["accuracy"][name] for name in ("pairs", "a", "b", "change")] == ["50", "0.18", "0.54", "better"]
    assert float(rows["accuracy"]["p_adjusted"]) == pytest.approx(0.0039, abs=5e-5)
    assert [(rows[name]["pairs"], rows[name]["a"]) for name in (PITFALL, "steps", "tokens")] == [("0", "")] * 3
    changes = [row["change"] for row in csv_rows(cli("compare", "old", "new", "--cases", "--format", "csv"))]
    assert changes == ["broken"] * 9 + ["fixed"] * 27
    assert "54.0%" in cli("compare", "old", "new").stdout


@pytest.mark.parametrize("measure", ["accuracy", PITFALL, "tokens"])
def test_a_regression_sets_the_exit_status_and_an_improvement_does_not(store, cli, measure):
    judged(store, runs("good", range(20), right=range(20), tokens_in=100), present=0)
    bad = runs("bad", range(20), range(20 * (measure != "accuracy")), tokens_in=100 + 50 * (measure == "tokens"))
    judged(store, bad, present=20 * (measure == PITFALL))
    assert f"Worse: {measure}." in cli("compare", "good", "bad", "--fail-on-regression", status=3).stderr
    cli("compare", "bad", "good", "--fail-on-regression")
    cli("compare", "good", "bad")


def test_samples_of_a_case_count_as_one_pair(store):
    add_runs(
        store,
        [run for n in range(3) for run in runs("old", range(4), sample=n) + runs("new", range(4), range(4), sample=n)],
    )
    accuracy = comparing.compare(store, "old", "new").table.iloc[0]
    assert (accuracy.pairs, accuracy.p) == (4, 0.125)


def test_a_model_that_only_one_config_ran_is_left_out(store):
    add_runs(store, runs("old", range(40)) + runs("new", range(40)) + runs("new", range(40), range(40), model="strong"))
    found = comparing.compare(store, "old", "new")
    assert found.table.difference[0] == 0
    assert "one side lacks them: strong" in found.caveats[0]


def test_the_runs_shown_side_by_side_are_those_that_changed(store):
    add_runs(
        store,
        [run for model in "xyz" for run in runs("old", [1], model=model) + runs("new", [1], [model == "y"], model)],
    )
    shown = comparing.compare(store, "old", "new").contrasting_runs("shop/1")
    assert [next(iter(side.values())).split(" · ")[:2] for side in shown] == [["y", "failed"], ["y", "right"]]


def test_a_hit_of_a_rule_that_cannot_say_absent_is_not_compared(store):
    judged(store, runs("old", range(10)), present=0)
    judged(store, runs("new", range(10)), present=10, origin="rule", presence_only=True)
    assert comparing.compare(store, "old", "new").table.set_index("measure").pairs[PITFALL] == 0


def test_compare_says_what_weakens_it(store, cli):
    judged(store, runs("one", range(5), model="x"), present=2, author="strict")
    judged(store, runs("two", range(40), model="y"), present=2, author="lenient")
    said = cli("compare", "x", "y").stderr
    assert "few cases (5, of 5 and 40)" in said
    assert "different judges (strict against lenient)" in said
    assert "share no config" in said


def test_names_are_resolved_or_refused_clearly(store, cli):
    add_runs(store, runs("a", [1], model="a") + runs("b", [1], model="b") + runs("lonely", [2], model="llama3:8b"))
    for arguments, message in [
        (("a", "b"), "Write config:a or model:a"),
        (("a", "lonley"), 'Did you mean "lonely"?'),
        (("lonely", "llama3:8b"), "Name two of one kind"),
        (("a", "a"), "Both sides"),
        (("a", "lonely", "--measure", "speed"), "speed"),
        (("a", "lonely", "--margin", "-1"), "not a number from 0 up"),
        (("2026-13-01..", "..7d"), "is no time"),
        (("model:a", "b", "--config", "a"), 'No run of "b" passes the filters'),
    ]:
        assert message in cli("compare", *arguments, status=1).stderr
    cli("compare", "model:a", "b")


def test_pages_open_on_the_earlier_of_the_closest_pair(store):
    add_runs(store, runs("aside", range(2)) + runs("before", range(5)) + runs("after", range(5)))
    assert closest_pair(store, "config", ALL_RUNS) == ("before", "after")
    assert closest_pair(store, "model", ALL_RUNS) == ()


def test_any_number_of_pitfalls_of_any_name_is_measured(store):
    own = [Pitfall(id=f"it's {n}", name="own", category=Category.REASONING, question="?") for n in range(70)]
    (run,) = add_runs(store, runs("c", [1])).ids
    add_labels(
        store, [a_label(run, own[n].id, verdict) for n, verdict in [(59, "present"), (60, "absent"), (69, "present")]]
    )
    row = measured_runs(store, ALL_RUNS, own).iloc[0].filter(like="has_").dropna()
    assert row.to_dict() == {"has_it's 59": 1, "has_it's 60": 0, "has_it's 69": 1}


def test_the_split_outlives_later_imports_and_later_defaults(store, monkeypatch):
    add_runs(store, runs("old", range(100)))
    first = set(mining_cases(store))
    monkeypatch.setattr(Split.__init__, "__defaults__", (7, 0.2))
    add_runs(store, runs("new", CASES))
    assert set(mining_cases(store)) & {f"shop/{case}" for case in range(100)} == first
    assert (fixed_split(store).seed, 45 < len(first) < 75) == (0, True)


@pytest.mark.parametrize(
    ("right", "tokens", "status", "results"),
    [
        (MINED[:70] + HELD_OUT[:45], 110, 0, ["passed", "passed", "passed"]),
        (MINED[:70] + HELD_OUT[:45], 150, 3, ["passed", "passed", "failed"]),
        (MINED[:70] + HELD_OUT[:8], 100, 3, ["passed", "failed", "passed"]),
        (MINED[:30] + HELD_OUT[:45], 100, 3, ["failed", "passed", "passed"]),
        (MINED[20:55] + HELD_OUT[:45], None, 4, ["open", "passed", "not_recorded"]),
    ],
)
def test_the_gate_decides_and_the_exit_status_follows(store, cli, right, tokens, status, results):
    before = runs("old", CASES, MINED[:30] + HELD_OUT[:25], tokens_in=100)
    add_runs(store, before + runs("new", CASES, right, tokens_in=tokens))
    rows = csv_rows(cli("gate", "old", "new", "--format", "csv", status=status))
    assert [row["result"] for row in rows] == results
    assert [int(row["more_cases"]) > 0 for row in rows] == [result == "open" for result in results]


def test_the_gates_margins_can_be_stated(store, cli):
    before = runs("old", CASES, HELD_OUT[:25], tokens_in=100)
    add_runs(store, before + runs("new", CASES, MINED[:40] + HELD_OUT[:15], tokens_in=150))
    cli("gate", "old", "new", "--margin", 20, status=3)
    assert "Decision: accept" in cli("gate", "old", "new", "--margin", 20, "--cost-margin", 50).stderr
    cli("gate", "old", "new", "--margin", 0, status=1)


def test_running_only_the_failed_cases_again_does_not_pass_the_gate(store, cli):
    failed = [case for case in CASES if case % 10]
    add_runs(store, runs("old", CASES, right=CASES[::10]) + runs("retry", failed, right=failed[::9]))
    said = cli("gate", "old", "retry", status=4).stderr
    assert "the answer depends on them" in said
    assert "about 30 more cases in all" in said


def test_a_few_runs_lost_to_the_provider_do_not_hold_up_a_clear_gain(store, cli):
    lost = runs("new", CASES[:3], ending=Ending.PROVIDER_ERROR)
    add_runs(store, runs("old", CASES, CASES[:30]) + lost + runs("new", CASES[3:], CASES[:100]))
    assert "Decision: accept" in cli("gate", "old", "new").stderr


def test_a_handful_of_runs_is_not_enough_either_way(store, cli):
    add_runs(store, runs("old", range(6), right=[0, 1]) + runs("new", range(6), right=[1]))
    assert "not enough runs" in cli("gate", "old", "new", status=4).stderr


def test_the_guesser_is_held_to_every_fault_of_a_case(store, cli):
    db, cache = (Fault(component=name) for name in ("db", "cache"))
    truths = [Truth(faults=faults) for faults in [(db,), (db,), (db,), (db, cache), (cache,)]]
    truths.append(Truth(faults=(db,), complete=False))
    answered = {"answer": Answer(faults=(cache,)), "recorded_score": 0.0}
    add_runs(store, [a_run(id=f"r{n}", case_id=f"shop/{n}", truth=truth, **answered) for n, truth in enumerate(truths)])
    add_runs(store, runs("base", ["without truth"]))
    assert "agent (1/6) is not shown to beat the guesser (3/6)" in cli("baseline").stderr
    assert csv_rows(cli("baseline", "--by", "", "--format", "csv"))[0]["guesser"] == "0.5"


@needs_real_data
def test_the_published_runs_beat_guessing(cli):
    cli("import", REAL_DATA / "archive")
    assert "(38/335) beats the guesser (20/335): p = 0.0039" in cli("baseline").stderr


def test_findings_reach_the_command(store, cli):
    places = (Occurrence(step=2), Occurrence(step=3))
    for model, present in (("x", 2), ("y", 18)):
        its_runs = runs("c", range(20), right=range(16, 20), model=model)
        judged(store, its_runs, present, "meaningless_repetition", occurrences=places)

    def row(view):
        return by("pitfall", cli("findings", view, "--format", "csv"))["meaningless_repetition"]

    assert (row("models")["finding"], row("models")["lowest_model"]) == ("model", "x")
    assert (row("outcomes")["failed_rate"], row("outcomes")["right_rate"]) == ("0.5625", "0.25")
    assert [float(row("steps")[name]) for name in ("first_step", "rate_per_step")] == pytest.approx([2, 40 / 120])
    assert "up to 15 points" in row("priorities")["evidence"]


@pytest.mark.parametrize("view", ["models", "outcomes", "together", "steps", "priorities"])
def test_findings_of_an_empty_store_are_no_error(store, cli, view):
    assert cli("findings", view).stdout.startswith("pitfall")
    assert "No scored run" in cli("baseline").stderr
