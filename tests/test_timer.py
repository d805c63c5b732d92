"""What the limits on time may change, tested with a clock that only steps move."""

import random
import types

import gymnasium as gym
import pytest

from valuelab import timer
from valuelab.envs.resolve import open_task


class Drift:
    """Each step takes `pace` seconds by the clock below, and shows a new highest number."""

    action_space, now = gym.spaces.Discrete(2), 0.0

    def __init__(self, pace):
        self.pace, self.place = pace, 0.0

    def reset(self):
        return self.place

    def step(self, action):
        Drift.now += self.pace
        self.place += 0.37
        return self.place, 0.0, False, {}


class Toss(Drift):
    def step(self, action):
        Drift.now += self.pace
        return 0, float(random.random() < 0.5), True, {}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    def now():
        return Drift.now

    monkeypatch.setattr(timer, "time", types.SimpleNamespace(thread_time=now, perf_counter=now))


@pytest.mark.parametrize("paces", [(0.0004, 0.0008), (0.004, 0.008)])
def test_a_busier_machine_finds_the_same_ranges(paces):
    idle, busy = (open_task(Drift, {"pace": pace}).spaces.high[0] for pace in paces)
    assert idle == busy > 100


def test_exploring_that_ran_out_of_time_says_so():
    assert "ran out of time" in open_task(Toss, {"pace": 1e-4}, seconds=0.5).notes[0]
    assert not open_task(Toss, {"pace": 0}, seconds=0.5).notes
