"""From ENV, in any of the forms that a user may give it, to a task."""

import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.built_in import BUILT_IN, built_in_task, refuse_near_miss
from valuelab.envs.fingerprint import FINGERPRINT_FILE, changes, read_fingerprint
from valuelab.envs.maze_task import MAZE_FILE, MazeTask
from valuelab.envs.model_task import BUILT_IN_KIND
from valuelab.envs.names import INFO_MASKS, RESERVED, is_safe_to_reopen, names_python, saved_arguments
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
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
    if task := _compiled_task(env, env_args):
        return task
    from valuelab.envs.python.resolve import python_task  # A maze needs none of this.

    return python_task(_named(env), env_args or {}, seconds)


class EnvChanged(ValuelabError):
    """The environment is not as it was when a folder was made."""

    def __init__(self, task: Task, folder: Path, found: list[str]) -> None:
        self.task, self.difference = (
            task,
            f"{task.name} has changed since {folder} was made: {'; '.join(found[:3])}.",
        )
        super().__init__(f"{self.difference} Use the environment as it was, or train anew.")


def is_self_contained(record: Mapping[str, Any]) -> bool:
    """Whether the folder holds the whole environment, so that opening it costs next to nothing."""
    return record["kind"] == "maze" or (record["kind"] == BUILT_IN_KIND and record["name"] in BUILT_IN)


def can_reopen(record: Mapping[str, Any]) -> bool:
    """Whether the folder is enough. No code that it chose is ever run."""
    return is_self_contained(record) or is_safe_to_reopen(record)


def reopen_task(
    record: Mapping[str, Any],
    folder: Path,
    env: EnvLike | None = None,
    env_args: Mapping[str, Any] | None = None,
    is_mended: bool = False,
    spaces: Spaces | None = None,
) -> Task:
    """The task that a folder names, or `env` in its place. It is refused if it has changed.

    `is_mended` allows for the edits that mend a crash. Given the folder's `spaces`, a Python environment
    whose code and data are untouched is not explored until something needs its model.
    """
    if env is None and not can_reopen(record):
        raise ValuelabError(
            f"This run was trained on {record['name']!r}, and a run folder cannot choose code to import. "
            "Name the environment again: --env file.py:Name, or vl.load(path, env=…)."
        )
    if env is None and record["kind"] == "maze":
        if record.get("observe", "") not in (None, "position", "full"):
            raise ValuelabError(f"{folder} is damaged: it does not say what was observed. Copy it again.")
        maze = load_maze(folder / MAZE_FILE)
        return MazeTask(Maze(maze.rows, maze.rules, record["name"]), record["observe"])
    if env is None:
        env, env_args = record["name"], {}
    arguments = _remembered(record, env) | dict(env_args or {})
    if not (task := _compiled_task(env, arguments)):
        from valuelab.envs.python.resolve import is_untouched, reopened_task

        saved = read_fingerprint(folder)
        task = reopened_task(_named(env), arguments, _EXPLORING_SECONDS, saved, bool(record.get(INFO_MASKS)))
        if spaces and is_untouched(task, saved):
            task.spaces = spaces
            return task
    if found := changes_since(folder, task, is_mended):
        raise EnvChanged(task, folder, found)
    return task


def changes_since(folder: Path, task: Task, is_mended: bool = False) -> list[str]:
    """How a task differs from the environment that a folder was made with, in words."""
    if isinstance(task, MazeTask) and (folder / MAZE_FILE).is_file():
        return _maze_changes(load_maze(folder / MAZE_FILE), task.maze)
    saved = read_fingerprint(folder)
    return (
        list(changes(saved, json.loads(task.record()[1].get(FINGERPRINT_FILE, "{}")), is_mended))
        if saved
        else []
    )


def _compiled_task(env: EnvLike, env_args: Mapping[str, Any] | None) -> Task | None:
    """None for an environment in Python."""
    env = _named(env)
    if isinstance(env, Task):
        return env
    if isinstance(env, str) and env in BUILT_IN:
        return built_in_task(env, env_args)
    if isinstance(env, Maze | os.PathLike) or (isinstance(env, str) and not names_python(env)):
        if isinstance(env, str):
            refuse_near_miss(env)
        return MazeTask(load_maze(env, **env_args or {}))
    return None


def _named(env: EnvLike) -> EnvLike:
    return os.fspath(env) if isinstance(env, os.PathLike) and ".py" in Path(env).suffix else env


def _remembered(record: Mapping[str, Any], env: EnvLike) -> dict[str, Any]:
    """The saved arguments that apply to this: all, if it is the same maker, or else valuelab's own."""
    env, arguments = _named(env), saved_arguments(record)
    name = env if isinstance(env, str) else getattr(env, "__name__", "")
    is_same = _file_name(name) == _file_name(record["name"]) and name
    if is_same or (inspect.isclass(env) and record["kind"] == "python"):
        return arguments
    return {key: value for key, value in arguments.items() if key in RESERVED}


def _maze_changes(old: Maze, new: Maze) -> list[str]:
    before, now = old.rules.as_dict(), new.rules.as_dict()
    rules = [
        f"{name} was {before[name]}, and is now {now[name]}" for name in before if before[name] != now[name]
    ]
    return ["its layout is not the same"] * (old.rows != new.rows) + rules


def _file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]
