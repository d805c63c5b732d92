"""The optimum of a model on a grid, looked up by cell, and quick to find again after an edit."""

import math

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.mdp.kernels.bellman import InfiniteValue, bellman_of, expectation
from valuelab.mdp.model import Grid, Model
from valuelab.mdp.planner import Planner
from valuelab.mdp.policy_map import likeliest_route, shown_states


class GridSolution:
    """Unlike `solve`, it leaves out the best plain return, which takes the longest to find."""

    def __init__(
        self, model: Model, grid: Grid, memory: Ints, gamma: float, before: "GridSolution | None" = None
    ) -> None:
        """`memory[state]` is a small whole number that tells apart the states of one cell.

        Planning starts from the values of `before`: the same grid and rewards, before a small edit.
        """
        self.model, self.grid, self.memory, self.gamma = model, grid, memory, gamma
        # The last row of each table stands for a state that play cannot reach.
        self._state_at = np.full((memory.max() + 2, grid.letters.size), -1, np.int32)
        self._state_at[memory, grid.cell] = np.arange(model.states)
        self._action_values = np.full((model.states + 1, model.actions), np.nan)
        self._policy = np.full(model.states + 1, -1)

        # A warm start converges slowly where an edit has cut the goal off, which several starts may hide.
        self._can_win = np.count_nonzero(model.start) == 1 and bool((model.next_state == model.won).any())
        guess = None
        if before and before.gamma == gamma < 1 and before._can_win and self._can_win:
            guess = before._values_at(grid.cell, memory)
        self.value, self.note = math.nan, None
        try:
            planner = Planner(bellman_of(model, gamma), guess)
            planner.optimise()
        except InfiniteValue as reason:
            self.note = str(reason)
        else:
            self._action_values[:-1], self._policy[:-1] = planner.action_values(), planner.policy
            self.value = float(expectation(model.start, planner.values[: model.states]))

        on_route, self.route = likeliest_route(model, grid, self._policy.item)
        shown = shown_states(model, grid, on_route).ravel()
        self.shown_memory = np.where(shown < 0, 0, memory[shown])  # [cell], as in a policy map.

    @property
    def bytes(self) -> int:
        arrays = [value for part in (self, self.model) for value in vars(part).values()]
        return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))

    def at(self, memories: Ints) -> tuple[Floats, Ints]:
        """Each cell's action values and best action, with `memories[cell]`: NaN and −1 if out of reach."""
        states = self._states(np.arange(len(memories)), memories)
        return self._action_values[states], self._policy[states]

    def _states(self, cells: Ints, memories: Ints) -> Ints:
        return self._state_at[np.minimum(memories, len(self._state_at) - 1), cells]

    def _values_at(self, cells: Ints, memories: Ints) -> Floats:
        """A state that is new gets the lowest value, since values rise sooner than they fall."""
        states = self._states(cells, memories)
        values = self._action_values[states, self._policy[states]]
        return np.where(states < 0, np.nanmin(self._action_values), values)
