import numpy as np
import pytest

import valuelab as vl
from valuelab.agents.linear.tiles import MAX_WEIGHTS, TileCoder
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation, Step


def box(high, counted=False, actions=2):
    high = np.array(high, float)
    return Spaces(
        actions, 0 * high, high, np.broadcast_to(counted, high.shape), high.shape, 100, True, slow_steps=True
    )


def tiles(coder, *numbers):
    active = np.empty(len(coder.shift), int)
    coder.find(np.array(numbers, float), active)
    return active.tolist()


def test_tiles_by_hand():
    coder = TileCoder.of(box([8]), tilings=2, tiles=4)  # Edges at 2, 4, 6, 8; and at 1, 3, 5, 7.
    found = [tiles(coder, x) for x in (-99, 0.5, 1.5, 2.5, 8, np.inf)]
    assert found == [[0, 5], [0, 5], [0, 6], [1, 6], [4, 9], [4, 9]]


def test_tiles_are_shared_in_proportion_to_nearness_along_each_continuous_number():
    coder = TileCoder.of(box([4, 4, 4], counted=[False, False, True]), tilings=8, tiles=4)
    here = set(tiles(coder, 1.01, 1.01, 1))
    others = (1.26, 1.01, 1), (1.01, 1.51, 1), (2.01, 1.01, 1), (1.01, 1.01, 2)
    assert [len(here & set(tiles(coder, *other))) for other in others] == [6, 4, 0, 0]


@pytest.mark.parametrize("spaces", [box([1] * 300), box([255] * 300, True, 18), box([1e18] * 3, True)])
def test_any_space_fits_in_bounded_memory(spaces):
    coder = TileCoder.of(spaces, tilings=2, tiles=10_000)
    found = [tiles(coder, *numbers) for numbers in np.random.default_rng(0).random((10, 1)) * spaces.high]
    assert 0 <= np.min(found) <= np.max(found) < coder.size <= MAX_WEIGHTS / spaces.actions


@pytest.mark.parametrize("cls", [vl.LinearSarsa, vl.LinearQLearning])
def test_an_update_moves_the_value_by_alpha_and_a_neighbour_by_its_share_of_tiles(cls):
    spaces, rng = box([8]), np.random.default_rng(0)
    agent = cls(tilings=2, tiles=4, learning_rate=0.5, gamma=0.5, initial_value=4).suited_to(spaces, 1)
    learner = agent.build(spaces, 1, rng)
    here, near, far = (Observation(0, np.array([x]), None) for x in (0.5, 1.5, 6.5))
    agent.build_actor(learner, 0, 2, rng).learn(Step(here, 1, 10.0, far, False, False))
    assert [learner.values(place).tolist() for place in (here, near, far)] == [[4, 8], [4, 6], [4, 4]]


def test_linear_sarsa_drives_the_mountain_car_home():
    run = vl.train("MountainCar-v0", "linear-sarsa", steps=40_000, trials=0)
    assert run.grade.mean_return > -140
