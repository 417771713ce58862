import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from pitfalls.stats.paired import holm, paired, sign_flip


@pytest.mark.parametrize(("gained", "lost"), [(27, 9), (27, 14), (0, 5), (3, 3), (1, 0), (1100, 1000)])
def test_yes_or_no_pairs_get_the_exact_mcnemar_test(gained, lost):
    found = paired([0] * gained + [1] * lost + [1] * 40, [1] * gained + [0] * lost + [1] * 40)
    assert found.p == pytest.approx(mcnemar([[40, lost], [gained, 0]], exact=True).pvalue)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["thirds", "counts", "seconds"])
def test_other_pairs_get_the_p_of_flipping_every_sign(seed, kind):
    random = np.random.default_rng(seed)
    differences = {
        "thirds": random.integers(0, 4, 11) / 3 - random.integers(0, 3, 11) / 3,
        "counts": random.integers(-5, 9, 11).astype(float),
        "seconds": random.normal(20, 50, 11),
    }[kind]
    expected = stats.permutation_test((differences,), np.sum, permutation_type="samples", n_resamples=np.inf)
    assert sign_flip(differences) == pytest.approx(expected.pvalue, abs=0.002 if kind == "seconds" else 1e-12)


def test_very_many_pairs_agree_with_the_t_test():
    differences = np.random.default_rng(1).normal(0.02, 1, 5000)
    assert sign_flip(differences) == pytest.approx(stats.ttest_1samp(differences, 0).pvalue, abs=0.001)


def test_one_runaway_run_does_not_hide_a_steady_rise():
    assert sign_flip(np.array([5e6, *np.linspace(900.5, 1100.5, 30)])) < 1e-6


def test_the_interval_of_normal_amounts_is_nearly_the_paired_t_interval():
    a, b = np.random.default_rng(2).normal(100, 20, (2, 25))
    found = paired(a, b, shares=False)
    assert (found.ci_low, found.ci_high) == pytest.approx(tuple(stats.ttest_rel(b, a).confidence_interval()), abs=0.3)


def test_a_steady_rise_with_one_runaway_run_has_an_interval_above_zero():
    rises = [60, *[1] * 19]
    assert stats.ttest_1samp(rises, 0).confidence_interval().low < 0
    found = paired([0] * 20, rises, shares=False)
    assert found.p < 0.001 and 0 < found.ci_low < found.difference < found.ci_high


@pytest.mark.parametrize("kind", ["yes or no", "thirds", "counts", "seconds"])
def test_the_interval_leaves_out_zero_exactly_when_the_test_rejects(kind):
    random = np.random.default_rng(4)
    for cases in random.integers(6, 30, 25):
        a, b = {
            "yes or no": random.random((2, cases)) < [[0.2], [0.5]],
            "thirds": random.binomial(3, [[0.5], [0.35]], (2, cases)) / 3,
            "counts": random.geometric([[0.3], [0.2]], (2, cases)),
            "seconds": random.lognormal([[3.5], [3]], 1, (2, cases)),
        }[kind]
        found = paired(a, b, shares=kind in ("yes or no", "thirds"))
        assert found.ci_low <= found.difference <= found.ci_high
        assert (found.p < 0.05) == (found.ci_low > 0 or found.ci_high < 0)


def test_the_interval_of_a_share_holds_the_truth_with_few_rare_events():
    random = np.random.default_rng(3)
    intervals = [paired(random.random(30) < 0.05, random.random(30) < 0.15) for _ in range(60)]
    assert np.mean([found.ci_low <= 0.1 <= found.ci_high for found in intervals]) >= 0.95
    assert np.mean([found.ci_high - found.ci_low for found in intervals]) < 0.45


def test_sides_that_never_differ_still_get_an_interval():
    found = paired([0] * 20, [0] * 20)
    assert found.p == 1
    assert found.ci_low < -0.1 < 0.1 < found.ci_high


def test_an_unknown_value_drops_its_pair():
    assert paired([1, np.nan, 0], [1, 1, np.nan]).pairs == 1
    assert np.isnan(paired([np.nan], [1]).p)


def test_holm_agrees_with_statsmodels_and_skips_tests_not_made():
    p = [0.04, 0.001, 0.6, 0.012, 0.012, 0.9]
    adjusted = holm([np.nan, *p])
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p, method="holm")[1])
