"""Which stored transitions make up a batch, and how much each one weighs in the loss."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import compiled, index

_LEAST_ERROR = 1e-3  # So that a transition that is predicted perfectly is still drawn now and then.
_single = np.float32  # Its powers cost half as much.


@compiled
class Uniform(NamedTuple):
    """Draws every stored transition equally often."""

    rng: np.random.Generator

    def draw(self, size: int, progress: float, slots: Ints, weights: Floats) -> None:
        for sample in range(len(slots)):
            slots[sample], weights[sample] = int(self.rng.random() * size), 1.0

    def welcome(self, slot: int) -> None:
        pass

    def revise(self, slots: Ints, errors: Floats) -> None:
        pass


@compiled
class Prioritised(NamedTuple):
    """Prioritised replay (Schaul et al., 2016): P(i) ∝ |δᵢ|^α, with weight P(i)^−β; β rises to 1.

    A whole batch moves through the tree a level at a time, so that its look-ups overlap.
    """

    rng: np.random.Generator
    alpha: float
    first_beta: float
    depth: int
    sums: Floats  # A sum tree: node n holds the sum of 2n and 2n + 1, and slot i is node 2^depth + i.
    highest: Floats  # The highest priority so far, which a new transition gets.

    @classmethod
    def of(cls, capacity: int, alpha: float, first_beta: float, rng: np.random.Generator) -> Self:
        depth = (capacity - 1).bit_length()
        return cls(rng, alpha, first_beta, depth, np.zeros(2 << depth), np.ones(1))

    def draw(self, size: int, progress: float, slots: Ints, weights: Floats) -> None:
        nodes, remaining = slots, weights
        for sample in range(len(slots)):  # One from each equal stretch of the total.
            nodes[sample], remaining[sample] = 1, (sample + self.rng.random()) * self.sums[1] / len(slots)
        for _ in range(self.depth):
            for sample in range(len(slots)):
                left = self.sums[index(2 * nodes[sample])]
                # 0 or 1. A comparison would become a branch, mispredicted half the time.
                goes_right = 0.5 + math.copysign(0.5, remaining[sample] - left)
                nodes[sample] = 2 * nodes[sample] + int(goes_right)
                remaining[sample] -= left * goes_right
        first_leaf, lowest = 1 << self.depth, np.inf
        for sample in range(len(slots)):
            slots[sample] = min(nodes[sample] - first_leaf, size - 1)  # Rounding may pass the last slot.
            weights[sample] = self.sums[first_leaf + slots[sample]]
            lowest = min(lowest, weights[sample])
        beta = _single(self.first_beta + (1 - self.first_beta) * progress)
        for sample in range(len(slots)):
            weights[sample] = _single(lowest / weights[sample]) ** beta

    def welcome(self, slot: int) -> None:
        leaf = (1 << self.depth) + slot
        self.sums[leaf] = self.highest[0]
        for level in range(1, self.depth + 1):
            self._add_up(leaf >> level)

    def revise(self, slots: Ints, errors: Floats) -> None:
        first_leaf = 1 << self.depth
        for sample in range(len(slots)):
            priority = _single(abs(errors[sample]) + _LEAST_ERROR) ** _single(self.alpha)
            self.sums[first_leaf + slots[sample]], self.highest[0] = priority, max(self.highest[0], priority)
        for level in range(1, self.depth + 1):
            for sample in range(len(slots)):
                self._add_up((first_leaf + slots[sample]) >> level)

    def _add_up(self, node: int) -> None:
        self.sums[index(node)] = self.sums[index(2 * node)] + self.sums[index(2 * node + 1)]
