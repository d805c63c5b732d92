"""A new kind of cell is one file and a line in CELLS. The rules are fixed on import, hence a new process."""

import subprocess
import sys

SWAMP = """
from valuelab.maze.cells import CELLS, CellKind

def draw(canvas):
    canvas.disc(50, 50, 45, "#7a5230")

CELLS.append(CellKind("W", "swamp", "a swamp", reward=-1.0, colour="#b08968", draw=draw))
CELLS.append(CellKind("P", "pit", "a pit", "loses", reward=-2.0, colour="#202020"))
CELLS.append(CellKind("T", "toll", "a toll", reward=-0.5))
"""

USE = """
import swamp
import gymnasium as gym, numpy as np, valuelab as vl
from PIL import Image

def has(pixels, colour):
    return (np.asarray(pixels)[..., :3] == list(bytes.fromhex(colour))).all(axis=-1).any()

assert vl.load_maze("forest").shape == (10, 10)  # Half of its name is now letters of cells.

MAZE = "SWWG\\n....\\nP..."
assert abs(vl.solve(MAZE).optimal_return - (50 - 5 * 0.05)) < 1e-9  # Round the swamp.
assert abs(vl.solve(MAZE, env_args={"swamp_reward": -0.01}).optimal_return - (50 - 3 * 0.05 - 0.02)) < 1e-9

assert vl.grade(MAZE, "↓↓↓G\\n→→→↑\\nP↑↑↑").optimal

env = gym.make("valuelab:Maze-v0", maze=MAZE, render_mode="rgb_array")
env.reset()
steps = [env.step(action)[1:3] for action in (3, 0, 2, 3, 2, 1, 1)]  # In, a bump, out, in again, the pit.
assert steps == [(reward, reward < -2) for reward in (-1.05, -0.05, -0.05, -1.05, -0.05, -0.05, -2.05)]
assert has(env.render(), "7a5230")
assert gym.make("valuelab:Maze-v0", grid_size=2, swamp_states=[(0, 1)]).unwrapped.maze.rows == ("SW", ".G")

run = vl.train(MAZE, steps=20_000, env_args={"swamp_reward": -3}, out="run", plots=False)
assert run.grade.optimal and run.act([0, 0]) == 1
loaded = vl.load("run")
assert loaded.task.facts()["holds"] == "1 goal, 2 swamps, 1 pit" and loaded.task.rules.swamp_reward == -3
with loaded.task.rendered() as drawn:
    drawn.reset()
    assert has(drawn.render(), "202020")
loaded.plot_policy().savefig("policy.png")
assert has(Image.open("policy.png"), "b08968")
"""


def test_a_new_kind_of_cell_is_read_stepped_on_solved_trained_saved_and_drawn(tmp_path):
    (tmp_path / "swamp.py").write_text(SWAMP)
    (tmp_path / "use.py").write_text(USE)
    done = subprocess.run([sys.executable, "use.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
