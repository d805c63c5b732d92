from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.envs.spaces import describe

REACH = f"{Path(__file__).parents[3] / 'cases' / 'faults' / 'continuous.py'}:Reach"


@pytest.mark.parametrize("bound", [10.0, 100.0, np.float32([1, 1, 1000, 1000])])
def test_bounds_far_wider_than_what_is_seen_are_narrowed(bound):
    spaces = open_task(REACH, {"bound": bound}).spaces
    assert (np.abs([spaces.low, spaces.high]) <= 1.5).all()
    assert (np.abs([spaces.low, spaces.high]) >= 1).all()


def test_tiles_then_learn_what_a_simple_controller_earns():
    assert vl.train(REACH, "linear-sarsa", env_args={"bound": 100.0}, steps=40_000).grade.mean_return > 75


@pytest.mark.parametrize("name", ["CartPole-v1", "MountainCar-v0", "Acrobot-v1"])
def test_bounds_that_good_play_needs_are_kept(name):
    declared, spaces = gym.make(name).observation_space, open_task(name).spaces
    is_bounded = np.isfinite(declared.high)
    np.testing.assert_array_equal(spaces.high[is_bounded], declared.high[is_bounded])


def test_long_observations_have_short_names_that_differ():
    pictures = np.random.default_rng(0).integers(3, size=(200, 100))
    pictures[:, :20] = 0
    names = [describe(numbers) for numbers in (*np.eye(100), *pictures.astype(float), np.zeros(100))]
    assert len(set(names)) == len(names)
    assert max(map(len, names)) < 30


def test_honest_bounds_are_kept_though_random_steps_stay_near_the_start():
    class Climb(gym.Env):
        action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Box(0, 10, (1,))

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.height = np.float32([0])
            return self.height, {}

        def step(self, action):
            self.height = np.float32(
                np.clip(self.height + self.np_random.uniform(0, 0.1) * (2 * action - 1.3), 0, 10)
            )
            return self.height, float(self.height[0]), False, False, {}

    assert open_task(gym.wrappers.TimeLimit(Climb(), 200)).spaces.high == [10]
