import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl


def test_any_probabilities_agree_with_a_linear_solve_of_gymnasiums_table():
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 16)
    follow, pay = np.zeros((16, 16)), np.zeros(16)
    for state, actions in gym.make("FrozenLake-v1").unwrapped.P.items():
        for action, outcomes in actions.items():
            for chance, there, reward, ends in outcomes:
                follow[state, there] += chances[state, action] * chance * (not ends)
                pay[state] += chances[state, action] * chance * reward
    expected = np.linalg.solve(np.eye(16) - 0.9 * follow, pay)
    values = vl.evaluate("FrozenLake-v1", chances, 0.9)
    assert np.flatnonzero(np.isnan(values.v)).tolist() == [5, 7, 11, 12, 15]
    assert np.nan_to_num(values.v) == pytest.approx(expected, abs=1e-6)
    assert np.nansum(values.q * chances, axis=1) == pytest.approx(expected, abs=1e-6)
    assert values.value == pytest.approx(expected[0], abs=1e-6)


def test_a_maze_is_laid_out_by_cell_and_badge():
    values = vl.evaluate("SBG\n", [0, 0, 0, 1], gamma=1)
    assert values.q.shape == (1, 3, 2, 4)
    assert values.v[0, 0] == pytest.approx([51.9, 49.9])


def test_random_keeps_to_the_allowed_actions():
    values = vl.evaluate("maximisation-bias", "random", gamma=1)
    assert values.v == pytest.approx([-0.05, -0.1])
    assert np.isnan(values.q[0, 2:]).all()


def test_sweeps_worked_by_hand():
    assert vl.evaluate("gridworld-4x4", "random", 1, sweeps=0).value == 0
    assert vl.evaluate("gridworld-4x4", "random", 1, sweeps=2).v[0, 1:].tolist() == [-1.75, -2, -2]
    assert vl.evaluate("gridworld-4x4", "optimal", 1, sweeps=2).v[0, 1:].tolist() == [-1, -2, -2]


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("randon", {}, "Did you mean 'random'"),
        ([0.5, 0.5], {}, r"shape \(4, 4, 4\)"),
        (len, {}, "probabilities of shape"),
        ([0.5] * 4, {"sweeps": 1}, "add up to 1"),
        ([1, 0, 0, 0], {"gamma": 1}, "no finite value"),
        ("random", {"sweeps": -1}, "sweeps must be"),
    ],
)
def test_bad_requests(policy, options, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.evaluate("gridworld-4x4", policy, **options)


def test_it_needs_a_model():
    with pytest.raises(vl.ValuelabError, match="no exact model of CartPole"):
        vl.evaluate("CartPole-v1", "random")
