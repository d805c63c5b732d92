"""A Python environment as a task: learners step the real thing, and grades use what exploring it showed."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.hosted_simulator import HostedSimulator
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT, first_walk
from valuelab.envs.python.faults.report import findings_of
from valuelab.envs.python.hosting.host import hosted_simulator
from valuelab.envs.python.hosting.rendering import RenderedEnv
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import (
    find_goal,
)
from valuelab.envs.python.inference.spaces import infer_spaces
from valuelab.envs.python.inference.truth import truth_of
from valuelab.envs.python.study import TOO_RANDOM, Study, study
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.mdp.findings import Finding

_HURRIED_NOTE = "Exploring ran out of time, so grades may differ a little from one command to the next."


class HostedTask(Task):
    def __init__(self, source: Source, exploring_seconds: float) -> None:
        self.source, self.name = source, source.name
        self._walk = first_walk(source)
        self._study = found = study(source, self._walk, exploring_seconds)
        limit = min(filter(None, (source.step_limit, found.own_limit)), default=None)
        self.spaces = infer_spaces(self._walk, found.seen, limit or DEFAULT_STEP_LIMIT)
        self._goal, self.notes = find_goal(source.env, self._walk, found)
        self._sketch = truth_of(source, self._walk, found, self._goal, self.spaces.max_steps)
        self.has_goal = self._goal is not None

        if self.truth is None:
            reason = found.obstacle or TOO_RANDOM
            self.notes += (f"Grades come from sampled episodes: no model was inferred, as {reason}.",)
        elif found.ran_out_of_time and found.seen and found.seen.varying:
            self.notes += (_HURRIED_NOTE,)
        if limit is None and found.longest > DEFAULT_STEP_LIMIT:
            self.notes += (CUT_NOTE,)

    @property
    def truth(self) -> Truth | None:
        return None if self._study.obstacle else self._sketch

    @property
    def sketch(self) -> Truth | None:
        return self._sketch

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        return self.source.hosting(should_stop)

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> HostedSimulator:
        return hosted_simulator(self.source, self.spaces, self._goal, rng, indexer)

    def example_observation(self) -> Any:
        return self._walk.sample

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        return RenderedEnv(self.source)

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return self.source.record, {}

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        return findings_of(self.source, self._walk, self._study, self._sketch, gamma, thorough)

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs only what it takes to train and grade."""
        return vars(self) | {"_walk": None, "_study": Study(obstacle=self._study.obstacle)}
