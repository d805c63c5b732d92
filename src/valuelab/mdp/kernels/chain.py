"""The exact values of one policy, for just the states that it reaches.

The states fall into components, within which each can lead to every other. Taken last first,
each component is a small linear system.
"""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.errors import ValuelabError
from valuelab.jit import hot_kernel, inline, kernel
from valuelab.mdp.kernels.bellman import WORK_PER_CALL, Bellman, advantages, restricted_to, rounding

_STATE_BITS = 32
_FINISHED = 2**62


class Chain(NamedTuple):
    policy: Ints
    states: Ints  # By component, each after all those that it leads to; within one, by number.
    component: Ints  # For each of `states`, the place where its component begins.
    place: Ints  # [state]: where it stands in `states`; −1 for `won` and `ended`.

    def is_costly(self) -> bool:
        """Whether exact values would take more than some tens of milliseconds."""
        return len(self.states) > 20_000 and np.bincount(self.component).max() > 2_000


def chain_of(bellman: Bellman, policy: Ints, roots: Ints) -> Chain:
    """What a policy reaches from the roots. Its actions are checked as they are met."""
    work = np.zeros((5, len(policy) + 2), np.int64)
    count = _find_components(bellman, policy, roots, work)
    if count < 0:
        raise ValuelabError(
            f"The policy takes action {policy[~count]} in state {~count}, which does not allow it."
        )
    keys, place = work[0, :count], work[1]
    keys.sort()
    states = keys & (1 << _STATE_BITS) - 1
    place[states], place[-2:] = np.arange(count), -1
    return Chain(policy, states, keys >> _STATE_BITS, place)


def chain_values(bellman: Bellman, chain: Chain) -> Floats:
    """Values of the chain's states. At γ = 1 some may not be finite."""
    values = np.zeros(len(chain.place))
    begin = 0
    while begin < len(chain.states):
        end = _solve_narrow(bellman, chain, begin, values)
        if end == begin:
            end = int(np.searchsorted(chain.component, begin, side="right"))
            _solve_wide(bellman, chain, begin, end, values)
        begin = end
    return values


@hot_kernel
def _find_components(bellman: Bellman, policy: Ints, roots: Ints, work: Ints) -> int:
    """Tarjan's algorithm. Lists component and state as one key, and counts them; ~state for a bad action."""
    keys, low, tried, path, waiting = work[0], work[1], work[2], work[3], work[4]
    low[-2] = low[-1] = _FINISHED
    count = height = 0
    for root in roots:
        depth, path[0] = (-1 if low[root] else 0), root
        while depth >= 0:
            state = path[depth]
            action, outcome = policy[state], tried[state]
            if low[state] == 0:
                if not 0 <= action < bellman.reward.shape[1] or bellman.reward[state, action] == -np.inf:
                    return int(~state)
                waiting[height] = state
                low[state] = height = height + 1
            if outcome < bellman.chance.shape[2]:
                target = bellman.next_state[state, action, outcome]
                if bellman.chance[state, action, outcome] == 0:
                    tried[state] += 1
                elif low[target]:
                    low[state] = min(low[state], low[target])
                    tried[state] += 1
                else:
                    depth += 1
                    path[depth] = target
                continue
            depth -= 1
            base, begin = low[state] - 1, count
            while waiting[base] == state and height > base:
                height -= 1
                keys[count], low[waiting[height]] = begin << _STATE_BITS | waiting[height], _FINISHED
                count += 1
    return count


@kernel
def _solve_narrow(bellman: Bellman, chain: Chain, begin: int, values: Floats) -> int:
    """Solve components for a while, stopping at one whose band is too wide. Returns where to go on."""
    work = 0.0
    while begin < len(chain.states) and work < WORK_PER_CALL:
        end, width, earns, leaks = begin, 0, 0.0, bellman.gamma < 1
        while end < len(chain.states) and chain.component[end] == begin:
            state = chain.states[end]
            action = chain.policy[state]
            earns += abs(bellman.action_value(values, state, action))
            for outcome in range(bellman.chance.shape[2]):
                if bellman.chance[state, action, outcome] > 0:
                    place = chain.place[bellman.next_state[state, action, outcome]]
                    leaks |= place < begin
                    width = max(width, 0 if place < begin else abs(place - end))
            end += 1
        if earns != 0 and leaks and earns < np.inf:
            cost = float(end - begin) * width * width
            if cost > WORK_PER_CALL:
                break
            _eliminate(bellman, chain, begin, end, width, values)
            work += cost
        elif earns != 0:
            for place in range(begin, end):
                values[chain.states[place]] = np.nan
        begin = end
    return begin


@inline
def _eliminate(bellman: Bellman, chain: Chain, begin: int, end: int, width: int, values: Floats) -> None:
    """Gaussian elimination in a band, after Grassmann, Taksar and Heyman (1985).

    A pivot is the sum of the ways out of a state, never 1 minus the way back, so γ near 1 costs no digits.
    """
    size, earned, leak, pivot = end - begin, 2 * width + 1, 2 * width + 2, width
    rows = np.zeros((size, leak + 1))  # Row i holds the weight of state j at width + j − i.
    for i in range(size):
        state = chain.states[begin + i]
        action = chain.policy[state]
        rows[i, earned] = bellman.action_value(values, state, action)
        for outcome in range(bellman.chance.shape[2]):
            chance = bellman.chance[state, action, outcome]
            j = chain.place[bellman.next_state[state, action, outcome]] - begin
            stays = chance > 0 and j >= 0
            rows[i, leak] += chance * (1 - bellman.gamma if stays else 1.0)
            if stays:
                rows[i, width + j - i] += chance * bellman.gamma
    for i in range(size):
        band = min(width, size - 1 - i)
        rows[i, pivot] = rows[i, leak]
        for j in range(1, band + 1):
            rows[i, pivot] += rows[i, width + j]
        for k in range(1, band + 1):
            if rows[i + k, width - k] > 0:
                share = rows[i + k, width - k] / rows[i, pivot]
                rows[i + k, earned] += share * rows[i, earned]
                rows[i + k, leak] += share * rows[i, leak]
                into, source = rows[i + k, width - k + 1 :], rows[i, width + 1 :]
                for j in range(band):
                    into[j] += share * source[j]
    for i in range(size - 1, -1, -1):
        total = rows[i, earned]
        for j in range(1, min(width, size - 1 - i) + 1):
            total += rows[i, width + j] * values[chain.states[begin + i + j]]
        values[chain.states[begin + i]] = total / rows[i, pivot]


def _solve_wide(bellman: Bellman, chain: Chain, begin: int, end: int, values: Floats) -> None:
    """Sparse LU, refined until only rounding is left. NaN where episodes last too long for that to work.

    Ctrl-C waits for this. A background thread is no cure: at exit, SciPy frees the memory that it works in.
    """
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import splu

    states, size = chain.states[begin:end], end - begin
    rows = restricted_to(bellman, chain.policy, states)
    column = chain.place[rows.next_state] - begin
    stays = (rows.chance > 0) & (column >= 0)
    weights = csc_array((rows.chance[stays], (np.nonzero(stays)[0], column[stays])), shape=(size, size))
    # Leaking a trace more keeps the pivots above 0, and refining takes it back.
    matrix = eye_array(size, format="csc") * (1 + 1e-15) - bellman.gamma * weights
    factors = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    previous = np.inf
    while True:
        correction = factors.solve(advantages(rows, values, values[states])[:, 0])
        values[states] += correction
        change = np.abs(correction).max()
        if change <= rounding(values[states]) or not change < previous / 2:
            break
        previous = change
    if not change <= max(bellman.tolerance, rounding(values[states])):
        values[states] = np.nan
