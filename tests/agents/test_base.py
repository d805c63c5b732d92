"""An agent with no action values, whose policy is stochastic, needs nothing but its own class."""

import inspect
import runpy

import gymnasium as gym
import numpy as np
import pytest
from numba.core.caching import NullCache
from stepping import END, probe, surely

import valuelab as vl
from valuelab.agents.catalogue import AGENTS
from valuelab.agents.greedy import is_allowed, sampled_action
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.resolve import open_task
from valuelab.mdp import policy_map
from valuelab.state import State, flatten, restore
from valuelab.studio.editing.controls import catalogue
from valuelab.studio.editing.design import listed_agent
from valuelab.studio.saved_runs import SavedRuns
from valuelab.training import loop
from valuelab.training.checkpoint import Checkpoints
from valuelab.training.trainer import Trainer

MAZE = "S.\nHG"


class Bandit(vl.PolicyAgent):
    """A gradient bandit in each state: the softmax of preferences, which follow the reward.

    Only `setup` makes arrays, as a built-in agent must.
    """

    tabular = True
    steps = 300

    def setup(self, spaces, rows, rng):
        self.preferences, self.rng = np.zeros((rows, spaces.actions)), rng
        self.policy = np.zeros(spaces.actions)

    def probabilities(self, observation):
        policy, total = self.policy, 0.0
        for action in range(len(policy)):
            weight = np.exp(self.preferences[observation.row, action])
            policy[action] = weight * is_allowed(observation.allowed, action)
            total += policy[action]
        for action in range(len(policy)):
            policy[action] /= total
        return policy

    def act(self, observation):
        return sampled_action(self.probabilities(observation), self.rng)

    def learn(self, step):
        policy = self.probabilities(step.state)
        for action in range(len(policy)):
            gradient = (action == step.action) - policy[action]
            self.preferences[step.state.row, action] += 0.002 * step.reward * gradient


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


@pytest.fixture
def register(monkeypatch):
    """Make Bandit, with any other members, a compiled built-in that is kept out of Numba's cache."""
    for kernel in (loop.train_until, loop.play_episode, loop.read_probabilities):
        monkeypatch.setattr(kernel, "_cache", NullCache(), raising=False)

    def registered(**members):
        module = globals() | {"__name__": "valuelab.agents.bandit"}
        exec(inspect.getsource(Bandit), module)
        for name, member in (members | {"name": "bandit"}).items():
            setattr(module["Bandit"], name, member)
        monkeypatch.setitem(AGENTS, "bandit", vl.compiled(module["Bandit"]))
        return module["Bandit"]

    return registered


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


def test_as_a_built_in_it_learns_the_same_and_stays_out_of_the_studio(run, register, tmp_path):
    register()
    saved = vl.train(MAZE, "bandit", gamma=0.9, steps=300).save(tmp_path / "bandit", plots=False)
    np.testing.assert_allclose(vl.load(saved).probabilities((0, 1)), run.probabilities((0, 1)))
    assert AGENTS.keys() - catalogue()["agents"].keys() >= {"bandit"}
    assert {"q-learning", "value-iteration", "dqn"} <= catalogue()["agents"].keys()
    assert SavedRuns(tmp_path).listing() == []
    with pytest.raises(vl.ValuelabError, match="bandit"):
        listed_agent("bandit", {})


def test_a_built_in_that_allocates_is_told_so(register):
    register(probabilities=lambda self, observation: np.exp(self.preferences[observation.row]) / 4)
    with pytest.raises(vl.ValuelabError, match=r"bandit makes a new array.* in setup\(\)"):
        vl.train(MAZE, "bandit", steps=10)


def test_a_built_in_with_unchecked_integers_is_refused_before_training(register):
    def setup(self, spaces, rows, rng):
        Bandit.setup(self, spaces, rows, rng)
        self.last = np.zeros(1, int)

    def is_sound(self, rows, actions):
        return 0 <= self.last[0] < self.steps

    task = open_task(MAZE)
    with pytest.raises(vl.ValuelabError, match=r"Bandit keeps integers in last.* is_sound\(self, rows"):
        Trainer(task, register(setup=setup)(), 0)
    learner = register(setup=setup, is_sound=is_sound)(steps=5).build(task.spaces, 4, np.random.default_rng())
    with pytest.raises(vl.ValuelabError, match="damaged"):
        restore(learner, State(flatten(learner).arrays | {"last": np.array([5])}))


def test_a_saved_run_with_an_index_out_of_range_never_reaches_its_learner(register, tmp_path):
    def setup(self, spaces, rows, rng):
        Bandit.setup(self, spaces, rows, rng)
        self.last_row = np.zeros(1, int)

    register(setup=setup, is_sound=lambda self, rows, actions: 0 <= self.last_row[0] < rows)
    run = vl.train(MAZE, "bandit", steps=5)
    run.learned["last_row"][0] = 3
    assert vl.load(run.save(tmp_path / "sound", plots=False)).policy.learner.last_row[0] == 3
    run.learned["last_row"][0] = 4
    with pytest.raises(vl.ValuelabError, match="saved learner is damaged"):
        vl.load(run.save(tmp_path / "damaged", plots=False)).act((0, 0))


@pytest.mark.parametrize(
    ("base", "methods", "other"),
    [(vl.Agent, ["probabilities", "act"], "PolicyAgent"), (vl.PolicyAgent, ["values"], "Agent")],
)
def test_the_wrong_base_points_to_the_right_one(base, methods, other):
    members = dict.fromkeys(methods, Bandit.act) | {"setup": Bandit.setup, "__module__": __name__}
    with pytest.raises(vl.ValuelabError, match=rf"needs a method .* subclass of vl\.{other}\."):
        vl.train(MAZE, type("Mine", (base,), members))


class Uniform(Bandit):
    def learn(self, step):
        pass


def test_its_marks_are_those_of_the_sampled_policy(monkeypatch):
    """A random walk ends at the nearer end more often than not. Its first action alone would hit a wall."""
    walker = vl.train("HS...G", Uniform, steps=10)
    marks = walker.policy_map().marks
    assert marks["hell"].tolist() == [[False, True, True, False, False, False]]
    assert not marks["loop"].any()
    assert walker.policy_map().routes[0].cells.tolist() == [1, 0]
    monkeypatch.setattr(policy_map, "MAX_CELLS_WEIGHED", 1)
    assert not walker.policy_map().marks.keys() & {"loop", "hell"}


def test_its_pictures_do_not_call_it_greedy(run):
    def words(figure):
        return " ".join(text.get_text() for text in figure.findobj(lambda one: hasattr(one, "get_text")))

    assert "likeliest action" in words(run.plot_policy())
    assert "Return of the learned policy" in words(run.plot_curves())


def test_it_exports_its_probabilities(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exported = runpy.run_path(f"{run.export(out=tmp_path)}.py")["probabilities"]
    for cell in [(0, 0), (0, 1)]:
        np.testing.assert_array_equal(exported(cell), run.probabilities(cell))
    for format in ("torch", "onnx"):
        with pytest.raises(vl.ValuelabError, match="Export its table of probabilities as numpy"):
            run.export(format, tmp_path)
