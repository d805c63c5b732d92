"""The window, and the game and render mode that use it, on SDL's invisible driver."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.view.painter import Painter
from valuelab.maze.view.play import play
from valuelab.maze.view.window import Window, pygame

FRAME = np.full((20, 30, 3), (10, 200, 30), np.uint8)


@pytest.fixture(autouse=True)
def invisible_driver(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.quit()


@pytest.fixture
def no_display(monkeypatch):
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "offscreen")


def on_screen():
    return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)


def press(monkeypatch, *keys):
    """One key at each look at the event queue, then Esc."""
    events = ([pygame.event.Event(pygame.KEYDOWN, key=key)] for key in (*keys, pygame.K_ESCAPE))
    monkeypatch.setattr(pygame.event, "get", lambda: next(events, []))


def test_the_window_outlives_another_env_s_quit():
    with Window("title", FRAME, "") as window:
        pygame.quit()
        window.wait(0)
        window.show(FRAME)
        assert (on_screen() == FRAME).all()
    assert not pygame.display.get_init()


def test_human_mode_shows_each_step_until_the_window_is_closed():
    human, pixels = (
        gym.make("valuelab:Maze-v0", maze="S.G", render_mode=mode) for mode in ("human", "rgb_array")
    )
    assert not pygame.display.get_init()
    for env in (human, pixels):
        env.reset()
        env.step(3)
    assert (on_screen() == pixels.render()).all()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert human.step(3)[2]
    human.reset()
    assert not pygame.display.get_init()


def test_with_no_display_play_is_refused(no_display):
    with pytest.raises(ValuelabError, match=r"no display\. Play on a machine with a screen"):
        play(load_maze("SG"))


def test_with_no_display_human_mode_says_so_once(no_display, caplog):
    env = gym.make("valuelab:Maze-v0", render_mode="human")
    env.reset()
    env.step(0)
    assert caplog.text.count('no display. Use render_mode="rgb_array"') == 1


def test_play_ends_with_the_return_beside_the_optimum(monkeypatch):
    notices = []
    monkeypatch.setattr(Painter, "frame", lambda _self, _scene, notice: notices.append(notice) or FRAME)
    press(monkeypatch, pygame.K_UP, pygame.K_RIGHT, pygame.K_RIGHT, pygame.K_LEFT)
    assert play(load_maze("SBG"), None, 51.9) == pytest.approx(51.85)
    assert notices[0] == []
    assert notices[-1][0] == "Goal reached"
    assert notices[-1][1].split() == ["Your", "return", "51.85", "Optimum", "51.90"]


def test_play_returns_the_last_finished_episode(monkeypatch):
    maze = load_maze("HSG")
    press(monkeypatch, pygame.K_RIGHT, pygame.K_r, pygame.K_LEFT, pygame.K_r, pygame.K_UP)
    assert play(maze) == pytest.approx(-5.05)
    press(monkeypatch, pygame.K_UP)
    assert play(maze) is None


def test_pygame_prints_no_banner(monkeypatch):
    monkeypatch.delenv("PYGAME_HIDE_SUPPORT_PROMPT", raising=False)
    assert subprocess.check_output([sys.executable, "-c", "import valuelab.maze.view.window"]) == b""
