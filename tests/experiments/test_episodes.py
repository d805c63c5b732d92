import gymnasium as gym
import numpy as np
import pytest

import valuelab as vl


class Bandit(gym.Env):
    """Actions 5 and 6 pay their own number, three times an episode."""

    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        self.now = 0
        return 0, {}

    def step(self, action):
        self.now += 1
        return self.now, float(action) * (self.now == 1), self.now == 3, False, {}


class Idle(vl.Agent):
    loss = None

    def build(self, spaces, rows, rng):
        return self

    def values(self, observation):
        return np.zeros(2)

    def learn(self, step, explorer):
        return self.loss


def test_a_seed_takes_the_steps_that_train_takes():
    agent = vl.QLearning(episodes=40, exploration="epsilon-greedy", trials=0, max_episode_steps=150)
    log = vl.record_episodes("cliff-walking", agent, seed=3, seeds=2)
    np.testing.assert_equal(
        vars(vl.record_episodes("cliff-walking", agent, seed=3, seeds=2, jobs=2)), vars(log)
    )
    run = vl.train("cliff-walking", agent, seed=4)
    assert log.lengths.shape == (2, 40)
    assert log.lengths.max() == 150
    assert log.lengths[1].sum() == run.steps != log.lengths[0].sum()
    assert 0 < log.successes[1].sum() == run.outcome.successes < 40
    ends = run.curves.episodes.astype(int)
    means = [part.mean() for part in np.split(log.returns[1], ends[:-1])]
    assert means == pytest.approx(run.curves.mean_return)


def test_a_python_agent_on_a_python_environment():
    log = vl.record_episodes(Bandit, Idle, seeds=3, episodes=20)
    assert set(log.first_actions.flat) == {5, 6}
    assert (log.returns == log.first_actions).all()
    assert (log.lengths == 3).all()


def test_divergence_names_the_seed():
    class Wild(Idle):
        loss = np.nan

    with pytest.raises(vl.Diverged, match="seed 7"):
        vl.record_episodes(Bandit, Wild, seed=7, episodes=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 100}, "budget in episodes"),
        ({"episodes": 10**9}, "the limit is"),
        ({"episodes": 5, "seeds": 0}, "seeds must be"),
        ({"episodes": 5, "gama": 1}, "Did you mean 'gamma'"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(vl.ValuelabError, match=message):
        vl.record_episodes("cliff-walking", "sarsa", **options)
