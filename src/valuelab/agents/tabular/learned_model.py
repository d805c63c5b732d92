"""A model learned from sampled steps: what has followed each action, and how often."""

from typing import Any, NamedTuple, Self

import numpy as np

from valuelab.agents.greedy import best_value, is_allowed
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.agents.update import Equation, Update
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Step
from valuelab.jit import compiled, index, rarely
from valuelab.settings import setting
from valuelab.state import Filling, Unsaved, in_range

NONE = -1  # Ends a list; as a next row, it ends the episode.
_MAX_OUTCOMES = 2**22


@compiled
class LearnedModel(NamedTuple):
    """Each distinct outcome is on two linked lists: its action's, and that of the row it leads to."""

    allowed: Bools  # [row, action]
    first_from: Ints  # [row, action]
    first_into: Ints  # [row]
    row: Filling[Ints]  # [outcome], as are the rest.
    action: Filling[Ints]
    next_row: Filling[Ints]
    times: Filling[Ints]
    mean_reward: Filling[Floats]
    next_from: Filling[Ints]
    next_into: Filling[Ints]
    outcomes: Ints
    best: Unsaved[Floats]  # [row]: max Q(row, ·), or NaN where that has yet to be worked out.

    @classmethod
    def of(cls, rows: int, actions: int) -> Self:
        capacity = min(rows * actions * (rows + 1), _MAX_OUTCOMES)
        lists = np.full((rows, actions), NONE), np.full(rows, NONE)
        row, action, next_row, next_from, next_into = np.zeros((5, capacity), np.int32)
        counts = np.zeros(capacity, int), np.zeros(capacity)
        allowed, outcomes, best = np.ones((rows, actions), bool), np.zeros(1, int), np.full(rows, np.nan)
        return cls(allowed, *lists, row, action, next_row, *counts, next_from, next_into, outcomes, best)

    def record(self, step: Step) -> None:
        """Once the model is full, outcomes that are new to it are left out."""
        row, action, next_row = step.state.row, step.action, NONE if step.terminated else step.next.row
        outcome = self.first_from[row, action]
        while outcome != NONE and self.next_row[outcome] != next_row:
            outcome = self.next_from[outcome]
        if outcome == NONE:
            if self.outcomes[0] == len(self.row):
                return
            outcome = self._add(row, action, next_row)
        self.times[outcome] += 1
        self.mean_reward[outcome] += (step.reward - self.mean_reward[outcome]) / self.times[outcome]
        if not step.terminated:
            for choice in range(self.allowed.shape[1]):
                self.allowed[next_row, choice] = is_allowed(step.next.allowed, choice)
            self.best[next_row] = np.nan

    def update(self, table: Table, gamma: float, row: int, action: int) -> Update:
        """Move a value towards its target."""
        update = table.move_towards(row, action, self.target(table.q, gamma, row, action))
        self.best[row] = best_value(table.q[row], self.allowed[row])
        return update

    def target(self, q: Floats, gamma: float, row: int, action: int) -> float:
        """Σ p(s′ | s, a) [r + γ max Q(s′, ·)], with each probability as it has been observed."""
        total, times, outcome = 0.0, 0, self.first_from[row, action]
        while outcome != NONE:
            at = index(outcome)
            future = 0.0 if self.next_row[at] == NONE else self.value(q, index(self.next_row[at]))
            times += self.times[at]
            total += self.times[at] / times * (self.mean_reward[at] + gamma * future - total)
            outcome = self.next_from[at]
        return total if times else q[row, action]

    def value(self, q: Floats, row: int) -> float:
        """max Q(row, ·). It is read many times for each time that it changes."""
        if rarely(np.isnan(self.best[row])):
            self.best[row] = best_value(q[row], self.allowed[row])
        return self.best[row]

    def size(self) -> int:
        return int(self.outcomes[0])

    def is_sound(self, rows: int, actions: int) -> bool:
        """Each link leads to an earlier outcome. Those that end the episode are on no list into a row."""
        count = self.size()
        if not 0 <= count <= min(map(len, (self.next_row, self.next_from, self.next_into))):
            return False
        earlier, goes_on = np.arange(count), self.next_row[:count] != NONE
        next_into = self.next_into[:count][goes_on]
        into = np.concatenate([self.first_into, next_into])
        return (
            in_range(self.row, rows)
            and in_range(self.action, actions)
            and in_range(self.next_row, rows, least=NONE)
            and in_range(self.first_from, count, least=NONE)
            and in_range(self.first_into, count, least=NONE)
            and in_range(self.next_from[:count], earlier, least=NONE)
            and in_range(next_into, earlier[goes_on], least=NONE)
            and bool(goes_on[into[into != NONE]].all())
        )

    def _add(self, row: int, action: int, next_row: int) -> int:
        outcome = self.outcomes[0]
        self.outcomes[0] += 1
        self.row[outcome], self.action[outcome], self.next_row[outcome] = row, action, next_row
        self.next_from[outcome], self.first_from[row, action] = self.first_from[row, action], outcome
        if next_row != NONE:
            self.next_into[outcome], self.first_into[next_row] = self.first_into[next_row], outcome
        return outcome


class ModelBasedAgent(TabularAgent):
    """Its model does the averaging, so its α has no need to fall."""

    equation = Equation(remark="The target averages all that has followed this action so far.")

    planning_steps: int = setting(5, "Updates from the learned model for each real step.", low=0, high=10_000)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        super().setup(spaces, rows, rng)
        self.model = LearnedModel.of(rows, spaces.actions)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        return super().defaults(spaces, rows) | {"patience": 0.0}
