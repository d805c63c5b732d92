import collections
import json
from typing import NamedTuple

import numba
import numpy as np
import pytest

import valuelab as vl
from valuelab.cli import main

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


def short_away_from_home(self, observation):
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
        (False, {"values": short_away_from_home}, "must return 4"),
        (False, {"learn": lambda self, step, explorer: "done"}, "one number, or nothing"),
        (False, {"setup": lambda self, spaces, rows, rng: 1 / 0}, r"(?s)test_own.py.*ZeroDivisionError"),
        (False, {"learn": misspelt}, r"(?s)Mine failed.*test_own.py.*return step.rewrd.*AttributeError"),
        (True, {"values": short_away_from_home}, "must return 4"),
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
