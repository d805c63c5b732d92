"""A maze's sealed-off cells. They count for nothing in a grade, but a policy's picture shows them too."""

import dataclasses
import functools

import numpy as np

from valuelab.envs.maze_task import MazeTask
from valuelab.envs.task import Task, Truth
from valuelab.maze.layout import FLOOR, START, Maze


@functools.lru_cache(maxsize=2)
def with_sealed_cells(task: Task) -> Truth | None:
    """The task's truth with states added for the floor that no play reaches; None where there is none.

    The states that play can reach keep their order, since the others never lead to them.
    """
    if not (isinstance(task, MazeTask) and task.truth and task.truth.grid):
        return None
    letters, maze = task.maze.grid.copy(), task.maze
    sealed = letters == FLOOR
    sealed.flat[task.truth.grid.cell] = False
    if not sealed.any():
        return None
    letters[sealed] = START  # The model is built outwards from the starts.
    whole = MazeTask(Maze(tuple(row.tobytes().decode() for row in letters), maze.rules), task.observe).truth
    if whole is None or whole.grid is None:
        return None
    start = np.where(sealed.flat[whole.grid.cell], 0, whole.model.start)
    return dataclasses.replace(
        whole,
        model=dataclasses.replace(whole.model, start=start / start.sum()),
        grid=dataclasses.replace(whole.grid, letters=maze.grid),
    )
