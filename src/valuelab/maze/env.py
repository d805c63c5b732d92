"""The maze as a Gymnasium environment."""

import functools
import operator
import os
from typing import Any, SupportsIndex

import gymnasium
import numpy as np

from valuelab.arrays import Ints
from valuelab.maze import keywords
from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import ACTIONS, Maze, Observe
from valuelab.maze.view.renderer import FPS, Renderer
from valuelab.maze.view.scene import Scene


class MazeEnv(gymnasium.Env[Ints, SupportsIndex]):
    """`gym.make("valuelab:Maze-v0")`.

    `maze` is a built-in name, a file or grid text. Other keywords are rules, or else lay a maze out
    by `grid_size` and lists of cells, such as `hell_states`.
    """

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": FPS}  # noqa: RUF012

    def __init__(
        self,
        maze: Maze | str | os.PathLike[str] | None = None,
        *,
        observe: Observe = "position",
        render_mode: str | None = None,
        sprites: str | os.PathLike[str] | None = None,
        **layout_and_rules: Any,
    ) -> None:
        self.maze = keywords.maze_from(maze, layout_and_rules)
        self.observe = observe
        self.observation_space = space = keywords.observation_space(self.maze, observe)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        self.render_mode = render_mode
        self._renderer = Renderer(self.maze, render_mode, self.metadata["render_modes"], sprites)
        self._observation_size = len(space.nvec)
        self._max_steps = self.maze.rules.max_steps
        self._build_tables()
        self._begin(self._dynamics.start_cell(0.0))

    def _build_tables(self) -> None:
        # Indexing a memoryview gives Python's own numbers, which are far quicker here than NumPy's.
        fields = (field.data if isinstance(field, np.ndarray) else field for field in Dynamics.of(self.maze))
        self._dynamics = dynamics = Dynamics._make(fields)
        size = self._observation_size

        @functools.lru_cache(maxsize=2**14)
        def observation(cell: int, memory: int) -> Ints:
            out = np.empty(size, np.int64)
            dynamics.show(cell, memory, out)
            return out

        self._observation = observation

    def _begin(self, cell: int) -> None:
        self._cell, self._memory, self._terminated = cell, 0, False
        self._steps, self._action, self._total = 0, 0, 0.0
        self._draws: list[float] = []

    def __getstate__(self) -> dict[str, Any]:
        """The tables cannot be pickled or copied, so a copy builds its own."""
        return vars(self) | {"_dynamics": None, "_observation": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build_tables()

    @property
    def scene(self) -> Scene:
        return Scene(self._cell, self._memory, self._steps, self._action, self._total)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Ints, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(self._dynamics.start_cell(self.np_random.random()))
        return self._show(), {}

    def step(self, action: SupportsIndex) -> tuple[Ints, float, bool, bool, dict[str, Any]]:
        try:
            number = operator.index(action)
        except TypeError:
            raise keywords.bad_action(action) from None
        if not 0 <= number < 4:
            raise keywords.bad_action(action)

        reward = 0.0
        if not self._terminated:  # An ending holds the agent until the next reset.
            dynamics, direction = self._dynamics, number
            if dynamics.slip:
                direction = dynamics.direction(
                    number, self._draws.pop() if self._draws else self._draw_ahead()
                )
            self._cell, self._memory, reward, self._terminated = dynamics.move(
                self._cell, self._memory, direction
            )
            self._steps += 1
            self._action = number
            self._total += reward
        truncated = self._steps >= self._max_steps
        is_over = self._terminated or truncated
        info = {"is_success": self._dynamics.has_won(self._cell, self._memory)} if is_over else {}
        return self._show(), reward, self._terminated, truncated, info

    def render(self) -> Any:
        return self._renderer.render(self.scene, self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    def _draw_ahead(self) -> float:
        """A batch of random numbers costs little more than one."""
        self._draws.extend(self.np_random.random(32).tolist())
        return self._draws.pop()

    def _show(self) -> Ints:
        if self.render_mode == "human":
            self.render()
        return self._observation(self._cell, self._memory).copy()
