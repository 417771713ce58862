import json
import random

import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from pitfalls.app.importing.storing import add_runs
from pitfalls.app.results.data_files import to_csv
from pitfalls.app.results.rate_tables import rates
from pitfalls.runs_db.labels.label_rows import add_labels
from pitfalls.stats.intervals import wilson
from pitfalls.taxonomy.diagnosis import Answer, Fault, Truth
from pitfalls.taxonomy.run import Ending
from tests.builders import a_label, a_run, csv_rows, step

PITFALL = "no_cross_validation"


def some_runs(store, count, cases=None, **fields):
    runs = [a_run(step(code="x"), id=f"r{n}", case_id=f"c{n % (cases or count)}", **fields) for n in range(count)]
    return add_runs(store, runs).ids


def row_of(store, pitfall=PITFALL):
    return rates(store).set_index("pitfall").loc[pitfall]


def test_wilson_agrees_with_statsmodels():
    chance = random.Random(0)
    for total in (chance.randint(1, 3000) for _ in range(200)):
        present = chance.choice([0, total, chance.randint(0, total)])
        assert wilson(present, total) == pytest.approx(proportion_confint(present, total, method="wilson"), abs=1e-12)


def test_a_rate_says_what_it_rests_on(store):
    ids = some_runs(store, 10)
    proof = {"origin": "rule", "certain": True, "presence_only": True}
    verdicts = ["present", "absent", "absent", "absent", "not_assessable"]
    add_labels(store, [a_label(run_id, PITFALL, verdict) for run_id, verdict in zip(ids, verdicts, strict=False)])
    add_labels(
        store, [a_label(ids[n], PITFALL, **proof) for n in (1, 6, 7)] + [a_label(ids[5], PITFALL, "absent", "human")]
    )
    row = row_of(store)
    assert row[["runs", "assessed", "present", "rate", "rate_at_least"]].tolist() == [10, 5, 2, 0.4, 0.4]
    assert row[["unlabelled", "rule_only", "not_assessable"]].tolist() == [4, 2, 1]
    assert row[["by_rule", "by_judge", "by_human"]].tolist() == [1, 3, 1]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(proportion_confint(2, 5, method="wilson"))


def test_unlabelled_is_empty_and_never_zero(store, cli):
    some_runs(store, 2)
    row = next(row for row in csv_rows(cli("stats", "--format", "csv")) if row["pitfall"] == PITFALL)
    assert [row[name] for name in ("rate", "ci_low", "ci_high", "rate_at_least", "unlabelled")] == ["", "", "", "", "2"]
    assert (
        next(row for row in json.loads(cli("stats", "--format", "json").stdout) if row["pitfall"] == PITFALL)["rate"]
        is None
    )


def test_samples_that_always_agree_count_as_one_run(store):
    ids = some_runs(store, 30, cases=10)
    add_labels(store, [a_label(run_id, PITFALL, "present" if n % 10 < 4 else "absent") for n, run_id in enumerate(ids)])
    row = row_of(store)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(proportion_confint(4, 10, method="wilson"))


def test_dying_scores_zero_and_a_providers_error_is_counted_apart(store, cli):
    faults = (Fault(component="db"),)
    endings = [Ending.ANSWERED, Ending.TIMEOUT, Ending.PROVIDER_ERROR, Ending.UNFINISHED]
    add_runs(store, [a_run(id=e, ending=e, answer=Answer(faults=faults), truth=Truth(faults=faults)) for e in endings])
    (row,) = csv_rows(cli("scores", "--format", "csv"))
    assert [row[name] for name in ("runs", "scored", "unscored", "strict", "time")] == ["4", "2", "2", "0.5", ""]
    assert csv_rows(cli("stats", "--format", "csv"))[0]["provider_errors"] == "1"
    assert csv_rows(cli("stats", "--skip-provider-errors", "--format", "csv"))[0]["runs"] == "3"


def test_groups_and_filters_are_checked(store, cli):
    some_runs(store, 1)
    assert "cannot be grouped by" in cli("stats", "--by", "model; DROP TABLE runs", status=1).stderr
    assert 'No run has the model "n". The store has: m.' in cli("stats", "--model", "n").stderr
    by = "model,domain,config,task,difficulty,fault,outcome"
    assert cli("stats", "--by", by, "--format", "csv").stdout.startswith(f"{by},category,pitfall,")


def test_csv_is_safe_in_a_spreadsheet_and_a_terminal():
    table = pd.DataFrame({"text": ["=1+1", " @x", "-a", "\x1b[2Jok", "根因"], "number": [-0.5, 1, 2, 3, None]})
    assert to_csv(table).decode() == "\ufefftext,number\n'=1+1,-0.5\n' @x,1.0\n'-a,2.0\n\\x1b[2Jok,3.0\n根因,\n"
    assert to_csv(table[:1]) == b"text,number\n'=1+1,-0.5\n"
