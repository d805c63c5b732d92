"""Edits to a maze. Each gives a new maze, or refuses and leaves the old one as it was."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from valuelab.errors import ValuelabError, unknown
from valuelab.maze.cells import CELLS
from valuelab.maze.files import BUILT_IN
from valuelab.maze.layout import FLOOR, GOAL, START, Maze
from valuelab.studio.limits import MAX_SIDE, whole

_NEEDED = {START: "start", GOAL: "goal"}


def paint(maze: Maze, brush: str, cells: Sequence[int], several: bool) -> Maze:
    """A start or a goal is moved, unless there may be `several`. A stroke spares the last of each."""
    if brush not in (brushes := [kind.letter for kind in CELLS]):
        raise ValuelabError(unknown("brush", brush, brushes))
    letter, letters, spared = ord(brush), maze.grid.flatten(), None
    for cell in [whole("cell", cell, 0, letters.size - 1) for cell in cells]:
        old = int(letters[cell])
        if old != letter and old in _NEEDED and np.count_nonzero(letters == old) == 1:
            spared = _NEEDED[old]
            continue
        if letter in _NEEDED and not several:
            letters[letters == letter] = FLOOR
        letters[cell] = letter
    painted = _with_grid(maze, letters.reshape(maze.shape))
    if spared and painted == maze:
        raise ValuelabError(f"A maze needs a {spared}. Move it with the {spared} brush.")
    return painted


def is_moved(brush: str, several: bool) -> bool:
    return not several and brush in map(chr, _NEEDED)


def dragged(before: Maze, brush: str, cells: Sequence[int]) -> Maze | None:
    """The maze before a drag, with its start or goal on the last of these cells that is free, if any is."""
    letters = before.grid.ravel()
    free = [
        cell for cell in cells if letters[whole("cell", cell, 0, letters.size - 1)] in (FLOOR, ord(brush))
    ]
    return paint(before, brush, free[-1:], several=False) if free else None


def resize(maze: Maze, rows: int, cols: int) -> Maze:
    """Crop or add floor at the bottom and the right. A start or goal that is cut off moves inside."""
    shape = whole("rows", rows, 2, MAX_SIDE), whole("columns", cols, 2, MAX_SIDE)
    grid = np.full(shape, FLOOR, np.uint8)
    kept = maze.grid[: shape[0], : shape[1]]
    grid[: kept.shape[0], : kept.shape[1]] = kept
    for letter, other in ((GOAL, START), (START, GOAL)):
        if letter not in grid:
            was_at = np.argwhere(maze.grid == letter)[0]
            free = np.argwhere(grid != other) if (grid != other).any() else np.argwhere(grid)
            grid[tuple(free[np.abs(free - was_at).sum(axis=1).argmin()])] = letter
    return _with_grid(maze, grid)


def cleared(maze: Maze) -> Maze:
    """Nothing but floor, the starts and the goals."""
    return _with_grid(maze, np.where(np.isin(maze.grid, list(_NEEDED)), maze.grid, np.uint8(FLOOR)))


def _with_grid(maze: Maze, grid: NDArray[np.uint8]) -> Maze:
    """A built-in maze that is redrawn no longer goes by its name."""
    rows = tuple(row.tobytes().decode() for row in grid)
    name = "my-maze" if maze.name in BUILT_IN and rows != maze.rows else maze.name
    return dataclasses.replace(maze, rows=rows, name=name)
