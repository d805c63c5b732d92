"""Which kind of task a Python environment becomes, when it is opened and when it is opened again."""

import functools
from collections.abc import Mapping
from typing import Any

from valuelab.envs.actions import read_actions
from valuelab.envs.fingerprint import Fingerprint
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.names import DRAW_PER_SEED, INFO_MASKS
from valuelab.envs.python.blackjack import BlackjackTask, is_blackjack
from valuelab.envs.python.compiled import compiled_task
from valuelab.envs.python.hosting.loading import source_of
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.own_table import has_own_table, table_task
from valuelab.envs.python.sourced import GENERATORS
from valuelab.envs.python.task import HostedTask
from valuelab.envs.python.toy_text import ToyTextTask, follows_its_table
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.env import MazeEnv
from valuelab.maze.files import load_maze


def python_task(env: object, arguments: Mapping[str, Any], exploring_seconds: float) -> Task:
    return _task_of(_source(env, arguments), exploring_seconds)


def reopened_task(
    env: object, arguments: Mapping[str, Any], exploring_seconds: float, saved: Fingerprint, info_masks: bool
) -> Task:
    """With the layout that was saved, and with statistics as they were before training."""
    source = _source(env, arguments)
    if saved:
        source = _as_saved(source, saved)
    elif _was_drawn_unseeded(source):
        raise ValuelabError(
            f"{source.name} draws its layout at random, and the one that it was trained on was not saved. "
            "Train anew: runs now keep their layout."
        )
    if info_masks:
        source.quirks.masks_from_info_only = source.record[INFO_MASKS] = True
    return _task_of(source, exploring_seconds)


def _task_of(source: Source, exploring_seconds: float) -> Task:
    """The fastest and most exact kind of task that is true to the environment."""
    is_maze = type(source.env) is MazeEnv and not {"step", "reset"} & vars(source.env).keys()
    if is_maze and not (source.quirks.goal or source.quirks.reset_options or source.draws_per_seed):
        return _maze_task(source, source.env)
    again = functools.partial(_task_of, exploring_seconds=exploring_seconds)
    if follows_its_table(source):
        return ToyTextTask(source, again)
    is_format_1 = source.quirks.masks_from_info_only  # Its runs carry on as they began, in Python.
    if is_blackjack(source) and not is_format_1:
        return BlackjackTask(source, again)
    if not is_format_1 and (task := compiled_task(source, again, exploring_seconds)):
        return task
    hosted = HostedTask(source, again, exploring_seconds)
    return table_task(hosted, again) if has_own_table(source) and not is_format_1 else hosted


def _source(env: object, arguments: Mapping[str, Any]) -> Source:
    source = source_of(env, arguments)
    if source.quirks.action_bins is not None:  # A task with a known model would never look at them.
        read_actions(source.env, source.quirks.action_bins)
    if type(source.draws_per_seed) is not bool:
        raise ValuelabError(f"{DRAW_PER_SEED} is true or false, not {source.draws_per_seed!r:.60}.")
    if source.draws_per_seed and source.is_instance:
        raise ValuelabError(
            f"This environment is built already. Give {DRAW_PER_SEED} with its class or factory."
        )
    if source.draws_per_seed and (not source.draws or source.builder.varying([0, 0])):
        raise ValuelabError(
            f"{DRAW_PER_SEED} needs an environment that draws from random, np.random or an unseeded "
            f"generator while it is built, and in no other way. {source.name} does not, so leave it out."
        )
    return source


def _was_drawn_unseeded(source: Source) -> bool:
    """Format 1 fixed only the global generators."""
    varying = source.builder.varying
    return source.draws.asked_the_system and source.has_random_layout and varying([0, 1]) != varying([0, 0])


def _as_saved(source: Source, saved: Fingerprint) -> Source:
    if source.draws_per_seed and saved["draw"] != source.draw:
        source = source.redrawn(saved["draw"])
    attributes = saved["attributes"]
    source.restore(attributes, is_drawn_alike=saved["built_with"] == GENERATORS)
    if not source.is_instance:
        return source
    # It may be the very one that was trained on.
    return source.with_statistics(
        {name: attributes[name] for name in saved["statistics"] if name in attributes}
    )


def _maze_task(source: Source, env: MazeEnv) -> MazeTask:
    limit = min(env.maze.rules.max_steps, source.step_limit or env.maze.rules.max_steps)
    # Named by its id alone, it is a maze like any other. Whoever built one will want to act in it.
    is_by_id = source.record["name"].endswith("Maze-v0") and not source.is_instance
    observe = None if is_by_id and "observe" not in source.arguments else env.observe
    return MazeTask(load_maze(env.maze, max_steps=limit), observe)
