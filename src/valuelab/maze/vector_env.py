"""Many copies of one maze, stepped together by one compiled call."""

import os
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.jit import bind, hot_kernel
from valuelab.maze import keywords
from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import ACTIONS, Maze, Observe
from valuelab.maze.view.renderer import FPS, Renderer
from valuelab.maze.view.scene import Scene

# One record a copy: a scene's fields, and whether its next step is a reset.
_EPISODE = np.dtype([*Scene.__annotations__.items(), ("over", bool)], align=True)
_Step = tuple[Ints, Floats, Bools, Bools]
# `_advance`, by whether the maze has obstacles. Finding its arguments' types takes longer than a small step.
_BOUND: dict[bool, Callable[..., bool]] = {}


class MazeVectorEnv(VectorEnv[Ints, Ints, Any]):
    """`gym.make_vec("valuelab:Maze-v0", num_envs)`, with the keywords of `gym.make`.

    The step after an episode ends ignores its action, resets that copy and pays nothing.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        maze: Maze | str | os.PathLike[str] | None = None,
        *,
        observe: Observe = "position",
        render_mode: str | None = None,
        sprites: str | os.PathLike[str] | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **layout_and_rules: Any,
    ) -> None:
        if not isinstance(num_envs, int | np.integer) or num_envs < 1:
            raise ValuelabError(f"num_envs must be a whole number that is at least 1, not {num_envs!r}.")
        self.num_envs = int(num_envs)
        self.maze = keywords.maze_from(maze, layout_and_rules)
        if max_episode_steps not in (None, -1):  # As a `TimeLimit` would, it can only shorten episodes.
            self.maze = keywords.limited(self.maze, max_episode_steps)
        self.observe = observe
        self.single_observation_space = space = keywords.observation_space(self.maze, observe)
        self.single_action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        self.observation_space = batch_space(space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = render_mode
        self._renderer = Renderer(self.maze, render_mode, self.metadata["render_modes"], sprites)
        self._dynamics = Dynamics.of(self.maze)
        self._observation_size = len(space.nvec)
        self._episodes = np.zeros(self.num_envs, _EPISODE)
        self._episodes["over"] = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Ints, dict[str, Any]]:
        if options:
            raise ValuelabError('This vector env takes no reset options. Use vectorization_mode="sync".')
        super().reset(seed=seed)
        self._episodes["over"] = True
        return self.step(np.zeros(self.num_envs, np.int64))[0], {}

    def step(self, actions: Ints) -> tuple[Ints, Floats, Bools, Bools, dict[str, Any]]:
        count = self.num_envs
        observations, rewards = np.empty((count, self._observation_size), np.int64), np.zeros(count)
        out = observations, rewards, np.zeros(count, bool), np.zeros(count, bool)
        draws = self.np_random.random(count)
        limit = self.maze.rules.max_steps
        arguments = self._dynamics, limit, self._episodes, self._checked(actions), draws, out
        if (kind := self.maze.has_obstacles) not in _BOUND:
            _BOUND[kind] = bind(_advance, *arguments, owner=Dynamics)
        any_over = _BOUND[kind](*arguments)
        info = {}
        if any_over:
            episodes: Any = self._episodes  # NumPy takes all at once.
            has_won = self._dynamics.has_won(episodes["cell"], episodes["memory"])
            info = {"is_success": has_won, "_is_success": out[2] | out[3]}
        return *out, info

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        return tuple(self._renderer.render(Scene(*record[:-1])) for record in self._episodes.tolist())

    def _checked(self, actions: Ints) -> Ints:
        given = np.asarray(actions)
        if given.shape != (self.num_envs,):
            raise ValuelabError(
                f"Give one action for each of the {self.num_envs} envs, not shape {given.shape}."
            )
        if given.dtype.kind not in "iu":
            raise keywords.bad_action(given.item(0))
        numbers = given.astype(np.int64)
        if numbers.view(np.uint64).max() >= len(ACTIONS):  # Seen as unsigned, negative numbers are huge.
            raise keywords.bad_action(given[(given < 0) | (given >= len(ACTIONS))].item(0))
        return numbers


@hot_kernel
def _advance(
    dynamics: Dynamics, max_steps: int, episodes: Any, actions: Ints, draws: Floats, out: _Step
) -> bool:
    """Step every copy and fill `out`. Returns whether any episode ended."""
    observations, rewards, terminated, truncated = out
    any_over = False
    for copy in range(len(episodes)):
        now = episodes[copy]
        if now["over"]:
            now["cell"], now["memory"] = dynamics.start_cell(draws[copy]), 0
            now["steps"], now["total"] = 0, 0.0
        else:
            direction = dynamics.direction(actions[copy], draws[copy])
            now["cell"], now["memory"], rewards[copy], terminated[copy] = dynamics.move(
                now["cell"], now["memory"], direction
            )
            now["steps"] += 1
            now["action"] = actions[copy]
            now["total"] += rewards[copy]
            truncated[copy] = now["steps"] >= max_steps
        now["over"] = terminated[copy] | truncated[copy]
        any_over |= now["over"]
        dynamics.show(now["cell"], now["memory"], observations[copy])
    return any_over
