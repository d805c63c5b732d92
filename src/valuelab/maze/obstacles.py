"""Where a generated maze gets its doors and patrols, so that they are in the way but can be passed."""

import numpy as np

from valuelab.arrays import Bools, Ints
from valuelab.maze.layout import BADGE, FLOOR, KEY, MOVES, START
from valuelab.maze.patrols import Cell

_PLACES_TRIED = 6  # For each door.


def narrow_to_doors(
    is_floor: Bools, distance: Ints, to_goal: Bools, count: int, rng: np.random.Generator
) -> Ints:
    """Cells spread along the way to the goal. Every way round each is walled up, in `is_floor`.

    A way to the goal passes a cell at each distance from the start, so the door is left as the only one.
    """
    from scipy import ndimage

    def passages(steps: int) -> Ints:
        beyond, _ = ndimage.label(is_floor & (distance > steps).reshape(is_floor.shape))
        touches = ndimage.binary_dilation(beyond == beyond[-1, -1]) & is_floor
        return np.flatnonzero(touches.ravel() & (distance == steps))

    first = max(2, min(distance[-1] // 3, distance[-1] - count))  # The key needs room before the doors.
    doors = []
    for stretch in np.array_split(np.arange(first, distance[-1]), count):
        cells = min(map(passages, rng.permutation(stretch)[:_PLACES_TRIED]), key=len)
        is_floor.flat[cells] = to_goal[cells]
        doors.append(cells[to_goal[cells]].item())
    return np.array(doors)


def patrols_across(
    grid: Ints, ways: Bools, main_ways: Bools, count: int, rng: np.random.Generator
) -> list[list[Cell]]:
    """Up to `count` cycles, each out to a cell and back. That cell is on a main way if possible.

    Only that one is on any of the `ways`, and the two cells to each side of it are safe. An agent can then
    always let the enemy pass, by stepping back and forth once.
    """
    is_free = (grid == FLOOR) & ~ways.reshape(grid.shape)
    may_turn = grid == FLOOR

    def keep_clear(row: int, col: int, reach: int) -> None:
        may_turn[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1] = False

    for row, col in np.argwhere(np.isin(grid, (START, BADGE, KEY))):
        keep_clear(row, col, 1)
    cells = rng.permutation(np.flatnonzero(may_turn))
    cycles: list[list[Cell]] = []
    for cell in cells[np.lexsort((~ways[cells], ~main_ways[cells]))].tolist():
        turn: Cell = divmod(cell, grid.shape[1])
        if may_turn[turn] and len(walk := _walk(turn, is_free, rng)) > 1:
            keep_clear(*turn, 2)
            walk += walk[-1:] * (3 - len(walk))  # It rests, so that it is seldom in the way.
            cycles.append(walk[::-1] + walk[1:-1])
            if len(cycles) == count:
                break
    return cycles


def _walk(first: Cell, is_free: Bools, rng: np.random.Generator) -> list[Cell]:
    """Up to four cells, straight on where it can go. The periods, 4 and 6, keep the phases few."""
    walk, moves = [first], rng.permutation(MOVES).tolist()
    for _ in range(rng.integers(2, 4)):
        for down, right in moves:
            row, col = cell = walk[-1][0] + down, walk[-1][1] + right
            if (
                0 <= row < is_free.shape[0]
                and 0 <= col < is_free.shape[1]
                and is_free[cell]
                and cell not in walk
            ):
                walk.append(cell)
                moves.insert(0, [down, right])
                break
    return walk
