"""From an agent that is one class, with `setup` and its rule beside its settings, to one run's learner.

`setup` runs on a copy of the agent. Without `@compiled`, that copy is the learner. Compiled code cannot hold
an ordinary object, so with it the learner is a NamedTuple that has the agent's methods, and these fields:

- For a built-in rule, also in a subclass that changes only settings: all that `setup` assigned, and those
  settings that the rule reads. The rest are left out, since each mix of their types would compile afresh.
- For a rule that a user wrote: every setting, attribute and class constant that Numba can hold.
"""

import functools
import importlib
import inspect
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from valuelab import jit
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError

_COMPILABLE = (numbers.Number, np.generic, np.ndarray, np.random.Generator, tuple, str, type(None))
_OTHER_BASE = {  # By the method that is missing.
    "values": " An agent with probabilities() and act() instead is a subclass of vl.PolicyAgent.",
    "probabilities": " An agent with values() instead is a subclass of vl.Agent.",
}


def learner_of(agent: Any, spaces: Spaces, rows: int, rng: np.random.Generator) -> Any:
    """Settings are frozen and shared between runs, so each run sets up a copy that it may change."""
    cls: Any = type(agent)
    require_methods(cls, {"setup": "spaces, rows, rng", **cls.learner_methods})
    learner: Any = object.__new__(_mutable_subclass(cls))
    vars(learner).update(vars(agent))
    learner.setup(spaces, rows, rng)
    if not _replaced_methods(cls) and jit.is_compiled(ours := _built_in_base(cls)):
        unread_settings = vars(agent).keys() - _names_read(ours)
        cls, fields = ours, vars(learner).keys() - unread_settings
    elif jit.is_compiled(cls):
        fields = _users_fields(learner)
    else:
        return learner
    return _tuple_class(cls, *sorted(fields))(**{name: getattr(learner, name) for name in fields})


def require_methods(cls: type, methods: Mapping[str, str]) -> None:
    for name, parameters in methods.items():
        if not _takes(getattr(cls, name, None), 1 + len(parameters.split())):
            advice = "" if hasattr(cls, name) else _OTHER_BASE.get(name, "")
            raise ValuelabError(f"{cls.__name__} needs a method {name}(self, {parameters}).{advice}")


def refuse_unused_methods(cls: type) -> None:
    """For a user's agent whose learner is one of ours, which would pass for theirs."""
    if unused := [f"{name}()" for name in _replaced_methods(cls)]:
        raise ValuelabError(
            f"{cls.__name__} defines {' and '.join(unused)}, which would never be called: a subclass of "
            f"{_built_in_base(cls).__name__} can change only its settings. For a rule of your own, "
            "subclass vl.Agent and write setup(), values() and learn(), as in docs/your-own-agent.md."
        )


@functools.cache
def _takes(method: Any, arguments: int) -> bool:
    try:
        inspect.signature(method).bind(*range(arguments))
    except TypeError:
        return False
    return True


@functools.cache
def _mutable_subclass(cls: type) -> type:
    """A subclass whose attributes can be assigned."""
    mutable: Any = type(cls.__name__, (cls,), {"__module__": cls.__module__})
    mutable.__setattr__ = object.__setattr__
    return mutable


def _users_fields(learner: Any) -> set[str]:
    """All that Numba can hold. A class constant that it cannot is left out; such an attribute is an error."""
    names = _users_members(type(learner)).keys() | vars(learner).keys()
    fields = {name for name in names if name[0] != "_" and isinstance(getattr(learner, name), _COMPILABLE)}
    for name, value in vars(learner).items():
        if name not in fields:
            raise ValuelabError(
                f"{type(learner).__name__}.{name}, a {type(value).__name__}, cannot be compiled. Keep "
                "arrays, numbers and the rng, under names with no leading underscore. Or remove @compiled."
            )
    return fields


@functools.cache
def _tuple_class(cls: type, *fields: str) -> Any:
    """A NamedTuple with these fields, the user's methods, and the built-in ones that those do not replace."""
    learner: Any = NamedTuple(cls.__name__, [(name, Any) for name in fields])  # type: ignore[misc]
    if jit.is_users(cls):
        learner.__module__ = cls.__module__
    else:  # Numba's cache finds it again by this name.
        learner.__qualname__ = " ".join([cls.__module__.replace(".", "/"), cls.__name__, *fields])
    for name, member in _users_members(cls).items():
        if inspect.isfunction(member):
            setattr(learner, name, member)
    jit.compiled(learner)  # Before our methods are added, which must not get a user's bounds checks.
    for name, method in _methods(_built_in_base(cls)).items():
        if name not in vars(learner):
            setattr(learner, name, method)
    return learner


def __getattr__(name: str) -> Any:
    """The tuple class of that name, for a process that reads it from the cache before it has made one."""
    if " " not in name:
        raise AttributeError(name)
    module, cls, *fields = name.split()
    return _tuple_class(getattr(importlib.import_module(module.replace("/", ".")), cls), *fields)


def _built_in_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if not jit.is_users(base))


def _users_members(cls: type) -> dict[str, Any]:
    return _members(base for base in cls.__mro__[:-1] if jit.is_users(base))


def _methods(built_in: type) -> dict[str, Any]:
    members = _members(filter(jit.is_compiled, built_in.__mro__))
    return {name: member for name, member in members.items() if inspect.isfunction(member)}


def _members(bases: Iterable[type]) -> dict[str, Any]:
    """What these classes define, by name. Where two define a name, the earlier wins."""
    return {name: one for base in [*bases][::-1] for name, one in vars(base).items() if name[:2] != "__"}


@functools.cache
def _names_read(built_in: Any) -> set[str]:
    """Every name that is mentioned in the learner's methods, or in the methods that they call."""
    methods, names = _methods(built_in), [*built_in.learner_methods, "is_sound"]
    for name in names:
        if name in methods:
            names += set(methods[name].__code__.co_names).difference(names)
    return set(names)


@functools.cache
def _replaced_methods(cls: type) -> list[str]:
    """The methods of the built-in rule that a user's subclass has replaced."""
    built_in = _built_in_base(cls)
    ours = {"setup", "learn", *built_in.learner_methods} | (_names_read(built_in) & _methods(built_in).keys())
    return [name for name in _users_members(cls) if name in ours]
