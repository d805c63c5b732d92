"""Which of an environment's actions a policy means by a number or a direction."""

import re
from collections.abc import Sequence

import numpy as np

from valuelab.arrays import Ints
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.maze.layout import ACTIONS, MOVES

_OTHER_NAMES = {"up": "u north n ↑", "down": "d south s ↓", "left": "l west w ←", "right": "r east e →"}
_DIRECTIONS = {name: way for way, names in _OTHER_NAMES.items() for name in [way, *names.split()]}


def directions(task: Task) -> dict[str, int]:
    """The action that goes each way, judged by what it does. Empty where there is no grid."""
    moves = task.moves()
    return {way: moves.index(move) for way, move in zip(ACTIONS, MOVES, strict=True) if move in moves}


def action_order(actions: str | Sequence[str | int], task: Task) -> Ints:
    """The environment's action for each of a policy's, from a list such as "up,down,right,left"."""
    names = actions.replace(",", " ").split() if isinstance(actions, str) else list(map(str, actions))
    ways, count, first = directions(task), task.spaces.actions, task.spaces.action_set.first
    known = {str(first + action): action for action in range(count)}
    known |= {name: ways[way] for name, way in _DIRECTIONS.items() if way in ways}
    order = [known.get(name.lower(), -1) for name in names]
    if sorted(order) != list(range(count)):
        by_way = f"by direction ({', '.join(sorted(ways, key=ways.__getitem__))}) or " if ways else ""
        raise ValuelabError(
            f"The action order {','.join(names)!r} must name each of {task.name}'s {count} actions once, "
            f"{by_way}by number ({first} to {first + count - 1})."
        )
    return np.array(order)


def direction_in(heading: str) -> str | None:
    """The direction that a column's heading ends with, as in "up" or "Q_left"."""
    words = re.findall(r"[a-z]+|[↑↓←→]", heading.lower())
    return _DIRECTIONS.get(words[-1]) if words else None


def order_in_header(headings: Sequence[str], task: Task) -> Ints | None:
    """The order of actions that the last columns' headings spell out; None unless each direction has one.

    Any other columns among them are the actions that go nowhere, in the environment's order.
    """
    ways, count = directions(task), task.spaces.actions
    order = np.array([ways.get(direction_in(heading) or "", -1) for heading in headings[-count:]])
    if not ways or len(order) != count or sorted(order[order >= 0]) != sorted(ways.values()):
        return None
    order[order < 0] = np.setdiff1d(range(count), order)
    return order
