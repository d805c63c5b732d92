"""The weights, and the settings, that the linear rules share."""

from typing import Any, NamedTuple

import numpy as np

from valuelab.agents.linear.tiles import TileCoder
from valuelab.agents.tabular.table import Table, TabularAgent
from valuelab.arrays import Floats, Ints
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Observation
from valuelab.jit import compiled
from valuelab.settings import setting
from valuelab.state import Arrays, Unsaved


@compiled
class Weights(NamedTuple):
    """Q(s, a) = Σ w(tile, a) over the active tiles, so its gradient is 1 at those and 0 elsewhere."""

    coder: TileCoder
    table: Table  # [tile, action]
    active: Unsaved[Ints]  # [tiling]: the tiles of the last observation valued.
    sums: Floats  # [action]

    def values(self, observation: Observation) -> Floats:
        self.coder.find(observation.numbers, self.active)
        for action in range(len(self.sums)):
            total = 0.0
            for tile in self.active:
                total += self.table.q[tile, action]
            self.sums[action] = total
        return self.sums

    def step_size(self, tile: int, action: int, error: float) -> float:
        """The tilings share α, so that at 1 a value moves all the way to its target."""
        return self.table.step_size(tile, action, error) / len(self.active)


@compiled
class LinearAgent(TabularAgent):
    """Weights over tiles. A subclass adds the rule, `learn`."""

    tabular = False

    tilings: int | None = setting(None, "How many shifted grids cover the observations.", low=1, high=256)
    tiles: int | None = setting(None, "Tiles along each continuous number, in each grid.", low=1, high=10_000)

    def setup(self, spaces: Spaces, rows: int, rng: np.random.Generator) -> None:
        tilings = self.tilings or 1
        coder = TileCoder.of(spaces, tilings, self.tiles or 1)
        table = self.new_table(spaces, coder.size)
        table.q[...] /= tilings
        self.weights = Weights(coder, table, np.zeros(tilings, int), np.zeros(spaces.actions))

    def values(self, observation: Observation) -> Floats:
        return self.weights.values(observation)

    def defaults(self, spaces: Spaces, rows: int) -> dict[str, Any]:
        continuous = int(np.count_nonzero(~spaces.counted))
        if not continuous:
            return super().defaults(spaces, rows) | {"tilings": 1, "tiles": 1}
        return super().defaults(spaces, rows) | {
            "tilings": 16,
            "tiles": max(3, min(12, 24 // continuous)),
            "learning_rate": 0.5,
            "patience": 300,
            "exploration": "epsilon-greedy",
            "epsilon_start": 0.1,
            "epsilon_end": 0.0,
            "trials": 20,  # With shared weights a good policy can be unlearned.
        }

    def learned(self, learner: Any) -> Arrays:
        return {"weights": learner.weights.table.q}
