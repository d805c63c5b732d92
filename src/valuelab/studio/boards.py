"""The solved maze, and what a board shows in each cell. The page only colours these numbers in."""

import base64
import functools

import numpy as np
from numpy.typing import ArrayLike

from valuelab.arrays import Floats, Ints
from valuelab.maze.dynamics import Dynamics, collected_in, memories_with, observations_of
from valuelab.maze.layout import Maze
from valuelab.maze.model import build_model
from valuelab.mdp.grade import finite
from valuelab.mdp.grid_solution import GridSolution
from valuelab.mdp.policy_map import is_suboptimal, likeliest_route
from valuelab.studio.messages import Message
from valuelab.training.policy import LearnedPolicy

_WILD = 10  # Learned values so many times larger than any return can be have run away.


class SolvedMaze(GridSolution):
    def __init__(self, maze: Maze, gamma: float, before: "SolvedMaze | None" = None) -> None:
        """`before` is the maze before an edit. Unless its prizes have changed, most of its values hold."""
        self.maze, self.dynamics = maze, Dynamics.of(maze)
        built = build_model(maze)
        assert built, "The studio's limits are far below the model's."
        super().__init__(*built, gamma, before if before and _same_prizes(before.maze, maze) else None)

    def is_of(self, maze: Maze, gamma: float) -> bool:
        return (self.maze, self.maze.name, self.gamma) == (maze, maze.name, gamma)

    @functools.cached_property
    def largest_return(self) -> float:
        """A bound on the size of any discounted return."""
        horizon = 1 / (1 - self.gamma) if self.gamma < 1 else self.maze.rules.max_steps
        return float(np.abs(self.model.reward).max()) * horizon

    def memories(self, held: int | None) -> Ints:
        """[cell]: with these badges held, or for None those of the best route or of a detour from it."""
        return self.shown_memory if held is None else memories_with(self.dynamics, held)


def _same_prizes(one: Maze, other: Maze) -> bool:
    return (one.shape, one.rules) == (other.shape, other.rules) and all(
        np.array_equal(one.where(effect), other.where(effect)) for effect in ("collected", "wins")
    )


def mask_of(maze: Maze, cells: frozenset[int] | None) -> int | None:
    """A bit for each of the maze's badges, the first highest, which is set for those in `cells`."""
    bits = enumerate(reversed(maze.collectables))
    return None if cells is None else sum(1 << bit for bit, cell in bits if cell in cells)


def cells_of(maze: Maze, mask: int) -> frozenset[int]:
    """Undo `mask_of`."""
    return frozenset(cell for bit, cell in enumerate(reversed(maze.collectables)) if mask >> bit & 1)


def tables_of(policy: LearnedPolicy) -> dict[str, Floats]:
    """The tables whose mean is the agent's values, such as "first" and "second", if it has several."""
    arrays = policy.agent.learned(policy.learner)
    return {name.removeprefix("q_"): array for name, array in arrays.items() if name.startswith("q_")}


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
    if policy.agent.observe == "position":  # Its values hold wherever it can be, whatever it carries.
        memories = np.where(np.isnan(optimum.at(memories)[0][:, 0]), optimum.shown_memory, memories)
    observations = _observations(optimum, policy, memories)
    rows = policy.rows(observations)
    q, (optimal, _) = policy.values(observations, rows), optimum.at(memories)
    q[optimum.maze.where("blocks", "loses", "wins") if optimum.note else np.isnan(optimal[:, 0])] = np.nan
    action, value, best = _preferred(q), _best(q), _best(optimal)
    taken, tables = optimal[np.arange(len(q)), action], tables_of(policy)
    cells = _packed(
        q=q,
        optimal=optimal,
        value=value,
        error=value - best,
        visits=0 * rows if tries is None else functools.reduce(np.add, tries[rows].T),
        action=action,
        wrong=(action >= 0) & is_suboptimal(optimum.model, taken, best),
        held=collected_in(optimum.dynamics, memories),
        **{name: table[rows] for name, table in tables.items()},
    )
    plausible = max(optimum.largest_return, abs(getattr(policy.agent, "initial_value", 0)), _WILD)
    return {
        "rows": optimum.maze.rows,
        "badges": optimum.maze.collectables,
        "held": held,
        "cells": cells,
        "tables": list(tables),
        "areValuesWild": bool((np.abs(q) > _WILD * plausible).any()),
    }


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
