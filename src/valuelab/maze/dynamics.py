"""What a move does. The Gymnasium environments, the model and the training loop all step through here.

The true state is (cell, memory). The cell is row × cols + col. Outside this package the memory is only
passed along. From the highest bit down it holds: whether an enemy has caught the agent, the patrols' phase,
a flag for each collectable in reading order and, if the maze has a key, a flag for that.
"""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.jit import compiled, index, inline
from valuelab.maze.cells import CELLS
from valuelab.maze.layout import MAX_BADGES, MOVES, START, Maze
from valuelab.mdp.enumeration import State, Transition

CAUGHT = 1 << MAX_BADGES


@inline
def _sideways(action: int, side: int) -> int:
    """One of the two directions at right angles to an action; `side` is 0 or 1."""
    return (2 if action < 2 else 0) + side


@compiled
class Dynamics(NamedTuple):
    neighbour: Ints  # [4 × cell + direction]: where a move ends.
    reward: Floats  # The same: what a move pays, unless it ends on a prize already taken.
    badge_bit: Ints  # [cell]: the bit that marks this cell's prize as taken, or 0.
    ends: Bools  # [cell]
    is_goal: Bools  # [cell]
    starts: Ints
    step_reward: float
    slip: float
    cols: int
    flags: int
    key_bit: int  # 0 if there is no key.
    has_obstacles: tuple[
        bool, ...
    ]  # Empty for no. Known when compiling, so other mazes pay nothing for them.
    is_door: Bools  # [cell]
    enemies: Ints  # [phase × patrols + enemy]: its cell.
    patrols: int
    period: int
    caught_reward: float

    @classmethod
    def of(cls, maze: Maze) -> Self:
        rules, letters = maze.rules, maze.grid.ravel()
        prize = np.zeros(letters.size)
        for kind in CELLS:
            if kind.reward is not None:
                prize[letters == kind.code] = getattr(rules, kind.rule)
        badge_bit = np.zeros(letters.size, np.int64)
        badge_bit[maze.collectables] = 1 << np.arange(maze.has_key, maze.flags)[::-1]
        badge_bit[maze.where("unlocks")] = key_bit = int(maze.has_key)
        ends, is_goal = maze.where("loses", "wins"), maze.where("wins")
        neighbour = _neighbours(maze)
        has_moved = neighbour != np.arange(letters.size).repeat(4)
        return cls(
            neighbour, rules.step_reward + prize[neighbour] * has_moved, badge_bit, ends, is_goal,
            maze.cells(START), rules.step_reward, rules.slip, maze.shape[1], maze.flags,
            key_bit, (True,) * maze.has_obstacles, maze.where("locked"),
            rules.patrols.timetable(maze.shape[1]).ravel(), len(rules.patrols), rules.patrols.period,
            rules.step_reward + rules.hell_reward,
        )  # fmt: skip

    def start_cell(self, draw: float) -> int:
        """The cell in which an episode begins, given a uniform draw from [0, 1)."""
        return self.starts[int(draw * len(self.starts))]

    def direction(self, action: int, draw: float) -> int:
        """The way that an action really goes, given a uniform draw from [0, 1)."""
        return _sideways(action, int(draw < self.slip / 2)) if draw < self.slip else action

    def move(self, cell: int, memory: int, direction: int) -> tuple[int, int, float, bool]:
        """The next cell, the memory then, the reward, and whether the episode ends."""
        way = 4 * cell + direction
        target, reward = index(self.neighbour[way]), self.reward[way]
        if len(self.has_obstacles):
            if self.is_door[target] and not memory & self.key_bit:
                target, reward = cell, self.step_reward
            phase = self.phase(memory)
            next_phase = phase + 1 if phase + 1 < self.period else 0
            memory += (next_phase - phase) << self.flags
            for enemy in range(self.patrols):
                was = self.enemies[phase * self.patrols + enemy]
                now = self.enemies[next_phase * self.patrols + enemy]
                if now == target or (now == cell and was == target):
                    return target, memory | CAUGHT, self.caught_reward, True
        bit = self.badge_bit[target]
        return target, memory | bit, self.step_reward if memory & bit else reward, self.ends[target]

    def phase(self, memory: int) -> int:
        return (memory & (CAUGHT - 1)) >> self.flags

    def has_won(self, cell: int, memory: int) -> bool:
        """To be caught on a goal is no success."""
        return self.is_goal[cell] & (memory < CAUGHT)

    def outcomes(self, state: State, action: int) -> tuple[Transition, ...]:
        """For the model: the intended move, and then a slip to each side."""
        return (
            self._outcome(state, action, 1 - self.slip),
            self._outcome(state, _sideways(action, 0), self.slip / 2),
            self._outcome(state, _sideways(action, 1), self.slip / 2),
        )

    def _outcome(self, state: State, direction: int, probability: float) -> Transition:
        cell, memory, reward, ends = self.move(state[0], state[1], direction)
        return Transition(probability, (cell, memory), reward, ends, self.has_won(cell, memory))

    def show(self, cell: int, memory: int, out: Ints | Floats) -> None:
        """Write an observation: row, col and, where `out` has room, each flag and the patrols' phase."""
        out[0], out[1] = cell // self.cols, cell % self.cols
        for flag in range(min(len(out) - 2, self.flags)):
            out[2 + flag] = memory >> (self.flags - 1 - flag) & 1
        if len(self.has_obstacles) and len(out) > 2 + self.flags:
            out[2 + self.flags] = self.phase(memory)


def observations_of(dynamics: Dynamics, cells: Ints, memories: Ints, width: int) -> Floats:
    """[state, number]: what an agent sees in many states."""
    observations = np.empty((len(cells), width))
    dynamics.show(cells, memories, observations.T)  # type: ignore[arg-type]  # NumPy shows all at once.
    return observations


def memories_with(dynamics: Dynamics, collected: int) -> Ints:
    """[cell]: the memory of an agent there. `collected` has a bit for each collectable, the first highest."""
    return collected % (1 << dynamics.flags) | dynamics.badge_bit


def collected_in(dynamics: Dynamics, memories: Ints) -> Ints:
    """Undo `memories_with`."""
    return memories % (1 << dynamics.flags)


def _neighbours(maze: Maze) -> Ints:
    rows, cols = maze.shape
    cells = np.arange(rows * cols, dtype=np.int64).reshape(rows, cols)
    walls = np.pad(maze.where("blocks").reshape(rows, cols), 1, constant_values=True)
    blocked = [walls[1 + down : 1 + down + rows, 1 + right : 1 + right + cols] for down, right in MOVES]
    targets = [
        cells + ~wall * (down * cols + right) for wall, (down, right) in zip(blocked, MOVES, strict=True)
    ]
    return np.stack(targets, axis=-1).ravel()
