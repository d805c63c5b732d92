"""Each case needs a process of its own, since it changes Gymnasium's registry."""

import subprocess
import sys

import pytest

import valuelab as vl

REGISTER = 'gym.register("{id}", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=9)'
SCRIPT = """
import gymnasium as gym
{first}
{second}
from valuelab.envs.resolve import open_task
for name in ("{id}", "valuelab:valuelab/Maze-v0", "valuelab:Maze-v0"):
    print(type(gym.make(name).unwrapped).__name__, type(open_task(name)).__name__)
"""
THEIRS, OURS = "FrozenLakeEnv ToyTextTask", "MazeEnv MazeTask"


@pytest.mark.parametrize("name", ["Maze-v0", "Maze"])
@pytest.mark.parametrize("is_before", [True, False])
def test_a_users_own_maze_wins(name, is_before):
    lines = [REGISTER.format(id=name), "import valuelab"]
    first, second = lines if is_before else lines[::-1]
    script = SCRIPT.format(first=first, second=second, id=name)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    # Gymnasium drops the module from a name once it has imported it. valuelab does not.
    by_module = "FrozenLakeEnv MazeTask" if name == "Maze-v0" else OURS
    assert done.stdout.splitlines() == [THEIRS, OURS, by_module], done.stderr


def test_the_bare_id_names_our_maze_where_the_user_has_none():
    assert vl.solve("Maze-v0").optimal_return == pytest.approx(58.2)
