"""Model or framework, associations and priorities, on measured runs tables."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import cochrans_q
from statsmodels.stats.proportion import confint_proportions_2indep

from pitfalls.stats.association import by_outcome, together
from pitfalls.stats.attribution import attribute, models_differ
from pitfalls.stats.priorities import priorities
from pitfalls.taxonomy.pitfall import Category, Need, Pitfall

X, Y = (Pitfall(id=name, name=name, category=Category.REASONING, question="?") for name in "xy")
BY_TRUTH = Pitfall(id="symptom_as_cause", name="s", category=Category.REASONING, question="?", needs=(Need.TRUTH,))


def first(present, total):
    return [1.0] * present + [0.0] * (total - present)


def runs(model="m", config="c", start=0, **columns):
    table = pd.DataFrame(columns)
    return table.assign(model=model, config=config, case_id=[f"d/{start + n}" for n in table.index])


def finding(*tables, **settings):
    return attribute(pd.concat(tables), [X], **settings).findings.iloc[0]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((2, 60, 30), "model"),
        ((70, 71, 69), "framework"),
        ((60, 95, 62), "both"),
        ((2, 3, 2), "neither"),
        ((25, 26, 24), "too_little_data"),
    ],
)
def test_each_finding(counts, expected):
    tables = [runs(model, has_x=first(count, 100)) for model, count in zip("abc", counts, strict=True)]
    assert finding(*tables).finding == expected


def test_the_level_can_be_stated():
    tables = [runs(model, has_x=first(45, 100)) for model in "ab"]
    assert [finding(*tables, level=level).finding for level in (0.25, 0.7)] == ["framework", "neither"]


def test_a_domain_that_one_model_alone_ran_is_not_held_against_it():
    hard = runs("b", start=100, has_x=first(100, 100))
    found = finding(runs("a", has_x=first(5, 100)), runs("b", has_x=first(5, 100)), hard)
    assert (found.finding, found.cases, found.highest_rate) == ("neither", 100, 0.05)


def test_a_config_that_one_model_alone_ran_is_not_credited_to_it():
    better = runs("b", "better", has_x=first(0, 100))
    assert finding(runs("a", has_x=first(70, 100)), runs("b", has_x=first(70, 100)), better).finding == "framework"


def test_models_with_a_config_each_still_meet():
    assert finding(runs("a", "one", has_x=first(5, 100)), runs("b", "two", has_x=first(60, 100))).finding == "model"


def test_a_trial_of_a_few_runs_does_not_block_the_finding():
    found = finding(*(runs(model, has_x=first(70, 100)) for model in "ab"), runs("trial", has_x=[0, 1]))
    assert (found.finding, found.models) == ("framework", 2)


@pytest.mark.parametrize("other", [[], [np.nan] * 100])
def test_one_labelled_model_says_nothing_about_the_framework(other):
    assert finding(runs("a", has_x=first(90, 100)), runs("b", has_x=other)).finding == "too_little_data"


def test_repeating_a_case_does_not_narrow_the_bound():
    tables = [runs(model, has_x=first(8, 20)) for model in "ab"]
    assert finding(*tables * 5).lowest_bound == pytest.approx(finding(*tables).lowest_bound)


def test_complete_yes_or_no_rows_give_cochrans_q():
    table = (np.random.default_rng(0).random((60, 4)) < [0.3, 0.4, 0.5, 0.3]).astype(float)
    assert models_differ(table) == pytest.approx(cochrans_q(table).pvalue)


def test_failed_against_right_has_newcombes_interval():
    table = runs(accuracy=[0] * 80 + [1] * 20 + [np.nan], has_x=first(56, 80) + first(5, 20) + [1])
    row = by_outcome(table, [X]).iloc[0]
    assert (row.failed_rate, row.right_rate) == (0.7, 0.25)
    assert (row.ci_low, row.ci_high) == pytest.approx(confint_proportions_2indep(56, 80, 5, 20, method="newcomb"))


def test_pitfalls_are_counted_together_only_where_both_were_assessed():
    table = runs(has_x=[1, 1, 1, 0, 0, 0, 1], has_y=[1, 1, 0, 0, 0, 0, np.nan])
    row = together(table, [X, Y]).iloc[0]
    assert (row.assessed, row.both, row.expected) == (6, 2, 1)
    assert row.phi == pytest.approx(table.has_x.corr(table.has_y))


def test_priority_goes_to_what_sets_failed_runs_apart_unless_it_does_so_by_definition():
    table = runs(
        accuracy=[0] * 100 + [1] * 100,
        has_x=first(60, 100) + first(60, 100),
        has_y=first(50, 100) + first(5, 100),
        has_symptom_as_cause=first(55, 100) + first(0, 100),
    )
    assert list(priorities(by_outcome(table, [X, Y, BY_TRUTH]), [X, Y, BY_TRUTH]).pitfall) == [
        "y",
        "x",
        "symptom_as_cause",
    ]


def test_one_label_does_not_top_the_priorities():
    table = runs(accuracy=[0] * 100, has_x=[1] + [np.nan] * 99, has_y=first(50, 100))
    assert list(priorities(by_outcome(table, [X, Y]), [X, Y]).pitfall) == ["y", "x"]
