"""From an agent that is one class, with `setup` and its rule beside its settings, to one run's learner.

`setup` runs on a copy of the agent. Without `@compiled`, that copy is the learner. Compiled code cannot hold
an ordinary object, so with it the learner is a NamedTuple that has the agent's methods, and these fields:

- For a built-in rule, also in a subclass that changes only settings: all that `setup` assigned, and those
  settings that the rule reads. The rest are left out, since each mix of their types would compile afresh.
- For a rule that a user wrote: every setting, attribute and class constant that Numba can hold.
"""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from valuelab import jit
from valuelab.envs.spaces import Spaces
from valuelab.errors import ValuelabError
from valuelab.tuple_classes import (
    as_tuple,
    built_in_base,
    compiled_methods,
    takes,
    users_fields,
    users_members,
)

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
    if not _replaced_methods(cls) and jit.is_compiled(ours := built_in_base(cls)):
        unread_settings = vars(agent).keys() - _names_read(ours)
        cls, fields = ours, vars(learner).keys() - unread_settings
    elif jit.is_compiled(cls):
        fields = users_fields(learner)
    else:
        return learner
    return as_tuple(learner, cls, fields)


def require_methods(cls: type, methods: Mapping[str, str]) -> None:
    for name, parameters in methods.items():
        if not takes(getattr(cls, name, None), 1 + len(parameters.split())):
            advice = "" if hasattr(cls, name) else _OTHER_BASE.get(name, "")
            raise ValuelabError(f"{cls.__name__} needs a method {name}(self, {parameters}).{advice}")


def refuse_unused_methods(cls: type) -> None:
    """For a user's agent whose learner is one of ours, which would pass for theirs."""
    if unused := [f"{name}()" for name in _replaced_methods(cls)]:
        raise ValuelabError(
            f"{cls.__name__} defines {' and '.join(unused)}, which would never be called: a subclass of "
            f"{built_in_base(cls).__name__} can change only its settings. For a rule of your own, "
            "subclass vl.Agent and write setup(), values() and learn(), as in docs/your-own-agent.md."
        )


@functools.cache
def _mutable_subclass(cls: type) -> type:
    """A subclass whose attributes can be assigned."""
    mutable: Any = type(cls.__name__, (cls,), {"__module__": cls.__module__})
    mutable.__setattr__ = object.__setattr__
    return mutable


@functools.cache
def _names_read(built_in: Any) -> set[str]:
    """Every name that is mentioned in the learner's methods, or in the methods that they call."""
    methods, names = compiled_methods(built_in), [*built_in.learner_methods, "is_sound"]
    for name in names:
        if name in methods:
            names += set(methods[name].__code__.co_names).difference(names)
    return set(names)


@functools.cache
def _replaced_methods(cls: type) -> list[str]:
    """The methods of the built-in rule that a user's subclass has replaced."""
    built_in = built_in_base(cls)
    ours = {"setup", "learn", *built_in.learner_methods} | (
        _names_read(built_in) & compiled_methods(built_in).keys()
    )
    return [name for name in users_members(cls) if name in ours]
