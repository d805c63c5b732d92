"""Plain sums of reward within the step limit: the most that can be had, and what one policy gets."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.jit import hot_kernel
from valuelab.mdp.bellman import TOLERANCE, WORK_PER_CALL, Bellman
from valuelab.mdp.graph import Sources, routes
from valuelab.mdp.model import Model

_NEGLIGIBLE = 1e-30  # A chance that no number of states and steps could add up to anything.


class _Induction(NamedTuple):
    """Backward induction works on a state only while its value is news."""

    values: Floats  # [steps left % 2, state]
    usual_reward: float
    quiet: Ints  # [state]: up to this many steps left, nothing but the usual reward is within reach.
    due: Ints  # [state]: up to this many steps left, its successors have changed.
    needed: Ints  # [steps taken]: no state from this one on can be reached yet. The last entry holds after.
    limit: int


def best_return(model: Model, bellman: Bellman, sources: Sources) -> float:
    """The most that any policy can expect, even one that counts its steps."""
    bellman = bellman._replace(gamma=1.0)
    best_reward = bellman.reward.max(axis=1)
    usual = float(np.sort(best_reward)[model.states // 2])
    unusual = np.append(np.flatnonzero(best_reward != usual), [model.won, model.ended])
    quiet = routes(bellman, sources, model.allowed, unusual).distance
    if quiet[:-2][model.start > 0].min() >= model.max_steps:
        return usual * model.max_steps
    due = quiet[bellman.next_state].max(axis=(1, 2)).clip(quiet[:-2]) + 1
    job = _Induction(np.zeros((2, len(quiet))), usual, quiet, due, _needed(model), int(model.max_steps))
    left = 0
    while left < model.max_steps and due.max() > left:
        left = _induct(bellman, sources, job, left)
    return float(model.start @ job.values[left % 2, :-2])


def _needed(model: Model) -> Ints:
    """Tight where states are numbered breadth first, and right however they are."""
    furthest = model.next_state.max(axis=(1, 2), where=model.next_state < model.states, initial=0)
    after_a_step = np.maximum.accumulate(furthest) + 1
    needed = [np.flatnonzero(model.start)[-1] + 1]
    while len(needed) < model.max_steps and after_a_step[needed[-1] - 1] > needed[-1]:
        needed.append(after_a_step[needed[-1] - 1])
    return np.array(needed, np.int64)


@hot_kernel
def _induct(bellman: Bellman, sources: Sources, job: _Induction, left: int) -> int:
    """Add steps for a while, and return how many are then left."""
    work, busy = 0, True
    while left < job.limit and work < WORK_PER_CALL and busy:
        later, now = job.values[left % 2], job.values[1 - left % 2]
        left, busy = left + 1, False
        for state in range(job.needed[min(job.limit - left, len(job.needed) - 1)]):
            work += 1
            now[state] = later[state]
            if left <= job.quiet[state]:
                now[state], busy = left * job.usual_reward, True
            elif left <= job.due[state]:
                work, busy = work + bellman.chance.shape[1] * bellman.chance.shape[2], True
                best = bellman.best_value(later, state)
                if abs(best - later[state]) > TOLERANCE / job.limit:
                    now[state] = best
                    for source in sources.of(state):
                        job.due[source] = max(job.due[source], left + 1)
    return left


class _Crowd(NamedTuple):
    """Where an agent may be: the first few of `states`, each with its chance."""

    states: Ints
    chance: Floats
    arriving: Floats  # [state]: zero between steps, except that `won` and `ended` gather their chances.
    arrivals: Ints


def policy_return(model: Model, bellman: Bellman, policy: Ints, starts: Ints) -> tuple[float, float]:
    """The expected return of a policy that `chain_of` has checked, and its chance of reaching a goal."""
    size, count = model.states + 2, len(starts)
    crowd = _Crowd(np.empty(size, np.int64), np.empty(size), np.zeros(size), np.empty(size, np.int64))
    crowd.states[:count], crowd.chance[:count] = starts, model.start[starts]
    total, left = 0.0, int(model.max_steps)
    while left and count:
        steps = min(left, 1000, WORK_PER_CALL // model.chance[:, 0].size + 1)
        count, earned = _advance(bellman, policy, crowd, count, steps)
        total, left = total + earned, left - steps
    return total, min(float(crowd.arriving[model.won]), 1.0)


@hot_kernel
def _advance(bellman: Bellman, policy: Ints, crowd: _Crowd, count: int, steps: int) -> tuple[int, float]:
    """Move the crowd on. Returns how many states it then holds, and the reward earned."""
    earned = 0.0
    for _ in range(steps):
        arrived = 0
        for i in range(count):
            state = crowd.states[i]
            action = policy[state]
            earned += crowd.chance[i] * bellman.reward[state, action]
            for outcome in range(bellman.chance.shape[2]):
                target = bellman.next_state[state, action, outcome]
                chance = crowd.chance[i] * bellman.chance[state, action, outcome]
                if chance > _NEGLIGIBLE:
                    if crowd.arriving[target] == 0 and target < len(policy):
                        crowd.arrivals[arrived] = target
                        arrived += 1
                    crowd.arriving[target] += chance
        count = arrived
        for i in range(count):
            state = crowd.states[i] = crowd.arrivals[i]
            crowd.chance[i], crowd.arriving[state] = crowd.arriving[state], 0.0
    return count, earned
