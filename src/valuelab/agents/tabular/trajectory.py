"""The latest steps of an episode, which wait for their returns."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.steps import Step
from valuelab.jit import compiled, index
from valuelab.state import PerEpisode, in_range


@compiled
class Trajectory(NamedTuple):
    """A queue of (row, action, reward), in a ring."""

    rows: PerEpisode[Ints]
    actions: PerEpisode[Ints]
    rewards: PerEpisode[Floats]
    oldest: PerEpisode[Ints]
    length: PerEpisode[Ints]

    @classmethod
    def of(cls, capacity: int) -> Self:
        ring = 1 << (capacity - 1).bit_length()  # A power of two wraps without dividing.
        return cls(
            np.zeros(ring, int), np.zeros(ring, int), np.zeros(ring), np.zeros(1, int), np.zeros(1, int)
        )

    def add(self, step: Step) -> None:
        at = self._place(self.length[0])
        self.rows[at], self.actions[at], self.rewards[at] = step.state.row, step.action, step.reward
        self.length[0] += 1

    def pop_oldest(self) -> tuple[int, int]:
        at = self._place(0)
        self.oldest[0] = self._place(1)
        self.length[0] -= 1
        return index(self.rows[at]), index(self.actions[at])

    def pop_newest(self) -> tuple[int, int, float]:
        self.length[0] -= 1
        at = self._place(self.length[0])
        return index(self.rows[at]), index(self.actions[at]), self.rewards[at]

    def discounted_return(self, gamma: float, future: float) -> float:
        """r₁ + γ r₂ + … + γⁿ future, from the oldest step."""
        for position in range(self.length[0] - 1, -1, -1):
            future = self.rewards[self._place(position)] + gamma * future
        return future

    def is_sound(self, rows: int, actions: int) -> bool:
        fits = in_range(self.length, len(self.rows) + 1)
        return fits and in_range(self.rows, rows) and in_range(self.actions, actions)

    def _place(self, position: int) -> int:
        return index((self.oldest[0] + position) & (len(self.rows) - 1))
