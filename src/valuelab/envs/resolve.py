"""From ENV, in any of the forms that a user may give it, to a task."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.maze_task import MAZE_FILE, MazeTask
from valuelab.envs.names import is_safe_to_reopen, names_python, saved_arguments
from valuelab.envs.task import Task
from valuelab.envs.textbook import tasks as textbook
from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze

EnvLike = str | os.PathLike[str] | Maze | Task | gym.Env[Any, Any] | Callable[..., Any]

_EXPLORING_SECONDS = 30.0


def open_task(
    env: EnvLike, env_args: Mapping[str, Any] | None = None, seconds: float = _EXPLORING_SECONDS
) -> Task:
    """`env_args` are a maze's rules, or the arguments of an environment's class or factory.

    A Python environment is explored for a fixed number of steps, or for so many seconds if they are slow.
    """
    if isinstance(env, Task):
        return env
    if isinstance(env, str) and env in textbook.NAMES:
        return textbook.textbook_task(env, env_args)
    if isinstance(env, os.PathLike) and ".py" in Path(env).suffix:
        env = os.fspath(env)
    if isinstance(env, Maze | os.PathLike) or (isinstance(env, str) and not names_python(env)):
        if isinstance(env, str):
            textbook.refuse_near_miss(env)
        return MazeTask(load_maze(env, **env_args or {}))
    return _python_task(env, env_args or {}, seconds)


def reopen_task(
    record: Mapping[str, Any],
    folder: Path,
    env: EnvLike | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> Task:
    """The task that a run folder names, or `env` in its place. No code that the folder chose is ever run."""
    if env is not None:
        is_same = isinstance(env, str) and _file_name(env) == _file_name(record["name"])
        return open_task(env, (saved_arguments(record) if is_same else {}) | dict(env_args or {}))
    if record["kind"] == "maze":
        maze = load_maze(folder / MAZE_FILE)
        return MazeTask(Maze(maze.rows, maze.rules, record["name"]), record["observe"])
    if record["kind"] == textbook.KIND and record["name"] in textbook.NAMES:
        return textbook.textbook_task(record["name"])
    if is_safe_to_reopen(record):
        return _python_task(record["name"], saved_arguments(record), _EXPLORING_SECONDS)
    raise ValuelabError(
        f"This run was trained on {record['name']!r}, and a run folder cannot choose code to import. "
        "Name the environment again: --env file.py:Name, or vl.load(path, env=…)."
    )


def _file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def _python_task(env: object, arguments: Mapping[str, Any], seconds: float) -> Task:
    from valuelab.envs.python.resolve import python_task  # A maze needs none of this.

    return python_task(env, arguments, seconds)
