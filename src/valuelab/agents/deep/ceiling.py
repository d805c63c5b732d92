"""A limit on bootstrapped values. Without one, a network's errors can feed on each other and grow."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class Ceiling(NamedTuple):
    """The most that any episode so far has gained, with no discount and none of its costs.

    An episode that has not terminated is taken to go on gaining like that for ever: gains / (1 − γᵗ).
    """

    value: Floats
    gamma: float
    gains: Floats  # In this episode.
    discount: Floats

    @classmethod
    def of(cls, is_on: bool, gamma: float) -> Self:
        return cls(np.array([0.0 if is_on else np.inf]), gamma, np.zeros(1), np.ones(1))

    def notice(self, step: Step) -> None:
        self.gains[0] += max(step.reward, 0.0)
        self.discount[0] *= self.gamma
        most = self.gains[0]
        if step.truncated and not step.terminated and most > 0:
            most = most / (1 - self.discount[0]) if self.discount[0] < 1 else np.inf
        self.value[0] = max(self.value[0], most)
        if step.terminated or step.truncated:
            self.gains[0], self.discount[0] = 0.0, 1.0
