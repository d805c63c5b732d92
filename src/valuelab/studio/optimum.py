"""The truth about one maze at one γ, arranged by cell so that it can be drawn."""

import math
from collections.abc import Callable

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.maze.dynamics import Dynamics
from valuelab.maze.layout import ACTIONS, GOAL, HELL, WALL, Maze
from valuelab.maze.model import build_model
from valuelab.mdp.kernels.bellman import InfiniteValue, bellman_of, expectation
from valuelab.mdp.planner import Planner
from valuelab.mdp.policy_map import shown_states

Chooser = Callable[[int, int], int]  # From a cell and the badges held to an action, or −1 for none.


class Optimum:
    """It plans directly: `solve` also finds the best plain return, which is too slow for a stroke."""

    def __init__(self, maze: Maze, gamma: float) -> None:
        self.maze, self.gamma, self.dynamics = maze, gamma, Dynamics.of(maze)
        self.cells = np.arange(maze.grid.size)
        self.is_open = ~np.isin(maze.grid.ravel(), (WALL, HELL, GOAL))
        built = build_model(maze)
        assert built, "The studio's limits are far below the model's."
        model, grid, held = built
        self.states = model.states
        self._state_at = np.full((1 << maze.flags, len(self.cells)), -1, np.int32)
        self._state_at[held, grid.cell] = np.arange(model.states)

        # The last row is that of state −1, which play cannot reach.
        self._action_values = np.full((model.states + 1, len(ACTIONS)), np.nan)
        self._policy = np.full(model.states + 1, -1, np.int8)
        self.value, self.note = math.nan, None
        try:
            planner = Planner(bellman_of(model, gamma))
            planner.optimise()
        except InfiniteValue as reason:
            self.note = str(reason)
        else:
            self._action_values[:-1], self._policy[:-1] = planner.action_values(), planner.policy
            self.value = float(expectation(model.start, planner.values[: model.states]))

        self.route, helds = self.walk(lambda cell, held: int(self._policy[self._state_at[held, cell]]))
        on_route = self._state_at[helds, self.route]
        self._held_by_route: Ints = held[shown_states(model, grid, on_route[on_route >= 0]).ravel()]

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
