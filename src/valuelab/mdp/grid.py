"""Where a model's states lie on a two-dimensional grid, so that they can be drawn."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from valuelab.arrays import Ints


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    letters: NDArray[np.uint8]  # [row, col]: what to draw, as the codes of the maze's letters S . # B H G.
    cell: Ints  # [state]: row × cols + col. Several states may share a cell, and a cell may have none.
    moves: Ints  # [action]: (rows down, cols right), each −1, 0 or 1; (0, 0) for an action that stays.
    action_names: tuple[str, ...]
