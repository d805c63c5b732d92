import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from valuelab.experiments.summary.statistics import (
    bootstrap,
    holm,
    interquartile_mean,
    p_value,
    probability_of_beating,
    seeds_to_decide,
)

tied_scores = st.lists(st.sampled_from([-math.inf, -1.0, 0.0, 0.5, 3.0]), min_size=1, max_size=12).map(
    np.array
)
quickly = settings(derandomize=True, deadline=None, max_examples=50)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 10, 101])
def test_the_interquartile_mean_is_scipys_trimmed_mean(count):
    scores = np.random.default_rng(count).exponential(size=count)
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))


@pytest.mark.parametrize("centres", [[0], [0, 2, 50]])
def test_the_interval_is_scipys_bootstrap_of_each_stratum_apart(centres):
    rng = np.random.default_rng(0)
    strata = [centre + rng.exponential(size=20) for centre in centres]
    expected = stats.bootstrap(
        strata,
        lambda *samples, axis: np.mean([stats.trim_mean(one, 0.25, axis) for one in samples], axis=0),
        method="percentile",
        random_state=rng,
    ).confidence_interval
    assert bootstrap(strata)[1:] == pytest.approx(tuple(expected), abs=0.05 * (expected.high - expected.low))


def test_the_interval_is_the_same_every_time_and_in_any_order():
    scores = np.random.default_rng(0).normal(size=1500)
    assert bootstrap([scores]) == bootstrap([scores[::-1]])


def test_one_seed_has_no_interval():
    value, low, high = bootstrap([np.array([3.0])])
    assert value == 3
    assert np.isnan([low, high]).all()


def test_failures_take_the_worst_places_rather_than_vanish():
    estimate = bootstrap([np.array([-np.inf, -np.inf, 1, 2, 3, 4, 5, 6])])
    assert estimate.value == 2.5  # Without them, 3.5.
    assert estimate.low == -np.inf
    assert bootstrap([np.array([-np.inf, -np.inf, 1, 2])]).value == -np.inf


@quickly
@given(tied_scores, tied_scores)
def test_the_probability_of_beating_counts_every_pair(ours, theirs):
    wins = [1 if one > other else 0.5 if one == other else 0 for one in ours for other in theirs]
    assert probability_of_beating([ours], [theirs]) == pytest.approx(np.mean(wins))


def test_every_environment_counts_alike_whatever_its_scale_or_seeds():
    ours, theirs = [np.array([1e6]), np.zeros(9)], [np.array([0.0]), np.ones(9)]
    assert probability_of_beating(ours, theirs) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [([1, 1, 1], [0, 0, 0]), ([5, 6, 7, 8], [1, 2, 3, 4]), ([0, 0, 0, 0, 0, 0], [0, 0, -1, -1, -2, 0])],
)
def test_a_small_samples_p_value_is_scipys_exact_one(ours, theirs):
    every_shuffle = stats.PermutationMethod(n_resamples=np.inf)
    expected = stats.mannwhitneyu(ours, theirs, method=every_shuffle).pvalue
    assert p_value([np.array(ours, float)], [np.array(theirs, float)]) == pytest.approx(expected, abs=0.008)


def test_a_large_samples_p_value_is_scipys_with_ties():
    rng = np.random.default_rng(1)
    ours, theirs = rng.integers(0, 6, 90) + 0.0, rng.integers(0, 5, 70) + 0.0
    expected = stats.mannwhitneyu(ours, theirs, method="asymptotic", use_continuity=False).pvalue
    assert p_value([ours], [theirs]) == pytest.approx(expected)


def test_evidence_adds_up_across_environments():
    ours, theirs = np.array([2.0, 3]), np.array([0.0, 1])
    assert p_value([ours] * 3, [theirs] * 3) == pytest.approx(2 / 6**3, abs=0.003)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("level", [0.05, 0.005])
def test_the_seeds_that_decide_a_clean_lead_are_the_fewest_by_scipy(level):
    seeds = seeds_to_decide([np.ones(1)], [np.zeros(1)], level)
    fewer, enough = (stats.mannwhitneyu(np.arange(n) + n, np.arange(n)).pvalue for n in (seeds - 1, seeds))
    assert enough < level < fewer


def test_the_seeds_that_decide_a_partial_lead_are_about_right():
    ours, theirs = np.arange(5) + 1.5, np.arange(5.0)
    times = seeds_to_decide([ours], [theirs], 0.05) / 5
    fewer, enough = (
        stats.mannwhitneyu(np.tile(ours, n), np.tile(theirs, n)).pvalue
        for n in (int(times / 2), math.ceil(times))
    )
    assert enough < 0.05 < fewer
