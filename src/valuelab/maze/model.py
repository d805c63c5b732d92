"""The model of a maze."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Ints
from valuelab.jit import compiled
from valuelab.maze.dynamics import Dynamics, sideways
from valuelab.maze.layout import ACTIONS, MOVES, Maze
from valuelab.mdp.enumeration import State, Transition, enumerate_model
from valuelab.mdp.model import MAX_STATES, Grid, Model


class MazeModel(NamedTuple):
    model: Model
    grid: Grid
    memory: Ints  # [state], as in `Dynamics`.


def build_model(maze: Maze) -> MazeModel | None:
    """The maze's model, or None where it has more than MAX_STATES states."""
    dynamics = Dynamics.of(maze)
    starts = np.c_[dynamics.starts, 0 * dynamics.starts]
    room = min(int(np.count_nonzero(~maze.where("blocks"))) << maze.flags, MAX_STATES)
    shape = room, len(ACTIONS), 3 if dynamics.slip else 1
    world = _MazeWorld(dynamics, maze.where("wins"))
    if not (built := enumerate_model(world, starts, 1 / len(starts), shape, maze.rules.max_steps)):
        return None
    cell, memory = built[1].T.copy()
    return MazeModel(built[0], Grid(maze.grid, cell, np.array(MOVES), ACTIONS), memory)


@compiled
class _MazeWorld(NamedTuple):
    dynamics: Dynamics
    is_goal: Bools

    def outcomes(self, state: State, action: int) -> tuple[Transition, ...]:
        slip = self.dynamics.slip
        return (
            self._going(state, action, 1 - slip),
            self._going(state, sideways(action, 0), slip / 2),
            self._going(state, sideways(action, 1), slip / 2),
        )

    def _going(self, state: State, direction: int, probability: float) -> Transition:
        cell, memory, reward, ends = self.dynamics.move(state[0], state[1], direction)
        return Transition(probability, (cell, memory), reward, ends, self.is_goal[cell])
