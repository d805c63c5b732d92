"""The enemies' patrols: reading them, checking them against a grid, and where each is at each phase."""

import math
import operator
from typing import Any, Self

import numpy as np

from valuelab.arrays import Bools, Ints
from valuelab.errors import ValuelabError

MAX_PATROLS = 100
MAX_PERIOD = 10_000

Cell = tuple[int, int]
Cycle = tuple[Cell, ...]

_EXAMPLE = "patrols = [[[2, 1], [2, 2], [2, 3], [2, 2]]]"


class Patrols(tuple[Cycle, ...]):
    """A cycle of cells for each enemy. The phase is the number of steps taken, modulo the `period`."""

    __slots__ = ()

    def __new__(cls, cycles: Any = ()) -> Self:
        if not _is_list(cycles):
            raise ValuelabError(
                f"patrols must list each enemy's cells, as in {_EXAMPLE}, not {cycles!r:.60}."
            )
        if len(cycles) > MAX_PATROLS:
            raise ValuelabError(
                f"There are {len(cycles):,} patrols, and the limit is {MAX_PATROLS}. Remove some."
            )
        patrols = super().__new__(cls, (_cycle(cells, number) for number, cells in enumerate(cycles, 1)))
        if patrols.period > MAX_PERIOD:
            raise ValuelabError(
                f"Together the patrols repeat only every {patrols.period:,} steps, and the limit is "
                f"{MAX_PERIOD:,}. Give them lengths that divide one another, such as 4 and 8."
            )
        return patrols

    def __repr__(self) -> str:
        """As a file or --env-arg takes them."""
        return str([[list(cell) for cell in cycle] for cycle in self])

    @property
    def period(self) -> int:
        return math.lcm(*map(len, self))

    def check_on(self, is_wall: Bools) -> None:
        """`is_wall` is [row, col]."""
        rows, cols = is_wall.shape
        for number, cycle in enumerate(self, 1):
            for row, col in cycle:
                if not (0 <= row < rows and 0 <= col < cols):
                    raise ValuelabError(
                        f"Patrol {number} visits {row, col}, but cells run from (0, 0) to "
                        f"{rows - 1, cols - 1}. Give each as [row, col]."
                    )
                if is_wall[row, col]:
                    raise ValuelabError(
                        f"Patrol {number} visits {row, col}, which is a wall. Move it: "
                        "cells are [row, col], counted from 0."
                    )

    def timetable(self, cols: int) -> Ints:
        """[phase, enemy]: its cell, as row × cols + col."""
        cells = np.empty((self.period, len(self)), np.int64)
        for enemy, cycle in enumerate(self):
            cells[:, enemy] = np.resize([row * cols + col for row, col in cycle], len(cells))
        return cells


def as_cell(value: Any) -> Cell | None:
    """None unless it is two whole numbers."""
    try:
        first, second = value
        return operator.index(first), operator.index(second)
    except (TypeError, ValueError):
        return None


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _cycle(cells: Any, number: int) -> Cycle:
    if not _is_list(cells) or not len(cells):
        raise ValuelabError(f"Patrol {number} must list its cells, as in {_EXAMPLE}, not {cells!r:.60}.")
    if len(cells) > MAX_PERIOD:
        raise ValuelabError(f"Patrol {number} has {len(cells):,} cells, and the limit is {MAX_PERIOD:,}.")
    cycle: list[Cell] = []
    for given in cells:
        if not (cell := as_cell(given)) or any(isinstance(part, bool) for part in given):
            raise ValuelabError(
                f"Patrol {number} holds {given!r:.60}, which is not a [row, col] pair of whole numbers. "
                f"Each enemy has its own list of them, as in {_EXAMPLE}."
            )
        if cycle and not _are_close(cycle[-1], cell):
            raise ValuelabError(
                f"Patrol {number} jumps from {cycle[-1]} to {cell}. "
                "List every cell on the way: an enemy moves up, down, left or right, or stays."
            )
        cycle.append(cell)
    if not _are_close(cycle[-1], cycle[0]):
        raise ValuelabError(
            f"Patrol {number} ends at {cycle[-1]}, which is not next to its first cell, {cycle[0]}. "
            "A patrol is a cycle, so list the way back too."
        )
    return tuple(cycle)


def _are_close(one: Cell, other: Cell) -> bool:
    return abs(one[0] - other[0]) + abs(one[1] - other[1]) <= 1
