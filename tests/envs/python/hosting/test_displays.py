"""Each case needs a process of its own, in which nothing is imported yet."""

import os
import subprocess
import sys

import pytest

ENV = """
import gymnasium as gym
import matplotlib.pyplot as plt
import pygame

pygame.init()
SCREEN = pygame.display.set_mode((30, 20))
FIGURE = plt.figure()

class Showy(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert (plt.get_backend(), pygame.display.get_driver()) == ("agg", "dummy")
        assert plt.fignum_exists(FIGURE.number) and pygame.mixer.get_init()
        SCREEN.fill("red")
        pygame.event.pump()
        pygame.display.flip()
        return 1, float(action), True, False, {}
"""

USER = """
import os, gymnasium
{before}
variables = dict(os.environ)
import valuelab as vl
assert os.environ == variables
run = vl.train("showy.py:Showy", steps=200)
assert run.grade.mean_return == 1
assert os.environ == variables

import matplotlib.pyplot as plt, pygame
print(plt.get_backend(auto_select=False), plt.get_fignums(), type(plt.figure().canvas).__name__)
assert not pygame.mixer.get_init()
pygame.display.set_mode((10, 10))
print(pygame.display.get_driver())

gymnasium.make("valuelab:Maze-v0", render_mode="human").reset()
assert os.environ == variables
print("done")
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "None [] FigureCanvasAgg"),
        ("os.environ['MPLBACKEND'] = 'pdf'", "pdf [] FigureCanvasPdf"),
        ("import matplotlib.pyplot", "None [] FigureCanvasAgg"),
        ("import matplotlib.pyplot as p; p.switch_backend('svg'); p.figure(7)", "svg [7] FigureCanvasSVG"),
    ],
)
def test_training_leaves_the_users_plots_windows_and_variables_as_they_were(before, after, tmp_path):
    (tmp_path / "showy.py").write_text(ENV)
    shunned = ("SDL_", "PYGAME_", "MPL", "DISPLAY", "WAYLAND_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(shunned)}
    done = subprocess.run(
        [sys.executable, "-c", USER.format(before=before)],
        cwd=tmp_path,
        env=variables | {"SDL_VIDEODRIVER": "offscreen"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == [after, "offscreen", "done"], done.stderr
