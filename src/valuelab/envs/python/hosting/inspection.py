"""Looking inside an environment: its wrappers, the arguments it takes, and whether it can be copied."""

import copy
import inspect
import io
import pickle
import sys
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from valuelab.errors import ValuelabError, unknown

T = TypeVar("T")

# The training loop does these wrappers' work itself, and they would reject the old API.
ROUTINE_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_LIBRARIES = {*sys.stdlib_module_names, "gym", "gymnasium", "matplotlib", "pygame", "torch", "valuelab"}


def module_of(thing: object) -> str:
    """Where a class or function was defined. Empty if it does not say, as SWIG's classes in Box2D do not."""
    module = getattr(thing, "__module__", None)
    return module if isinstance(module, str) else ""


def is_library(module: str) -> bool:
    return (module or "builtins").partition(".")[0] in _LIBRARIES


def is_environment(thing: object) -> bool:
    return not inspect.isclass(thing) and hasattr(thing, "reset") and hasattr(thing, "step")


def layers(env: Any) -> list[Any]:
    """Each wrapper, from the outside in, and then the environment itself."""
    old_wrapper = getattr(sys.modules.get("gym"), "Wrapper", gym.Wrapper)
    return [env, *layers(env.env)] if isinstance(env, (gym.Wrapper, old_wrapper)) else [env]


def is_routine(layer: Any) -> bool:
    """The old Gym's wrappers have the same names."""
    return _is_gyms(type(layer)) and type(layer).__name__ in (kind.__name__ for kind in ROUTINE_WRAPPERS)


def is_taxi(env: Any) -> bool:
    return any(_is_gyms(kind) and kind.__name__ == "TaxiEnv" for kind in type(unwrapped(env)).__mro__)


def mask_method(env: Any) -> Callable[[], Any] | None:
    """The outermost `action_masks`, as sb3-contrib reads it, unless a wrapper has changed the actions."""
    owner = next((layer for layer in layers(env) if callable(getattr(layer, "action_masks", None))), None)
    if owner is None:
        return None
    spaces = (getattr(layer, "action_space", None) for layer in (env, owner))
    outer, inner = (getattr(space, "nvec", getattr(space, "n", 0)) for space in spaces)
    return owner.action_masks if np.array_equal(outer, inner) else None


def patch_old_gym(env: Any) -> None:
    """The oldest Gym called `_step` from `step`, and the last has a checker that fails under NumPy 2."""
    *wrappers, inner = layers(env)
    for name in ("reset", "step", "render", "close"):
        is_inherited = module_of(getattr(inner, name, None)) in ("gym.core", "gymnasium.core")
        if is_inherited and callable(own := getattr(inner, f"_{name}", None)):
            setattr(inner, name, own)
    for wrapper in wrappers:
        if module_of(type(wrapper)) == "gym.wrappers.env_checker":
            wrapper.checked_reset = wrapper.checked_step = wrapper.checked_render = True


def _is_gyms(thing: Any) -> bool:
    return module_of(thing).startswith(("gym.", "gymnasium."))


def unwrapped(env: Any) -> Any:
    """Like `env.unwrapped`, which a plain class lacks."""
    return layers(env)[-1]


def without_routine_wrappers(env: Any) -> Any:
    return next(layer for layer in layers(env) if not is_routine(layer))


def time_limit(env: Any) -> int | None:
    limits = [attributes(layer).get("_max_episode_steps") for layer in layers(env) if is_routine(layer)]
    return min(filter(None, limits), default=None)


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


def named_parameters(maker: Any) -> dict[str, inspect.Parameter]:
    try:
        parameters = inspect.signature(maker).parameters.values()
    except ValueError:
        return {}
    return {one.name: one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}


def check_arguments(name: str, maker: Any, arguments: Mapping[str, Any]) -> None:
    """Refuse arguments that the class or factory does not take, and name those that are missing."""
    named = named_parameters(maker)
    for key in arguments:
        if not accepts(maker, key):
            problem = unknown("argument", key, named, where=f"for {name}")
            raise ValuelabError(problem if named else f"{name} takes no arguments. Leave out {key!r}.")
    if missing := [key for key, one in named.items() if one.default is one.empty and key not in arguments]:
        raise ValuelabError(
            f"{name} needs {', '.join(missing)}. Give each as --env-arg {missing[0]}=…, or in env_args."
        )


def copy_with(original: T, **changes: Any) -> T:
    """A shallow copy with some other attributes. `copy.copy` would go through `__getstate__`."""
    other = object.__new__(type(original))
    vars(other).update(vars(original), **changes)
    return other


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
        is_surface = module_of(type(part)).startswith("pygame.surface")
        if is_closure or is_view or is_surface or isinstance(part, EzPickle):
            raise pickle.PicklingError
        return 0 if isinstance(part, type | FunctionType) else None
