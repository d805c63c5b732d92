"""Uniform random numbers for the hottest loops."""

from typing import NamedTuple, Self

import numpy as np

from valuelab.jit import compiled
from valuelab.state import Counts

_word = np.uint64


@compiled
class Uniforms(NamedTuple):
    """The stream of NumPy's SFC64 (Doty-Humphrey's small fast generator), in a form that inlines.

    A NumPy generator costs a call for each number, and 10 µs each time that it enters a kernel.
    """

    state: Counts

    @classmethod
    def of(cls, rng: np.random.Generator) -> Self:
        return cls(np.random.SFC64(rng.integers(2**63)).state["state"]["state"])

    def random(self) -> float:
        """A number in [0, 1). Unlike +, np.add wraps round without a warning when this runs as Python."""
        a, b, c, count = self.state[0], self.state[1], self.state[2], self.state[3]
        bits = np.add(np.add(a, b), count)
        self.state[0] = b ^ b >> _word(11)
        self.state[1] = np.add(c, c << _word(3))
        self.state[2] = np.add(c << _word(24) | c >> _word(40), bits)
        self.state[3] = count + _word(1)
        return float(np.int64(bits >> _word(11)) * 2.0**-53)
