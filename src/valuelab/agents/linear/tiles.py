"""Tile coding (Albus, 1975; Sutton and Barto, 2018, section 9.5.4)."""

import math
from typing import NamedTuple, Self

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.jit import compiled
from valuelab.state import Unsaved

MAX_WEIGHTS = 2**22  # Tiles × actions. Beyond this, tiles share weights.


@compiled
class TileCoder(NamedTuple):
    """Several grids over the observations, each shifted a little. An observation lies in one tile of each.

    A counted number, such as a maze's row, may be a name rather than an amount: each value has its own tiles.
    """

    low: Unsaved[Floats]  # [number]
    scale: Unsaved[Floats]  # [number]: tiles for each unit.
    across: Unsaved[Ints]  # [number]: tiles from one end to the other.
    shift: Unsaved[Floats]  # [tiling, number], in tiles.
    size: int

    @classmethod
    def of(cls, spaces: Spaces, tilings: int, tiles: int) -> Self:
        span, counted = spaces.high - spaces.low, spaces.counted
        scale = np.where(counted, 1.0, tiles / np.where(span > 0, span, 1.0))
        across = np.where(counted, np.minimum(span, 2**31), tiles).astype(int) + 1
        # Shifts of 1, 3, 5, … keep the grids from lining up along a diagonal (Miller and Glanz, 1996).
        shift = np.outer(np.arange(tilings), 2 * np.cumsum(~counted) - 1) % tilings / tilings * ~counted
        size = min(tilings * math.prod(across.tolist()), max(MAX_WEIGHTS // spaces.actions - 1, 1))
        return cls(spaces.low, scale, across, shift, size)

    def find(self, numbers: Floats, active: Ints) -> None:
        """Fill in the tile of each tiling. A number out of bounds is in the nearest."""
        for tiling in range(len(active)):
            tile = tiling
            for at in range(len(self.low)):
                place = (numbers[at] - self.low[at]) * self.scale[at] + self.shift[tiling, at]
                tile = tile * self.across[at] + (int(min(place, self.across[at] - 1)) if place > 0 else 0)
                if tile >= self.size:
                    tile %= self.size
            active[tiling] = tile
