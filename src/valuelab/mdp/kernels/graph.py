"""Which states lead to which: searching a model backwards from where an agent should get to."""

from typing import NamedTuple

import numpy as np

from valuelab.arrays import Bools, Ints
from valuelab.jit import compiled, hot_kernel
from valuelab.mdp.kernels.bellman import Bellman

UNREACHABLE = 2**62


@compiled
class Predecessors(NamedTuple):
    """For each state, and for `won` and `ended`, the states that can lead to it in one step."""

    first: Ints  # [state]: where its part of `states` begins.
    states: Ints

    def of(self, state: int) -> Ints:
        return self.states[self.first[state] : self.first[state + 1]]


def predecessors_of(bellman: Bellman, bits: int = 0) -> Predecessors:
    """With `bits`, the same for blocks of 2 ** bits states."""
    size = (len(bellman.reward) + 1 >> bits) + 1
    cursor = np.zeros(size + 1, np.int64)
    _link(bellman, bits, np.full(size, -1, np.int32), cursor, np.empty(0, np.uint32))
    cursor = cursor.cumsum()
    states = np.empty(cursor[-1], np.uint32)
    _link(bellman, bits, np.full(size, -1, np.int32), cursor, states)
    return Predecessors(cursor, states)


class Routes(NamedTuple):
    order: Ints  # The states that can get to a target, nearest first. Targets are left out.
    distance: Ints  # [state]: the fewest steps to a target with luck, or UNREACHABLE.
    action: Ints  # [state]: the action most likely to get nearer, for the states in `order`.


def routes(bellman: Bellman, predecessors: Predecessors, usable: Bools, *targets: Ints | list[int]) -> Routes:
    """Search by usable[state, action]. Later groups of targets serve the states that earlier ones do not."""
    size = len(usable) + 2
    found = Routes(np.empty(size, np.int64), np.full(size, UNREACHABLE), np.zeros(size, np.int64))
    orders = []
    for group in targets:
        fresh = np.asarray(group, np.int64)[found.distance[group] == UNREACHABLE]
        found.order[: len(fresh)], found.distance[fresh] = fresh, 0
        count = _search(bellman, predecessors, usable, len(fresh), found)
        orders.append(found.order[len(fresh) : count].copy())
    return found._replace(order=np.concatenate(orders))


@hot_kernel
def _link(bellman: Bellman, bits: int, latest: Ints, cursor: Ints, states: Ints) -> None:
    """Count each state's predecessors; or, given room in `states`, list them while counting back down."""
    for state in range(bellman.chance.shape[0]):
        for action in range(bellman.chance.shape[1]):
            if bellman.reward[state, action] == -np.inf:
                continue
            for outcome in range(bellman.chance.shape[2]):
                source, target = state >> bits, bellman.next_state[state, action, outcome] >> bits
                if bellman.chance[state, action, outcome] > 0 and latest[target] != source:
                    latest[target] = source
                    cursor[target] += -1 if len(states) else 1
                    if len(states):
                        states[cursor[target]] = source


@hot_kernel
def _search(bellman: Bellman, predecessors: Predecessors, usable: Bools, count: int, found: Routes) -> int:
    """Extend the first `count` states of the order breadth first, and return its new length."""
    done = 0
    while done < count:
        nearer = found.distance[found.order[done]]
        for state in predecessors.of(found.order[done]):
            if found.distance[state] != UNREACHABLE:
                continue
            best = 0.0
            for action in range(usable.shape[1]):
                progress = 0.0
                for outcome in range(bellman.chance.shape[2]):
                    if found.distance[bellman.next_state[state, action, outcome]] <= nearer:
                        progress += bellman.chance[state, action, outcome]
                if usable[state, action] and progress > best:
                    best, found.action[state] = progress, action
            if best > 0:
                found.distance[state], found.order[count] = nearer + 1, state
                count += 1
        done += 1
    return count
