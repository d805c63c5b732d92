"""From an ordinary class, an agent's or an environment's, to a NamedTuple with its methods.

Compiled code cannot hold an ordinary object, so it gets that tuple, with the object's attributes as fields.
"""

import functools
import importlib
import inspect
import numbers
from collections.abc import Iterable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from valuelab import jit
from valuelab.errors import ValuelabError

_COMPILABLE = (numbers.Number, np.generic, np.ndarray, np.random.Generator, tuple, str, type(None))


def as_tuple(owner: Any, cls: type, fields: Iterable[str], is_fresh: bool = False) -> Any:
    """These attributes of the owner, with the methods of `cls`.

    A compiled method keeps the global values that it first saw. With `is_fresh` it is compiled again.
    """
    made = _new_tuple_class if is_fresh else _tuple_class
    return made(cls, *sorted(fields))(**{name: getattr(owner, name) for name in fields})


def users_fields(owner: Any, ignored: Iterable[str] = ()) -> set[str]:
    """All that Numba can hold. A class constant that it cannot is left out; such an attribute is an error."""
    names = (users_members(type(owner)).keys() | vars(owner).keys()).difference(ignored)
    fields = {name for name in names if name[0] != "_" and isinstance(getattr(owner, name), _COMPILABLE)}
    for name, value in vars(owner).items():
        if name in names - fields:
            raise ValuelabError(
                f"{type(owner).__name__}.{name}, a {type(value).__name__}, cannot be compiled. Keep "
                "arrays, numbers and the rng, under names with no leading underscore. Or remove @compiled."
            )
    return fields


@functools.cache
def takes(method: Any, arguments: int) -> bool:
    try:
        inspect.signature(method).bind(*range(arguments))
    except TypeError:
        return False
    return True


def built_in_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if not jit.is_users(base))


def users_members(cls: type) -> dict[str, Any]:
    return _members(base for base in cls.__mro__ if base not in built_in_base(cls).__mro__)


def compiled_methods(built_in: type) -> dict[str, Any]:
    members = _members(filter(jit.is_compiled, built_in.__mro__))
    return {name: member for name, member in members.items() if inspect.isfunction(member)}


def _members(bases: Iterable[type]) -> dict[str, Any]:
    """What these classes define, by name. Where two define a name, the earlier wins."""
    return {name: one for base in [*bases][::-1] for name, one in vars(base).items() if name[:2] != "__"}


def _new_tuple_class(cls: type, *fields: str) -> Any:
    """A NamedTuple with these fields, the user's methods, and the built-in ones that those do not replace."""
    made: Any = NamedTuple(cls.__name__, [(name, Any) for name in fields])  # type: ignore[misc]
    if jit.is_users(cls):
        made.__module__ = cls.__module__
    else:  # Numba's cache finds it again by this name.
        made.__qualname__ = " ".join([cls.__module__.replace(".", "/"), cls.__name__, *fields])
    for name, member in users_members(cls).items():
        if inspect.isfunction(member):
            setattr(made, name, _copy_of(member))
    jit.compiled(made)  # Before our methods are added, which must not get a user's bounds checks.
    for name, method in compiled_methods(built_in_base(cls)).items():
        if name not in vars(made):
            setattr(made, name, method)
    return made


_tuple_class = functools.cache(_new_tuple_class)


def _copy_of(function: Any) -> Any:
    """One that Numba has never seen."""
    parts = function.__code__, function.__globals__, function.__name__, function.__defaults__
    return FunctionType(*parts, function.__closure__)


def __getattr__(name: str) -> Any:
    """The tuple class of that name, for a process that reads it from the cache before it has made one."""
    if " " not in name:
        raise AttributeError(name)
    module, cls, *fields = name.split()
    return _tuple_class(getattr(importlib.import_module(module.replace("/", ".")), cls), *fields)
