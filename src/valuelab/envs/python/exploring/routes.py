"""Finding the way through the part of an environment that has been seen so far."""

import heapq
from collections.abc import Callable, Iterator

ENDED = -1

Counts = list[dict[int, dict[int, int]]]  # [state][action][arrival, or ENDED]: how often.
Route = dict[int, int]  # The action to take in each state on the way.

_RISK = 50  # An ending costs as much as this many steps.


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


def safe_actions(counts: Counts) -> dict[int, list[int]]:
    """For each state that has any, the actions with which an episode can go on for ever."""
    safe = {state: [action for action in tried if tried[action]] for state, tried in enumerate(counts)}
    size = -1
    while size != (size := sum(map(len, safe.values()))):
        for state, actions in safe.items():
            safe[state] = [action for action in actions if all(map(safe.get, counts[state][action]))]
    return {state: actions for state, actions in safe.items() if actions}
