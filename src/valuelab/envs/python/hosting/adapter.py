"""One way to reset and step an environment, whatever its habits."""

import copy
import dataclasses
import functools
import operator
import random
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.actions import describe_action, read_actions
from valuelab.envs.crash import EnvCrashed, crashed, users_code
from valuelab.envs.python.hosting.goal import NamedGoal
from valuelab.envs.python.hosting.inspection import (
    accepts,
    attributes,
    is_taxi,
    layers,
    mask_method,
    unwrapped,
)
from valuelab.envs.python.hosting.seeding import seed_globals
from valuelab.envs.python.hosting.snapshot import Snapshot, put_back
from valuelab.envs.texts import NO_TEXT, Texts
from valuelab.errors import ValuelabError

SEEDS = 2**31

StepResult = tuple[Any, Any, Any, Any, Mapping[str, Any]]

_BOOLS = (bool, np.bool_)
_NO_INFO: dict[str, Any] = {}


@dataclasses.dataclass
class Quirks:
    """How the environment departs from Gymnasium's API, as found or as the user said."""

    needs_every_seed: bool = False  # Its reset(seed=None) reseeds it from the system.
    done_at: int | None = None  # The step at which a four-value step's `done` is only a time limit.
    goal: NamedGoal | None = None
    action_bins: int | None = None
    reset_options: Mapping[str, Any] | None = None
    texts: Texts = NO_TEXT
    masks_from_info_only: bool = False  # As in format 1, which also took Taxi's hint for a rule.


class Adapter:
    """Gymnasium's `reset` and `step`, with actions counted from 0. Observations pass through uncopied."""

    def __init__(self, env: Any, quirks: Quirks, pinned: Snapshot | None = None) -> None:
        """Every episode begins with the attributes in `pinned`."""
        self.env, self.quirks, self._pinned = env, quirks, pinned
        with users_code("while its action_space was read"):
            self.action_set = own = read_actions(env, quirks.action_bins)
        self.actions = own.count
        self._own: Callable[[int], Any] = own.own
        if own.is_discrete:  # The same, without a call into Python.
            self._own = functools.partial(operator.add, own.first)
        self.takes_seed = all(accepts(layer.reset, "seed") for layer in layers(env))
        if quirks.reset_options and not all(accepts(layer.reset, "options") for layer in layers(env)):
            raise ValuelabError(
                "This environment's reset() takes no options. "
                "Write reset(self, *, seed=None, options=None), or leave out --reset-option."
            )
        self.old_habits: set[str] = set()
        self.has_truncated = True  # Whether its step() has that flag, so far.
        self.steps = 0
        self._step, self._seeds = env.step, random.Random(0)
        self.mask_method = None if quirks.masks_from_info_only else mask_method(env)
        # Taxi's mask only advises: every action is legal, and no plain loop would pass it on.
        self.mask_key = "action_mask" if quirks.masks_from_info_only or not is_taxi(env) else ""
        self._goal = quirks.goal

    def reset(self, seed: int | None = None) -> tuple[Any, Mapping[str, Any]]:
        """A seed fixes this episode and all that follow, wherever the environment gets its randomness."""
        if seed is not None:
            self._seeds.seed(seed)
            self.seed_generators(seed)
        elif self.quirks.needs_every_seed:
            seed = self._seeds.randrange(SEEDS)
        return self.plain_reset(seed)

    def plain_reset(self, seed: int | None) -> tuple[Any, Mapping[str, Any]]:
        """A reset as any other library would make it."""
        self.steps = 0
        if self._pinned:
            put_back(self.env, self._pinned)
        keywords: dict[str, Any] = {"seed": seed} if self.takes_seed else {}
        try:
            if self.quirks.reset_options:  # A copy, since it may keep them as its state, or pop them.
                keywords["options"] = copy.deepcopy(self.quirks.reset_options)
            result = self.env.reset(**keywords)
        except (Exception, SystemExit) as error:
            raise crashed(error, "in reset()") from error
        if isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None):
            return result[0], result[1] or _NO_INFO
        if result is None:
            raise EnvCrashed("The environment's reset() returned nothing. Return (observation, info).")
        self.old_habits.add("reset() returns the observation alone")
        return result, _NO_INFO

    def step(self, action: Any, is_own: bool = False) -> StepResult:
        """`action` is a number from 0, unless it `is_own`: in the form that the environment takes."""
        self.steps += 1
        try:
            result: Any = self._step(action if is_own else self._own(action))
        except (Exception, SystemExit) as error:
            name = describe_action(action) if is_own else self.action_set.name(action)
            raise crashed(error, f"in step({name}), {self._place()}") from error
        is_modern = type(result) is tuple and len(result) == 5 and type(result[4]) is dict
        if not (is_modern and type(result[2]) in _BOOLS and type(result[3]) in _BOOLS):
            result = self._modernised(result)
        return result if self._goal is None else self._with_success(self._goal, *result)

    def mask(self, info: Mapping[str, Any], terminated: Any = False) -> Any:
        """The mask of the latest reset or step, or None. After an ending, the method need not work."""
        mask = info.get(self.mask_key)
        if mask is None and self.mask_method:
            try:
                return self.mask_method()
            except (Exception, SystemExit) as error:
                if not terminated:
                    raise crashed(error, f"in action_masks(), {self._place()}") from error
        return mask

    def seed_generators(self, seed: int) -> None:
        """Seed the global generators, and each that the environment or a wrapper keeps."""
        seed_globals(seed)
        inner = unwrapped(self.env)
        with users_code("while it was seeded"):
            for layer in layers(self.env):
                for offset, part in enumerate(attributes(layer).values(), 1):
                    if isinstance(part, np.random.Generator):
                        part.bit_generator.state = type(part.bit_generator)(seed + offset).state
                    elif isinstance(part, random.Random | np.random.RandomState | gym.Space):
                        part.seed(seed + offset)
            if isinstance(inner, gym.Env):
                gym.Env.reset(inner, seed=seed)
            if not self.takes_seed and accepts(getattr(inner, "seed", None), "seed"):
                inner.seed(seed=seed)

    def observation_space(self) -> Any:
        with users_code("while its observation_space was read"):
            return getattr(self.env, "observation_space", None)

    def flag(self, value: Any, name: str = "terminated or truncated") -> bool:
        """A dictionary here is the info out of place, or a flag for each of several agents."""
        try:
            if not value or type(value) is not dict:
                return bool(value)
        except (TypeError, ValueError, RuntimeError):  # An array or a tensor of several flags.
            pass
        raise self.fault(f"{value!r:.80} as {name}", "It must be one True or False.")

    def fault(self, what: str, advice: str) -> EnvCrashed:
        return EnvCrashed(f"The environment returned {what} {self._place()}. {advice}")

    def _place(self) -> str:
        return f"at step {self.steps:,} of an episode" if self.steps else "at the start of an episode"

    def _with_success(
        self, goal: NamedGoal, observation: Any, reward: Any, terminated: Any, truncated: Any, info: Any
    ) -> StepResult:
        """Where `done` is also the time limit, only a place or a positive reward shows a win then."""
        try:
            is_prize = goal.at is not None or (goal.reward or 0) > 0
            may_have_ended = bool(terminated) or (is_prize and self.steps == self.quirks.done_at)
            is_success = may_have_ended and goal.is_met(
                self.quirks.texts.as_numbers(observation, True), reward
            )
        except (TypeError, ValueError):  # The reader names what is wrong with such a step.
            is_success = False
        return observation, reward, terminated, truncated, {**info, "is_success": is_success}

    def _modernised(self, result: Any) -> StepResult:
        count = len(result) if isinstance(result, (tuple, list)) else 0
        if not 3 <= count <= 5:
            raise EnvCrashed(
                f"The environment's step() returned {result!r:.80}. "
                "Return (observation, reward, terminated, truncated, info)."
            )
        observation, reward, done, info = result[0], result[1], result[2], result[-1]
        if type(info) is not dict and not isinstance(info, Mapping):
            info = _NO_INFO
        if count == 5 or (count == 4 and type(result[3]) in _BOOLS):
            if count == 4:
                self.old_habits.add("step() returns no info")
            return observation, reward, self.flag(done), self.flag(result[3]), info
        self.has_truncated = False
        self.old_habits.add("step() returns four values" if count == 4 else "step() returns three values")
        if type(done) not in _BOOLS:
            if type(reward) in _BOOLS:
                self.old_habits.add("step() puts done before the reward")
                reward, done = done, reward
            done = self.flag(done)
        if done and (self.steps == self.quirks.done_at or info.get("TimeLimit.truncated")):
            return observation, reward, False, True, info
        return observation, reward, done, False, info
