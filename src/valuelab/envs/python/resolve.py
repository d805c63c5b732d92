"""Which kind of task a Python environment becomes."""

from collections.abc import Mapping
from typing import Any

from valuelab.envs.maze_task import MazeTask
from valuelab.envs.python.hosting.loading import source_of
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.task import HostedTask
from valuelab.envs.python.toy_text import ToyTextTask, follows_its_table
from valuelab.envs.task import Task
from valuelab.maze.env import MazeEnv
from valuelab.maze.files import load_maze


def python_task(env: object, arguments: Mapping[str, Any], exploring_seconds: float) -> Task:
    """The fastest and most exact kind of task that is true to the environment."""
    source = source_of(env, arguments)
    if type(source.env) is MazeEnv and not {"step", "reset"} & vars(source.env).keys():
        return _maze_task(source, source.env)
    return ToyTextTask(source) if follows_its_table(source) else HostedTask(source, exploring_seconds)


def _maze_task(source: Source, env: MazeEnv) -> MazeTask:
    limit = min(env.maze.rules.max_steps, source.step_limit or env.maze.rules.max_steps)
    # Named by its id alone, it is a maze like any other. Whoever built one will want to act in it.
    is_by_id = source.record["name"].endswith("Maze-v0") and not source.is_instance
    observe = None if is_by_id and "observe" not in source.arguments else env.observe
    return MazeTask(load_maze(env.maze, max_steps=limit), observe)
