"""Carrying what has been learned into an edited maze."""

import numpy as np

from valuelab.envs.maze_task import MazeSimulator, MazeTask
from valuelab.maze.layout import Maze
from valuelab.state import flatten, restore
from valuelab.training.policy import TRIES
from valuelab.training.trainer import Trainer


def move_in_place(trainer: Trainer, maze: Maze) -> bool:
    """Change the maze that a trainer is in, if its observations would still mean the same."""
    task = MazeTask(maze).observed(trainer.agent.observe, trainer.agent.tabular)
    assert isinstance(trainer.env, MazeSimulator)
    if env := task.continuing(_task(trainer), trainer.env):
        trainer.change_env(task, env)
    return env is not None


def carry_over(new: Trainer, old: Trainer) -> bool:
    """Start a new trainer from where an old one stands. False if what was learned could not come along."""
    restore(new.tally, flatten(old.tally))
    new.tally.episode_steps[0], new.tally.episode_return[0] = 0, 0.0
    new.seconds, new.points = old.seconds, old.points
    new.env.reset()

    digits, old_digits = (trainer.policy.indexer.digits.tolist() for trainer in (new, old))
    old_rows, known = _task(new).rows_before(_task(old), digits, old_digits), old.policy.learned()
    is_alike = np.array_equal(old_rows, np.arange(len(old.explorer.tries)))
    if not is_alike and any(array.shape != old.explorer.tries.shape for array in known.values()):
        return False
    tables = new.policy.learned() | {TRIES: new.explorer.tries}
    for name, array in (known | {TRIES: old.explorer.tries}).items():
        if is_alike:
            tables[name][...] = array
        else:
            tables[name][old_rows >= 0] = array[old_rows[old_rows >= 0]]
    new.policy.restore(tables)
    new.explorer.schedule.epsilon[0] = old.epsilon
    return True


def _task(trainer: Trainer) -> MazeTask:
    assert isinstance(trainer.task, MazeTask)
    return trainer.task
