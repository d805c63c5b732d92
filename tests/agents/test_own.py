import collections
import json
from typing import NamedTuple

import numba
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.maze_task import MazeTask
from valuelab.training.trainer import Trainer

MAZE = "S.B\n.HG"


class Plain(vl.Agent):
    steps = 400
    alpha: float = 0.5

    def setup(self, spaces, rows, rng):
        self.q = np.zeros((rows, spaces.actions))

    def values(self, observation):
        return self.q[observation.row]

    def learn(self, step, explorer):
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        values = self.values(step.state)
        values[step.action] += self.alpha * (step.reward + self.gamma * future - values[step.action])


@vl.compiled
class Compiled(Plain):
    pass


class InDictionary(Plain):
    def setup(self, spaces, rows, rng):
        self.q = collections.defaultdict(lambda: np.zeros(spaces.actions))
        self.notes = [{"unsaved"}]

    def values(self, observation):
        return self.q[tuple(observation.numbers)]


class Learner(NamedTuple):
    q: np.ndarray
    alpha: float
    gamma: float

    values, learn = Plain.values, Plain.learn


class InTwoParts(vl.Agent):
    steps = 400

    def build(self, spaces, rows, rng):
        return Learner(np.zeros((rows, spaces.actions)), 0.5, self.gamma)


@pytest.fixture(scope="module")
def sarsa():
    settings = {"learning_rate": 0.5, "epsilon_start": 1, "epsilon_end": 0.05}
    return vl.train(MAZE, "sarsa", steps=400, **settings)


@pytest.mark.parametrize("cls", [Plain, Compiled, InDictionary, InTwoParts])
def test_it_learns_exactly_what_ours_does_and_can_be_loaded(cls, sarsa, tmp_path):
    run = vl.train(MAZE, cls, out=tmp_path, plots=False)
    assert run.grade == sarsa.grade
    assert sarsa.q_table.max() > 10
    np.testing.assert_array_equal(vl.load(tmp_path, agent=cls).q_table, sarsa.q_table)


def test_seeds_share_nothing():
    runs = vl.compare(MAZE, [Compiled], seeds=3, jobs=2).runs
    np.testing.assert_array_equal(runs[2].q_table, vl.train(MAZE, Plain, seed=2).q_table)


def test_a_folder_loads_without_the_class_but_does_not_act(tmp_path):
    class Impostor(Plain):
        name = "sarsa"

    run = vl.train(MAZE, Impostor, episodes=5, out=tmp_path, plots=False)
    loaded = vl.load(tmp_path)
    assert loaded.summary() == run.summary()
    assert loaded.agent.as_dict()["alpha"] == 0.5
    with pytest.raises(vl.ValuelabError, match="never imports code"):
        loaded.act([0, 0, 0])


def test_values_that_were_not_kept_are_not_passed_off_as_zeros():
    class Nested(Plain):
        def setup(self, spaces, rows, rng):
            self.q = collections.defaultdict(lambda: np.zeros(spaces.actions))

        def values(self, observation):
            return self.q[f"row {observation.row}"]

    with pytest.raises(vl.ValuelabError, match="cannot be restored"):
        vl.train(MAZE, Nested).act([0, 0, 0])


def teach(self, step, explorer):
    self.q[0, 0] = 1


def short_once_taught(self, observation):
    return self.q[observation.row, : 2 if self.q[0, 0] else 4]


def off_the_table(self, step, explorer):
    self.q[step.state.row, 4] = 1


def misspelt(self, step, explorer):
    return step.rewrd


@pytest.mark.parametrize(
    ("is_compiled", "members", "message"),
    [
        (False, {"learn": None}, r"Mine needs a method learn\(self, step, explorer\)"),
        (False, {"learn": lambda self, step: 0}, r"needs a method learn\(self, step, explorer\)"),
        (False, {"values": lambda self, observation: [1, 2, 3, 4, 5]}, r"Mine.values\(\) must return 4"),
        (False, {"values": lambda self, observation: None}, "must return 4"),
        (False, {"values": lambda self, observation: [np.nan] * 4}, "NaN"),
        (False, {"values": short_once_taught, "learn": teach}, "must return 4"),
        (False, {"learn": lambda self, step, explorer: "done"}, "one number, or nothing"),
        (False, {"setup": lambda self, spaces, rows, rng: 1 / 0}, r"(?s)test_own.py.*ZeroDivisionError"),
        (False, {"learn": misspelt}, r"(?s)Mine failed.*test_own.py.*return step.rewrd.*AttributeError"),
        (True, {"values": short_once_taught, "learn": teach}, "must return 4"),
        (True, {"learn": off_the_table}, r"(?s)Remove @compiled.*out of bounds"),
        (
            True,
            {"learn": misspelt},
            r"cannot be compiled.*'rewrd'.*\n.*test_own.py, line \d+: return step.rewrd",
        ),
        (True, {"setup": InDictionary.setup}, "Mine.q, a defaultdict, cannot be compiled"),
    ],
)
def test_a_mistake_is_explained(is_compiled, members, message):
    if is_compiled and numba.config.DISABLE_JIT:
        pytest.skip("about compiled code")
    cls = type("Mine", (Plain,), members | {"__module__": __name__})
    with pytest.raises(vl.ValuelabError, match=message) as caught:
        vl.train(MAZE, vl.compiled(cls) if is_compiled else cls)
    assert "loop.py" not in str(caught.value)


SOURCE = """
from __future__ import annotations
import numba
import numpy as np
import valuelab as vl

@vl.compiled
class Fixed(vl.Agent):
    first_value: float = vl.setting(0.0, "Help.", high=9)

    def setup(self, spaces, rows, rng):
        pass

    def values(self, observation):
        return np.array([self.first_value, 0.0, 0.0, {}.0])

    def learn(self, step, explorer):
        pass
"""


def test_a_file_on_the_command_line_has_its_own_flags_and_is_never_stale(tmp_path, capsys):
    file = tmp_path / "mine.py"
    file.write_text(SOURCE.format(5))
    (tmp_path / "maze.txt").write_text("S.G")
    flags = ["--first-value", "2", "--steps", "10", "--no-plots", "--json", "--out", str(tmp_path / "run")]
    main(["train", f"{file}:Fixed", str(tmp_path / "maze.txt"), *flags])
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert (run["agent"], run["gap"]) == ("Fixed", 0)
    file.write_text(SOURCE.format(7))
    assert vl.load(run["path"], agent=str(file)).values([0, 0]).tolist() == [2, 0, 0, 7]


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (SOURCE.format(1), "Fixt", "Did you mean 'Fixed'"),
        ("x = 1", "x", "defines no agent"),
        ("1 / 0", "Mine", r"(?s)The agent failed.*mine.py.*ZeroDivisionError"),
    ],
)
def test_a_file_without_that_agent_is_refused(tmp_path, source, name, message):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(vl.ValuelabError, match=message):
        vl.train(MAZE, f"{tmp_path / 'mine.py'}:{name}")


class Unmodelled(MazeTask):
    truth = None


class Impressionable(Plain):
    """Each question changes it: it counts them, and draws."""

    def setup(self, spaces, rows, rng):
        self.q, self.asked, self.rng = np.zeros((rows, spaces.actions)), np.zeros(rows), rng

    def values(self, observation):
        self.asked[observation.row] += 1
        self.q[observation.row, 0] += self.rng.random() / self.asked.sum()
        return self.q[observation.row]


@vl.compiled
class CompiledImpressionable(Impressionable):
    pass


class DrawsOnFirstSight(InDictionary):
    asked = 0

    def setup(self, spaces, rows, rng):
        self.q = collections.defaultdict(lambda: rng.random(spaces.actions))

    def values(self, observation):
        self.asked += 1
        return self.q[observation.row]


@pytest.mark.parametrize("cls", [Impressionable, CompiledImpressionable, DrawsOnFirstSight])
def test_neither_grading_nor_acting_teaches(cls):
    maze = vl.load_maze(MAZE, max_steps=20)
    run, unmodelled = (vl.train(task(maze, "full"), cls) for task in (MazeTask, Unmodelled))
    assert run.grade.exact != unmodelled.grade.exact
    np.testing.assert_equal(run.learned, unmodelled.learned)
    before = run.policy.learned()
    np.testing.assert_array_equal(run.values([1, 1, 0]), run.values([1, 1, 0]))
    np.testing.assert_equal(run.policy.learned(), before)


def test_a_question_copies_only_what_it_reads():
    class Buffer:
        def __deepcopy__(self, memo):
            raise AssertionError

    class Replaying(Plain):
        def setup(self, spaces, rows, rng):
            super().setup(spaces, rows, rng)
            self.buffer = Buffer()

    assert vl.train(MAZE, Replaying).grade == vl.train(MAZE, Plain).grade


@pytest.mark.parametrize("base", [vl.DQN, vl.ValueIteration])
@pytest.mark.parametrize("method", ["learn", "values", "setup"])
def test_a_method_that_would_never_be_called_is_refused(base, method):
    parent = type("Parent", (base,), {method: getattr(Plain, method), "__module__": __name__})
    with pytest.raises(vl.ValuelabError, match=rf"Mine defines {method}\(\).*subclass vl.Agent"):
        vl.train(MAZE, type("Mine", (parent,), {"__module__": __name__}))


def test_a_subclass_may_change_the_settings_of_one_of_ours():
    class Brief(vl.QLearning):
        steps = 400

    np.testing.assert_array_equal(
        vl.train(MAZE, Brief).q_table, vl.train(MAZE, "q-learning", steps=400).q_table
    )


class SarsaFromQLearning(vl.QLearning):
    def setup(self, spaces, rows, rng):
        super().setup(spaces, rows, rng)
        self.calls = np.zeros(1, int)

    def learn(self, step, explorer):
        self.calls[0] += 1
        future = 0.0 if step.terminated else self.values(step.next)[explorer.next_action(self, step)]
        return self.table.move_towards(step.state.row, step.action, step.reward + self.gamma * future)


@vl.compiled
class CompiledSarsaFromQLearning(SarsaFromQLearning):
    pass


@pytest.mark.parametrize("cls", [SarsaFromQLearning, CompiledSarsaFromQLearning])
def test_a_subclass_may_change_the_rule_of_one_of_ours(cls, sarsa, tmp_path):
    vl.train(MAZE, cls, steps=400, learning_rate=0.5, epsilon_start=1, out=tmp_path, plots=False)
    loaded = vl.load(tmp_path, agent=cls)
    np.testing.assert_array_equal(loaded.q_table, sarsa.q_table)
    np.testing.assert_array_equal(loaded.curves.loss, sarsa.curves.loss)
    assert loaded.policy.own.calls[0] == 400


def test_a_compiled_agent_also_runs_as_python(sarsa):
    trainer = Trainer(MazeTask(vl.load_maze(MAZE)), Compiled(), 0)
    trainer.watch(lambda: list(trainer.chunks()))
    np.testing.assert_array_equal(trainer.finish().q_table, sarsa.q_table)
