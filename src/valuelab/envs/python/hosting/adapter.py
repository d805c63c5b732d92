"""One way to reset and step an environment, whatever its habits."""

import dataclasses
import inspect
import numbers
import random
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.crash import EnvCrashed, crashed, users_code
from valuelab.envs.python.hosting.process_state import seed_globals
from valuelab.errors import ValuelabError

MAX_ACTIONS = 2**16
SEEDS = 2**31

Transition = tuple[Any, Any, Any, Any, Mapping[str, Any]]

_TRUTHS = (bool, np.bool_)
_NO_INFO: dict[str, Any] = {}


@dataclasses.dataclass
class Quirks:
    """What only stepping the environment can reveal."""

    needs_every_seed: bool = False  # Its reset(seed=None) reseeds it from the system.
    done_at: int | None = None  # The step at which a four-value step's `done` is only a time limit.


class Adapter:
    """Gymnasium's `reset` and `step`, with actions counted from 0. Observations pass through uncopied."""

    def __init__(self, env: Any, quirks: Quirks) -> None:
        self.env, self.quirks = env, quirks
        self.actions, self.first_action = _actions(env)
        self.takes_seed = all(accepts(layer.reset, "seed") for layer in layers(env))
        self.old_habits: set[str] = set()
        self.steps = 0
        self._step, self._seeds = env.step, random.Random(0)

    def reset(self, seed: int | None = None) -> tuple[Any, Mapping[str, Any]]:
        """A seed fixes this episode and all that follow, wherever the environment gets its randomness."""
        if seed is not None:
            self._seeds.seed(seed)
            self._seed_generators(seed)
        elif self.quirks.needs_every_seed:
            seed = self._seeds.randrange(SEEDS)
        return self.plain_reset(seed)

    def plain_reset(self, seed: int | None) -> tuple[Any, Mapping[str, Any]]:
        """A reset as any other library would make it."""
        self.steps = 0
        try:
            result = self.env.reset(seed=seed) if self.takes_seed else self.env.reset()
        except (Exception, SystemExit) as error:
            raise crashed(error, "in reset()") from error
        if isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None):
            return result[0], result[1] or _NO_INFO
        if result is None:
            raise EnvCrashed("The environment's reset() returned nothing. Return (observation, info).")
        self.old_habits.add("reset() returns the observation alone")
        return result, _NO_INFO

    def step(self, action: int) -> Transition:
        self.steps += 1
        try:
            result: Any = self._step(action + self.first_action)
        except (Exception, SystemExit) as error:
            raise crashed(error, f"in step({action + self.first_action}), {self.place()}") from error
        is_modern = type(result) is tuple and len(result) == 5 and type(result[4]) is dict
        transition: Transition = result if is_modern else self._modernised(result)
        return transition

    def place(self) -> str:
        return f"at step {self.steps:,} of an episode" if self.steps else "at the start of an episode"

    def _modernised(self, result: Any) -> Transition:
        count = len(result) if isinstance(result, (tuple, list)) else 0
        if not 3 <= count <= 5:
            raise EnvCrashed(
                f"The environment's step() returned {result!r:.80}. "
                "Return (observation, reward, terminated, truncated, info)."
            )
        observation, reward, done, info = result[0], result[1], result[2], result[-1]
        if type(info) is not dict and not isinstance(info, Mapping):
            info = _NO_INFO
        if count == 5 or (count == 4 and type(result[3]) in _TRUTHS):
            if count == 4:
                self.old_habits.add("step() returns no info")
            return observation, reward, done, result[3], info
        self.old_habits.add("step() returns four values" if count == 4 else "step() returns three values")
        if type(reward) in _TRUTHS and type(done) not in _TRUTHS:
            self.old_habits.add("step() puts done before the reward")
            reward, done = done, reward
        if done and (self.steps == self.quirks.done_at or info.get("TimeLimit.truncated")):
            return observation, reward, False, True, info
        return observation, reward, done, False, info

    def _seed_generators(self, seed: int) -> None:
        seed_globals(seed)
        inmost = list(layers(self.env))[-1]
        with users_code("while it was seeded"):
            for layer in layers(self.env):
                for offset, part in enumerate(getattr(layer, "__dict__", {}).values(), 1):
                    if isinstance(part, np.random.Generator):
                        part.bit_generator.state = type(part.bit_generator)(seed + offset).state
                    elif isinstance(part, random.Random | np.random.RandomState | gym.Space):
                        part.seed(seed + offset)
            if isinstance(inmost, gym.Env):
                gym.Env.reset(inmost, seed=seed)
            if not self.takes_seed and accepts(getattr(inmost, "seed", None), "seed"):
                inmost.seed(seed=seed)


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper, from the outside in, and then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def accepts(function: Callable[..., Any] | None, keyword: str) -> bool:
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind_partial(**{keyword: None})
    except (TypeError, ValueError):
        return False
    return True


def _actions(env: Any) -> tuple[int, int]:
    """How many actions there are, and the first one's number."""
    space: Any = getattr(env, "action_space", None)
    if hasattr(space, "low"):
        raise ValuelabError(
            f"This environment has continuous actions, {space}, and value-based agents need discrete ones: "
            "wrap it in gymnasium.wrappers.DiscretizeAction, or give it a Discrete action space."
        )
    if getattr(space, "shape", ()) != ():
        raise ValuelabError(
            f"This environment has actions in several parts, {space}, and valuelab needs a Discrete space: "
            "number the combinations with gymnasium.wrappers.TransformAction."
        )
    is_range = isinstance(space, list | tuple | range) and list(space) == list(range(len(space)))
    counts = [getattr(space, "n", len(space) if is_range else space)]
    counts += [getattr(env, name, None) for name in ("n_actions", "num_actions", "nA")]
    count = next((int(count) for count in counts if isinstance(count, numbers.Integral)), 0)
    if not 0 < count <= MAX_ACTIONS:
        raise ValuelabError(
            f"This environment's action_space is {space!r:.80}. "
            f"Set it to gymnasium.spaces.Discrete(n), with n at most {MAX_ACTIONS:,}."
        )
    return count, int(getattr(space, "start", 0))
