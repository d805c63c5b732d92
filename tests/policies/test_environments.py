"""Policies for environments other than mazes."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl

COURTYARD = f"{Path(__file__).parents[1] / 'cases' / 'coursework_env.py'}:build"
LAKE = "LUUU\nLHLH\nUDLH\nHRDG"  # The well-known best policy for the slippery lake.
LAKE_ACTIONS = np.array(["LDRU".find(letter) for letter in LAKE if letter != "\n"])


@pytest.mark.parametrize(
    ("policy", "order"),
    [
        (LAKE, None),
        (LAKE_ACTIONS, None),
        (LAKE_ACTIONS.reshape(4, 4), None),
        (np.eye(4)[LAKE_ACTIONS], None),
        (np.eye(4)[LAKE_ACTIONS][:, [3, 1, 0, 2]], "up,down,left,right"),
        (dict(enumerate(LAKE_ACTIONS)).__getitem__, None),
    ],
)
def test_letters_are_directions_and_numbers_are_the_lakes_own(policy, order):
    grade = vl.grade("FrozenLake-v1", policy, actions=order)
    assert (grade.value, grade.gap) == (pytest.approx(0.54203, abs=1e-5), 0)


def test_a_fault_names_the_observation_and_its_cell():
    with pytest.raises(vl.ValuelabError, match=r"no action at observation 6, cell \(1, 2\)"):
        vl.grade("FrozenLake-v1", LAKE.replace("LHLH", "LH.H"))


def test_a_cliff_walk():
    walk = "\n".join(["D" * 12] * 2 + ["R" * 11 + "D", "U" + "H" * 10 + "G"])
    assert vl.grade("CliffWalking-v1", walk).mean_return == -13


def test_taxis_mask_is_only_a_hint():
    dropping_off = np.tile([0.5, 0, 0, 0, 0, 1], (500, 1))
    for policy in dropping_off, lambda seen: 5:
        grade = vl.grade("Taxi-v4", policy)
        assert (grade.mean_return, grade.optimal_return) == pytest.approx((-2000, 7.93))
    with pytest.raises(vl.ValuelabError, match="has no grid"):
        vl.grade("Taxi-v4", LAKE)


@pytest.mark.parametrize("one_hot", [False, True])
def test_a_function_that_asks_for_taxis_hint_gets_it(one_hot):
    taxi, asked = gym.make("Taxi-v4"), {}

    def policy(seen, action_mask):
        asked[int(np.argmax(seen) if one_hot else seen)] = action_mask[::-1].tolist()
        return 0  # Dropping off, whatever the hint says.

    env = gym.wrappers.FlattenObservation(taxi) if one_hot else "Taxi-v4"
    assert vl.grade(env, policy, actions="5,4,3,2,1,0").mean_return == pytest.approx(-2000)
    assert len(asked) >= 300
    assert asked == {state: (taxi.unwrapped.action_mask(state) > 0).tolist() for state in asked}


def test_a_coursework_environment():
    table = np.full((5, 5), 2)
    table[:, 4] = 1
    for policy in (table, lambda seen: table[seen[0], seen[1]]):
        assert vl.grade(COURTYARD, policy, 0.9).value == pytest.approx(10 * 0.9**6)


def test_continuous_observations_need_a_function():
    def balance(seen):
        assert (seen.dtype, seen.shape) == (np.float32, (4,))
        return int(seen[2] > 0)

    grade = vl.grade("CartPole-v1", balance)
    low, high = grade.intervals["mean_return"]
    assert 30 < low < high < 55
    with pytest.raises(vl.ValuelabError, match="does not say where its bins lie"):
        vl.grade("CartPole-v1", np.zeros((10, 10, 10, 10, 2)))


class Doors(gym.Env):
    """One step: doors 5 to 7 pay their number, and the last is locked."""

    action_space = gym.spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"noise": self.np_random.random(2), "hall": (1, np.int8(2))}
        return self.seen, {"action_mask": [1, 1, 0]}

    def step(self, action):
        assert action in (5, 6)
        return self.seen, float(action), True, False, {}


def test_nested_observations_first_actions_and_masks():
    def choose(seen):
        assert list(seen) == ["noise", "hall"]
        assert (seen["noise"].shape, seen["hall"], type(seen["hall"][1])) == ((2,), (1, 2), np.int8)
        return 5

    assert vl.grade(Doors, choose).mean_return == 5
    assert vl.grade(Doors, lambda seen: [0, 1, 2]).mean_return == 6
    with pytest.raises(vl.ValuelabError, match="breaks the action mask"):
        vl.grade(Doors, lambda seen: 7)


def test_arrows_on_an_inferred_grid_go_where_they_point():
    review = vl.review(COURTYARD, "RRRRD\nDHRRD\nDDDHD\nLRRRG", 0.9)
    assert (review.grade.gap, review.grade.exact) == (0, False)
    assert np.argwhere(review.policy_map.marks["loop"]).tolist() == [[1, 0], [2, 0], [3, 0]]


def test_a_sampled_grade_still_has_a_picture_where_there_is_a_grid():
    faulty = {"toll": 1, "running_total": True}
    review = vl.review(COURTYARD, "RRRRD\nDHRRD\nDDDHD\nLRRRG", env_args=faulty)
    assert (review.grade.mean_return, review.grade.gap) == (-sum(range(7)) + 3, None)
    assert review.marks["loop"] == 3
    assert "suboptimal" not in review.marks
