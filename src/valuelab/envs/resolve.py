"""From ENV, in any of the forms that a user may give it, to a task; and from a saved folder back to one."""

import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from valuelab.envs.built_in import BUILT_IN, built_in_task, refuse_near_miss
from valuelab.envs.fingerprint import read_fingerprint
from valuelab.envs.matrix_task import MDP
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.model_task import BuiltInTask
from valuelab.envs.names import (
    INFO_MASKS,
    RESERVED,
    is_safe_to_reopen,
    names_python,
    saved_arguments,
    with_reserved,
    with_saved,
)
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze
from valuelab.mdp.findings import Finding
from valuelab.settings import Declared

EnvLike = str | os.PathLike[str] | Maze | Task | gym.Env[Any, Any] | Callable[..., Any]

CHECK_SECONDS, _EXPLORING_SECONDS = 2.0, 30.0  # The most that exploring a Python environment may take.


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


def check(
    env: EnvLike = "forest",
    gamma: float = 0.99,
    env_args: Mapping[str, Any] | None = None,
    *,
    action_bins: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
) -> list[Finding]:
    """What is wrong with the environment. A finding has a `code`, and a `message` with evidence and a fix."""
    gamma = Declared("gamma", float, False, 0.99, low=0, high=1).checked(gamma)
    env_args = with_reserved(env_args, action_bins=action_bins, reset_options=reset_options)
    return open_task(env, env_args, CHECK_SECONDS).findings(gamma, thorough=True)


class EnvChanged(ValuelabError):
    """The environment is not as it was when a folder was made."""

    def __init__(self, task: Task, folder: Path, found: list[str]) -> None:
        self.task = task
        self.difference = f"{task.name} has changed since {folder} was made: {'; '.join(found[:3])}."
        super().__init__(f"{self.difference} Use the environment as it was, or train anew.")


def is_self_contained(record: Mapping[str, Any]) -> bool:
    """Whether the folder holds the whole environment, so that opening it costs next to nothing."""
    return _opener(record) is not None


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
    if env is None and (open_from := _opener(record)):
        return open_from(folder)
    if env is None:
        env, env_args = record["name"], {}
    arguments = with_saved(env_args, _remembered(record, env))
    if not (task := _compiled_task(env, arguments)):
        from valuelab.envs.python.resolve import reopened_task

        saved = read_fingerprint(folder)
        task = reopened_task(_named(env), arguments, _EXPLORING_SECONDS, saved, bool(record.get(INFO_MASKS)))
    if spaces and task.is_untouched_since(folder):
        task.spaces = spaces
    elif found := task.changes_since(folder, is_mended):
        raise EnvChanged(task, folder, found)
    return task


def _opener(record: Mapping[str, Any]) -> Callable[[Path], Task] | None:
    """What makes the task from its folder alone, for the kinds of record that hold a whole environment."""
    match record:
        case {"kind": MazeTask.kind}:
            return functools.partial(MazeTask.from_record, record)
        case {"kind": MDP.kind}:
            return functools.partial(MDP.from_record, record)
        case {"kind": BuiltInTask.kind, "name": name} if name in BUILT_IN:
            return lambda _folder: built_in_task(name)
    return None


def _compiled_task(env: EnvLike, env_args: Mapping[str, Any] | None) -> Task | None:
    """None for an environment in Python."""
    env = _named(env)
    if isinstance(env, str | os.PathLike) and os.fspath(env).lower().endswith(".npz"):
        env = MDP.load(env)
    if isinstance(env, MDP):
        return env.with_options(env_args)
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


def _file_name(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]
