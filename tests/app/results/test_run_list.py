"""The list of runs: its order, its search, the runs behind figures, and what it keeps from an auditor."""

import pytest

import pitfalls
from pitfalls.app.importing.storing import add_runs
from pitfalls.app.page_workbench import PageWorkbench
from pitfalls.app.results.figure_runs import Figure
from pitfalls.app.results.run_list import Listing
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.taxonomy.run import StepError
from tests.app.dashboard.browsed_study import LONG_RUN, fill
from tests.builders import a_run, step

PITFALL = "symptom_as_cause"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("listed") / "pitfalls.duckdb")
    fill(store)
    return PageWorkbench(store.path)


def listing(figure=None, sort="", **own):
    return Listing({}, own, figure, sort, "")


def test_sorting_is_over_all_rows(study):
    assert study.run_list(listing(sort="-steps")).ids[0] == LONG_RUN
    rows = study.rows_of(study.run_list(listing(sort="-pitfalls")).ids, "", "")
    counts = [len(row.pitfalls) for row in rows]
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > counts[-1]
    with pytest.raises(PitfallsError, match="no column to sort by"):
        study.run_list(listing(sort="rowid; --"))


def test_the_download_has_the_commands_columns_and_the_lists_rows(study):
    asked = listing(Figure("located", PITFALL), sort="-case")
    table = study.runs_of_list(asked)
    assert list(table) == list(study.runs())
    assert list(table.run_id) == study.run_list(asked).ids


def test_a_models_point_opens_its_runs_on_the_shared_cases_alone(study):
    rates = study.model_or_framework(0.25).rates.set_index(["pitfall", "model"]).loc[PITFALL, "ash"]
    found = study.run_list(listing(Figure("models", PITFALL, "ash")))
    assert len(found.ids) == round(rates.rate * rates.cases) > 0  # here a model has one run of a shared case
    assert len(found.ids) < len(study.runs(model="ash", pitfall=PITFALL))


@pytest.mark.parametrize("measure", ["accuracy", PITFALL])
def test_a_sides_share_opens_its_runs_that_were_compared(study, measure):
    row = study.compare("old", "new").set_index("measure").loc[measure]
    counts = [len(study.run_list(listing(Figure("comparison", measure, "old", "new", part))).ids) for part in "ab"]
    assert counts == [round(row.a * row.pairs), round(row.b * row.pairs)]
    assert len(study.run_list(listing(Figure("comparison", measure, "old", "new"))).ids) == sum(counts)


def test_the_list_gives_away_no_label_of_a_run_that_awaits_its_audit(store):
    fill(store)
    study = PageWorkbench(store.path)
    before = study.run_list(listing(pitfall=PITFALL)).ids
    drawn = set(study.audit(30).run_id)
    found = study.run_list(listing(pitfall=PITFALL))
    assert found.ids == [run_id for run_id in before if run_id not in drawn]
    assert found.withheld == len(before) - len(found.ids) > 0
    assert not drawn & set(study.run_list(listing(decisive=PITFALL)).ids)
    rows = study.rows_of(sorted(drawn), "", "")
    assert {(len(row.pitfalls), row.run.decisive_reason, row.is_blind) for row in rows} == {(0, None, True)}
    assert drawn <= set(study.run_list(listing()).ids)


def test_a_quoted_phrase_is_found_only_whole(store):
    outputs = {"whole": "No data\n  available (yet).", "apart": "no data is available", "dot": "aXb a.c b"}
    runs = [a_run(step(output=output), id=name) for name, output in outputs.items()]
    runs.append(a_run(step(output="no data"), step(output="available"), id="two steps"))
    runs.append(a_run(step(errors=(StepError(text="KeyError:\n  'no\nkpi'"),)), id="error"))
    add_runs(store, runs)

    def found(text):
        return sorted(pitfalls.open(store.path).runs(text=text).run_id)

    assert found("no data available") == ["apart", "two steps", "whole"]
    assert found('"no data available"') == found("“NO DATA AVAILABLE (yet” data") == ["whole"]
    assert found('''"keyerror: 'no kpi'"''') == ["error"]
    assert found('"a.c b"') == ["dot"]
    assert found('"no data available" missing') == found('"a.b"') == []
    assert found('"no data') == found("no data")
