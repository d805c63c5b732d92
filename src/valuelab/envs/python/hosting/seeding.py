"""Seeding the global generators, and fixing what an environment draws while it is imported and built."""

import contextlib
import dataclasses
import random
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np

_SEED_ONE, _SEED_GLOBAL = random.Random.seed, random.seed


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@contextlib.contextmanager
def borrowed_globals() -> Iterator[None]:
    """Whatever happens to the global generators meanwhile, they carry on afterwards as if nothing had."""
    plain, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(plain)
        np.random.set_state(numpy)  # noqa: NPY002


@dataclasses.dataclass
class Draws:
    """Where some code got its random numbers."""

    used_generators: bool = False  # Seeded ones, such as `random` and `np.random`.
    asked_the_system: bool = False  # For a seed, as `np.random.default_rng()` does.

    def __bool__(self) -> bool:
        return self.used_generators or self.asked_the_system


_fixed: list[tuple[Draws, random.Random]] = []  # Each `fixed_draws` that is open, with its source of seeds.


@contextlib.contextmanager
def fixed_draws(draw: int) -> Iterator[Draws]:
    """Seed the global generators, and also each that would take its seed from the system meanwhile."""
    seed_globals(draw % 2**32)
    draws, before = Draws(), _global_states()
    with contextlib.ExitStack() as undo:
        _fixed.append((draws, random.Random(f"draw {draw}")))
        undo.callback(_fixed.pop)
        # Every unseeded NumPy generator gets its seed from this private name. Replacing `default_rng` would
        # miss code that has imported it. If the name goes, such layouts are saved from their attributes.
        for owner, name, replacement in (
            (np.random.bit_generator, "randbits", _random_bits),
            (random.Random, "seed", _seed_one),
            (random, "seed", _seed_global),
        ):
            if hasattr(owner, name):
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)
        yield draws
    draws.used_generators = _global_states() != before


def _random_bits(count: int) -> int:
    if not _fixed:  # Called through a name that was imported meanwhile, as by `from random import seed`.
        return secrets.randbits(count)
    draws, seeds = _fixed[-1]
    draws.asked_the_system = True
    return seeds.getrandbits(count)


def _seed_one(generator: random.Random, a: Any = None, version: int = 2) -> None:
    _SEED_ONE(generator, _random_bits(128) if a is None else a, version)


def _seed_global(a: Any = None, version: int = 2) -> None:
    _SEED_GLOBAL(_random_bits(128) if a is None else a, version)


def _global_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), state[1].tobytes(), state[2]
