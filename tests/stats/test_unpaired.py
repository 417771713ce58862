import numpy as np
import pytest
from scipy import stats

from pitfalls.stats.unpaired import unpaired


def outcomes(right, runs):
    return [1] * right + [0] * (runs - right)


@pytest.mark.parametrize("seed", range(20))
def test_shares_get_fishers_exact_test_and_an_interval_that_agrees(seed):
    random = np.random.default_rng(seed)
    runs = random.integers(1, 60, 2)
    right = random.integers(0, runs + 1)
    found = unpaired(*map(outcomes, right, runs))
    one_sided = [stats.fisher_exact(np.c_[right, runs - right], side).pvalue for side in ("less", "greater")]
    assert found.p == pytest.approx(min(1, 2 * min(one_sided)), abs=0.001)
    assert found.ci_low <= found.difference <= found.ci_high
    assert (found.p < 0.05) == (not found.ci_low <= 0 <= found.ci_high)


@pytest.mark.parametrize(("a", "b"), [((0, 5), (5, 5)), ((5, 5), (5, 5)), ((0, 1), (0, 1)), ((900, 900), (0, 900))])
def test_shares_at_their_ends(a, b):
    found = unpaired(outcomes(*a), outcomes(*b))
    assert -1 <= found.ci_low <= found.difference <= found.ci_high <= 1


@pytest.mark.parametrize("seed", range(10))
def test_amounts_are_never_surer_than_welch_or_a_permutation_test(seed):
    random = np.random.default_rng(seed)
    a, b = random.lognormal(0, 1, 7), random.lognormal(seed / 5, 1, 8)
    found = unpaired(a, b, shares=False)
    shuffled = stats.permutation_test((a, b), lambda x, y, axis: y.mean(axis) - x.mean(axis), n_resamples=np.inf)
    assert found.p == pytest.approx(max(stats.ttest_ind(a, b, equal_var=False).pvalue, shuffled.pvalue), abs=0.03)
    assert (found.p < 0.05) == (not found.ci_low <= 0 <= found.ci_high)


def test_too_few_amounts_give_no_interval():
    assert np.isnan(unpaired([1, 2], [8, 9], shares=False).ci_low)
    assert np.isnan(unpaired([1], [8, 9], shares=False).p)
