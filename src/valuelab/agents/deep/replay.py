"""Experience replay (Lin, 1992): a ring of recent transitions, and drawing a batch from it."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.agents.greedy import is_allowed
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.steps import Step
from valuelab.jit import compiled, index
from valuelab.state import Filling, PerEpisode, in_range

_LEAST_ERROR = 1e-3  # So that a transition that is predicted perfectly is still drawn now and then.


@compiled
class Replay(NamedTuple):
    inputs: Filling[Floats]  # [slot, input]
    next_inputs: Filling[Floats]
    next_allowed: Filling[Bools]  # [slot, action]
    action: Filling[Ints]
    reward: Filling[Floats]
    terminated: Filling[Bools]
    is_last: Filling[Bools]  # Whether the following slot does not carry on from this one.
    episode_ended: PerEpisode[Bools]  # Whether the newest transition ended its episode.
    added: Ints

    @classmethod
    def of(cls, capacity: int, width: int, actions: int) -> Self:
        inputs, next_inputs = np.zeros((2, capacity, width), np.float32)
        terminated, is_last = np.zeros((2, capacity), bool)
        next_allowed, action = np.zeros((capacity, actions), bool), np.zeros(capacity, np.int32)
        reward, ended, added = np.zeros(capacity), np.ones(1, bool), np.zeros(1, int)
        return cls(inputs, next_inputs, next_allowed, action, reward, terminated, is_last, ended, added)

    @staticmethod
    def bytes_each(width: int, actions: int) -> int:
        """What one transition takes, its priority included."""
        return 8 * width + actions + 48

    def size(self) -> int:
        return min(self.added[0], len(self.action))

    def is_sound(self, rows: int, actions: int) -> bool:
        return in_range(self.added) and in_range(self.action, actions)

    def add(self, step: Step) -> int:
        """Store a step over the oldest, and return its slot, whose inputs the caller then fills in."""
        slot: int = self.added[0] % len(self.action)
        self.added[0] += 1
        self.action[slot], self.reward[slot] = step.action, step.reward
        self.terminated[slot] = step.terminated
        self.is_last[slot - 1] = self.episode_ended[0]
        self.is_last[slot], self.episode_ended[0] = True, step.terminated or step.truncated
        for action in range(self.next_allowed.shape[1]):
            self.next_allowed[slot, action] = is_allowed(step.next.allowed, action)
        return slot

    def look_ahead(self, slot: int, steps: int, gamma: float) -> tuple[int, float, float]:
        """For an n-step target (Watkins, 1989): the last step's slot, r₁ + γ r₂ + … + γⁿ⁻¹ rₙ, and γⁿ."""
        total, discount = self.reward[slot], gamma
        for _ in range(steps - 1):
            if self.is_last[slot]:
                break
            slot = slot + 1 if slot + 1 < len(self.action) else 0
            total += discount * self.reward[slot]
            discount *= gamma
        return slot, total, 0.0 if self.terminated[slot] else discount


@compiled
class Sampler(NamedTuple):
    """Draws evenly, or by priority (Schaul et al., 2016): P(i) ∝ |δᵢ|^α, with weight P(i)^−β; β rises to 1.

    A whole batch moves through the tree a level at a time, so that its look-ups overlap.
    """

    rng: np.random.Generator
    prioritised: bool
    alpha: float
    first_beta: float
    depth: int
    sums: Floats  # A sum tree: node n holds the sum of 2n and 2n + 1, and slot i is node 2^depth + i.
    highest: Floats  # The highest priority so far, which a new transition gets.

    @classmethod
    def of(
        cls, capacity: int, prioritised: bool, alpha: float, first_beta: float, rng: np.random.Generator
    ) -> Self:
        depth = (capacity - 1).bit_length() if prioritised else 0
        return cls(rng, prioritised, alpha, first_beta, depth, np.zeros(2 << depth), np.ones(1))

    def draw(self, size: int, progress: float, slots: Ints, weights: Floats) -> None:
        if not self.prioritised:
            for sample in range(len(slots)):
                slots[sample], weights[sample] = int(self.rng.random() * size), 1.0
            return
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
        beta = np.float32(self.first_beta + (1 - self.first_beta) * progress)
        for sample in range(len(slots)):
            weights[sample] = np.float32(lowest / weights[sample]) ** beta  # Half the cost of float64's.

    def add(self, slot: int) -> None:
        if not self.prioritised:
            return
        leaf = (1 << self.depth) + slot
        self.sums[leaf] = self.highest[0]
        for level in range(1, self.depth + 1):
            self._add_up(leaf >> level)

    def update_priorities(self, slots: Ints, errors: Floats) -> None:
        if not self.prioritised:
            return
        first_leaf = 1 << self.depth
        for sample in range(len(slots)):
            priority = np.float32(abs(errors[sample]) + _LEAST_ERROR) ** np.float32(self.alpha)
            self.sums[first_leaf + slots[sample]], self.highest[0] = priority, max(self.highest[0], priority)
        for level in range(1, self.depth + 1):
            for sample in range(len(slots)):
                self._add_up((first_leaf + slots[sample]) >> level)

    def _add_up(self, node: int) -> None:
        self.sums[index(node)] = self.sums[index(2 * node)] + self.sums[index(2 * node + 1)]
