"""A copy of a user's learner, to put questions to without changing the learner."""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np


@contextlib.contextmanager
def lazy_copy(learner: Any, rng: np.random.Generator) -> Iterator[Any]:
    """The generator is wound back rather than copied, since a closure may hold it too."""
    state, memo = rng.bit_generator.state, {id(rng): rng}
    try:
        yield _copy_on_read(learner, memo)
    finally:
        rng.bit_generator.state = state


def _copy_on_read(learner: Any, memo: dict[int, Any]) -> Any:
    """An attribute is copied when it is first read, so that a replay buffer, say, costs nothing."""
    cls: Any = type(learner)
    if isinstance(learner, tuple) or not hasattr(learner, "__dict__") or hasattr(cls, "__getattr__"):
        return _copy(learner, memo)
    twin: Any = object.__new__(_lazy_class(cls))
    memo[id(learner)] = twin
    # A name that the class has too would never reach `__getattr__`.
    shadowed = {name: _copy(value, memo) for name, value in vars(learner).items() if hasattr(cls, name)}
    vars(twin).update(shadowed, _copied_from=(vars(learner), memo))
    return twin


@functools.cache
def _lazy_class(cls: type) -> type:
    def fetch(twin: Any, name: str) -> Any:
        original, memo = twin._copied_from
        if name not in original:
            return object.__getattribute__(twin, name)  # Raises the usual error.
        vars(twin)[name] = _copy(original[name], memo)
        return vars(twin)[name]

    lazy: Any = type(cls.__name__, (cls,), {"__module__": cls.__module__, "__getattr__": fetch})
    lazy.__setattr__ = cls.__setattr__
    return lazy


def _copy(value: Any, memo: dict[int, Any]) -> Any:
    if isinstance(value, dict):  # A table: copying its keys too would take ten times as long.
        table = copy.copy(value)
        for key, row in value.items():
            table[key] = row.copy() if type(row) is np.ndarray else copy.deepcopy(row, memo)
        return table
    try:
        return copy.deepcopy(value, memo)
    except TypeError:  # Such as an open file, which holds nothing learned.
        return value
