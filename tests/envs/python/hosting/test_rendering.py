import gymnasium as gym
import numpy as np
import pytest
from coursework import Clean
from PIL import Image

import valuelab as vl
from valuelab.cli import main
from valuelab.envs.resolve import open_task

WINDOWED = """
import pygame
from coursework import Old

class Windowed(Old):
    def __init__(self):
        super().__init__()
        pygame.init()
        self.screen = pygame.display.set_mode((50, 50))
        print("Welcome!")

    def render(self):
        self.screen.fill("white")
        self.screen.fill("red", (self.world.cell[1] * 10, self.world.cell[0] * 10, 10, 10))

    def close(self):
        pygame.quit()
"""


def test_an_environment_with_its_own_window_trains_unseen_and_can_be_watched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "no such display")
    (tmp_path / "game.py").write_text(WINDOWED)
    vl.train("game.py:Windowed", steps=3000, out="run", plots=False)
    main(["watch", "run", "--env", "game.py:Windowed", "--gif", "it.gif"])
    with Image.open("it.gif") as gif:
        assert gif.n_frames == 9
        gif.seek(8)
        assert gif.convert("RGB").getpixel((45, 45)) == (255, 0, 0)
    pytest.importorskip("pygame").quit()


class OldStyle(Clean):
    def render(self, mode="human"):
        return np.full((4, 6, 3), self.cell[1], np.uint8) if mode == "rgb_array" else None


class Printing(Clean):
    def render(self):
        print(f"at {self.cell}")


@pytest.mark.parametrize("env", [OldStyle, Printing(), "FrozenLake-v1"])
def test_frames_follow_the_episode(env):
    arguments = {"is_slippery": False} if isinstance(env, str) else {}
    with open_task(env, arguments, seconds=0).rendered() as drawn:
        drawn.reset(seed=0)
        before = drawn.render()
        drawn.step(2 if arguments else 3)
        assert before.shape[2] == 3
        assert not np.array_equal(before, drawn.render())


def test_a_registered_environment_need_not_take_a_render_mode(monkeypatch):
    spec = gym.envs.registration.EnvSpec("OldStyle-v0", OldStyle)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    with open_task(spec.id, seconds=0).rendered() as drawn:
        assert drawn.render().shape == (4, 6, 3)


def test_an_environment_that_draws_nothing_says_so():
    with pytest.raises(vl.ValuelabError, match="draws no pictures"):
        open_task(Clean, seconds=0).rendered()
