"""`vl.Env`: an environment written as functions of its state, which can therefore be compiled."""

import dataclasses
import functools
import inspect
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.actions import ActionSet
from valuelab.envs.compiled.numbers import LARGEST, as_floats
from valuelab.envs.compiled.rng import Rng
from valuelab.errors import ValuelabError
from valuelab.jit import compiled, inline
from valuelab.settings import Settings, setting
from valuelab.tuple_classes import takes

_PARAMETERS = {
    "setup": "",
    "start": "rng",
    "transition": "state, action, rng",
    "observe": "state",
    "is_goal": "state",
    "starts": "",
    "outcomes": "state, action",
}
_SPACES = gym.spaces.Discrete, gym.spaces.MultiDiscrete, gym.spaces.MultiBinary, gym.spaces.Box
_NUMBER = int, float, np.bool_, numbers.Real  # The abstract one is slow to test for.
_SETTING = dataclasses.Field, numbers.Real, str, tuple, type(None)


@inline
def _drawn(listed: Any, rng: Rng) -> Any:
    """One of these tuples, each of which begins with its probability."""
    left = rng.random()
    for at in range(len(listed) - 1):
        left -= listed[at][0]
        if left < 0:
            return listed[at]
    return listed[len(listed) - 1]


@compiled
class _DefaultMethods:
    """What an environment does unless it says otherwise."""

    def start(self: Any, rng: Rng) -> Any:
        """The state in which an episode begins."""
        return _drawn(self.starts(), rng)[1]

    def transition(self: Any, state: Any, action: Any, rng: Rng) -> tuple[Any, float, bool]:
        """The next state, the reward, and whether the episode has ended."""
        _, following, reward, terminated = _drawn(self.outcomes(state, action), rng)
        return following, reward, terminated

    def observe(self, state: Any) -> Any:
        """What an agent sees."""
        return state

    def is_goal(self, state: Any) -> bool:
        """Whether an episode that ends here is a success."""
        return False


class Env(_DefaultMethods, gym.Env[Any, Any]):
    """Write `setup`, `start` and `transition`, as in docs/compiled-environments.md.

    An attribute with a type and a default is a setting, and a keyword of the class.
    """

    max_steps = 1000
    state: Any = None  # Only Gymnasium's `reset` and `step` keep one.
    _steps = 0

    def __init__(self, *, render_mode: str | None = None, **settings: Any) -> None:
        cls: Any = type(self)
        for name in settings.keys() - _settings_of(cls).declared():
            if isinstance(value := getattr(cls, name, None), numbers.Real | str):
                raise ValuelabError(
                    f"{cls.__name__}.{name} is not a setting until it has a type: "
                    f"write {name}: {type(value).__name__} = {value!r}."
                )
        vars(self).update(_settings_of(cls)(**settings).as_dict(), render_mode=render_mode)
        _check_methods(cls)
        self.setup()
        check_form(self)

    def setup(self) -> None:
        """Set the two spaces, and anything else that the settings decide."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        self.state, self._steps = checked_state(self, self.start(Rng(self.np_random)), "start"), 0
        return observation_of(self, self.state), {}

    def step(self, action: Any) -> Any:
        if self.state is None:
            raise gym.error.ResetNeeded("Call reset() before step().")
        result = self.transition(self.state, plain_action(self, action), Rng(self.np_random))
        self.state, reward, terminated = checked_result(self, result, "transition")
        self._steps += 1
        success = (
            {"is_success": terminated and bool(self.is_goal(self.state))} if has(self, "is_goal") else {}
        )
        return observation_of(self, self.state), reward, terminated, self._steps >= self.max_steps, success


class _StepLimit(Settings):
    max_steps: int = setting(Env.max_steps, "An episode is cut short here.", low=1, high=2**40)


@functools.cache
def _settings_of(cls: type) -> type[Settings]:
    """The class's attributes that have a type and a default, as settings that check their values."""
    bases = [base for base in cls.__mro__[::-1] if base not in Env.__mro__]
    hints = {name: hint for base in bases for name, hint in inspect.get_annotations(base).items()}
    hints = {name: hint for name, hint in hints.items() if isinstance(getattr(cls, name, cls), _SETTING)}
    hints = {name: hint for name, hint in hints.items() if name != "render_mode"} | {"max_steps": int}
    members = {name: getattr(cls, name) for name in hints}
    return type(
        cls.__name__, (_StepLimit,), members | {"__annotations__": hints, "__module__": cls.__module__}
    )


def has(env: Env | type, method: str) -> bool:
    """Whether it has a method of its own by that name."""
    return getattr(env if isinstance(env, type) else type(env), method, None) is not getattr(
        Env, method, None
    )


def plain_action(env: Env, action: Any) -> Any:
    """An action as `transition` gets it: a whole number, or a tuple of numbers."""
    if isinstance(env.action_space, gym.spaces.Discrete):
        return int(action)
    return tuple(np.asarray(action, env.action_space.dtype).ravel().tolist())


def plain_actions(env: Env, actions: ActionSet) -> list[Any]:
    return [plain_action(env, own) for own in actions.table]


def observation_of(env: Env, state: Any) -> Any:
    """What an agent sees, in the form of the observation space."""
    space: Any = env.observation_space
    seen = env.observe(state)
    parts = _numbers_in(as_floats(seen) if isinstance(seen, list) else seen)
    is_whole, size = space.dtype.kind != "f", math.prod(space.shape)
    if len(parts) != size or not all(math.isfinite(part) and not (is_whole and part % 1) for part in parts):
        source = "observe() returned" if has(env, "observe") else "observe() is not defined, so agents see"
        raise ValuelabError(
            f"{type(env).__name__}.{source} {seen!r:.80}, but its observation_space, {space!r:.80}, takes "
            f"{size} {'whole' if is_whole else 'finite'} number(s)."
        )
    return np.array(parts).astype(space.dtype).reshape(space.shape) if space.shape else int(parts[0])


def checked_state(env: Env, state: Any, method: str) -> Any:
    if not ((parts := _numbers_in(state)) and all(abs(part) < LARGEST for part in parts)):
        raise ValuelabError(
            f"{type(env).__name__}.{method}() gave the state {state!r:.80}. A state is a number, a tuple of "
            "numbers or an array, and each number is finite and smaller than 2**53."
        )
    return state.copy() if isinstance(state, np.ndarray) else state  # The next step may change it in place.


def checked_result(env: Env, result: Any, method: str) -> tuple[Any, float, bool]:
    match result:
        case (state, numbers.Real() | np.bool_() as reward, bool() | np.bool_() as terminated):
            if abs(float(reward)) < np.inf:
                return checked_state(env, state, method), float(reward), bool(terminated)
    raise ValuelabError(
        f"{type(env).__name__}.{method}() gave {result!r:.80}, where it must give the next state, "
        "a finite reward, and True or False for whether the episode has ended."
    )


def _numbers_in(value: Any) -> Sequence[Any]:
    """Empty if it holds anything else. On so few numbers, NumPy would cost more than the user's step."""
    if isinstance(value, np.ndarray):
        return value.ravel().tolist() if value.dtype.kind in "biuf" else ()
    parts = value if isinstance(value, tuple) else (value,)
    return parts if all(isinstance(part, _NUMBER) for part in parts) else ()


def check_form(env: Env) -> None:
    """That it has its methods, spaces and step limit. A subclass's own `__init__` may not have asked."""
    _check_methods(type(env))
    env.max_steps = _StepLimit(max_steps=env.max_steps).max_steps  # `setup` may have worked it out.
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), _SPACES):
            raise ValuelabError(
                f"{type(env).__name__}.setup() must set self.{name} to one of Gymnasium's Discrete, "
                "MultiDiscrete, MultiBinary or Box."
            )


def _check_methods(cls: type) -> None:
    instead: Mapping[str, tuple[str, str]] = {
        "reset": ("start", "starts"),
        "step": ("transition", "outcomes"),
    }
    for gymnasiums, (ours, listing) in instead.items():
        if has(cls, gymnasiums) or not (has(cls, ours) or has(cls, listing)):
            advice = f" in place of {gymnasiums}(), which vl.Env makes from it" * has(cls, gymnasiums)
            raise ValuelabError(f"{cls.__name__} needs a method {ours}(self, {_PARAMETERS[ours]}){advice}.")
    for name, parameters in _PARAMETERS.items():
        if has(cls, name) and not takes(getattr(cls, name), 1 + len(parameters.split())):
            wanted = f"self, {parameters}".strip(", ")
            raise ValuelabError(f"{cls.__name__}.{name} must be a method {name}({wanted}).")
