import json
import re
from pathlib import Path

import pytest

import valuelab as vl
from valuelab.cli import main

BRITTLE = """
import gymnasium as gym

class Brittle:
    action_space, steps = gym.spaces.Discrete(2), 0

    def reset(self):
        return 0

    def step(self, action):
        self.steps += 1
        return 0, 1 / (self.steps < 50), True, {}
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_crash_still_lists_its_run_as_json(capsys):
    Path("brittle.py").write_text(BRITTLE)
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        main(["train", "q-learning", "brittle.py", "--json", "--no-plots"])
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert run["status"] == "crashed"
    assert vl.load(run["path"]).steps == run["steps"] > 0


def test_help_gives_each_settings_type(capsys):
    main(["train", "--help"])
    types = dict(re.findall(r"(--[a-z-]+) ([A-Z]+)", capsys.readouterr().out))
    assert [types[flag] for flag in ("--gamma", "--steps", "--hidden")] == ["FLOAT", "INT", "INT"]


def test_play_says_that_it_is_for_mazes():
    with pytest.raises(SystemExit, match="Only a maze can be played"):
        main(["play", "FrozenLake-v1"])


def test_generate_makes_the_folder():
    main(["generate", "--size", "6", "--out", "mazes/new.txt"])
    assert len(Path("mazes/new.txt").read_text().split()) == 6
