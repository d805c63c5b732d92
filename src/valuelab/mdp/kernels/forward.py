"""A policy's exact return and success rate, by pushing the state distribution forwards from the start."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import hot_kernel, index
from valuelab.mdp.kernels.bellman import WORK_PER_CALL, Bellman, restricted_to
from valuelab.mdp.model import Model


class _Distribution(NamedTuple):
    """The state distribution at one step: the first few of `states`, each with its probability."""

    states: Ints
    chance: Floats
    arriving: Floats  # [state]: zero between steps, except that `won` and `ended` gather their chances.
    arrivals: Ints
    negligible: float  # The chance that may be dropped at each step.


class EpisodeStatistics(NamedTuple):
    """What a policy can expect of an episode."""

    mean_return: float
    success: float
    unfinished: float  # The chance that the step limit cuts it short.


class ForwardPass:
    def __init__(self, model: Model, bellman: Bellman) -> None:
        self.model, self.bellman = model, bellman
        self.starts = np.flatnonzero(model.start)
        largest_reward = float(np.abs(bellman.reward).max(where=model.allowed, initial=model.unit))
        self.negligible = bellman.tolerance / (largest_reward * int(model.max_steps) ** 2)

    def follow(self, policy: Ints, steps: int | None = None) -> EpisodeStatistics:
        """For a policy whose actions `chain_of` has checked, up to so many steps or else the limit."""
        model, size, count = self.model, self.model.states + 2, len(self.starts)
        now = _Distribution(
            np.empty(size, int), np.empty(size), np.zeros(size), np.empty(size, int), self.negligible
        )
        now.states[:count], now.chance[:count] = self.starts, model.start[self.starts]
        # Only actions that the policy can come to take are checked, and only those matter.
        chosen = restricted_to(self.bellman, policy.clip(0, model.actions - 1), np.arange(model.states))
        total, left = 0.0, int(model.max_steps) if steps is None else steps
        while left and count:
            order = now.states[:count].argsort()  # Memory is many times faster in order.
            now.states[:count], now.chance[:count] = now.states[order], now.chance[order]
            count, taken, earned = _advance(chosen, now, count, min(left, 1000))
            total, left = total + earned, left - taken  # Short sums keep rounding small.
        return EpisodeStatistics(
            total, min(float(now.arriving[model.won]), 1.0), float(now.chance[:count].sum())
        )


@hot_kernel
def _advance(bellman: Bellman, now: _Distribution, count: int, steps: int) -> tuple[int, int, float]:
    """Take steps for a while. Returns the new count of states, the steps taken and the reward earned."""
    taken, work, earned = 0, 0, 0.0
    while count and taken < steps and work < WORK_PER_CALL:
        arrived, reward = 0, 0.0
        for i in range(count):
            state = index(now.states[i])
            reward += now.chance[i] * bellman.reward[state, 0]
            for outcome in range(bellman.chance.shape[2]):
                target = bellman.next_state[state, 0, outcome]
                chance = now.chance[i] * bellman.chance[state, 0, outcome]
                now.arrivals[index(arrived)] = target  # Kept if it is new: a branch would be mispredicted.
                arrived += (now.arriving[target] == 0) & (chance > 0) & (target < len(bellman.reward))
                now.arriving[target] += chance
        taken, work, earned = taken + 1, work + count * bellman.chance.shape[2], earned + reward
        count, least = 0, now.negligible / max(arrived, 1)
        for i in range(arrived):
            state = index(now.arrivals[i])
            now.states[index(count)], now.chance[index(count)] = state, now.arriving[state]
            count += now.arriving[state] > least
            now.arriving[state] = 0.0
    return count, taken, earned
