"""Experience replay (Lin, 1992): a ring of recent transitions, from which batches are drawn."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.agents.greedy import is_allowed
from valuelab.arrays import Bools, Floats, Ints
from valuelab.envs.steps import Step
from valuelab.jit import compiled


@compiled
class Replay(NamedTuple):
    inputs: Floats  # [slot, input]
    next_inputs: Floats
    next_allowed: Bools  # [slot, action]
    action: Ints
    reward: Floats
    terminated: Bools
    is_last: Bools  # Whether the following slot does not carry on from this one.
    episode_ended: Bools  # Whether the newest transition ended its episode.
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
        """Up to `steps` steps on: the last one's slot, their return, and the discount on what follows."""
        total, discount = self.reward[slot], gamma
        for _ in range(steps - 1):
            if self.is_last[slot]:
                break
            slot = slot + 1 if slot + 1 < len(self.action) else 0
            total += discount * self.reward[slot]
            discount *= gamma
        return slot, total, 0.0 if self.terminated[slot] else discount
