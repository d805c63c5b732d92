"""A user's environment with Gymnasium's API, as valuelab trains and grades in it."""

import contextlib
import random
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.python.hosting.adapter import SEEDS, Adapter
from valuelab.envs.python.hosting.inspection import layers, unwrapped
from valuelab.envs.python.hosting.seeding import borrowed_globals
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.spaces import flatten
from valuelab.errors import ValuelabError


class PlainEnv(gym.Env[Any, Any]):
    """Its mask, however the environment gives it, is in info["action_mask"], and a mere hint is not."""

    _env: Adapter

    def __init__(self, source: Source) -> None:
        self._source, self._cleanup = source, contextlib.ExitStack()
        self._open()
        own = self._env.action_set
        discrete = gym.spaces.Discrete(own.count, start=own.first)
        self.action_space = discrete if own.is_discrete else self._env.env.action_space
        self.observation_space = self._env.observation_space()

    @property
    def unwrapped(self) -> Any:
        return unwrapped(self._env.env)

    def get_wrapper_attr(self, name: str) -> Any:
        owner = next((layer for layer in layers(self._env.env) if hasattr(layer, name)), self)
        return getattr(owner, name)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if options and repr(options) != repr(self._env.quirks.reset_options):
            raise ValuelabError(
                "This environment is reset as it was in training, so it takes no options of its own. "
                "Give them to train, or to load, as reset_options in env_args."
            )
        with self._source.workspace.in_own_folder():
            observation, info = self._reset(None if seed is None else int(seed) % SEEDS)
            return observation, self._with_mask(info, False)

    def step(self, action: Any) -> Any:
        own = self._env.action_set
        action = int(action) if own.is_discrete else np.array(action, own.dtype).reshape(own.shape)
        with self._source.workspace.in_own_folder():
            *result, info = self._env.step(action, is_own=True)
            return *result, self._with_mask(info, result[2])

    def close(self) -> None:
        self._cleanup.close()

    def _open(self) -> None:
        with self._source.workspace.in_own_folder(), borrowed_globals():
            self._env = self._source.open(cleanup=self._cleanup)
            self._env.seed_generators(random.SystemRandom().randrange(SEEDS))

    def _reset(self, seed: int | None) -> tuple[Any, Mapping[str, Any]]:
        """The global generators are the user's, so only the environment's own are seeded."""
        if seed is not None:
            with borrowed_globals():
                self._env.seed_generators(seed)
        return self._env.plain_reset(seed)

    def _with_mask(self, info: Mapping[str, Any], terminated: bool) -> dict[str, Any]:
        mask = self._env.mask(info, terminated)
        rest = {key: value for key, value in info.items() if key != "action_mask"}
        return rest if mask is None else rest | {"action_mask": flatten(mask).astype(np.int8)}
