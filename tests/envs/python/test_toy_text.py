import collections

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from scipy import stats

import valuelab as vl
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.hosting.loading import source_of
from valuelab.envs.python.toy_text import follows_its_table
from valuelab.envs.resolve import open_task


@pytest.mark.parametrize(
    ("name", "optimal_return", "optimal_value"),
    [
        ("FrozenLake-v1", 0.74419, 0.54203),
        ("FrozenLake8x8-v1", 0.91322, 0.41464),
        ("Taxi-v4", 7.93, None),
        ("CliffWalking-v1", -13, -(1 - 0.99**13) / 0.01),
    ],
)
def test_the_published_optima(name, optimal_return, optimal_value):
    solution = vl.solve(name)
    assert solution.optimal_return == pytest.approx(optimal_return, abs=1e-5)
    assert optimal_value is None or solution.optimal_value == pytest.approx(optimal_value, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("FrozenLake-v1", {}), ("CliffWalkingSlippery-v1", {}), ("Taxi-v4", {"is_rainy": True})],
)
def test_the_model_and_the_real_environment_agree_in_distribution(name, arguments):
    task, real = open_task(name, arguments), gym.make(name, **arguments).unwrapped
    ours = task.simulator(np.random.default_rng(0), Indexer.of(task.spaces), True)
    real.reset(seed=0)
    for state in np.linspace(0, task.truth.model.states - 1, 4, dtype=int):
        for action in range(4):
            modelled, sampled = collections.Counter(), collections.Counter()
            for _ in range(100):
                ours.now[0], real.s = state, int(task.truth.observations[state, 0])
                reward, ends, _ = ours.step(action)
                modelled[ends or ours.observe().row, reward] += 1
                arrival, reward, ends, _, _ = real.step(action)
                sampled[ends or arrival, reward] += 1
            assert modelled.keys() == sampled.keys()
            assert stats.chi2_contingency([(modelled[key], sampled[key]) for key in sampled]).pvalue > 1e-4


class Taxed(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - (state == 14), *rest


@pytest.mark.parametrize(
    "make",
    [
        Taxed,
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda paid: 2 * paid),
    ],
)
def test_the_table_is_not_trusted_where_something_overrides_it(make):
    assert not follows_its_table(source_of(make, {}))


def test_a_step_limit_given_to_make_counts():
    assert vl.solve(gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=5)).optimal_return == 0


def test_arrows_follow_each_environments_own_order():
    assert open_task("FrozenLake-v1").truth.grid.action_names == ("left", "down", "right", "up")
    cliff = open_task("CliffWalking-v1").truth.grid
    assert cliff.action_names == ("up", "right", "down", "left")
    assert cliff.letters[-1].tobytes() == b"SHHHHHHHHHHG"


def test_cliff_walking_says_where_its_episodes_are_cut():
    assert "cut at 1,000 steps" in open_task("CliffWalking-v1").notes[0]
    assert not open_task("CliffWalking-v1", {"max_episode_steps": 50}).notes
