"""Grades and optima where the model is only an estimate, against published and hand-worked figures."""

import functools
import itertools
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import zoo

import valuelab as vl
from valuelab.envs.python import study
from valuelab.envs.resolve import open_task
from valuelab.grading.inferred import play
from valuelab.grading.optimum import withdrawn
from valuelab.mdp.verdict import verdict

CASES = Path(__file__).parents[1] / "cases" / "faults"


def holds(figures, name, truth):
    low, high = figures.intervals[name]
    return low <= truth <= high


def basic_strategy(seen):
    total, dealer, has_ace = seen
    if has_ace:
        return int(total < (19 if dealer in (1, 9, 10) else 18))
    return int(total < (12 if dealer in (4, 5, 6) else 13 if dealer in (2, 3) else 17))


def test_blackjacks_optimum_is_within_the_noise_and_a_bad_policy_is_not():
    task = open_task(lambda: gym.Wrapper(gym.make("Blackjack-v1")))  # Wrapped, it has no known model.
    assert task.truth.is_estimate
    good, bad = vl.grade(task, basic_strategy, 1), vl.grade(task, lambda seen: 0, 1)
    assert holds(vl.solve(task, 1), "optimal_value", -0.043113)
    assert (good.optimal, good.is_poor, good.intervals["gap"][0]) == (None, False, 0)
    assert (bad.optimal, bad.is_poor) == (False, True)
    assert verdict(good).startswith("may be optimal (gap 0 to 0.")


def test_every_shortest_route_may_be_optimal_among_noisy_rewards():
    task = open_task(f"{CASES / 'chancy.py'}:Noisy")
    for policy in (lambda at: 1 if at[0] < 5 else 3), (lambda at: 3 if at[1] <= at[0] else 1):
        review = vl.review(task, policy)
        assert (review.grade.optimal, review.grade.intervals["gap"][0]) == (None, 0)
        assert review.grade.mean_return == pytest.approx(11, abs=0.2)
        assert "suboptimal" not in review.marks


def test_thin_ice_is_met_and_the_optimum_goes_round():
    task = open_task(f"{CASES / 'chancy.py'}:ThinIce")
    crossing = vl.grade(task, lambda at: 3)
    assert holds(crossing, "mean_return", 0.998 * 13 + 0.002 * -5003)
    assert (crossing.optimal, crossing.optimal_return) == (False, 11)
    assert (vl.solve(task).note, holds(vl.solve(task), "optimal_return", 11)) == (None, True)


def test_a_value_goes_on_past_the_step_limit():
    world = zoo.shop(limit=10, gamma=0.99)
    policy = dict.fromkeys(range(5), 1)
    grade = vl.grade(zoo.made(world), policy.get, world.gamma)
    assert grade.value == pytest.approx(world.value(policy), rel=0.01)


def test_a_model_that_one_policy_refutes_is_quoted_for_none():
    class Fickle(zoo.Env):
        bonus = [0]  # noqa: RUF012 (all copies share it)

        def step(self, action):
            seen, reward, *rest = super().step(action)
            return seen, reward + self.bonus[0] * (action == 0), *rest

    task = open_task(Fickle(zoo.arms([(1, 1)], [(1, 2)])))
    first = vl.grade(task, lambda seen: 1)
    Fickle.bonus[0] = 5
    second, third = vl.grade(task, lambda seen: 0), vl.grade(task, lambda seen: 1)
    assert (first.optimal, second.mean_return, third.mean_return) == (True, 6, 2)
    assert [grade.optimal_return for grade in withdrawn([first, second, third])] == [None] * 3
    with pytest.raises(vl.ValuelabError, match="did not predict"):
        vl.solve(task)


def test_a_function_with_dice_or_a_memory_is_played():
    dice, turns = random.Random(0), itertools.cycle([2, 3, 3])
    grade = functools.partial(vl.grade, vl.load_maze("S.G", step_reward=-1, goal_reward=10))
    drunk, stubborn = grade(lambda seen: dice.choice([2, 3])), grade(lambda seen: next(turns))
    assert drunk.mean_return == pytest.approx(10 - 6, abs=0.2)  # Six steps, on average.
    assert (stubborn.mean_return, stubborn.optimal_return, stubborn.optimal) == (10 - 3, 8, False)


def test_a_solution_is_indexed_like_a_runs_table():
    env = gym.wrappers.TransformReward(
        gym.make("FrozenLake-v1", is_slippery=False), lambda reward: 2 * reward
    )
    solution, table = vl.solve(env, 0.9), vl.train(env, "value-iteration", gamma=0.9).q_table
    assert solution.values[[0, 14]] == pytest.approx([2 * 0.9**5, 2])
    assert (solution.policy[14], solution.policy[5], np.isnan(solution.values[5])) == (2, -1, True)
    assert solution.action_values[0] == pytest.approx(table[0])
    assert vl.solve("S.\n.G").values.shape == (2, 2)


class Ledge:
    """Three steps, each of which works 7 times in 10, within four."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(4)

    def __init__(self, is_old):
        self.is_old = is_old

    def reset(self):
        self.at = self.steps = 0
        return 0

    def step(self, action):
        self.at, self.steps = self.at + (action and random.random() < 0.7), self.steps + 1
        is_home, is_late = self.at == 3, self.steps == 4
        return self.at, float(is_home), *([is_home or is_late] if self.is_old else [is_home, is_late]), {}


@pytest.mark.parametrize("is_old", [False, True])
def test_a_goal_on_the_last_step_counts(is_old):
    grade, chance = vl.grade(Ledge(is_old), lambda seen: 1), 0.7**3 * (1 + 3 * 0.3)
    assert (grade.mean_return, grade.success_rate) == pytest.approx((chance, chance), abs=0.015)
    if not is_old:
        assert grade.value == pytest.approx((0.7 / (1 - 0.3 * 0.99)) ** 3 * 0.99**2, abs=0.001)
        assert grade.optimal_return == pytest.approx(chance, abs=0.015)


def test_success_may_be_reported_when_time_runs_out():
    class Staying(zoo.Env):
        def info(self):
            return {"is_success": self.state == 1}

    world = zoo.World({state: {to: [(1, to, to - 1)] for to in (0, 1)} for state in (0, 1)}, {0: 1}, limit=5)
    assert vl.grade(Staying(world), lambda seen: 1).success_rate == 1


def test_a_goal_too_far_to_show_through_the_noise_is_judged_by_the_return():
    grade = vl.grade(zoo.made(zoo.grid("S" + "." * 24 + "G", noise=1, gamma=0.7)), lambda seen: 2, 0.7)
    assert (grade.optimal, grade.is_poor, grade.judged_on) == (False, True, "return")


def test_a_rare_prize_off_the_best_route_is_found():
    world = zoo.grid("S..... ...... ...... ...... ...... H....G")
    world.table[(4, 0), False][1] = world.table[(5, 1), False][2] = [
        (0.998, zoo.END, 0),
        (0.002, zoo.END, 1e5),
    ]
    assert vl.solve(zoo.made(world)).optimal_return > 100


def test_steps_that_scatter_among_noisy_rewards_still_give_an_optimum(monkeypatch):
    for name in [name for name in vars(study) if name.startswith("_EFFORT_ON")]:
        monkeypatch.setattr(study, name, getattr(study, name) // 20)  # So that many outcomes are never met.
    monkeypatch.setattr(study, "_MAX_RANDOM_PAIRS", 100)
    monkeypatch.setattr(play, "_EFFORT_WITH_CHANCE", 20_000)
    dice, states = random.Random(0), range(30)

    def outcomes():
        reward, arrivals = dice.random(), dice.sample(states, 25)
        return [(1 / 25, arrival, reward) for arrival in arrivals]

    table = {state: {action: outcomes() for action in range(12)} for state in states}
    world = zoo.World(table, {0: 1.0}, limit=30, noise=0.3, gamma=0.7)
    solution = vl.solve(zoo.made(world), world.gamma)
    assert holds(solution, "optimal_value", world.value())
    assert holds(solution, "optimal_return", world.mean_return())
    assert np.ptp(solution.intervals["optimal_value"]) < 0.15 * world.value()
