import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from valuelab.errors import ValuelabError
from valuelab.maze.view.window import pygame
from valuelab.views import animation
from valuelab.views.animation import episode_frames, save_gif, show_in_window


def go_right(_observation, _info):
    return 3


def maze_frames(maze, max_steps=100, render_mode="rgb_array"):
    return episode_frames(
        gym.make("valuelab:Maze-v0", maze=maze, render_mode=render_mode), go_right, 0, max_steps
    )


def shades(count, shape=(4, 6)):
    return (np.full((*shape, 3), shade, np.uint8) for shade in range(count))


def read_gif(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        read = [
            (np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
    return tuple(map(list, zip(*read, strict=True)))


def test_frames_run_from_the_reset_to_the_end_or_the_limit():
    assert len(list(maze_frames("S..G"))) == 4
    assert len(list(maze_frames("S#G", max_steps=7))) == 8


def test_an_env_that_draws_nothing_is_refused():
    with pytest.raises(ValuelabError, match="draws no pictures"):
        next(maze_frames("SG", render_mode="ansi"))


def test_a_gif_shows_every_frame_and_holds_the_last(tmp_path):
    frames = list(maze_frames("S.B.G\n.#H.."))
    frames.insert(1, frames[0])
    save_gif(iter(frames), tmp_path / "new" / "episode.gif", fps=5)
    pictures, durations = read_gif(tmp_path / "new" / "episode.gif")
    assert durations == [200] * 5 + [2000]
    assert np.abs(np.array(pictures, int) - frames).mean(axis=(1, 2, 3)).max() < 1


@pytest.mark.parametrize(("limit", "value"), [("MAX_GIF_FRAMES", 5), ("MAX_GIF_BYTES", 4000)])
def test_past_a_limit_the_gif_skips_to_the_last_frame(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(animation, limit, value)
    save_gif(shades(200), tmp_path / "long.gif", fps=1000)
    pictures, durations = read_gif(tmp_path / "long.gif")
    assert [picture[0, 0, 0] for picture in pictures] == [*range(len(pictures) - 1), 199]
    assert len(pictures) <= 6
    assert durations[0] == 20


def test_large_frames_are_scaled_down(tmp_path):
    save_gif(shades(1, (30, 3000)), tmp_path / "wide.gif", fps=5)
    assert read_gif(tmp_path / "wide.gif")[0][0].shape == (10, 1000, 3)


def test_a_failure_leaves_the_earlier_file_alone(tmp_path):
    def failing():
        yield from shades(3)
        raise FileNotFoundError("the env's own")

    path = tmp_path / "kept.gif"
    path.write_text("earlier")
    with pytest.raises(FileNotFoundError, match="the env's own"):
        save_gif(failing(), path, fps=5)
    with pytest.raises(ValuelabError, match="Cannot write"):
        save_gif(shades(1), path / "below a file.gif", fps=5)
    with pytest.raises(ValuelabError, match="fps"):
        save_gif(shades(1), path, fps=0)
    with pytest.raises(ValuelabError, match="no frames"):
        save_gif([], path, fps=5)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_the_window_plays_until_it_is_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    seen = []

    def frames():
        for frame in shades(100):
            yield frame
            seen.append(pygame.display.get_surface().get_at((0, 0)).r)
            if len(seen) == 3:
                pygame.event.post(pygame.event.Event(pygame.QUIT))

    show_in_window(frames(), "title", fps=1000)
    assert seen == [0, 1, 2]
    assert not pygame.display.get_init()
