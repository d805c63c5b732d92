"""A run's action values: a learner, with the indexer that gives each observation its row."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.base import Agent
from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.state import Arrays, check_fit, copied, fill
from valuelab.training.loop import find_rows, read_values

SPARE_KEYS, TRIES = "spare_keys", "tries"  # What a run keeps beside the learner's own arrays.
_BOUND: dict[Hashable, Callable[..., Any]] = {}


class QFunction:
    def __init__(self, agent: Agent, spaces: Spaces, rng: np.random.Generator) -> None:
        self.spaces = spaces
        self.indexer = Indexer.of(spaces, agent.bins)
        self.agent = agent.suited_to(spaces, self.indexer.rows)
        self.learner = self.agent.build(spaces, self.indexer.rows, rng)

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        """The form of a kernel that runs this learner.

        Working out Numba's types takes as long as a short run, so it is done once for each layout.
        """
        key = kernel, type(self.learner), _layout(arguments)
        if key not in _BOUND:
            _BOUND[key] = jit.bind(kernel, *arguments, owner=type(self.learner))
        return _BOUND[key]

    def rows(self, observations: Floats) -> Ints:
        rows = np.empty(len(observations), int)
        find_rows(self.indexer, observations, rows)
        return rows

    def values(self, observations: Floats, rows: Ints | None = None) -> Floats:
        """[observation, action], for observations given as [observation, number], and any known rows."""
        values = np.empty((len(observations), self.spaces.actions))
        self._read_values(
            self.learner, self.rows(observations) if rows is None else rows, observations, values
        )
        return values

    def learned(self) -> Arrays:
        """A copy of what has been learned."""
        spare = {SPARE_KEYS: self.indexer.spare_keys} if self.indexer.spare_used[0] else {}
        return copied(self._arrays() | spare)

    def check(self, learned: Arrays) -> None:
        """Raise a ValuelabError unless `restore` can take these arrays."""
        self._check_learner(_of_learner(learned))
        if SPARE_KEYS in learned:
            check_fit({SPARE_KEYS: self.indexer.spare_keys}, {SPARE_KEYS: learned[SPARE_KEYS]})
            if not has_free_slot(learned[SPARE_KEYS]):
                raise ValuelabError(f"The saved {SPARE_KEYS} are damaged. Copy the run again, or train anew.")

    def restore(self, learned: Arrays) -> None:
        self.check(learned)
        self._fill(_of_learner(learned))
        if SPARE_KEYS in learned:
            self.indexer.spare_keys[:] = learned[SPARE_KEYS]
            self.indexer.spare_used[0] = np.count_nonzero(self.indexer.spare_keys)

    @contextlib.contextmanager
    def restored(self, learned: Arrays) -> Iterator[None]:
        """Hold other values for a while, and then carry on as before."""
        latest = self.learned()
        self.restore(learned)
        try:
            yield
        finally:
            self.restore(latest)

    def _arrays(self) -> Arrays:
        return self.agent.learned(self.learner)

    def _check_learner(self, learned: Arrays) -> None:
        check_fit(self._arrays(), learned)

    def _fill(self, learned: Arrays) -> None:
        fill(self._arrays(), learned)

    @functools.cached_property
    def _read_values(self) -> Callable[..., Any]:
        return self.bind(read_values, self.learner, np.empty(0, int), np.empty((0, 0)), np.empty((0, 0)))


def has_free_slot(spare_keys: Ints) -> bool:
    """Without one, the indexer's search for a new observation would never end."""
    return len(spare_keys) == 0 or not spare_keys.all()


def _of_learner(learned: Arrays) -> Arrays:
    return {name: array for name, array in learned.items() if name not in (SPARE_KEYS, TRIES)}


def _layout(value: Any) -> object:
    """All that decides the type which Numba gives a value."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_layout, value)) if isinstance(value, tuple) else type(value)
