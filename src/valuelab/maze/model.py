"""The model of a maze: every true state that play can reach, numbered breadth first from the starts."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.jit import compiled, hot_kernel
from valuelab.maze.dynamics import Dynamics, sideways
from valuelab.maze.layout import ACTIONS, GOAL, MOVES, WALL, Maze
from valuelab.mdp.grid import Grid
from valuelab.mdp.model import MAX_STATES, Model

_ENDS = -1


class MazeModel(NamedTuple):
    model: Model
    grid: Grid
    held: Ints  # [state]: the badges collected, as in `Dynamics`.

    @property
    def memory(self) -> Ints:
        return self.held


def build_model(maze: Maze) -> MazeModel | None:
    """The maze's model, or None where it has more than MAX_STATES states."""
    dynamics = Dynamics.of(maze)
    room = min(int(np.count_nonzero(maze.grid != WALL)) << maze.flags, MAX_STATES)
    found = _Found.with_room(room)
    target = np.empty((room, len(MOVES)), np.int32)
    states = _explore(dynamics, found, target)
    if states > room:
        return None

    cell, held, target = found.cell[:states].copy(), found.held[:states].copy(), target[:states]
    reward = np.empty(target.shape)
    _score(dynamics, cell, held, maze.grid.ravel() == GOAL, target, reward)

    slip = maze.rules.slip
    chances = [1 - slip, slip / 2, slip / 2] if slip else [1.0]
    directions = np.array([(a, sideways(a, 0), sideways(a, 1))[: len(chances)] for a in range(len(MOVES))])
    start = np.zeros(states)
    start[: len(dynamics.starts)] = 1 / len(dynamics.starts)
    model = Model(
        next_state=target.take(directions, axis=1),
        chance=np.tile(chances, (*target.shape, 1)),
        reward=reward.take(directions, axis=1),
        allowed=np.ones(target.shape, bool),
        start=start,
        max_steps=maze.rules.max_steps,
        has_goal=True,
    )
    return MazeModel(model, Grid(maze.grid, cell, np.array(MOVES), ACTIONS), held)


@compiled
class _Found(NamedTuple):
    """The states found so far, in a hash table whose buckets are linked lists."""

    cell: Ints
    held: Ints
    newest: Ints  # [bucket]: its latest state, or −1.
    older: Ints  # [state]: the one before it in its bucket, or −1.

    @classmethod
    def with_room(cls, room: int) -> "_Found":
        buckets = np.full(2 << room.bit_length(), -1, np.int32)
        return cls(np.empty(room, np.int64), np.empty(room, np.int64), buckets, np.empty(room, np.int32))

    def number(self, cell: int, held: int, count: int) -> int:
        """A state's number. A new one gets `count`, and is stored if there is room."""
        # Only the badges are scrambled, so that neighbouring cells stay neighbours in memory.
        bucket = (held % 2_147_483_647 * 2_654_435_761 // 256 + cell) & (len(self.newest) - 1)
        state = int(self.newest[bucket])
        while state >= 0:
            if self.held[state] == held and self.cell[state] == cell:
                return state
            state = self.older[state]
        if count < len(self.cell):
            self.cell[count], self.held[count] = cell, held
            self.older[count], self.newest[bucket] = self.newest[bucket], count
        return count


@hot_kernel
def _explore(dynamics: Dynamics, found: _Found, target: Ints) -> int:
    """Fill target[state, direction] and count the states, giving up at one more than there is room for."""
    count = len(dynamics.starts)
    if count > len(target):
        return count
    for start in range(count):
        found.number(dynamics.starts[start], 0, start)
    state = 0
    while state < count:
        for direction in range(target.shape[1]):
            cell, held, _, ends = dynamics.move(found.cell[state], found.held[state], direction)
            target[state, direction] = number = _ENDS if ends else found.number(cell, held, count)
            count += number == count
            if count > len(target):
                return count
        state += 1
    return count


@hot_kernel
def _score(dynamics: Dynamics, cell: Ints, held: Ints, is_goal: Bools, target: Ints, reward: Floats) -> None:
    """Fill in each move's reward, and send those that end the episode to `won` or `ended`."""
    for state in range(len(cell)):
        for direction in range(target.shape[1]):
            entered, _, reward[state, direction], ends = dynamics.move(cell[state], held[state], direction)
            if ends:
                target[state, direction] = len(cell) + (0 if is_goal[entered] else 1)
