"""The factor between an environment's rewards and those that the network learns."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.steps import Step
from valuelab.jit import compiled

_VALUE_SIZE = 5.0  # About how large the network's outputs should grow.
_LONGEST_HORIZON = 100


@compiled
class RewardScale(NamedTuple):
    """Fixed, or else estimated from the rewards so far, so that their unit makes no difference.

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

    def notice(self, step: Step) -> None:
        if self.is_fixed:
            return
        self.largest[0] = max(self.largest[0], abs(step.reward))
        if not step.terminated:
            self.least[0] = min(self.least[0], abs(step.reward))
        steady = self.least[0] * self.horizon if self.least[0] < np.inf else 0.0
        if self.largest[0] > 0:
            self.factor[0] = _VALUE_SIZE / max(self.largest[0], steady)
