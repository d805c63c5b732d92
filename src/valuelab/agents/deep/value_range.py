"""Keeping a network's values in a range that it learns well: scaled rewards, and a cap on targets."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.steps import Step
from valuelab.jit import compiled

_VALUE_SIZE = 5.0  # About how large the network's outputs should grow.
_LONGEST_HORIZON = 100


@compiled
class RewardScale(NamedTuple):
    """A factor on rewards: fixed, or estimated from those so far, so that their unit makes no difference.

    Values are taken to be as large as the largest reward, or as the least that a step pays or costs,
    summed over the horizon.
    """

    factor: Floats
    is_fixed: bool
    horizon: float
    largest: Floats
    least: Floats  # Of the steps that did not end an episode.

    @classmethod
    def of(cls, fixed: float | None, gamma: float) -> Self:
        horizon = 1 / max(1 - gamma, 1 / _LONGEST_HORIZON)
        return cls(np.array([fixed or 1.0]), fixed is not None, horizon, np.zeros(1), np.array([np.inf]))

    def record(self, step: Step) -> None:
        if self.is_fixed:
            return
        self.largest[0] = max(self.largest[0], abs(step.reward))
        if not step.terminated:
            self.least[0] = min(self.least[0], abs(step.reward))
        steady = self.least[0] * self.horizon if self.least[0] < np.inf else 0.0
        if self.largest[0] > 0:
            self.factor[0] = _VALUE_SIZE / max(self.largest[0], steady)


@compiled
class ValueCap(NamedTuple):
    """The most that any episode so far has gained, with no discount and none of its costs.

    Without this limit on bootstrapped values, a network's errors can feed on each other and grow.
    An episode that has not terminated is taken to go on gaining like that for ever: gains / (1 − γᵗ).
    """

    value: Floats
    gamma: float
    gains: Floats  # In this episode.
    discount: Floats

    @classmethod
    def of(cls, is_on: bool, gamma: float) -> Self:
        return cls(np.array([0.0 if is_on else np.inf]), gamma, np.zeros(1), np.ones(1))

    def record(self, step: Step) -> None:
        self.gains[0] += max(step.reward, 0.0)
        self.discount[0] *= self.gamma
        most = self.gains[0]
        if step.truncated and not step.terminated and most > 0:
            most = most / (1 - self.discount[0]) if self.discount[0] < 1 else np.inf
        self.value[0] = max(self.value[0], most)
        if step.terminated or step.truncated:
            self.gains[0], self.discount[0] = 0.0, 1.0
