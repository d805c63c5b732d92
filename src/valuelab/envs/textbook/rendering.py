"""A grid world as a Gymnasium environment, drawn with the maze's artwork."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Ints
from valuelab.maze.layout import MOVES, Maze, Rules
from valuelab.maze.view.painter import Painter
from valuelab.maze.view.renderer import FPS
from valuelab.maze.view.scene import Scene
from valuelab.mdp.enumeration import Listable, State


class _Scenery(Maze):
    def __post_init__(self) -> None:
        """It is only painted, so it needs neither a start nor a goal."""


class WorldEnv(gym.Env[Ints, Any]):
    def __init__(
        self,
        world: Listable,
        rows: tuple[str, ...],
        starts: list[State],
        max_steps: int,
        sprites: Path | None,
    ) -> None:
        """A state of the world is (row, col), and each action has one outcome."""
        scenery = _Scenery(rows, Rules(badges="respawn"))
        self.metadata, self.render_mode = {"render_modes": ["rgb_array"], "render_fps": FPS}, "rgb_array"
        self.observation_space = gym.spaces.MultiDiscrete(list(scenery.shape))
        self.action_space = gym.spaces.Discrete(len(MOVES))
        self._world, self._painter = world, Painter(scenery, sprites)
        self._starts, self._max_steps = starts, max_steps

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Ints, dict[str, Any]]:
        super().reset(seed=seed)
        self._cell = self._starts[self.np_random.integers(len(self._starts))]
        self._steps, self._action, self._total = 0, 0, 0.0
        return np.array(self._cell), {}

    def step(self, action: int) -> tuple[Ints, float, bool, bool, dict[str, Any]]:
        ((_, self._cell, reward, has_won, _),) = self._world.outcomes(self._cell, action)
        self._steps, self._action, self._total = self._steps + 1, action, self._total + reward
        return np.array(self._cell), reward, has_won, self._steps >= self._max_steps, {}

    def render(self) -> Any:
        cell = self._cell[0] * self._painter.maze.shape[1] + self._cell[1]
        return self._painter.frame(Scene(cell, 0, self._steps, self._action, self._total))
