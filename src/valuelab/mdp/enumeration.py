"""A model from `outcomes(state, action)`: every state that play can reach, numbered breadth first."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from valuelab.arrays import Floats, Ints
from valuelab.jit import bind, compiled, hot_kernel
from valuelab.mdp.model import Model

State = tuple[int, int]  # Only its world knows what they mean. Neither is negative.


class Transition(NamedTuple):
    probability: float
    state: State
    reward: float
    terminated: bool
    success: bool


class Listable(Protocol):
    """A world that can list its outcomes. A `compiled` one is enumerated at compiled speed."""

    def outcomes(self, state: State, action: int, /) -> tuple[Transition, ...]: ...


def enumerate_model(
    world: Listable,
    starts: ArrayLike,
    start_probabilities: ArrayLike,
    shape: tuple[int, int, int],
    max_steps: int,
    has_goal: bool = True,
    sort: bool = False,
) -> tuple[Model, Ints] | None:
    """The model and its states, or None if there are too many. `starts` are distinct states.

    `shape` is the most states, the actions, and how many outcomes to read of each action.
    With `sort`, states are numbered in their own order.
    """
    starts = np.reshape(starts, (-1, 2)).astype(np.int64)
    if len(starts) > shape[0]:
        return None
    found, next_state = _StateTable.with_room(shape[0]), np.empty(shape, np.int32)
    arguments = world, starts, found, next_state
    count = bind(_explore, *arguments, owner=type(world))(*arguments)
    if count > shape[0]:
        return None

    states, next_state, start = found.states[:count].copy(), next_state[:count], np.zeros(count)
    start[: len(starts)] = start_probabilities
    if sort:
        order = np.lexsort(states.T[::-1])
        states, start = states[order], start[order]
        next_state = np.argsort(order).astype(np.int32)[next_state[order]]
    probability, reward = np.empty(next_state.shape), np.empty(next_state.shape)
    arrays = world, states, next_state, probability, reward
    bind(_fill, *arrays, owner=type(world))(*arrays)
    allowed = np.ones(next_state.shape[:2], bool)
    return Model(next_state, probability, reward, allowed, start, max_steps, has_goal), states


@compiled
class _StateTable(NamedTuple):
    """The states found so far, in a hash table whose buckets are linked lists."""

    states: Ints  # [number, 2]
    newest: Ints  # [bucket]: its latest state, or −1.
    older: Ints  # [number]: the state before it in its bucket, or −1.

    @classmethod
    def with_room(cls, room: int) -> "_StateTable":
        buckets = np.full(2 << room.bit_length(), -1, np.int32)
        return cls(np.empty((room, 2), np.int64), buckets, np.empty(room, np.int32))

    def number(self, state: State, count: int) -> int:
        """A state's number. A new one gets `count`, and is stored if there is room."""
        first, second = state
        # The first is not scrambled, so that a maze's neighbouring cells stay neighbours in memory.
        bucket = (second % 2_147_483_647 * 2_654_435_761 // 256 + first) & (len(self.newest) - 1)
        number = int(self.newest[bucket])
        while number >= 0:
            if self.states[number, 1] == second and self.states[number, 0] == first:
                return number
            number = self.older[number]
        if count < len(self.states):
            self.states[count, 0], self.states[count, 1] = state
            self.older[count], self.newest[bucket] = self.newest[bucket], count
        return count


@hot_kernel
def _explore(world: Listable, starts: Ints, found: _StateTable, next_state: Ints) -> int:
    """Number where each outcome leads, and count the states, giving up at one more than there is room for."""
    room, actions, outcomes = next_state.shape
    for count in range(len(starts)):
        found.number((starts[count, 0], starts[count, 1]), count)
    number, count = 0, len(starts)
    while number < count:
        state = int(found.states[number, 0]), int(found.states[number, 1])
        for which in range(outcomes):  # Every action's intended outcome comes before any slip.
            for action in range(actions):
                outcome = world.outcomes(state, action)[which]
                following = 0 if outcome.terminated else found.number(outcome.state, count)
                next_state[number, action, which] = following
                count += following == count
                if count > room:
                    return count
        number += 1
    return count


@hot_kernel
def _fill(world: Listable, states: Ints, next_state: Ints, probability: Floats, reward: Floats) -> None:
    """Fill in probabilities and rewards, and send the outcomes that end an episode past the last state."""
    for number in range(len(states)):
        for action in range(next_state.shape[1]):
            outcomes = world.outcomes((int(states[number, 0]), int(states[number, 1])), action)
            for which in range(next_state.shape[2]):
                at, outcome = (number, action, which), outcomes[which]
                probability[at], reward[at] = outcome.probability, outcome.reward
                if outcome.terminated:
                    next_state[at] = len(states) + (0 if outcome.success else 1)
