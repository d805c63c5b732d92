import numpy as np
import pytest
from scipy import stats

from valuelab.mdp.estimate import Estimate
from valuelab.mdp.grade import Grade


def test_intervals_match_scipy_where_there_is_no_skew():
    half = np.random.default_rng(0).normal(size=6)
    returns = 3 + np.r_[half, -half]
    wilson = stats.binomtest(int((returns > 3.2).sum()), 12).proportion_ci(method="wilson")
    assert Estimate.of_mean(returns).ends == pytest.approx(
        tuple(stats.ttest_1samp(returns, 0).confidence_interval())
    )
    assert Estimate.of_share(returns > 3.2).ends == pytest.approx(tuple(wilson))


def test_intervals_hold_the_mean_of_a_rare_disaster():
    rng = np.random.default_rng(0)
    estimates = [Estimate.of_mean(-5000.0 * (rng.random(3000) < 1 / 500)) for _ in range(500)]
    assert np.mean([low <= -10 <= high for _, low, high in estimates]) > 0.94


def test_too_few_episodes_give_no_interval():
    assert Grade().with_estimates(value=Estimate.of_mean([1])) == Grade(value=1)
    assert Grade().with_estimates(value=Estimate.of_mean([])) == Grade()


def test_a_lead_within_the_noise_is_not_sure():
    assert Estimate(1.0, 0.5, 1.5).sure_lead_over(Estimate(0.0, -0.5, 0.5)) == 0
    assert Estimate(1.0, 0.9, 1.1).sure_lead_over(Estimate.certain(0.0)) == pytest.approx(
        1 - 0.35 / 1.96, abs=1e-4
    )
