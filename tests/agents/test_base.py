"""An agent with no action values, whose policy is stochastic, needs nothing but its own class."""

import gymnasium as gym
import numpy as np
import pytest
from stepping import END, probe, surely

import valuelab as vl
from valuelab.agents.base import Agent
from valuelab.agents.greedy import is_allowed, sampled_action
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.resolve import open_task
from valuelab.training.checkpoint import Checkpoints
from valuelab.training.trainer import Trainer

MAZE = "S.\nHG"


class Bandit(Agent):
    """A gradient bandit in each state: the softmax of preferences, which follow the reward."""

    tabular = True
    steps = 300

    def setup(self, spaces, rows, rng):
        self.preferences, self.rng = np.zeros((rows, spaces.actions)), rng

    def probabilities(self, observation):
        weights = np.exp(self.preferences[observation.row])
        for action in range(len(weights)):
            weights[action] *= is_allowed(observation.allowed, action)
        return weights / weights.sum()

    def act(self, observation):
        return sampled_action(self.probabilities(observation), self.rng)

    def learn(self, step):
        gradient = -self.probabilities(step.state)
        gradient[step.action] += 1
        self.preferences[step.state.row] += 0.002 * step.reward * gradient


@vl.compiled
class CompiledBandit(Bandit):
    pass


class Evaluated(Bandit):
    evaluation_episodes = 3


class Unmodelled(MazeTask):
    truth = None


@pytest.fixture(scope="module")
def run():
    return vl.train(MAZE, Bandit, gamma=0.9)


def test_it_has_no_settings_for_exploration():
    assert list(Bandit.declared()) == ["gamma", "steps", "episodes", "max_episode_steps", "observe", "bins"]


def test_its_grade_is_that_of_its_probabilities(run):
    """v = r + γ P v, solved for the two cells that are not ends, with moves from the real environment."""
    cells = [(0, 0), (0, 1)]
    moves, rewards = np.zeros((2, 2)), np.zeros(2)
    for at, cell in enumerate(cells):
        for action, probability in enumerate(run.probabilities(cell)):
            env = gym.make("valuelab:Maze-v0", maze=["S.\nHG", ".S\nHG"][at])
            env.reset()
            following, reward, terminated, *_ = env.step(action)
            rewards[at] += probability * reward
            if not terminated:
                moves[at, cells.index(tuple(following))] += probability
    assert run.grade.exact
    assert run.grade.value == pytest.approx(np.linalg.solve(np.eye(2) - 0.9 * moves, rewards)[0])
    assert 0.25 < run.probabilities((0, 1)).max() < 0.99
    assert run.curves.gap[0] > run.curves.gap[-1] == pytest.approx(run.grade.gap)


def test_it_acts_by_its_probabilities(run):
    taken = np.bincount([run.act((0, 0)) for _ in range(1000)], minlength=4)
    np.testing.assert_allclose(taken / 1000, run.probabilities((0, 0)), atol=0.06)
    assert run.probabilities((0, 0), action_mask=[0, 1, 0, 0]).tolist() == [0, 1, 0, 0]
    with pytest.raises(vl.ValuelabError, match="no action values"):
        run.values((0, 0))


def test_without_a_model_it_is_graded_on_sampled_episodes(run):
    sampled = vl.train(Unmodelled(vl.load_maze(MAZE), "full"), Bandit, gamma=0.9)
    np.testing.assert_equal(sampled.learned, run.learned)
    low, high = sampled.grade.intervals["mean_return"]
    assert low < run.grade.mean_return < high


def test_it_compiles_to_the_same(run):
    np.testing.assert_allclose(vl.train(MAZE, CompiledBandit, gamma=0.9).grade.value, run.grade.value)


def test_it_is_saved_drawn_and_loaded(run, tmp_path):
    loaded = vl.load(run.save(tmp_path), agent=Bandit)
    assert loaded.grade == run.grade
    assert loaded.probabilities((0, 1)).tolist() == run.probabilities((0, 1)).tolist()
    assert (tmp_path / "policy.png").is_file()


@pytest.mark.parametrize("cls", [Bandit, Evaluated])
def test_it_resumes_exactly(cls, tmp_path):
    whole, stopped, resumed = (Trainer(open_task(MAZE), cls(steps=600), 0) for _ in range(3))
    list(whole.chunks())
    next(_ for _ in stopped.chunks() if stopped.spent > 300)
    Checkpoints(stopped, tmp_path, 0).save()
    Checkpoints(resumed, tmp_path, 0).restore()
    assert 300 < resumed.spent < 600
    list(resumed.chunks())
    np.testing.assert_equal(resumed.finish().learned, whole.finish().learned)
    assert (resumed.evaluation.state.steps > 0) == (cls is Evaluated)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"act": None}, r"needs a method act\(self, observation\)"),
        ({"act": lambda self, observation: 2}, r"act\(\) must return an allowed action"),
        ({"act": lambda self, observation: 1}, r"act\(\) must return an allowed action"),
        ({"probabilities": lambda self, observation: np.ones(2)}, "2 numbers that sum to 1"),
        ({"probabilities": lambda self, observation: np.full(2, 0.5)}, "0 for a masked action"),
    ],
)
def test_a_mistake_is_explained(members, message):
    task = probe([[surely(1, END), surely(0, END)]], allowed=[[1, 0]])
    with pytest.raises(vl.ValuelabError, match=message):
        vl.train(task, type("Mine", (Bandit,), members | {"__module__": __name__}))


def test_a_greedy_policy_is_certain():
    run = vl.train(MAZE, "q-learning", steps=500)
    assert run.probabilities((0, 0)).tolist() == np.eye(4)[run.act((0, 0))].tolist()
