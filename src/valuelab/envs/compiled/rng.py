"""The random numbers of a `vl.Env`."""

import math
from typing import Any, NamedTuple

from valuelab.jit import compiled


@compiled
class Rng(NamedTuple):
    """Some of the methods of NumPy's generator, for one number at a time, in a form that inlines."""

    source: Any  # Its `random()` gives a number in [0, 1).

    def random(self) -> float:
        return float(self.source.random())

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.random()

    def integers(self, low: int, high: int | None = None) -> int:
        """From `low` to below `high`, or from 0 to below `low`."""
        if high is None:
            return self._below(low)
        return low + self._below(high - low)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        """Box and Muller (1958)."""
        return loc + scale * math.sqrt(self.exponential(2.0)) * math.cos(2 * math.pi * self.random())

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log(1 - self.random())

    def poisson(self, lam: float) -> int:
        """The arrivals in that much time, at one a unit."""
        count, time = 0, self.exponential(1.0)
        while time < lam:
            count, time = count + 1, time + self.exponential(1.0)
        return count

    def _below(self, count: int) -> int:
        if count < 1:
            raise ValueError("rng.integers() has no number to choose from")
        return int(self.random() * count)
