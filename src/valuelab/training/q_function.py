"""A learner together with its way of reading observations: all that it takes to act."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.agents.base import Agent
from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import Indexer
from valuelab.envs.spaces import Spaces
from valuelab.state import Arrays, copied, fill
from valuelab.training.loop import find_rows, read_values

_SPARE_KEYS = "spare_keys"
_BOUND: dict[Hashable, Callable[..., Any]] = {}


class QFunction:
    def __init__(self, agent: Agent, spaces: Spaces, rng: np.random.Generator) -> None:
        self.spaces = spaces
        self.indexer = Indexer.of(spaces, agent.bins)
        self.agent = agent.suited_to(spaces, self.indexer.rows)
        self.learner = self.agent.build(spaces, self.indexer.rows, rng)

    def bind(self, kernel: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        """Working out Numba's types takes as long as a short run, so it is done once for each layout."""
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
        spare = {_SPARE_KEYS: self.indexer.spare_keys} if self.indexer.spare_used[0] else {}
        return copied(self._arrays() | spare)

    def restore(self, learned: Arrays) -> None:
        self._fill(learned)
        if _SPARE_KEYS in learned:
            fill({_SPARE_KEYS: self.indexer.spare_keys}, learned)
            self.indexer.spare_used[0] = np.count_nonzero(self.indexer.spare_keys)

    def _arrays(self) -> Arrays:
        return self.agent.learned(self.learner)

    def _fill(self, learned: Arrays) -> None:
        fill(self._arrays(), learned)

    @functools.cached_property
    def _read_values(self) -> Callable[..., Any]:
        return self.bind(read_values, self.learner, np.empty(0, int), np.empty((0, 0)), np.empty((0, 0)))


def _layout(value: Any) -> object:
    """All that decides the type which Numba gives a value."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_layout, value)) if isinstance(value, tuple) else type(value)
