"""A maze's sealed-off cells. They count for nothing in a grade, but a policy's picture shows them too."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.maze_task import MazeTask
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.maze.layout import FLOOR, START, Maze
from valuelab.mdp.grader import grader_of
from valuelab.mdp.model import Model
from valuelab.policies.policy import Policy


class Marking(NamedTuple):
    """What a policy's marks are worked out from."""

    truth: Truth
    actions: Ints  # [state]
    optimal: Floats | None  # [state, action]; None where there is no finite optimum.


def with_sealed_cells(marking: Marking, policy: Policy, gamma: float) -> Marking:
    """Extended to the sealed-off cells, unless there are none or the policy lacks an action for one."""
    if (extension := _extension(policy.task)) is None:
        return marking
    whole, sealed, sealed_model = extension
    actions = np.empty(whole.model.states, int)
    actions[~sealed] = marking.actions
    try:
        actions[sealed] = policy.decide(whole.observations[whole.seen[sealed]], whole.model.allowed[sealed])
    except Exception:  # A user's function may raise anything where play cannot go.
        return marking
    solution = grader_of(sealed_model, gamma).solution
    if marking.optimal is None or solution is None:
        return Marking(whole, actions, None)
    optimal = np.empty(whole.model.allowed.shape)
    optimal[~sealed], optimal[sealed] = marking.optimal, solution.action_values
    return Marking(whole, actions, optimal)


def _closed_part(model: Model, kept: Bools) -> Model:
    """The model of some states that lead to no others, which spares solving the rest again."""
    count = int(kept.sum())
    renumbered = np.append(np.cumsum(kept) - 1, [count, count + 1])
    outcomes = renumbered[model.next_state[kept]], model.chance[kept], model.reward[kept]
    return Model(*outcomes, model.allowed[kept], np.eye(1, count)[0], max_steps=1, has_goal=True)


@functools.lru_cache(maxsize=2)
def _extension(task: Task) -> tuple[Truth, Bools, Model] | None:
    """The truth with states added for the floor that no play reaches, which those are, and their own model.

    None where there is no such floor. The others keep their order, since these never lead to them.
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
    is_added = ~np.isin(whole.grid.cell, task.truth.grid.cell)
    whole = dataclasses.replace(
        whole,
        model=dataclasses.replace(whole.model, start=start / start.sum()),
        grid=dataclasses.replace(whole.grid, letters=maze.grid),
    )
    return whole, is_added, _closed_part(whole.model, is_added)
