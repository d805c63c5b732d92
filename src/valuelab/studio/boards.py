"""What a board shows in each cell. The page only colours these numbers in."""

import base64
import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from valuelab.arrays import Floats, Ints
from valuelab.maze.layout import BADGE, Maze
from valuelab.mdp.policy_map import TOLERANCE
from valuelab.studio.messages import Message
from valuelab.studio.optimum import Optimum
from valuelab.training.q_function import QFunction


def optimal_board(optimum: Optimum, held: int | None) -> Message:
    layer = optimum.layer(held)
    q, action = optimum.at(layer)
    return {
        "rows": optimum.maze.rows,
        "badges": badge_cells(optimum.maze),
        "held": held,
        "route": route_if_shown(optimum, optimum.route, held),
        "value": finite(optimum.value),
        "states": optimum.states,
        "note": optimum.note,
        "cells": _packed(q=q, value=_best(q), action=action, held=layer),
    }


def learned_board(optimum: Optimum, q_function: QFunction, tries: Ints, held: int | None) -> Message:
    layer = optimum.layer(held)
    observations = _observations(optimum, q_function, layer)
    q, (optimal, _) = q_function.values(observations), optimum.at(layer)
    q[~optimum.is_open if optimum.note else np.isnan(optimal[:, 0])] = np.nan
    action, best = _preferred(q), _best(optimal)
    is_wrong = (action >= 0) & (optimal[optimum.cells, action] < best - TOLERANCE)
    visits = functools.reduce(np.add, tries[q_function.rows(observations)].T)
    value = _best(q)
    cells = {"q": q, "optimal": optimal, "value": value, "error": value - best, "visits": visits}
    packed = _packed(**cells, action=action, wrong=is_wrong, held=layer)
    return {"rows": optimum.maze.rows, "held": held, "cells": packed}


def learned_route(optimum: Optimum, q_function: QFunction) -> list[int]:
    """Where the greedy policy leads from the start."""
    actions: dict[int, list[int]] = {}

    def choose(cell: int, held: int) -> int:
        if held not in actions:
            actions[held] = _preferred(
                q_function.values(_observations(optimum, q_function, optimum.layer(held)))
            ).tolist()
        return actions[held][cell]

    return optimum.walk(choose)[0]


def route_if_shown(optimum: Optimum, route: list[int], held: int | None) -> list[int]:
    """A route collects badges as it goes, so it would not follow the arrows for one set of them."""
    return route if held is None or not optimum.maze.flags else []


def badge_cells(maze: Maze) -> list[int]:
    """The badges that can be held, in reading order: none if they respawn."""
    return [int(cell) for cell in maze.cells(BADGE)[: maze.flags]]


def finite(number: float) -> float | None:
    """JSON has no NaN."""
    return float(number) if math.isfinite(number) else None


def _best(q: Floats) -> Floats:
    """Action by action: NumPy is slow to reduce along an axis of four."""
    best: Floats = functools.reduce(np.maximum, q.T)
    return best


def _preferred(q: Floats) -> Ints:
    """The greedy action, the lowest on ties; −1 where nothing yet tells the actions apart."""
    return np.where(_best(q) > -_best(-q), q.argmax(axis=1), -1)


def _observations(optimum: Optimum, q_function: QFunction, layer: Ints) -> Floats:
    observations = np.empty((len(layer), q_function.spaces.width))
    show: Any = optimum.dynamics.show  # NumPy shows all the cells at once.
    show(optimum.cells, layer, observations.T)
    return observations


def _packed(**arrays: ArrayLike) -> dict[str, str]:
    """As float32 in Base64, which is many times quicker to write and read than numbers in JSON."""
    with np.errstate(over="ignore"):
        return {name: base64.b64encode(np.asarray(a, "<f4").tobytes()).decode() for name, a in arrays.items()}
