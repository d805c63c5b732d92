"""A Python environment as a task: learners step the real thing."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.indexer import Indexer
from valuelab.envs.python.bounds import bounds
from valuelab.envs.python.goals import Goal, known_goal
from valuelab.envs.python.probe import DEFAULT_STEP_LIMIT, probe
from valuelab.envs.python.simulator import HostedSimulator, hosted
from valuelab.envs.python.source import Source
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task, Truth
from valuelab.mdp.findings import Finding


class HostedTask(Task):
    def __init__(self, source: Source) -> None:
        self.source, self.name = source, source.name
        seen = probe(source)
        self.goal = Goal(None) if seen.tells_success else known_goal(source.first)
        self.has_goal = self.goal is not None
        space = getattr(source.first, "observation_space", None)
        low, high, counted = bounds(space, seen.numbers, seen.terminated)
        shape = seen.sample.shape if isinstance(seen.sample, np.ndarray) and seen.sample.ndim else low.shape
        limit = source.step_limit or DEFAULT_STEP_LIMIT
        self.spaces = Spaces(seen.env.actions, low, high, counted, shape, limit, True, seen.env.first_action)

    @property
    def truth(self) -> Truth | None:
        return None

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        return self.source.hosting(should_stop)

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> HostedSimulator:
        return hosted(self.source, self.spaces, self.goal, rng, indexer)

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        raise NotImplementedError

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return self.source.record, {}

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        return []
