"""Fixing what an environment draws at random while it is imported and built, such as its layout."""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from valuelab.envs.python.hosting.process_state import seed_globals


@dataclasses.dataclass
class Drawing:
    used_globals: bool = False
    asked_the_system: bool = False  # For a seed, as `np.random.default_rng()` does.

    @property
    def used_any(self) -> bool:
        return self.used_globals or self.asked_the_system


@contextlib.contextmanager
def fixed_draws(draw: int) -> Iterator[Drawing]:
    """Seed the global generators, and also each that would take its seed from the system meanwhile."""
    drawing, seeds = Drawing(), random.Random(f"draw {draw}")
    numpy: Any = np.random.bit_generator
    originals = numpy.randbits, random.Random.seed, random.seed

    def randbits(count: int) -> int:
        drawing.asked_the_system = True
        return seeds.getrandbits(count)

    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        originals[1](generator, randbits(128) if a is None else a, version)

    def seed_global(a: Any = None, version: int = 2) -> None:
        originals[2](randbits(128) if a is None else a, version)

    seed_globals(draw % 2**32)
    before = _global_states()
    _install(randbits, seed, seed_global)
    try:
        yield drawing
    finally:
        _install(*originals)
        drawing.used_globals = _global_states() != before


def _install(randbits: Any, seed: Any, seed_global: Any) -> None:
    numpy: Any = np.random.bit_generator
    numpy.randbits, random.Random.seed, random.seed = randbits, seed, seed_global  # type: ignore[method-assign]


def _global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), state[1].tobytes(), state[2]
