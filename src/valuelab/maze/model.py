"""The model of a maze."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Ints
from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import ACTIONS, MOVES, Maze
from valuelab.mdp.enumeration import enumerate_model
from valuelab.mdp.model import MAX_STATES, Grid, Model, Stages


class MazeModel(NamedTuple):
    model: Model
    grid: Grid
    memory: Ints  # [state], as in `Dynamics`.


def build_model(maze: Maze) -> MazeModel | None:
    """The maze's model, or None where it has more than MAX_STATES states."""
    dynamics = Dynamics.of(maze)
    starts = np.c_[dynamics.starts, 0 * dynamics.starts]
    room = min(int(np.count_nonzero(~maze.where("blocks"))) * dynamics.period << maze.flags, MAX_STATES)
    shape = room, len(ACTIONS), 3 if dynamics.slip else 1
    if not (built := enumerate_model(dynamics, starts, 1 / len(starts), shape, maze.rules.max_steps)):
        return None
    cell, memory = built[1].T.copy()
    stages = None
    if maze.has_key or maze.has_obstacles:
        has_key = memory & dynamics.key_bit > 0 if maze.has_key else None
        phase: Ints = dynamics.phase(memory)  # type: ignore[assignment]  # NumPy takes all at once.
        stages = Stages(has_key, phase, maze.rules.patrols.timetable(maze.shape[1]))
    return MazeModel(built[0], Grid(maze.grid, cell, np.array(MOVES), ACTIONS, stages), memory)
