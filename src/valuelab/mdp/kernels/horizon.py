"""The finite horizon: the highest expected return within the step limit, and its policy.

Both come from backward induction. `best_return` skips the blocks of states that cannot change at a step:
those too far from the start to matter yet, too far from anything but the usual reward, or converged.
"""

from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import hot_kernel
from valuelab.mdp.kernels.bellman import (
    WORK_PER_CALL,
    Bellman,
    action_values,
    bellman_of,
    expectation,
    typical,
)
from valuelab.mdp.kernels.graph import Predecessors, predecessors_of, routes
from valuelab.mdp.model import Model

MAX_STAGES = 2000  # With more steps left than this, a plan does as it would with this many.

_BLOCK_BITS = 4
_BLOCK = 1 << _BLOCK_BITS


class _Induction(NamedTuple):
    values: Floats  # [steps left % 2, state]
    usual_reward: float
    quiet: Ints  # [block]: with up to this many steps left, only the usual reward is within reach.
    due: Ints  # [block]: with up to this many steps left, its successors have just changed.
    needed: Ints  # [steps taken]: no state from this one on can be reached yet. The last holds from then on.
    limit: int


def best_return(model: Model, bellman: Bellman, predecessors: Predecessors) -> float:
    """The most that any policy can expect, even one that counts its steps."""
    bellman, limit = bellman._replace(gamma=1.0), int(model.max_steps)
    usual = typical(bellman.reward)
    unusual = np.append(np.flatnonzero(bellman.reward.max(axis=1) != usual), [model.won, model.ended])
    quiet = routes(bellman, predecessors, model.allowed, unusual).distance[:-2]
    if quiet[model.start > 0].min() >= limit:
        return usual * limit
    quiet = np.minimum.reduceat(quiet, np.arange(0, model.states, _BLOCK))
    job = _Induction(
        np.zeros((2, model.states + 2)), usual, quiet, np.ones_like(quiet), _needed(model), limit
    )
    block_predecessors, left = predecessors_of(bellman, _BLOCK_BITS), 0
    while left < limit and job.due.max() > left:
        left = _induct(bellman, block_predecessors, job, left)
    return float(expectation(model.start, job.values[left % 2, :-2]))


def _needed(model: Model) -> Ints:
    """Tight where states are numbered breadth first, and right however they are."""
    furthest = model.next_state.max(axis=(1, 2), where=model.next_state < model.states, initial=0)
    after_a_step = np.maximum.accumulate(furthest) + 1
    needed = [np.flatnonzero(model.start)[-1] + 1]
    while len(needed) < model.max_steps and after_a_step[needed[-1] - 1] > needed[-1]:
        needed.append(after_a_step[needed[-1] - 1])
    return np.array(needed, np.int64)


@hot_kernel
def _induct(bellman: Bellman, predecessors: Predecessors, job: _Induction, left: int) -> int:
    """Add steps for a while, or until nothing changes, and return how many are then left."""
    work, busy = 0, True
    while left < job.limit and work < WORK_PER_CALL and busy:
        later, now = job.values[left % 2], job.values[1 - left % 2]
        left, busy = left + 1, False
        for begin in range(0, job.needed[min(job.limit - left, len(job.needed) - 1)], _BLOCK):
            block, states = begin >> _BLOCK_BITS, range(begin, min(begin + _BLOCK, len(bellman.reward)))
            change, work = 0.0, work + _BLOCK
            if left <= job.quiet[block]:
                change = np.inf
                for state in states:
                    now[state] = left * job.usual_reward
            elif left <= job.due[block]:
                work += _BLOCK * bellman.chance.shape[1] * bellman.chance.shape[2]
                for state in states:
                    now[state] = bellman.best_value(later, state)
                    change = max(change, abs(now[state] - later[state]))
            if change > bellman.tolerance / job.limit:
                job.due[block], busy = left + 1, True
                for source in predecessors.of(block):
                    job.due[source] = left + 1
            elif left <= job.due[block]:  # After this, both rows hold the same values.
                for state in states:
                    now[state] = later[state]
    return left


def finite_horizon_policy(model: Model) -> Ints:
    """[steps left − 1, state], by backward induction. The last row holds for all that would follow it."""
    bellman = bellman_of(model, 1 - 1e-6)  # Slight discounting keeps it from idling until the last moment.
    plan, values = [], np.zeros(model.states + 2)
    for _ in range(min(model.max_steps, MAX_STAGES)):
        q = action_values(bellman, values)
        plan.append(q.argmax(axis=1))
        values, before = np.append(q.max(axis=1), [0, 0]), values
        if abs(values - before).max() <= bellman.tolerance:
            break
    return np.array(plan)


def usual_actions(model: Model, plan: Ints) -> Ints:
    """A stationary policy: the action that the finite-horizon plan most often takes in each state."""
    states, chance = np.arange(model.states), model.start
    taken = np.zeros(model.allowed.shape)
    for left in range(min(model.max_steps, MAX_STAGES), 0, -1):
        rows = states, plan[min(left, len(plan)) - 1]
        taken[rows] += chance
        onward = chance[:, None] * model.chance[rows]
        arrived: Any = np.bincount(model.next_state[rows].ravel(), onward.ravel(), model.ended + 1)
        chance = arrived[: model.states]
    return np.where(taken.any(axis=1), taken.argmax(axis=1), plan[-1])
