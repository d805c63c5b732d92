"""The curves show the learning, and measuring it changes nothing."""

import math
import random
import threading

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.envs.truth import Truth
from valuelab.grading import grade as grading
from valuelab.mdp.grade import Grade
from valuelab.training import meter
from valuelab.training.curves import Curves, steps_to_settle
from valuelab.training.trainer import Trainer

SMALL = "S.B.\n.H..\n...G"


def played(policy, env):
    """One greedy episode in a plain Gymnasium loop."""
    observation, total, is_over = env.reset(seed=0)[0], 0.0, False
    while not is_over:
        action = policy.values(np.array([observation], float)).argmax()
        observation, reward, terminated, truncated, _ = env.step(int(action))
        total, is_over = total + reward, terminated or truncated
    return total


@pytest.mark.parametrize("gamma", [0.9, 1.0])
def test_the_greedy_return_is_what_the_policy_of_that_moment_earns(gamma):
    agent = vl.QLearning(steps=3000, gamma=gamma, observe="position")
    trainer = Trainer(open_task(SMALL, {"max_steps": 30}), agent, 0)
    env, earned = gym.make("valuelab:Maze-v0", maze=SMALL, max_steps=30), []
    for _ in trainer.chunks():
        if len(trainer.points) > len(earned):
            earned.append(played(trainer.policy, env))
    earned.append(played(trainer.policy, env))
    assert len(set(earned)) > 1
    assert trainer.finish().curves.greedy_return == pytest.approx(earned)


@pytest.mark.parametrize("budget", [0, 1, 9, 300, 50_000, 10**7, 10**12])
@pytest.mark.parametrize("most", [1, 6, 80])
def test_moments_rise_to_the_budget(budget, most):
    moments = meter.point_schedule(10, budget, most)
    assert len(moments) <= most
    assert moments[-1] == budget
    assert (np.diff(moments) > 0).all()


def test_default_q_learning_is_seen_to_learn():
    run = vl.train("forest", vl.QLearning())
    steps, returns = run.curves.steps, run.curves.greedy_return
    assert steps[0] < 20
    assert (steps[1:] / steps[:-1]).max() < 1.45
    assert np.count_nonzero(steps >= 0.8 * run.steps) >= 5
    assert returns[0] < 0 < returns[-1] == run.grade.mean_return
    settling = steps_to_settle(run.curves, run.grade)
    assert not settling.is_bound
    assert steps[0] < settling.steps < run.steps / 100


def test_an_estimated_model_gives_no_gap(monkeypatch):
    monkeypatch.setattr(Truth, "is_estimate", True)
    trainer = Trainer(open_task(SMALL), vl.QLearning(steps=2000), 0)
    list(trainer.chunks())
    assert np.isnan([trainer.gap, *trainer.curves().gap, *trainer.curves().greedy_return]).all()


def test_a_model_that_failed_its_test_is_not_quoted(monkeypatch):
    monkeypatch.setattr(grading, "grade", lambda *_: Grade(mean_return=3.0, judged_on="return"))
    curves = vl.train(SMALL, vl.QLearning(steps=2000)).curves
    assert np.isnan([*curves.gap, *curves.greedy_return[:-1]]).all()
    assert curves.greedy_return[-1] == 3


class Guess(gym.Env):
    """Say which half the number is in. It draws from the global generator, and cannot be copied."""

    observation_space, action_space, taken = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2), 0

    def __init__(self):
        self.lock = threading.Lock()

    def reset(self, *, seed=None, options=None):
        self.number = random.random()
        return np.float32([self.number]), {}

    def step(self, action):
        Guess.taken += 1
        return np.float32([self.number]), float(action == (self.number > 0.5)), True, False, {}


@pytest.mark.parametrize("env", [Guess, Guess()], ids=["class", "shared instance"])
def test_without_a_model_a_few_episodes_give_the_greedy_return_and_change_nothing(env):
    def trained(moments):
        with task.hosting():
            Guess.taken, trainer = 0, Trainer(task, vl.QLearning(steps=20_000, epsilon_end=0.5), 0, moments)
            list(trainer.chunks())
            return trainer.finish(), Guess.taken

    task = open_task(env)
    (measured, steps), (unmeasured, least_steps) = trained(80), trained(1)
    np.testing.assert_equal(measured.learned, unmeasured.learned)
    assert measured.grade == unmeasured.grade
    assert 0 < steps - least_steps <= 0.03 * 20_000
    assert measured.curves.greedy_return[:3].mean() < 0.9
    assert measured.curves.greedy_return[-10:].mean() > 0.95 > measured.curves.mean_return[-10:].mean()


def test_a_large_table_keeps_fewer_snapshots(monkeypatch):
    policy = Trainer(task := open_task(SMALL), vl.QLearning(), 0).policy
    monkeypatch.setattr(meter, "_SNAPSHOT_BYTES", 5 * policy.learned()["q"].nbytes)
    snapshots = meter.Snapshots(policy)
    for place in range(40):
        snapshots.take(place)
    task = task.observed(None, True)
    assert [place for place, _ in snapshots.returns(task, 0, 10**6)] == [0, 8, 16, 24, 32]


def test_trials_give_the_greedy_return_and_leave_the_explorers_alone():
    run = vl.train(Guess, vl.QLearning(steps=20_000, epsilon_end=0.5, trials=30))
    returns = run.curves.greedy_return
    assert np.isfinite(returns[run.curves.steps > 1000]).all()
    assert returns[-5:].min() > 0.9 > np.nanmax(run.curves.mean_return[-5:])


def curves_of(gap=math.nan, greedy_return=math.nan):
    columns = dict.fromkeys(Curves._fields, math.nan) | {"gap": gap, "greedy_return": greedy_return}
    columns["steps"] = [10, 20, 30, 40]
    return Curves(**{name: np.full(4, column, float) for name, column in columns.items()})


BEST = {"optimal_value": 10, "optimal_return": 100, "exact": True}
OPTIMAL = Grade(value=10, gap=0, mean_return=100, optimal=True, **BEST)
BY_RETURN = Grade(value=10, gap=0, mean_return=100, optimal=True, judged_on="return", **BEST)
POOR = Grade(value=5, gap=5, mean_return=50, optimal=False, **BEST)


@pytest.mark.parametrize(
    ("curves", "grade", "kept_step", "expected"),
    [
        (curves_of([0, 5, 0.1, 0]), OPTIMAL, None, (30, False)),
        (curves_of([0, 0, 0, 0]), OPTIMAL, None, (10, True)),
        (curves_of([math.nan, 0, math.nan, 0]), OPTIMAL, None, (20, True)),
        (curves_of([0, math.nan, 0, 0], greedy_return=1), OPTIMAL, None, (30, False)),
        (curves_of([0, 0, 0, 5]), POOR, None, (math.inf, False)),
        (curves_of([5, 0, 0, 5]), OPTIMAL, 33, (20, False)),
        (curves_of([5, 5, 5, 5]), OPTIMAL, 33, (33, False)),
        (curves_of(0, [-5, -5, 100, 100]), BY_RETURN, None, (30, False)),
        (curves_of(0), BY_RETURN, None, (math.nan, False)),
        (curves_of(greedy_return=100), Grade(mean_return=100, judged_on="return"), None, (math.nan, False)),
    ],
)
def test_steps_to_settle(curves, grade, kept_step, expected):
    np.testing.assert_equal(tuple(steps_to_settle(curves, grade, kept_step)), expected)
