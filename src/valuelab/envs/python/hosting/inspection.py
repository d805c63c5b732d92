"""Looking inside an environment: its wrappers, the arguments it takes, and whether it can be copied."""

import copy
import inspect
import io
import pickle
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from valuelab.errors import ValuelabError, unknown

# The training loop does these wrappers' work itself, and they would reject the old API.
ROUTINE_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def is_environment(thing: object) -> bool:
    return not inspect.isclass(thing) and hasattr(thing, "reset") and hasattr(thing, "step")


def layers(env: Any) -> list[Any]:
    """Each wrapper, from the outside in, and then the environment itself."""
    return [env, *layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def unwrapped(env: Any) -> Any:
    """Like `env.unwrapped`, which a plain class lacks."""
    return layers(env)[-1]


def without_routine_wrappers(env: Any) -> Any:
    return next(layer for layer in layers(env) if type(layer) not in ROUTINE_WRAPPERS)


def time_limit(env: Any) -> int | None:
    limits = [layer._max_episode_steps for layer in layers(env) if type(layer) is gym.wrappers.TimeLimit]
    return min(limits, default=None)


def attributes(thing: object) -> dict[str, Any]:
    """Like `vars`, but empty for an object that has only slots."""
    return getattr(thing, "__dict__", {})


def accepts(function: Callable[..., Any] | None, keyword: str) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind_partial(**{keyword: None})
    except (TypeError, ValueError):
        return False
    return True


def check_arguments(name: str, maker: Any, arguments: Mapping[str, Any]) -> None:
    """Refuse arguments that the class or factory does not take, and name those that are missing."""
    try:
        parameters = inspect.signature(maker).parameters.values()
    except ValueError:
        return
    named = {one.name: one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}
    for key in arguments:
        if not accepts(maker, key):
            problem = unknown("argument", key, named, where=f"for {name}")
            raise ValuelabError(problem if named else f"{name} takes no arguments. Leave out {key!r}.")
    if missing := [key for key, one in named.items() if one.default is one.empty and key not in arguments]:
        raise ValuelabError(
            f"{name} needs {', '.join(missing)}. Give each as --env-arg {missing[0]}=…, or in env_args."
        )


def faithful_copy(env: Any) -> Any:
    """A deep copy, or None if there can be none that behaves as the original does."""
    try:
        _CopyChecker(io.BytesIO()).dump(env)
        return copy.deepcopy(env)
    except Exception:  # Each kind of object refuses in its own way.
        return None


class _CopyChecker(pickle.Pickler):
    """Visits every part, and raises at any that a deep copy would silently get wrong."""

    def persistent_id(self, part: Any) -> int | None:
        is_closure = isinstance(part, FunctionType) and part.__closure__  # It would still hold the original.
        is_view = isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray)
        is_surface = type(part).__module__.startswith("pygame.surface")
        if is_closure or is_view or is_surface or isinstance(part, EzPickle):
            raise pickle.PicklingError
        return 0 if isinstance(part, type | FunctionType) else None
