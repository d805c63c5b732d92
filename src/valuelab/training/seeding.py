"""From a run's seed to all of its randomness."""

from typing import NamedTuple, Self

import numpy as np


class Generators(NamedTuple):
    """Each part has a stream of its own, so that what one draws changes nothing for the others."""

    env: np.random.Generator
    learner: np.random.Generator
    actor: np.random.Generator
    grading: np.random.Generator
    curves: np.random.Generator

    @classmethod
    def of(cls, seed: int) -> Self:
        children = np.random.SeedSequence(seed).spawn(len(cls._fields))
        return cls(*(np.random.Generator(np.random.SFC64(child)) for child in children))
