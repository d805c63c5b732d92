"""On small stand-ins for the packages, which register their ids as the real ones do."""

import sys

import gymnasium as gym
import pytest

import valuelab as vl
from valuelab.envs.resolve import open_task

WALK = """
import gymnasium as gym
import numpy as np

class Walk(gym.Env):
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=3):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return {"at": self.at, "mission": "get there"}, {}

    def step(self, action):
        self.at += action
        is_there = self.at == self.length
        return {"at": self.at, "mission": "get there"}, 0.1 * is_there, is_there, False, {}

    def render(self):
        return np.ones((2, 3, 3))
"""
FILES = {
    "minigrid/__init__.py": f"{WALK}gym.register('MiniGrid-Walk-v0', 'minigrid:Walk', max_episode_steps=20)\n"
    "gym.register('BabyAI-Walk-v0', 'minigrid:Walk', max_episode_steps=20)",
    "minatar/__init__.py": "",
    "minatar/gym.py": f"{WALK}def register_envs(): gym.register('MinAtar/Walk-v1', 'minatar.gym:Walk')",
}


def forget_them():
    for name in ("minigrid", "minatar", "minatar.gym"):
        sys.modules.pop(name, None)
    for key in [key for key in gym.registry if key.startswith(("MiniGrid", "BabyAI", "MinAtar"))]:
        del gym.registry[key]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    forget_them()


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("name", "limit", "package"),
    [
        ("MiniGrid-Walk-v0", 20, "minigrid"),
        ("MinAtar/Walk-v1", 5000, "minatar"),
    ],
)
def test_an_id_is_enough_to_train_and_to_reopen(name, limit, package, tmp_path, monkeypatch):
    run = vl.train(name, env_args={"length": 2}, steps=500, out=tmp_path / "run", plots=False)
    assert (run.grade.success_rate, run.spaces.max_steps) == (1, limit)
    forget_them()
    assert vl.load(run.path).make_env().unwrapped.length == 2

    forget_them()
    monkeypatch.setitem(sys.modules, package, None)  # As if it were not installed.
    assert vl.load(run.path).act({"at": 0, "mission": "get there"}) == 1
    for needs_it in (vl.load(run.path).make_env, lambda: vl.check(name)):
        with pytest.raises(vl.ValuelabError, match=f"pip install {package}"):
            needs_it()


@pytest.mark.usefixtures("installed")
def test_a_misspelt_id_is_told_the_right_one():
    assert open_task("BabyAI-Walk").name == "BabyAI-Walk-v0"
    with pytest.raises(vl.ValuelabError, match="Did you mean 'MinAtar/Walk-v1'"):
        vl.check("minatar/walk")


@pytest.mark.usefixtures("installed")
def test_minatars_frames_are_large_enough_to_see():
    with open_task("MinAtar/Walk-v1").rendered() as env:
        assert env.render().shape == (64, 96, 3)
