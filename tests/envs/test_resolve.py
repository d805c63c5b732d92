import json
import subprocess
import sys

import gymnasium as gym
import pytest
from coursework import COURTYARD, Clean

import valuelab as vl
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.resolve import open_task

SIBLING_ENV = """
import gym
from helper import PRIZE

class Lever(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)

    def __init__(self, factor=1):
        self.factor = factor

    def reset(self):
        return 0

    def step(self, action):
        with open("bonus.txt") as file:
            return 0, action * self.factor * (PRIZE + int(file.read())), True, {}
"""


def lever(folder, prize):
    folder.mkdir()
    (folder / "lever.py").write_text(SIBLING_ENV)
    (folder / "helper.py").write_text(f"PRIZE = {prize}")
    (folder / "bonus.txt").write_text("100")
    return f"{folder / 'lever.py'}:Lever"


def test_each_file_gets_its_own_siblings_and_assets(tmp_path):
    path = list(sys.path)
    assert [vl.solve(lever(tmp_path / f"{n}", n)).optimal_value for n in (1, 2)] == [101, 102]
    assert sys.path == path
    assert not {"helper", "gym"} & sys.modules.keys()


def test_a_run_folder_never_imports_code_until_the_user_names_it(tmp_path):
    name = lever(tmp_path / "mine", 1)
    run = vl.train(name, steps=50, env_args={"factor": 2}, out=tmp_path / "run", plots=False)
    loaded = vl.load(run.path)
    assert loaded.act(0) == 1
    assert loaded.q_table.tolist() == [[0, 202]]
    with pytest.raises(vl.ValuelabError, match="Name the environment again"):
        _ = loaded.task
    assert vl.solve(vl.load(run.path, env=name).task).optimal_value == 202

    saved = json.loads((run.path / "run.json").read_text())
    saved["environment"] |= {"kind": "gymnasium", "name": "this:CartPole-v1"}
    (run.path / "run.json").write_text(json.dumps(saved))
    with pytest.raises(vl.ValuelabError, match="Name the environment again"):
        _ = vl.load(run.path).task
    assert "this" not in sys.modules


def test_a_registered_id_is_reopened_with_its_arguments(tmp_path):
    run = vl.train(gym.make("FrozenLake-v1", is_slippery=False), steps=100, out=tmp_path, plots=False)
    assert vl.solve(vl.load(run.path).task).optimal_value == pytest.approx(0.99**5)


def test_a_maze_stays_a_maze_unless_it_is_wrapped():
    env = gym.make("valuelab:Maze-v0", maze="S.B\n..G")
    by_id, built = open_task("valuelab:Maze-v0"), open_task(env)
    assert isinstance(by_id, MazeTask)
    assert isinstance(built, MazeTask)
    assert (by_id.observe, built.observe) == (None, "position")
    doubled = gym.wrappers.TransformReward(gym.make("valuelab:Maze-v0", maze="S.G"), lambda paid: 2 * paid)
    assert vl.solve(doubled).optimal_return == pytest.approx(2 * 49.9)


@pytest.mark.parametrize(
    ("env", "arguments", "words"),
    [
        ("Taxi-v3", {}, "Did you mean 'Taxi-v4'"),
        ("cartpole", {}, "Did you mean 'CartPole-v1'"),
        ("FrozenLake-v1", {"is_slipery": False}, "Did you mean 'is_slippery'"),
        ("nowhere/env.py:Env", {}, "There is no file"),
        ("no_such_module:Env-v0", {}, "There is no module"),
        ("coursework:Claen", {}, "Did you mean 'Clean'"),
        ("coursework:CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        (COURTYARD.replace("build", "biuld"), {}, "Did you mean 'build'"),
        (COURTYARD.replace("build", "Courtyard"), {}, "needs pits, toll, running_total"),
        (COURTYARD, {"tol": 1}, "Did you mean 'toll'"),
        ("Pendulum-v1", {}, "continuous actions"),
        ("Blackjack-v1", {"action_bins": 3}, "discrete already"),
        (Clean(), {"size": 3}, "built already"),
        (dict, {}, "no environment"),
        (42, {}, "ENV is a name"),
    ],
)
def test_a_mistake_gets_its_cause_and_the_way_out(env, arguments, words):
    with pytest.raises(vl.ValuelabError, match=words):
        open_task(env, arguments)


def test_training_on_a_maze_imports_nothing_for_python_environments():
    vl.train(Clean, steps=10)  # Numba's cache then names the types of a hosted environment too.
    script = "import sys, valuelab; valuelab.train('forest', steps=10); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True).stdout
    assert "valuelab.envs.maze_task" in loaded
    assert not {"valuelab.envs.python", "scipy.special", "scipy.sparse"} & set(loaded.split())
