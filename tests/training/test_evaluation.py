"""Keeping the best checkpoint, shown on plain-Python agents whose skill follows a script."""

import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.training.evaluation import Performance
from valuelab.training.trainer import Trainer


class Fickle:
    """Prefers the last action between its 300th and 1,000th steps, and otherwise the first."""

    def __init__(self, actions):
        self.preference, self.steps = np.zeros(actions), 0

    def values(self, observation):
        return self.preference

    def learn(self, step, explorer):
        self.steps += 1
        self.preference[-1] = 300 < self.steps <= 1000


class FickleAgent(vl.Agent):
    def defaults(self, spaces, rows):
        return {"steps": 4000, "trials": 3}

    def build(self, spaces, rows, rng):
        return Fickle(spaces.actions)


class Tightrope(gym.Env):
    """Action 1 keeps the episode going. The class counts every step taken on any copy."""

    observation_space, action_space, taken = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2), 0

    def __init__(self, pay):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        Tightrope.taken += 1
        return self.np_random.random(1, np.float32), self.pay(self.np_random), action == 0, False, {}


def tightrope(pay=lambda rng: 1.0):
    return lambda: gym.wrappers.TimeLimit(Tightrope(pay), 10)


def corridor(agent):
    return vl.train("S..G", agent, env_args={"max_steps": 20})


@pytest.mark.parametrize("budget", [{"steps": 3001}, {"episodes": 300}])
def test_a_late_collapse_is_undone_and_the_curves_still_show_it(budget):
    kept, last = corridor(FickleAgent(**budget)), corridor(FickleAgent(trials=0, **budget))
    assert (kept.grade.gap, last.grade.success_rate) == (0, 0)
    assert kept.grade.mean_return == pytest.approx(49.85)
    assert (kept.curves.gap[-1], kept.curves.greedy_return[-1]) == (last.grade.gap, last.grade.mean_return)
    assert 300 < kept.outcome.kept_step < 1100
    assert last.outcome.kept_step is None
    assert kept.summary().items() >= budget.items()


@pytest.mark.parametrize("steps", [1, 19, 20, 205, 1234])
def test_trials_are_paid_for_from_the_budget(steps):
    task = open_task(tightrope())
    with task.hosting(should_stop=lambda: False):
        trainer = Trainer(task, FickleAgent(steps=steps), 0)
        Tightrope.taken = 0
        list(trainer.chunks())
    assert Tightrope.taken == trainer.tally.steps[0] == steps
    assert trainer.explorer.tries.sum() == steps - trainer.evaluation.state.steps


def test_a_run_that_cannot_be_beaten_stops_unless_the_budget_was_given():
    free, bound = (vl.train(tightrope(), FickleAgent(steps=steps)) for steps in (None, 4000))
    assert free.steps < 1000
    assert bound.steps == 4000
    assert free.grade.mean_return == bound.grade.mean_return == 10
    assert free.curves.steps[-1] == free.steps
    assert free.outcome.kept_step is None


@pytest.mark.parametrize("pay", [lambda rng: -1.0, lambda rng: rng.random()])
def test_lasting_is_not_enough_where_steps_cost_or_pay_differently(pay):
    assert vl.train(tightrope(pay), FickleAgent()).steps == 4000


@pytest.mark.parametrize(
    "agent", [vl.DQN(steps=6000), vl.DQN(episodes=300), vl.QLearning(steps=6000, trials=5)]
)
def test_neither_pauses_nor_looking_at_an_unfinished_run_change_the_result(agent):
    def trained(seconds, peek):
        trainer = Trainer(open_task("S.B\n.H.\n..G", {"slip": 0.2}), agent, 0)
        for number, _ in enumerate(trainer.chunks(seconds)):
            if peek and number % 1000 == 999:
                trainer.finish("interrupted")
        return trainer.finish()

    whole, pieces = trained(10, peek=False), trained(0, peek=True)
    np.testing.assert_equal(pieces.learned, whole.learned)
    np.testing.assert_equal(pieces.curves, whole.curves)
    assert (np.diff(whole.curves.steps) > 0).all()


def test_an_interrupted_run_holds_the_best_so_far():
    trainer = Trainer(open_task("S..G", {"max_steps": 20}), FickleAgent(), 0)
    next(_ for _ in trainer.chunks() if trainer.spent > 2000)
    assert trainer.gap > trainer.finish("interrupted").grade.gap == 0


def test_a_record_has_the_mean_and_variance_of_its_scores():
    record = Performance()
    for score in [1, 2, 6]:
        record = record.plus(steps=10, total=2 * score, score=score)
    assert (record.episodes, record.steps, record.mean_return, record.score, record.variance) == (
        3,
        30,
        6,
        3,
        7,
    )
