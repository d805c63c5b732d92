"""Seeded random mazes, with the start at the top left and the goal at the bottom right."""

import typing
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from valuelab.arrays import Bools, Ints
from valuelab.errors import ValuelabError
from valuelab.maze import obstacles
from valuelab.maze.keywords import check_choice, grid_shape
from valuelab.maze.layout import BADGE, DOOR, FLOOR, GOAL, HELL, KEY, MUD, START, WALL, Maze, Rules
from valuelab.maze.patrols import MAX_PATROLS
from valuelab.settings import Declared

Style = Literal["corridors", "rooms", "open"]

_CHAMBER_SIDE = {"corridors": 1, "rooms": 4}
_EXTRA_GAPS = {"corridors": 0.08, "rooms": 0.35}  # The chance of a gap in a wall where none is needed.
_BOULDERS = 0.1  # The share of an open field that is wall.


def generate(
    size: int | tuple[int, int] = 10,
    style: Style = "corridors",
    badges: int = 3,
    hells: int = 5,
    seed: int = 0,
    *,
    keys: int | None = None,
    doors: int = 0,
    mud: int = 0,
    patrols: int = 0,
    env_args: Mapping[str, Any] | None = None,
    **rules: Any,
) -> Maze:
    """A maze whose goal, keys and badges can each be reached without crossing hell, the goal or an enemy.

    The way to the goal leads through every door. There is one key by default if there are doors.
    Rules are keywords or `env_args`, which can also hold the rules that are called `badges` and `patrols`.
    Unless `max_steps` is given, it is raised where necessary to twice the shortest way to the goal.
    """
    shape = grid_shape(size, "size")
    check_choice("style", style, typing.get_args(Style))
    counts = {"badges": badges, "hells": hells, "seed": seed, "doors": doors, "mud": mud, "patrols": patrols}
    badges, hells, seed, doors, mud, patrols = (_count(name, count) for name, count in counts.items())
    keys = min(doors, 1) if keys is None else _count("keys", keys)
    rules = {**(env_args or {}), **rules}
    if doors and not keys:
        raise ValuelabError("Doors need a key. Leave keys out, or ask for at least one.")
    if patrols and "patrols" in rules:
        raise ValuelabError("Give either a number of patrols or their cells, not both.")
    if max(doors, patrols) > MAX_PATROLS:
        raise ValuelabError(
            f"A generated maze has at most {MAX_PATROLS} doors and patrols each. Ask for fewer."
        )
    Rules(**rules)  # Refuse a bad rule before the work, not after.
    rng = np.random.default_rng(seed)

    is_floor = _field(shape, rng) if style == "open" else _chambers(shape, style, rng)
    parent, nearest_first, distance = _shortest_ways(is_floor, rng)
    goal = np.array([is_floor.size - 1])

    def check_room(room: int, count: int, things: str) -> None:
        if room < count:
            raise ValuelabError(
                f"This {shape[0]}×{shape[1]} {style} maze has room for only {room:,} {things}. "
                "Ask for fewer, or enlarge it."
            )

    door_cells = goal[:0]
    if doors:
        check_room(max(distance[-1] - 2, 0), doors, "doors")
        door_cells = obstacles.narrow_to_doors(is_floor, distance, _routes(parent, goal), doors, rng)
        parent, nearest_first, distance = _shortest_ways(is_floor, rng)
    to_goal = _routes(parent, goal)
    grid = np.full(is_floor.size, WALL, np.uint8)
    grid[nearest_first] = FLOOR
    grid[0], grid[-1], grid[door_cells] = START, GOAL, DOOR

    steps, needed = int(distance[-1]), to_goal
    if keys:
        near = np.flatnonzero((grid == FLOOR) & (distance < distance[door_cells].min(initial=is_floor.size)))
        check_room(len(near), keys, "keys")
        # Off the way to the goal if possible, and more likely far from the start.
        key_cells = near[np.lexsort((-distance[near] * rng.random(len(near)), to_goal[near]))][:keys]
        grid[key_cells], needed = KEY, to_goal | _routes(parent, key_cells)
        steps += 2 * int(np.sum(_routes(parent, key_cells[:1]) & ~to_goal)) * bool(doors)

    free = nearest_first[grid[nearest_first] == FLOOR]
    scattered = rng.permutation(free)[:badges]
    packed = free[np.argsort(~needed[free], kind="stable")][:badges]  # These need no floor to lead to them.
    for badge_cells in (scattered, packed):
        spare = rng.permutation(np.flatnonzero(~needed & ~_routes(parent, badge_cells)))
        if len(badge_cells) == badges and len(spare) >= hells:
            break
    check_room(len(free), badges, "badges")
    grid[badge_cells] = BADGE
    if patrols:
        ways = needed | _routes(parent, badge_cells)
        cycles = obstacles.patrols_across(grid.reshape(shape), ways, needed, patrols, rng)
        check_room(len(cycles), patrols, "patrols")
        spare = spare[~np.isin(spare, [row * shape[1] + col for cycle in cycles for row, col in cycle])]
        rules["patrols"], steps = cycles, steps + 4 * patrols  # Two steps to dodge each, there and back.
    check_room(len(spare), hells, f"hells beside {badges:,} badges")
    floor_first = spare[np.argsort(grid[spare] == WALL, kind="stable")]
    grid[floor_first[:hells]] = HELL
    if mud:
        free = np.flatnonzero(grid == FLOOR)
        check_room(len(free), mud, "cells of mud")
        grid[rng.permutation(free)[:mud]] = MUD

    rows = tuple(row.tobytes().decode() for row in grid.reshape(shape))
    return Maze(rows, _with_enough_steps(rules, steps), f"{style}-{seed}")


def _count(name: str, given: object) -> int:
    return int(Declared(name, int, False, 0, low=0).checked(given))


def _with_enough_steps(rules: dict[str, Any], shortest: int) -> Rules:
    limit = Rules.declared()["max_steps"]
    result = Rules(**{"max_steps": min(max(limit.default, 2 * shortest), limit.high)} | rules)
    if result.max_steps < shortest:
        raise ValuelabError(
            f"The goal is {shortest:,} steps away, but max_steps is {result.max_steps:,}. "
            "Raise it, or ask for a smaller size."
        )
    return result


def _field(shape: tuple[int, int], rng: np.random.Generator) -> Bools:
    """Scattered boulders, cleared along one random way to the goal."""
    is_floor = rng.random(shape) >= _BOULDERS
    goes_down = rng.permutation(sum(shape) - 2) < shape[0] - 1
    is_floor[0, 0] = is_floor[goes_down.cumsum(), (~goes_down).cumsum()] = True
    return is_floor


def _chambers(shape: tuple[int, int], style: Style, rng: np.random.Generator) -> Bools:
    """A lattice of chambers, with gaps along a random spanning tree. Corridors are tiny chambers."""
    tops, lefts = (_chamber_edges(length, _CHAMBER_SIDE[style], rng) for length in shape)
    is_floor = np.ones(shape, bool)
    is_floor[tops[1:-1] - 1] = is_floor[:, lefts[1:-1] - 1] = False

    lattice = len(tops) - 1, len(lefts) - 1
    neighbours = _adjacency(np.ones(lattice, bool), rng)
    tree = csgraph.minimum_spanning_tree(neighbours).tocoo()
    extra = rng.random(neighbours.nnz) < _EXTRA_GAPS[style]
    gaps = np.concatenate([tree.coords, np.array(neighbours.coords)[:, extra]], axis=1)
    (row, next_row), (col, _) = np.divmod(np.sort(gaps, axis=0), lattice[1])
    bottom, right = tops[row + 1] - 1, lefts[col + 1] - 1  # The walls that close the first of the two.
    leads_down = next_row > row
    gap_row = np.where(leads_down, bottom, rng.integers(tops[row], bottom))
    gap_col = np.where(leads_down, rng.integers(lefts[col], right), right)
    is_floor[gap_row, gap_col] = True
    return is_floor


def _chamber_edges(length: int, side: int, rng: np.random.Generator) -> Ints:
    """Where each chamber begins along one axis, and where one more would. A wall comes before each."""
    span = length + 1
    count = min(span // 2, max(2, round(span / (side + 1))))
    widths = np.full(count, span // count) + (rng.permutation(count) < span % count)
    return np.concatenate([[0], widths.cumsum()])


def _adjacency(is_open: Bools, rng: np.random.Generator) -> "sparse.coo_array[np.float64, tuple[int, int]]":
    """An edge for each pair of open cells that touch, of length 1 plus a tiny random tie-break."""
    cells = np.arange(is_open.size, dtype=np.int32).reshape(is_open.shape)
    above, beside = cells[:-1][is_open[:-1] & is_open[1:]], cells[:, :-1][is_open[:, :-1] & is_open[:, 1:]]
    ends = np.concatenate([above, beside]), np.concatenate([above + is_open.shape[1], beside + 1])
    lengths = 1 + rng.random(len(ends[0])) / is_open.size
    return sparse.coo_array((lengths, ends), shape=(is_open.size, is_open.size))


def _shortest_ways(is_floor: Bools, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Each cell's predecessor from the start, the cells reached without the goal, and the steps to each.

    Any other cell is more steps away than there are cells.
    """
    graph, goal = _adjacency(is_floor, rng), is_floor.size - 1
    graph.data[graph.col == goal] += 2 * is_floor.size  # So that the goal is the last cell to be reached.
    [distance], [parent] = csgraph.dijkstra(graph, directed=False, indices=[0], return_predecessors=True)
    reached = np.argsort(distance)[: np.count_nonzero(distance <= distance[goal])]
    steps = np.full(is_floor.size, is_floor.size + 1)
    steps[reached] = distance[reached]  # The tie-breaks add up to less than a step.
    steps[goal] -= 2 * is_floor.size
    return parent, reached, steps


def _routes(parent: Ints, targets: Ints) -> Bools:
    """The cells on the ways from the start to the targets, both ends included."""
    on_route = np.zeros(len(parent), bool)
    on_route[0] = True
    for cell in targets.tolist():
        while not on_route[cell]:
            on_route[cell], cell = True, parent.item(cell)
    return on_route
