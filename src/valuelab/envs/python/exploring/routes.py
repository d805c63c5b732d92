"""Finding the way through the part of an environment that has been seen so far."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np
import scipy  # Its parts load on first use.

ENDED = -1

Counts = list[dict[int, dict[int, int]]]  # [state][action][arrival, or ENDED]: how often.
Route = dict[int, int]  # The action to take in each state on the way.

_RISK = 50  # An ending costs as much as this many steps.
_DISCOUNT, _LOOKAHEAD = 0.8, 12


def routes_from(counts: Counts, start: int, room: int, is_target: Callable[[int], object]) -> Iterator[Route]:
    """Routes to targets under `room` steps away, cheapest first.

    This is Dijkstra's search, paused at each target for as long as it remains one. What is learned there
    meanwhile is used, so one search serves for every episode that sets out from `start`.
    """
    queue, came_by, costs = [(0.0, 0, start)], dict[int, tuple[int, int]](), {start: 0.0}
    while queue:
        cost, steps, state = heapq.heappop(queue)
        if cost > costs[state] or steps >= room:
            continue
        while state != start and is_target(state):
            yield _route(came_by, state)
        for action, arrivals in counts[state].items():
            # Each try that goes astray is paid for too, so the route prefers sure and safe moves.
            all_tries = sum(arrivals.values()) + _RISK * arrivals.get(ENDED, 0)
            for arrival, count in arrivals.items():
                further = cost + all_tries / count
                if arrival != ENDED and further < costs.get(arrival, further + 1):
                    costs[arrival], came_by[arrival] = further, (state, action)
                    heapq.heappush(queue, (further, steps + 1, arrival))


def _route(came_by: dict[int, tuple[int, int]], state: int) -> Route:
    route = {}
    while state in came_by:
        state, route[state] = came_by[state]
    return route


class Steering:
    """The way from every state at once, for where steps scatter so widely that no one route is kept to."""

    def __init__(self, counts: Counts, actions: int) -> None:
        moves = [
            (state * actions + action, arrival, count)
            for state, tried in enumerate(counts)
            for action, arrivals in tried.items()
            for arrival, count in arrivals.items()
        ]
        pair, arrival, count = np.transpose(moves)
        share, goes_on = (
            count / (np.bincount(pair, count)[pair] + 1),
            arrival != ENDED,
        )  # One try proves little.
        self.states, shape = len(counts), (len(counts) * actions, len(counts))
        self._shares = scipy.sparse.csr_array((share[goes_on], (pair[goes_on], arrival[goes_on])), shape)

    def towards(self, targets: list[int]) -> Route:
        """Value iteration on the discounted chance of reaching one. States that have no way are left out."""
        is_target, values, left = np.isin(np.arange(self.states), targets), np.zeros(self.states), _LOOKAHEAD
        while left:
            ahead = (self._shares @ np.where(is_target, 1, _DISCOUNT * values)).reshape(self.states, -1)
            before, values = values, ahead.max(axis=1)
            left -= bool(np.count_nonzero(values) <= np.count_nonzero(before))  # Once it spreads no further.
        return {state: int(ahead[state].argmax()) for state in np.flatnonzero(values).tolist()}


def safe_actions(counts: Counts) -> dict[int, list[int]]:
    """For each state that has any, the actions with which an episode can go on for ever."""
    safe = {state: [action for action in tried if tried[action]] for state, tried in enumerate(counts)}
    size = -1
    while size != (size := sum(map(len, safe.values()))):
        for state, actions in safe.items():
            safe[state] = [action for action in actions if all(map(safe.get, counts[state][action]))]
    return {state: actions for state, actions in safe.items() if actions}
