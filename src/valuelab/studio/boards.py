"""What a board shows in each cell. The page only colours these numbers in."""

import base64
import functools

import numpy as np
from numpy.typing import ArrayLike

from valuelab.arrays import Floats, Ints
from valuelab.maze.dynamics import collected_in, observations_of
from valuelab.mdp.grade import finite
from valuelab.mdp.policy_map import is_suboptimal, likeliest_route
from valuelab.studio.messages import Message
from valuelab.studio.solved_maze import SolvedMaze
from valuelab.training.policy import LearnedPolicy


def optimal_board(optimum: SolvedMaze, held: int | None) -> Message:
    memories = optimum.memories(held)
    q, action = optimum.at(memories)
    return {
        "rows": optimum.maze.rows,
        "badges": optimum.maze.collectables,
        "held": held,
        "route": route_if_shown(optimum, optimum.route, held),
        "value": finite(optimum.value),
        "states": optimum.model.states,
        "note": optimum.note,
        "cells": _packed(q=q, value=_best(q), action=action, held=collected_in(optimum.dynamics, memories)),
    }


def learned_board(
    optimum: SolvedMaze, policy: LearnedPolicy, tries: Ints | None, held: int | None
) -> Message:
    memories = optimum.memories(held)
    observations = _observations(optimum, policy, memories)
    rows = policy.rows(observations)
    q, (optimal, _) = policy.values(observations, rows), optimum.at(memories)
    q[optimum.maze.where("blocks", "loses", "wins") if optimum.note else np.isnan(optimal[:, 0])] = np.nan
    action, value, best = _preferred(q), _best(q), _best(optimal)
    taken = optimal[np.arange(len(q)), action]
    cells = _packed(
        q=q,
        optimal=optimal,
        value=value,
        error=value - best,
        visits=0 * rows if tries is None else functools.reduce(np.add, tries[rows].T),
        action=action,
        wrong=(action >= 0) & is_suboptimal(optimum.model, taken, best),
        held=collected_in(optimum.dynamics, memories),
    )
    return {"rows": optimum.maze.rows, "held": held, "cells": cells}


def learned_route(optimum: SolvedMaze, policy: LearnedPolicy) -> list[int]:
    """Where the greedy policy leads. It is asked only about the memories on the way, of perhaps thousands."""

    @functools.cache
    def actions(memory: int) -> list[int]:
        observations = _observations(optimum, policy, np.full(optimum.maze.grid.size, memory))
        return list(_preferred(policy.values(observations)).tolist())

    memory, cell = optimum.memory.item, optimum.grid.cell.item
    return likeliest_route(optimum.model, optimum.grid, lambda state: actions(memory(state))[cell(state)])[1]


def route_if_shown(optimum: SolvedMaze, route: list[int], held: int | None) -> list[int]:
    """A route collects badges as it goes, so it would not follow the arrows for one set of them."""
    return route if held is None or not optimum.maze.flags else []


def _best(q: Floats) -> Floats:
    """Action by action: NumPy is slow to reduce along an axis of four."""
    best: Floats = functools.reduce(np.maximum, q.T)
    return best


def _preferred(q: Floats) -> Ints:
    """The greedy action, the lowest on ties; −1 where nothing yet tells the actions apart."""
    return np.where(_best(q) > -_best(-q), q.argmax(axis=1), -1)


def _observations(optimum: SolvedMaze, policy: LearnedPolicy, memories: Ints) -> Floats:
    return observations_of(optimum.dynamics, np.arange(len(memories)), memories, policy.spaces.width)


def _packed(**arrays: ArrayLike) -> dict[str, str]:
    """As float32 in Base64, which is many times quicker to write and read than numbers in JSON."""
    with np.errstate(over="ignore"):
        return {name: base64.b64encode(np.asarray(a, "<f4").tobytes()).decode() for name, a in arrays.items()}
