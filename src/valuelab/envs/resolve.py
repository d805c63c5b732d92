"""From ENV, in any of the forms that a user may give it, to a task."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.maze_task import MAZE_FILE, MazeTask
from valuelab.envs.task import Task
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze

EnvLike = str | os.PathLike[str] | Maze | Task | gym.Env[Any, Any] | Callable[..., Any]


def open_task(env: EnvLike, env_args: Mapping[str, Any] | None = None) -> Task:
    """`env_args` are a maze's rules, or the arguments of an environment's class or factory."""
    if isinstance(env, Task):
        return env
    return MazeTask(load_maze(env, **env_args or {}))


def reopen_task(record: Mapping[str, Any], folder: Path) -> Task:
    """The task that a run folder names. This never imports or runs code that the folder chose."""
    maze = load_maze(folder / MAZE_FILE)
    return MazeTask(Maze(maze.rows, maze.rules, record["name"]), record["observe"])
