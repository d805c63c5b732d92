"""Choosing among the allowed actions: the best, any, or by their probabilities."""

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.jit import index, inline, rarely
from valuelab.uniforms import Uniforms


@inline
def is_allowed(allowed: Bools | None, action: int) -> bool:
    if allowed is None:
        return True
    return allowed[action]


@inline
def _count(values: Floats, allowed: Bools | None) -> int:
    """A maze's mask is a tuple, whose length the compiler knows: it then unrolls the loops below."""
    if allowed is None:
        return len(values)
    return len(allowed)


@inline
def best_value(values: Floats, allowed: Bools | None) -> float:
    best = -np.inf
    for action in range(_count(values, allowed)):
        if is_allowed(allowed, action):
            best = max(best, values[action])
    return best


@inline
def best_action(values: Floats, allowed: Bools | None) -> int:
    """The lowest action on ties, as in a grade."""
    top, best = best_value(values, allowed), 0
    for action in range(_count(values, allowed) - 1, -1, -1):
        # Arithmetic, since a branch on a replayed batch's values is mispredicted half the time.
        best += (action - best) * (is_allowed(allowed, action) & (not values[action] < top))
    return index(best)


@inline
def any_best_action(values: Floats, allowed: Bools | None, rng: Uniforms | np.random.Generator) -> int:
    """A best action, ties broken at random."""
    top, best, ties = best_value(values, allowed), 0, 0
    for action in range(_count(values, allowed)):
        if is_allowed(allowed, action) and not values[action] < top:
            ties += 1
            keeps_earlier = rarely(ties > 1) and rng.random() * ties >= 1
            best = best if keeps_earlier else action
    return best


@inline
def any_action(actions: int, allowed: Bools | None, rng: Uniforms | np.random.Generator) -> int:
    action = index(int(rng.random() * actions))
    while not is_allowed(allowed, action):
        action = index(int(rng.random() * actions))
    return action


@inline
def sampled_action(probabilities: Floats, rng: Uniforms | np.random.Generator) -> int:
    """Never one of probability 0, even if rounding leaves the sum short of 1."""
    rest, chosen = rng.random(), 0
    for action in range(len(probabilities)):
        if rest >= 0 and probabilities[action] > 0:
            rest, chosen = rest - probabilities[action], action
    return chosen
