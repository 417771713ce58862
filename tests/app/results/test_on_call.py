"""Incidents that happen once: periods, comparing without pairs, the check for CI and the weekly note."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import pitfalls
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.taxonomy.label import Occurrence
from tests.builders import a_label, a_run, csv_rows, step

SUNDAY = datetime(2026, 8, 2, 23, 30)
ALERT = "Checkout latency is high"


@pytest.fixture
def study(store):
    return pitfalls.open(store.path)


def incidents(config, right, count, first=SUNDAY, apart=timedelta(hours=5), **fields):
    about = {"config": config, "question": ALERT, "duration": 60.0} | fields
    runs = []
    for n in range(count):
        own = {"id": f"{config}-{n}", "started": first + n * apart, "recorded_score": float(n < right)}
        runs.append(a_run(step(output=f"{n}"), **own | about))
    return runs


@pytest.fixture
def two_prompts(study):
    later = SUNDAY + timedelta(weeks=4)
    study.add_runs(incidents("old", 9, 29, tags={"team": "a"}) + incidents("new", 22, 30, later, tags={"team": "b"}))


def test_periods_are_named_by_their_first_day_and_a_date_takes_in_its_day(study, cli):
    study.add_runs([*incidents("c", 1, 7), a_run(id="undated")])
    for by, expected in {
        "week": {"": "1", "2026-07-27": "1", "2026-08-03": "6"},
        "month": {"": "1", "2026-08-01": "7"},
        "day": {"": "1", "2026-08-02": "1", "2026-08-03": "4", "2026-08-04": "2"},
    }.items():
        assert {row[by]: row["runs"] for row in csv_rows(cli("scores", "--by", by, "--format", "csv"))} == expected
    listed = cli("runs", "--since", "2026-08-03", "--until", "2026-08-03", "--format", "csv")
    assert len(csv_rows(listed)) == 4 and "left out: 1" in listed.stderr
    assert len(study.runs(since="2026-08-03T02:00+02:00")) == 6
    assert "is no time" in cli("stats", "--since", "30m", status=1).stderr


def test_an_alert_that_fires_again_is_another_case_and_its_name_takes_a_truth(study, cli):
    shadow = incidents("shadow", 0, 1, SUNDAY + timedelta(minutes=5))
    study.add_runs(incidents("c", 0, 8) + shadow)
    cases = study.runs().set_index("run_id")["case_id"]
    assert cases.nunique() == 8 and cases["c-0"] == cases["shadow-0"] and cases["c-0"].endswith("@2026-08-02T23:30")
    Path("truth.csv").write_text(f"case_id,component\n{cases['c-0']},db\n")
    cli("import", "--truth", "truth.csv")
    assert [run for run in cases.index if study.run(run).truth] == ["c-0", "shadow-0"]
    assert len(study.runs(case_id=cases["c-0"])) == 2


@pytest.mark.parametrize("fields", [{"question": "What failed on March 4, 2021?"}, {"case_id": "shop/1"}])
def test_a_benchmarks_case_stays_one_however_often_it_is_run(study, fields):
    study.add_runs(incidents("c", 0, 8, **fields))
    assert study.runs()["case_id"].nunique() == 1


@pytest.mark.parametrize("sides", [("old", "new"), ("team=a", "tag:team=b"), ("..2026-08-20", "2026-08-21..")])
def test_sides_that_share_no_case_get_the_unpaired_test(two_prompts, cli, sides):
    compared = cli("compare", *sides, "--format", "csv")
    accuracy = csv_rows(compared)[0]
    assert [accuracy[name] for name in ("test", "cases_a", "cases_b", "change")] == ["unpaired", "29", "30", "better"]
    assert float(accuracy["p"]) == pytest.approx(0.0024, abs=0.0001)  # scipy's fisher_exact, doubled
    assert "the test is unpaired" in compared.stderr


def test_an_unpaired_comparison_says_what_else_differs(two_prompts, cli):
    said = " ".join(cli("compare", "old", "new").stderr.split())
    assert 'tag:team "a" is 100% of a and 0% of b' in said and "config" not in said
    assert "a from 2026-08-02 to 2026-08-08, b from 2026-08-30" in said
    assert "overlap in 29 runs" in cli("compare", "..2026-08-20", "2026-08-01..", status=1).stderr


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 3),
        (["--measure", "accuracy"], 0),
        (["--margin", "2"], 0),
        (["--measure", "duration", "--margin", "5%"], 0),
        (["--measure", "accuracy", "--measure", "duration", "--margin", "5", "--margin", "0.5"], 3),
        (["--measure", "tokens"], 4),
    ],
)
def test_the_check_for_ci_watches_what_it_is_told_to(study, cli, options, status):
    study.add_runs(incidents("main", 9, 30) + incidents("slower", 17, 30, duration=61.0))
    cli("compare", "main", "slower", "--fail-on-regression", *options, status=status)


@pytest.mark.parametrize("fields", [{"ending": "provider_error"}, {"recorded_score": None}])
def test_nothing_to_compare_fails_the_check(study, cli, fields):
    study.add_runs(incidents("main", 9, 30) + incidents("crashed", 9, 30, **fields))
    assert "nothing to compare" in cli("compare", "main", "crashed", "--fail-on-regression", status=4).stderr
    cli("compare", "main", "crashed")


def test_the_note_says_why_compare_may_find_no_gain_where_it_does(study, store, cli):
    now = datetime.now(UTC).replace(tzinfo=None)
    study.add_runs(incidents("old", 5, 16, now - timedelta(days=13)))
    study.add_runs(incidents("new", 12, 16, now - timedelta(days=6)))
    # A second measure that varies, and so counts as a test.
    add_labels(store, [a_label(run, "meaningless_repetition", origin="human") for run in ("old-0", "new-0")])
    assert "better: nothing" in cli("compare", "old", "new").stderr
    assert "better: accuracy" in cli("compare", "old", "new", "--measure", "accuracy").stderr
    note = study.report(short=True, since="7d")
    assert "better now, beyond chance in a test of accuracy alone" in note and "`--measure accuracy`" in note


def test_the_note_warns_of_a_changed_mix_beside_a_gain(study):
    now = datetime.now(UTC).replace(tzinfo=None)
    study.add_runs(incidents("old", 3, 16, now - timedelta(days=13), tags={"team": "search"}))
    study.add_runs(incidents("new", 14, 16, now - timedelta(days=6), tags={"team": "payments"}))
    assert "differ in their mix" in study.report(short=True, since="7d")


def test_the_weekly_note(study, store, cli):
    now = datetime.now(UTC).replace(tzinfo=None)
    week = incidents("new", 22, 30, now - timedelta(days=6.9))
    open_ones = incidents("open", 0, 2, now - timedelta(days=30), recorded_score=None)
    study.add_runs(incidents("old", 9, 29, now - timedelta(days=13.9)) + week + open_ones)
    lost = {"occurrences": (Occurrence(step=1),), "reason": "@here [see](http://x) it"}
    causes = {"new-22": "timestamp_error", "new-23": "symptom_as_cause", "new-24": "symptom_as_cause"}
    add_labels(store, [a_label(run, "decisive_step", cause=cause, **lost) for run, cause in causes.items()])
    cli("report", "week.md", "--since", "7d")
    note = Path("week.md").read_text("utf-8")
    assert "73%, 22 of 30 scored runs" in note and "it was 31% (9 of 29). It is better now" in note
    assert "(3 of 8 read): Symptom as cause (2), Timestamp error (1)." in note
    assert [line.split()[1] for line in note.splitlines() if line.startswith("- ")] == ["new-24", "new-22", "new-23"]
    assert "2 for their truth" in note and "@here" not in note and "](http://" not in note
    assert len(note) < 1200
    assert "There were no runs." in study.report(short=True, since="1h")
