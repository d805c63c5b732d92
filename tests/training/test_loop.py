"""The loop against a slow, obvious Q-learning that steps the real Gymnasium environment."""

from typing import NamedTuple

import gymnasium as gym
import numba
import numpy as np
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task
from valuelab.state import flatten
from valuelab.training.trainer import Setup, Trainer

SMALL = "S.B\n.H.\n..G"


class Recorder(NamedTuple):
    """A plain-Python learner, which makes the loop run uncompiled, round the real one."""

    inner: object
    steps: list

    @property
    def table(self):
        return self.inner.table

    def values(self, observation):
        return self.inner.values(observation)

    def learn(self, step, explorer):
        self.steps.append(step)
        return self.inner.learn(step, explorer)


class RecordedQLearning(vl.QLearning):
    def build(self, spaces, rows, rng):
        return Recorder(super().build(spaces, rows, rng), [])


def trained(agent, maze=SMALL, seconds=0.05, seed=3, **rules):
    trainer = Trainer(open_task(maze, rules), agent, seed)
    for _ in trainer.chunks(seconds):
        pass
    return trainer


def test_the_compiled_loop_the_plain_loop_and_the_textbook_agree():
    settings = {"episodes": 200, "learning_rate": 0.3}
    compiled = trained(vl.QLearning.classic(**settings), max_steps=7)
    plain = trained(RecordedQLearning.classic(**settings), max_steps=7)

    env, q, returns = gym.make("valuelab:Maze-v0", maze=SMALL, max_steps=7), np.zeros((3, 3, 4)), [0.0]
    state = tuple(env.reset()[0])
    for step in plain.policy.own.steps:
        observation, reward, terminated, truncated, _ = env.step(step.action)
        assert (step.terminated, step.terminated or step.truncated) == (terminated, terminated or truncated)
        future = 0 if terminated else q[tuple(observation)].max()
        q[state][step.action] += 0.3 * (reward + 0.9 * future - q[state][step.action])
        returns[-1] += reward
        returns += [0.0] * (terminated or truncated)
        state = tuple(env.reset()[0] if terminated or truncated else observation)

    assert any(step.truncated and not step.terminated for step in plain.policy.own.steps)
    np.testing.assert_allclose(compiled.finish().q_table, q, rtol=1e-12)
    assert compiled.tally.episodes[0] == len(returns) - 1 == 200
    assert compiled.tally.returns[0] == pytest.approx(sum(returns))
    assert compiled.explorer.tries.sum() == compiled.tally.steps[0] == len(plain.policy.own.steps)


@pytest.mark.parametrize("agent", [vl.QLearning(steps=3000), vl.DQN(steps=3000)], ids=["q-learning", "dqn"])
def test_results_do_not_depend_on_the_chunks(agent):
    one_step_each, long = (trained(agent, seconds=seconds, slip=0.2) for seconds in (0, 10))
    np.testing.assert_equal(*(flatten(one.policy.learner).arrays for one in (one_step_each, long)))
    np.testing.assert_equal(one_step_each.curves(), long.curves())


def test_the_simulator_slips_as_often_as_the_rules_say():
    steps = trained(RecordedQLearning(steps=6000, epsilon_end=1, exploration="epsilon-greedy"),
                    "G....\n..S..\n.....", slip=0.4, max_steps=1).policy.own.steps  # fmt: skip
    arrivals = np.array([step.next.row for step in steps if step.action == 0])
    shares = [np.mean(arrivals == cell) for cell in (2, 6, 8)]
    np.testing.assert_allclose(shares, [0.6, 0.2, 0.2], atol=0.04)


def test_max_episode_steps_cuts_training_episodes_short():
    run = vl.train("S........G", vl.QLearning(episodes=10, max_episode_steps=3))
    assert (run.steps, run.episodes) == (30, 10)


def test_curves_end_at_the_budget_and_at_the_grade():
    run = vl.train("forest", vl.QLearning.classic(episodes=300))
    assert (run.curves.episodes[-1], run.curves.steps[-1]) == (300, run.steps)
    assert run.curves.gap[-1] == run.grade.gap
    assert run.curves.epsilon[-1] == pytest.approx(0.995**300)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="NumPy warns of the overflow.")
def test_a_diverged_run_names_the_setting():
    with pytest.raises(vl.Diverged, match=r"dqn diverged at step .*learning_rate \(now 1e\+30\)"):
        vl.train("forest", vl.DQN.classic(learning_rate=1e30, steps=5000))


class Picture(gym.Env):
    observation_space, action_space = gym.spaces.MultiBinary((10, 10, 4)), gym.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.integers(2, size=(10, 10, 4), dtype=np.int8), 0.0, action == 1, False, {}


@pytest.mark.parametrize(("exploration", "has_rows"), [(None, False), ("curious", True)])
def test_a_network_gets_rows_and_counts_only_to_be_curious(exploration, has_rows):
    setup = Setup(open_task(Picture), vl.DQN(steps=10, exploration=exploration), 0)
    assert (setup.tries is not None) == (setup.policy.indexer.spare_keys.size > 0) == has_rows


def test_a_run_without_counts_is_saved_diagnosed_and_mapped(tmp_path):
    run = vl.train("forest", "linear-sarsa", steps=10, out=tmp_path, plots=False)
    loaded = vl.load(tmp_path)
    assert list(loaded.learned) == ["weights"]
    np.testing.assert_array_equal(loaded.q_table, run.q_table)
    assert "never reached" in vl.diagnose(loaded)[0]
    assert "unvisited" not in loaded.policy_map().marks


def test_a_watched_step_comes_with_its_update():
    trainer = Trainer(open_task(SMALL), vl.QLearning(steps=50, learning_rate=0.5), 0)
    q, chunks, trainer.step_cap = np.zeros_like(trainer.policy.learner.table.q), trainer.chunks(), 1
    next(chunks)
    for _ in range(50):
        tries = trainer.tries.copy()
        update = trainer.watch(lambda: next(chunks, None))
        [(row, action)] = np.argwhere(trainer.tries > tries)
        assert (update.row, update.action, update.old) == (row, action, q[row, action])
        q[row, action] = update.new
    assert trainer.spent == 50
    np.testing.assert_array_equal(q, trained(trainer.agent, seed=0).policy.learner.table.q)
