"""Adam (Kingma and Ba, 2015), with PyTorch's constants."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats
from valuelab.jit import compiled, inline, reordered
from valuelab.linking import compiled_once
from valuelab.nn.matrices import aligned_zeros
from valuelab.nn.network import Network

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_single = np.float32  # A Python float would turn a whole expression into float64.


@inline
def _flushed(number: np.float32) -> np.float32:
    """A dead unit's moments decay for ever, and arithmetic on denormal numbers is many times slower."""
    return _single(0) if abs(number) < _single(1e-30) else number


@compiled
class Adam(NamedTuple):
    mean: Floats
    square: Floats
    corrections: Floats  # 1 − β₁ᵗ and 1 − β₂ᵗ
    max_norm: float  # A longer gradient is scaled down to this; 0 leaves it alone.

    @classmethod
    def of(cls, network: Network, max_norm: float) -> Self:
        size = len(network.gradient)
        return cls(aligned_zeros(size), aligned_zeros(size), np.zeros(2), max_norm)

    @compiled_once
    def step(self, network: Network, learning_rate: float) -> None:
        self.corrections[0] += (1 - _BETA1) * (1 - self.corrections[0])
        self.corrections[1] += (1 - _BETA2) * (1 - self.corrections[1])
        step = _single(learning_rate / self.corrections[0])
        unbias = _single(1 / math.sqrt(self.corrections[1]))
        clip = _single(self._clip_factor(network.gradient))
        for at in range(len(network.gradient)):
            gradient = network.gradient[at] * clip
            mean = _flushed(_single(_BETA1) * self.mean[at] + _single(1 - _BETA1) * gradient)
            square = _flushed(_single(_BETA2) * self.square[at] + _single(1 - _BETA2) * gradient * gradient)
            self.mean[at], self.square[at] = mean, square
            network.parameters[at] -= step * mean / (np.sqrt(square) * unbias + _single(_EPSILON))
        network.version[0] += 1

    def _clip_factor(self, gradient: Floats) -> float:
        if self.max_norm == 0:
            return 1.0
        return min(1.0, self.max_norm / (math.sqrt(_sum_of_squares(gradient)) + 1e-6))


@reordered
def _sum_of_squares(numbers: Floats) -> float:
    total = _single(0)
    for at in range(len(numbers)):
        total += numbers[at] * numbers[at]
    return float(total)
