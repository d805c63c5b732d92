"""An agent written as one class, with `setup`, `values` and `learn` beside its settings."""

import functools
import inspect
import numbers
from typing import Any, NamedTuple

import numpy as np

from valuelab import jit
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError

_METHODS = {"setup": "spaces, rows, rng", "values": "observation", "learn": "step, explorer"}
_COMPILABLE = (numbers.Number, np.generic, np.ndarray, np.random.Generator, tuple, str, type(None))


def require_methods(cls: type, *names: str) -> None:
    for name in names:
        method, wanted = getattr(cls, name, None), f"{name}(self, {_METHODS[name]})"
        try:
            inspect.signature(method).bind(*wanted.split(","))  # type: ignore[arg-type]
        except TypeError:
            raise ValuelabError(f"{cls.__name__} needs a method {wanted}.") from None


def refuse_unused_methods(cls: type) -> None:
    """For a user's agent whose learner is one of ours, which would pass for theirs."""
    if unused := [f"{name}()" for name in _METHODS if name in _own_members(cls)]:
        base = next(base.__name__ for base in cls.__mro__ if not jit.is_users(base))
        raise ValuelabError(
            f"{cls.__name__} defines {' and '.join(unused)}, which would never be called: {base} learns by a "
            "compiled rule of its own, and a subclass can change only its settings. For a rule of your own, "
            "subclass vl.Agent and write setup(), values() and learn(), as in docs/your-own-agent.md."
        )


def learner_of(agent: Any, spaces: Spaces, rows: int, rng: np.random.Generator) -> Any:
    """Settings are frozen and shared between runs, so each run sets up a copy that it may change."""
    cls: Any = type(agent)
    require_methods(cls, *_METHODS)
    learner: Any = object.__new__(_thawed(cls))
    vars(learner).update(vars(agent))
    learner.setup(spaces, rows, rng)
    if not jit.is_compiled(cls):
        return learner
    names = _own_members(cls).keys() | vars(learner).keys()
    fields = sorted(
        name for name in names if name[0] != "_" and isinstance(getattr(learner, name), _COMPILABLE)
    )
    for name, value in vars(learner).items():
        if name not in fields:
            raise ValuelabError(
                f"{cls.__name__}.{name}, a {type(value).__name__}, cannot be compiled. Keep arrays, numbers "
                "and the rng, under names with no leading underscore. Or remove @compiled."
            )
    return _as_tuple(cls, tuple(fields))(*(getattr(learner, name) for name in fields))


@functools.cache
def _thawed(cls: type) -> type:
    thawed: Any = type(cls.__name__, (cls,), {"__module__": cls.__module__})
    thawed.__setattr__ = object.__setattr__
    return thawed


@functools.cache
def _as_tuple(cls: type, fields: tuple[str, ...]) -> Any:
    """The same methods on a NamedTuple, which is what compiled code can hold."""
    learner: Any = NamedTuple(cls.__name__, [(name, Any) for name in fields])  # type: ignore[misc]
    learner.__module__ = cls.__module__
    for name, member in _own_members(cls).items():
        if inspect.isfunction(member):
            setattr(learner, name, member)
    return jit.compiled(learner)


def _own_members(cls: type) -> dict[str, Any]:
    bases = [base for base in reversed(cls.__mro__[:-1]) if jit.is_users(base)]
    return {name: member for base in bases for name, member in vars(base).items() if name[:2] != "__"}
