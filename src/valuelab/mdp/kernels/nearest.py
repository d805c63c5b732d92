"""A breadth-first search forwards through a model, for the first state that it meets in each cell."""

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.jit import kernel


@kernel
def find_nearest(
    next_state: Ints, probability: Floats, allowed: Bools, cell: Ints, sources: Ints, nearest: Ints
) -> None:
    """Fill in `nearest[cell]`, which holds −1, with the state there that is fewest steps from `sources`.

    It stops once every cell with a state has one, which is soon where each has many.
    """
    states, actions, outcomes = next_state.shape
    is_wanted = np.zeros(len(nearest), np.bool_)
    for place in cell:
        is_wanted[place] = True
    queue, is_queued = np.empty(states, np.int64), np.zeros(states, np.bool_)
    wanted, at, length = is_wanted.sum(), 0, 0
    for state in sources:
        if not is_queued[state]:
            queue[length], is_queued[state], length = state, True, length + 1
    while wanted and at < length:
        state, at = queue[at], at + 1
        if nearest[cell[state]] < 0:
            nearest[cell[state]], wanted = state, wanted - 1
        for action in range(actions):
            for outcome in range(outcomes):
                target = next_state[state, action, outcome]
                happens = allowed[state, action] and probability[state, action, outcome] > 0
                if happens and target < states and not is_queued[target]:
                    queue[length], is_queued[target], length = target, True, length + 1
