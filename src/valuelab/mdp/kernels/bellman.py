"""The Bellman equation of a model at one γ, in the form that compiled code takes.

Value arrays here have two extra entries, both 0, for the model's `won` and `ended`.
"""

import numbers
from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, hot_kernel
from valuelab.mdp.model import Model

TOLERANCE = 1e-8  # The error allowed to each stage of solving, in a model's `unit`.
ROUNDING = 2.0**-48  # Of a value, in one backup.
WORK_PER_CALL = 50_000_000  # Inner steps after which a kernel returns, since Ctrl-C has to wait for it.


class InfiniteValue(ValuelabError):
    """At γ = 1, rewards add up to no finite value."""


@compiled
class Bellman(NamedTuple):
    next_state: Ints  # Unsigned, which spares compiled code a test for negative indices.
    chance: Floats
    reward: Floats  # [state, action]: the expected reward, or −inf where the action is not allowed.
    gamma: float
    tolerance: float = TOLERANCE

    def action_value(self, values: Floats, state: int, action: int) -> float:
        row = np.uint64(state), np.uint64(action)  # Unsigned, like `next_state`.
        chance, to = self.chance[row], self.next_state[row]
        if len(chance) == 3:  # As in slippery grids, where a loop would cost more than the sum.
            ahead = chance[0] * values[to[0]] + chance[1] * values[to[1]] + chance[2] * values[to[2]]
        else:
            ahead = 0.0
            for outcome in range(len(chance)):
                ahead += chance[outcome] * values[to[outcome]]
        return float(self.reward[row] + self.gamma * ahead)

    def best_value(self, values: Floats, state: int) -> float:
        best = -np.inf
        for action in range(self.chance.shape[1]):
            best = max(best, self.action_value(values, state, action))
        return best


def bellman_of(model: Model, gamma: float) -> Bellman:
    if isinstance(gamma, bool) or not isinstance(gamma, numbers.Real) or not 0 <= float(gamma) <= 1:
        raise ValuelabError(f"gamma must be a number from 0 to 1, not {gamma!r}.")
    reward = np.where(model.allowed, expectation(model.chance, model.reward), -np.inf)
    return Bellman(
        model.next_state.view(np.uint32), model.chance, reward, float(gamma), TOLERANCE * model.unit
    )


def restricted_to(bellman: Bellman, policy: Ints, states: Ints) -> Bellman:
    """The rows of these states, each with the policy's action as its only one."""
    rows = (states * bellman.reward.shape[1] + policy[states])[:, None]  # One index is much faster than two.
    outcomes = -1, bellman.chance.shape[2]
    return bellman._replace(
        next_state=bellman.next_state.reshape(outcomes).take(rows, axis=0),
        chance=bellman.chance.reshape(outcomes).take(rows, axis=0),
        reward=bellman.reward.take(rows),
    )


def expectation(chance: Floats, amount: Floats | Bools) -> Floats:
    """Over the last axis. Unlike `@`, this never wakes BLAS's threads, nor depends on their number."""
    return np.asarray(np.einsum("...k,...k->...", chance, amount))


def action_values(bellman: Bellman, values: Floats) -> Floats:
    """Q(s, a) = r(s, a) + γ E[V(s′)]"""
    result = np.empty(bellman.reward.shape)
    _fill_action_values(bellman, values, result)
    return result


def advantages(bellman: Bellman, values: Floats, own: Floats) -> Floats:
    """Q(s, a) − V(s), where `own` is each row's V. Differences come first, so large values lose no digits."""
    ahead = expectation(bellman.chance, values[bellman.next_state] - own[:, None, None])
    return np.asarray(bellman.reward + bellman.gamma * ahead - (1 - bellman.gamma) * own[:, None])


def typical(figures: Floats) -> float:
    """The median over states of the best of figures[state, action], from a thousand states or so."""
    best = np.sort(figures[:: len(figures) // 1000 + 1].max(axis=1))
    return float(best[len(best) // 2])


def rounding(values: Floats | float) -> float:
    """A generous bound on what rounding adds to one backup of values this large."""
    return float(ROUNDING * np.max(np.abs(values)))


@hot_kernel
def _fill_action_values(bellman: Bellman, values: Floats, result: Floats) -> None:
    for state in range(result.shape[0]):
        for action in range(result.shape[1]):
            result[state, action] = bellman.action_value(values, state, action)
