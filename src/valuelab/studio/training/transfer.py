"""Carrying what has been learned into an edited maze."""

import math

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.maze_task import MazeSimulator, MazeTask
from valuelab.maze.layout import Maze
from valuelab.state import arrays_in, fill
from valuelab.studio.boards import badge_cells
from valuelab.training.trainer import Trainer


def move_in_place(trainer: Trainer, old_maze: Maze, new_maze: Maze) -> bool:
    """Change the maze that a trainer is in, if its observations would still mean the same."""
    task, env = MazeTask(new_maze).observed(trainer.agent.observe, trainer.agent.tabular), trainer.env
    sees_badges = max(task.spaces.width, trainer.task.spaces.width) > 2
    if old_maze.shape != new_maze.shape or (sees_badges and _badges(old_maze) != _badges(new_maze)):
        return False
    assert isinstance(env, MazeSimulator)
    taken = env.dynamics.badge_bit & env.now[1] > 0
    env.now[1] = task.dynamics.badge_bit[taken].sum()
    fresh = task.simulator(np.random.default_rng(0), trainer.q_function.indexer, needs_numbers=False)
    trainer.change_env(task, env._replace(dynamics=fresh.dynamics, is_goal=fresh.is_goal))
    return True


def carry_over(new: Trainer, new_maze: Maze, old: Trainer, old_maze: Maze) -> bool:
    """Start a new trainer from where an old one stands. False if what was learned could not come along."""
    fill(arrays_in(new.tally), arrays_in(old.tally))
    new.tally.episode_steps[0], new.tally.episode_return[0] = 0, 0.0
    new.seconds = old.seconds
    if new.budget == old.budget:
        new.points = old.points
    new.env.reset()

    old_rows, known = _old_rows(new, new_maze, old, old_maze), old.q_function.learned()
    tables = new.q_function.learned() | {"tries": new.explorer.tries}
    is_alike = np.array_equal(old_rows, np.arange(len(old.explorer.tries)))
    if not is_alike and any(array.shape != old.explorer.tries.shape for array in known.values()):
        return False
    for name, array in (known | {"tries": old.explorer.tries}).items():
        if is_alike:
            tables[name][...] = array
        else:
            tables[name][old_rows >= 0] = array[old_rows[old_rows >= 0]]
    new.q_function.restore(tables)
    new.explorer.schedule.epsilon[0] = old.explorer.schedule.epsilon[0]
    return True


def _old_rows(new: Trainer, new_maze: Maze, old: Trainer, old_maze: Maze) -> Ints:
    """[new row]: the old row for the same cell and badges, or −1. A badge that is gone counts as not held."""
    digits, old_digits = new.q_function.indexer.digits.tolist(), old.q_function.indexer.digits.tolist()
    row, col, *flags = np.unravel_index(np.arange(math.prod(digits)), digits)
    flag_at = dict(zip(_badges(new_maze), flags, strict=False))
    old_flags = [flag_at.get(badge, 0 * row) for badge in _badges(old_maze)[: len(old_digits) - 2]]
    rows = np.ravel_multi_index([row, col, *old_flags], old_digits, mode="clip")
    return np.where((row < old_digits[0]) & (col < old_digits[1]), rows, -1)


def _badges(maze: Maze) -> list[tuple[int, int]]:
    return [divmod(cell, maze.shape[1]) for cell in badge_cells(maze)]
