"""Carrying what has been learned into an edited maze."""

import math

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.maze_task import MazeSimulator, MazeTask
from valuelab.maze.layout import BADGE, Maze
from valuelab.state import arrays_in, fill
from valuelab.training.trainer import Trainer


def move_in_place(trainer: Trainer, old: Maze, new: Maze) -> bool:
    """Change the maze under the agent's feet, if its observations would still mean the same."""
    task, env = MazeTask(new).observed(trainer.agent.observe, trainer.agent.tabular), trainer.env
    sees_badges = max(task.spaces.width, trainer.task.spaces.width) > 2
    if old.shape != new.shape or (sees_badges and _badges(old) != _badges(new)):
        return False
    assert isinstance(env, MazeSimulator)
    taken = env.dynamics.badge_bit & env.now[1] > 0
    env.now[1] = task.dynamics.badge_bit[taken].sum()
    fresh = task.simulator(np.random.default_rng(0), trainer.q_function.indexer, needs_numbers=False)
    trainer.change_env(task, env._replace(dynamics=fresh.dynamics, is_goal=fresh.is_goal))
    return True


def inherit(heir: Trainer, heir_maze: Maze, trainer: Trainer, maze: Maze) -> bool:
    """Start a new trainer from where an old one stands. False if what was learned could not come along."""
    fill(arrays_in(heir.tally), arrays_in(trainer.tally))
    heir.tally.episode_steps[0], heir.tally.episode_return[0] = 0, 0.0
    heir.seconds = trainer.seconds
    if heir.budget == trainer.budget:
        heir.points = trainer.points
    heir.env.reset()

    old_rows, known = _old_rows(heir, heir_maze, trainer, maze), trainer.q_function.learned()
    tables = heir.q_function.learned() | {"tries": heir.explorer.tries}
    is_alike = np.array_equal(old_rows, np.arange(len(trainer.explorer.tries)))
    if not is_alike and any(array.shape != trainer.explorer.tries.shape for array in known.values()):
        return False
    for name, array in (known | {"tries": trainer.explorer.tries}).items():
        if is_alike:
            tables[name][...] = array
        else:
            tables[name][old_rows >= 0] = array[old_rows[old_rows >= 0]]
    heir.q_function.restore(tables)
    heir.explorer.schedule.epsilon[0] = trainer.explorer.schedule.epsilon[0]
    return True


def _old_rows(heir: Trainer, heir_maze: Maze, trainer: Trainer, maze: Maze) -> Ints:
    """[new row]: the old row for the same cell and badges, or −1. A badge that is gone counts as not held."""
    digits, old_digits = heir.q_function.indexer.digits.tolist(), trainer.q_function.indexer.digits.tolist()
    row, col, *flags = np.unravel_index(np.arange(math.prod(digits)), digits)
    flag_at = dict(zip(_badges(heir_maze), flags, strict=False))
    old_flags = [flag_at.get(badge, 0 * row) for badge in _badges(maze)[: len(old_digits) - 2]]
    rows = np.ravel_multi_index([row, col, *old_flags], old_digits, mode="clip")
    return np.where((row < old_digits[0]) & (col < old_digits[1]), rows, -1)


def _badges(maze: Maze) -> list[tuple[int, int]]:
    return [divmod(cell, maze.shape[1]) for cell in maze.cells(BADGE)[: maze.flags].tolist()]
