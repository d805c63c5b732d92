"""The optimum of one maze at one γ, arranged by cell so that it can be drawn."""

import math
from collections.abc import Callable

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import ACTIONS, BADGE, GOAL, HELL, WALL, Maze
from valuelab.maze.model import MazeModel, build_model
from valuelab.mdp.kernels.bellman import InfiniteValue, bellman_of, expectation
from valuelab.mdp.planner import Planner

Chooser = Callable[[int, int], int]  # From a cell and the badges held to an action, or −1 for none.


class Optimum:
    """It plans directly: `solve` also finds the best plain return, which is too slow for a stroke.

    `before` is the optimum before an edit. Most of its values still hold, so planning starts from them.
    """

    def __init__(self, maze: Maze, gamma: float, before: "Optimum | None" = None) -> None:
        self.maze, self.gamma, self.dynamics = maze, gamma, Dynamics.of(maze)
        self.cells = np.arange(maze.grid.size)
        self.is_open = ~np.isin(maze.grid.ravel(), (WALL, HELL, GOAL))
        built = build_model(maze)
        assert built, "The studio's limits are far below the model's."
        model, grid, held = built
        self.states = model.states
        self._is_winnable = len(self.dynamics.starts) == 1 and bool((model.next_state == model.won).any())
        self._state_at = np.full((1 << maze.flags, len(self.cells)), -1, np.int32)
        self._state_at[held, grid.cell] = np.arange(model.states)

        # The last row is that of state −1, which play cannot reach.
        self._action_values = np.full((model.states + 1, len(ACTIONS)), np.nan)
        self._policy = np.full(model.states + 1, -1, np.int8)
        self.value, self.note = math.nan, None
        try:
            guess = before._values_for(built) if before and before._is_near(self) else None
            planner = Planner(bellman_of(model, gamma), guess)
            planner.optimise()
        except InfiniteValue as reason:
            self.note = str(reason)
        else:
            self._action_values[:-1], self._policy[:-1] = planner.action_values(), planner.policy
            self.value = float(expectation(model.start, planner.values[: model.states]))

        self.route, helds = self.walk(lambda cell, held: int(self._policy[self._state_at[held, cell]]))
        self._held_by_route = _held_by_detour(built, self._state_at[helds, self.route])

    @property
    def bytes(self) -> int:
        return self._state_at.nbytes + self._action_values.nbytes

    def is_of(self, maze: Maze, gamma: float) -> bool:
        return (self.maze, self.maze.name, self.gamma) == (maze, maze.name, gamma)

    def layer(self, held: int | None) -> Ints:
        """[cell]: the badges held there. None gives those of the best route, or of a detour from it."""
        if held is None:
            return self._held_by_route
        return held % len(self._state_at) | self.dynamics.badge_bit

    def at(self, layer: Ints) -> tuple[Floats, Ints]:
        """Each cell's optimal action values and action: NaN and −1 where play cannot lead."""
        states = self._state_at[layer, self.cells]
        return self._action_values[states], self._policy[states].astype(int)

    def walk(self, choose: Chooser) -> tuple[list[int], list[int]]:
        """The cells and badges of a walk from the first start, with no slips, until it ends or repeats."""
        states, is_over = {(int(self.dynamics.starts[0]), 0): None}, False
        while not is_over and (action := choose(*(state := next(reversed(states))))) >= 0:
            cell, held, _, is_over = self.dynamics.move(*state, action)
            if (cell, held) in states:
                break
            states[int(cell), int(held)] = None
        return [cell for cell, _ in states], [held for _, held in states]

    def _is_near(self, other: "Optimum") -> bool:
        """Whether our values are a good guess at the other's. Values that a lost goal leaves fall slowly."""
        return (
            self.gamma == other.gamma < 1
            and (self.maze.shape, self.maze.rules) == (other.maze.shape, other.maze.rules)
            and all(np.array_equal(self.maze.cells(kind), other.maze.cells(kind)) for kind in (BADGE, GOAL))
            and self._is_winnable
            and other._is_winnable
        )

    def _values_for(self, built: MazeModel) -> Floats:
        """For another maze's states. A new one gets the lowest, since values rise sooner than they fall."""
        states = self._state_at[built.held, built.grid.cell]
        values = self._action_values[states, self._policy[states]]
        return np.where(states < 0, np.nanmin(self._action_values), values)


def _held_by_detour(built: MazeModel, on_route: Ints) -> Ints:
    """[cell]: the badges held on first coming there, along the route or by the shortest detour from it.

    This picks the states of `policy_map.shown_states`. Moves in a maze never depend on the badges, so it
    need search only from one state a cell.
    """
    model, grid, held = built
    first = np.full(grid.letters.size, -1)
    queue = [*on_route[on_route >= 0].tolist(), *np.flatnonzero(model.start).tolist()]
    for state in queue:
        if state < model.states and first[grid.cell[state]] < 0:
            first[grid.cell[state]] = state
            queue += model.next_state[state][model.chance[state] > 0].tolist()
    return np.where(first < 0, 0, held[first])
