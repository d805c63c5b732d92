"""A maze as one picture, before the first step."""

import io

from PIL import Image

from valuelab.maze.layout import START, Maze
from valuelab.maze.painter import Painter
from valuelab.maze.scene import Scene


def still_png(maze: Maze) -> bytes:
    frame = Painter(maze).frame(Scene(int(maze.cells(START)[0]), held=0, steps=0, action=0, total=0.0))
    Image.fromarray(frame).save(file := io.BytesIO(), "png")
    return file.getvalue()
