import random

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.python import own_table, study
from valuelab.envs.resolve import open_task


@pytest.fixture(autouse=True)
def _brief_exploring(monkeypatch):
    """So few states need far fewer steps."""
    for name in [name for name in vars(study) if name.startswith("_EFFORT_ON")]:
        monkeypatch.setattr(study, name, getattr(study, name) // 20)
    monkeypatch.setattr(study, "_WANDERING_STEPS", 500)
    monkeypatch.setattr(own_table, "_RESETS", 2000)


def ladder(slip=0.2, prize=10.0):
    """Action 1 climbs, unless it slips and stays. Action 0 gives up. The top is state 3."""
    return {
        state: {
            0: [(1.0, state, 0.0, True)],
            1: [(1 - slip, state + 1, prize if state == 2 else -1.0, state == 2), (slip, state, -1.0, False)],
        }
        for state in range(3)
    }


class Ladder(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

    def __init__(self, listed=None, real=None, starts=(1, 0, 0), declared=None):
        self.P, self.real, self.starts, self.dice = (
            listed or ladder(),
            real or ladder(),
            starts,
            random.Random(),
        )
        if declared:
            self.initial_state_distrib = np.array(declared)

    def reset(self, *, seed=None, options=None):
        (self.state,), self.steps = self.dice.choices(range(3), self.starts), 0
        return self.state, {}

    def step(self, action):
        outcomes = self.real[self.state][action]
        ((_, self.state, reward, ends),) = self.dice.choices(outcomes, [outcome[0] for outcome in outcomes])
        self.steps += 1
        return self.state, reward, ends, self.steps >= 200, {}


VALUES = [7.25, 8.5, 9.75]  # At γ 1. Each rung takes 1.25 tries.


def test_a_table_that_the_steps_bear_out_is_the_exact_model(tmp_path):
    run = vl.train(Ladder, gamma=1, steps=20_000)
    assert (run.grade.exact, run.grade.optimal, run.grade.intervals) == (True, True, {})
    assert (run.grade.value, run.grade.success_rate) == pytest.approx((VALUES[0], 1))
    folder = run.save(tmp_path, plots=False)
    assert vl.solve(vl.load(folder, env=Ladder).task, 1).values[:3] == pytest.approx(VALUES)
    with pytest.raises(vl.ValuelabError, match="rewards were"):
        _ = vl.load(folder, env=lambda: Ladder(ladder(prize=9), ladder(prize=9))).task


def test_a_space_too_large_for_a_row_each_is_hosted():
    class Vast(Ladder):
        observation_space = gym.spaces.Discrete(10**8)

    run = vl.train(Vast, gamma=1, steps=5000)
    assert "too large for a row each" in run.task.notes[0]
    assert [run.act(state) for state in range(3)] == [1, 1, 1]


def test_declared_starts_are_used():
    solution = vl.solve(Ladder(starts=(1, 1, 2), declared=(0.25, 0.25, 0.5, 0)), 1)
    assert solution.exact
    assert solution.optimal_value == pytest.approx(np.dot(VALUES, [0.25, 0.25, 0.5]))


def with_row(state, action, *outcomes):
    table = ladder()
    table[state][action] = outcomes
    return table


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (
            {"listed": ladder(prize=12)},
            "action 1 from state 2 ended the episode at state 3 and paid 10, which",
        ),
        ({"listed": ladder(slip=0.16)}, "against a listed probability of 0."),
        ({"listed": with_row(1, 0, (1, 1, 0, False))}, "action 0 from state 1 ended the episode"),
        ({"listed": with_row(1, 0, (0.7, 1, 0, True))}, "the probabilities in P[1][0] sum to 0.7"),
        ({"listed": with_row(1, 0, (1, 1, 0))}, "P[1][0] is not a list of (probability"),
        ({"listed": with_row(1, 0, (1, 1, 0, True), (1e-9, 7, 0, False))}, "state 7, which exploring never"),
        ({"starts": (1, 1, 1)}, "it has no initial_state_distrib"),
        ({"starts": (1, 1, 1), "declared": (0.5, 0.25, 0.25, 0)}, "starts at state 0 came in 0.3"),
    ],
)
def test_a_table_that_they_do_not_is_set_aside_with_the_reason(arguments, reason):
    task = open_task(Ladder(**arguments))
    assert reason in task.notes[0]
    assert not task.truth.model.exact


def test_the_optimum_is_then_that_of_the_real_steps():
    low, high = vl.solve(Ladder(ladder(slip=0.05)), 1).intervals["optimal_value"]
    assert low < VALUES[0] < high < 7.5


def test_a_p_that_is_no_table_is_left_alone():
    assert not any("table" in note for note in open_task(Ladder(listed=[[0.5, 0.5]])).notes)
