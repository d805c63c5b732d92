import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.generate import generate
from valuelab.maze.view.painter import Painter
from valuelab.maze.view.scene import Scene

PINK = (255, 0, 255)


def scene(cell=0, memory=0):
    return Scene(cell, memory, steps=1, action=0, total=0.0)


def tile_at(painter, frame, row, col):
    left = (painter.size[0] - painter.view[1] * painter.tile) // 2
    return frame[16 + row * painter.tile :, left + col * painter.tile :][: painter.tile, : painter.tile]


def count_pink(frame):
    return (frame == PINK).all(axis=-1).sum()


@pytest.mark.parametrize("width", [7, 30, 120])
def test_each_kind_of_cell_has_a_look_of_its_own(width):
    painter = Painter(load_maze("S#BHG".ljust(width, ".")))
    frame = painter.frame(scene(cell=width // 2 + 3))
    colours = [tile_at(painter, frame, 0, col).mean(axis=(0, 1)) for col in (1, 2, 3, 4, 5)]
    assert min(np.abs(a - b).sum() for i, a in enumerate(colours) for b in colours[:i]) > 40


def test_a_collected_badge_vanishes():
    with_badges, without = Painter(load_maze("SBBG")), Painter(load_maze("S.BG"))
    assert (with_badges.frame(scene(memory=0b10)) == without.frame(scene())).all()
    assert (with_badges.frame(scene(memory=0b00)) != without.frame(scene())).any()


@pytest.mark.parametrize("change", [{"steps": 2}, {"action": 1}, {"total": 1.0}])
def test_the_status_line_follows_the_episode(change):
    painter = Painter(load_maze("SG"))
    assert (painter.frame(scene())[-40:] != painter.frame(scene()._replace(**change))[-40:]).any()


@pytest.mark.parametrize("shape", [(1, 2), (4, 4), (100, 100), (3, 900), (260, 170)])
def test_the_agent_is_always_in_a_frame_of_modest_size(shape, tmp_path):
    Image.new("RGB", (4, 4), PINK).save(tmp_path / "agent.png")
    painter = Painter(generate(shape, "open", 0, 0), tmp_path)
    for cell in np.linspace(0, np.prod(shape) - 1, 4, dtype=int).tolist():
        frame = painter.frame(scene(cell))
        assert count_pink(frame) == painter.tile**2 >= 64
        assert frame.dtype == np.uint8
        assert all(side <= 1000 and side % 2 == 0 for side in frame.shape[:2])


@pytest.mark.parametrize(("name", "col"), [("wall", 1), ("badge", 2), ("hell", 3), ("goal", 4), ("floor", 5)])
def test_a_sprite_replaces_its_own_picture(name, col, tmp_path):
    Image.new("RGB", (300, 300), PINK).save(tmp_path / f"{name.title()}.BMP")
    painter = Painter(load_maze("S#BHG."), tmp_path)
    assert (tile_at(painter, painter.frame(scene()), 0, col) == PINK).all()


def test_a_sprite_keeps_its_shape(tmp_path):
    Image.new("RGB", (20, 10), PINK).save(tmp_path / "agent.png")
    env = gym.make("valuelab:Maze-v0", render_mode="rgb_array", sprites=tmp_path)
    env.reset()
    assert count_pink(env.render()) == 64 * 32


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("notes.txt", "holds no sprites"),
        ("walls.png", "Rename it wall.png"),
        ("goal.png", "Cannot read the sprite"),
    ],
)
def test_bad_sprites(file, expected, tmp_path):
    (tmp_path / file).write_text("not a picture")
    with pytest.raises(ValuelabError, match=expected):
        Painter(load_maze("SG"), tmp_path)
    with pytest.raises(ValuelabError, match="Cannot read sprites from"):
        Painter(load_maze("SG"), tmp_path / "absent")
