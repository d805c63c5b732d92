"""Gymnasium's render modes. Nothing that draws is loaded until a mode needs it."""

import logging
import os
from typing import TYPE_CHECKING

from valuelab.arrays import Ints
from valuelab.errors import ValuelabError
from valuelab.maze.keywords import check_choice
from valuelab.maze.layout import Maze
from valuelab.maze.view.scene import Scene

if TYPE_CHECKING:
    from valuelab.maze.view.window import Window

FPS = 8


class Renderer:
    def __init__(
        self, maze: Maze, mode: str | None, modes: list[str], sprites: str | os.PathLike[str] | None
    ) -> None:
        if mode is not None:
            check_choice("render mode", mode, modes)
        self._maze, self._mode = maze, mode
        self._window: Window | None = None
        self._wants_window = mode == "human"
        if mode in ("human", "rgb_array"):
            from valuelab.maze.view.painter import Painter

            self._painter = Painter(maze, sprites)

    def render(self, scene: Scene, fps: float = FPS) -> Ints | str | None:
        if self._mode == "ansi":
            return scene.as_text(self._maze)
        if self._mode == "rgb_array":
            return self._painter.frame(scene)
        if self._wants_window:
            self._wants_window = self._show(self._painter.frame(scene), fps)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None

    def _show(self, frame: Ints, fps: float) -> bool:
        """False once there is no window to be had. The episode then goes on unseen, at full speed."""
        from valuelab.maze.view.window import Window

        way_out = 'Use render_mode="rgb_array" or "ansi" here.'
        try:
            self._window = self._window or Window(f"valuelab: {self._maze.name}", frame, way_out)
        except ValuelabError as error:
            # Neither raised nor warned: Gymnasium's checker tries every mode, even with no display.
            logging.getLogger("valuelab").warning("%s", error)
            return False
        self._window.show(frame)
        self._window.wait(1 / fps)
        return self._window.is_open
