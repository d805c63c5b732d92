"""A maze's sealed-off cells. They count for nothing in a grade, but a policy's picture shows them too."""

import dataclasses
import functools

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.task import Task, Truth
from valuelab.maze.layout import FLOOR, START, Maze
from valuelab.mdp.reach import reachable
from valuelab.policies.policy import Policy


def with_sealed_cells(policy: Policy, actions: Ints) -> tuple[Truth, Ints] | None:
    """The truth and the policy's `actions`, both extended to the sealed-off cells.

    None where there are no such cells, or the policy lacks an action for one.
    """
    whole = _whole_truth(policy.task)
    if whole is None:
        return None
    sealed, extended = ~reachable(whole.model)[:-2], np.empty(whole.model.states, int)
    extended[~sealed] = actions
    try:
        extended[sealed] = policy.decide(whole.observations[whole.seen[sealed]], whole.model.allowed[sealed])
    except Exception:  # A user's function may raise anything where play cannot go.
        return None
    return whole, extended


@functools.lru_cache(maxsize=2)
def _whole_truth(task: Task) -> Truth | None:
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
