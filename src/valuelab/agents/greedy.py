"""The best of the allowed actions."""

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.jit import inline


@inline
def is_allowed(allowed: Bools | None, action: int) -> bool:
    if allowed is None:
        return True
    return allowed[action]


@inline
def best_value(values: Floats, allowed: Bools | None) -> float:
    best = -np.inf
    for action in range(len(values)):
        if is_allowed(allowed, action) and values[action] > best:
            best = values[action]
    return best


@inline
def best_action(values: Floats, allowed: Bools | None) -> int:
    """The lowest action on ties, as in a grade."""
    best = -1
    for action in range(len(values)):
        if is_allowed(allowed, action) and (best < 0 or values[action] > values[best]):
            best = action
    return max(best, 0)


@inline
def any_best_action(values: Floats, allowed: Bools | None, rng: np.random.Generator) -> int:
    """A best action, ties broken at random."""
    best, top, ties = 0, -np.inf, 0
    for action in range(len(values)):
        if is_allowed(allowed, action) and values[action] >= top:
            ties = ties + 1 if values[action] == top else 1
            if ties == 1 or rng.random() * ties < 1:
                best, top = action, values[action]
    return best


@inline
def any_action(actions: int, allowed: Bools | None, rng: np.random.Generator) -> int:
    action = int(rng.random() * actions)
    while not is_allowed(allowed, action):
        action = int(rng.random() * actions)
    return action
