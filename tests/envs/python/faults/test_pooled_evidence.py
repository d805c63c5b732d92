from pathlib import Path

import gymnasium as gym
import pytest
from coursework import Clean, NoisyPay

import valuelab as vl
from valuelab.envs.resolve import open_task

FAULTS = Path(__file__).parents[3] / "cases" / "faults"


class Anywhere(Clean):
    def __init__(self, size=4, **layout):
        super().__init__(size, pits=(), **layout)

    def start(self):
        return tuple(self.np_random.integers(self.size, size=2).tolist())


class HiddenGoal(Anywhere):
    def start(self):
        self.goal = super().start()
        return super().start()


class HiddenTreasure(Anywhere):
    """It pays once, and the episode goes on."""

    def start(self):
        self.treasure = super().start()
        return super().start()

    def pay(self):
        return super().pay() + (self.cell == self.treasure and self.cell not in self.visited)


class Weather(Anywhere):
    def start(self):
        self.slip = 0.3 * self.np_random.integers(2)
        return super().start()


class Perilous(Anywhere):
    """Any step may be the last, by honest chance."""

    def step(self, action):
        cell, reward, ends, cut, info = super().step(action)
        return cell, reward, ends or self.np_random.random() < 0.06, cut, info


def test_a_goal_that_is_drawn_and_not_shown_leaves_no_optimum():
    task = open_task(str(FAULTS / "hidden_goal.py"))
    (finding,) = vl.check(task)
    assert finding.code == "hidden-state"
    assert "been where they lead" in finding.message
    assert task.truth is None


@pytest.mark.parametrize("env", [HiddenGoal(8), HiddenGoal(5, slip=0.2), HiddenTreasure(5), Weather(6)])
def test_other_things_drawn_at_a_reset(env):
    assert [finding.code for finding in vl.check(env)] == ["hidden-state"]


@pytest.mark.parametrize(
    "env",
    [
        Perilous(),
        Perilous(12, slip=0.3),
        NoisyPay(slip=0.2),
        gym.wrappers.TransformReward(gym.make("FrozenLake8x8-v1"), float),
        f"{FAULTS / 'chancy.py'}:Noisy",
        f"{FAULTS / 'chancy.py'}:ThinIce",
    ],
)
def test_honest_chance_raises_no_alarm(env):
    assert not {"hidden-state", "cumulative-reward"} & {finding.code for finding in vl.check(env)}
