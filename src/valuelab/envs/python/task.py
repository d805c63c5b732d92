"""A Python environment as a task: learners step the real thing, and grades use what exploring it showed."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Bools
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.exploring.experience import Experience
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT, probe
from valuelab.envs.python.faults.conventions import faults
from valuelab.envs.python.hosting.adapter import layers
from valuelab.envs.python.hosting.rendering import Drawn
from valuelab.envs.python.hosting.simulator import HostedSimulator, hosted
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.bounds import bounds
from valuelab.envs.python.inference.goals import Goal, inferred_goal, known_goal, seems_to_have_goal
from valuelab.envs.python.inference.model import inferred
from valuelab.envs.python.study import Study, study
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task, Truth
from valuelab.mdp.findings import Finding


class HostedTask(Task):
    def __init__(self, source: Source, study_seconds: float) -> None:
        self.source, self.name = source, source.name
        self._probe = probe(source)
        self._study = found = study(source, self._probe, study_seconds)
        limit = min(filter(None, (source.step_limit, found.own_limit)), default=DEFAULT_STEP_LIMIT)
        self.spaces = self._spaces(limit)
        self._goal = Goal(None) if self._probe.tells_success else known_goal(source.first)
        self._sketch = self._infer(found.seen) if found.seen else None
        if found.total and self._goal != Goal(None):
            self._goal = None  # A running total says nothing of where an episode ended.
        self.has_goal = self._goal is not None

        if self.truth is None:
            reason = found.obstacle or "it has too many random outcomes to measure"
            self.notes += (f"Grades come from sampled episodes: no model was inferred, as {reason}.",)
        elif found.is_hurried and found.seen and found.seen.varying:
            self.notes += (
                "Exploring ran out of time, so grades may differ a little from one command to the next.",
            )
        if not (source.step_limit or found.own_limit) and found.lasted > limit:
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
        return hosted(self.source, self.spaces, self._goal, rng, indexer)

    def example_observation(self) -> Any:
        return self._probe.sample

    def rendered(self, sprites: Path | None = None) -> gym.Env[Any, Any]:
        return Drawn(self.source)

    def record(self) -> tuple[dict[str, Any], dict[str, str]]:
        return self.source.record, {}

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        if thorough and self._study.crash:
            raise self._study.crash
        found = [finding for finding in (self._study.total, self._study.hidden) if finding]
        found += self._model_findings(gamma, thorough)
        return found + faults(self.source, self._probe, self._study) if thorough else found

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs only what it takes to train and grade."""
        return vars(self) | {"_probe": None, "_study": Study(obstacle=self._study.obstacle)}

    def _spaces(self, limit: int) -> Spaces:
        first, seen = self._probe, self._study.seen
        numbers, is_final = first.numbers, first.terminated
        if seen:
            numbers = np.concatenate([numbers, seen.observations])
            is_final = np.r_[is_final, ~np.isin(np.arange(len(seen.observations)), seen.state)]
        low, high, counted = bounds(getattr(first.env.env, "observation_space", None), numbers, is_final)
        shape = (
            first.sample.shape if isinstance(first.sample, np.ndarray) and first.sample.ndim else low.shape
        )
        return Spaces(first.env.actions, low, high, counted, shape, limit, True, first.env.first_action)

    def _infer(self, seen: Experience) -> Truth | None:
        sample = self._probe.sample
        is_x_first = isinstance(sample, Mapping) and bool({"x", "col", "column"} & sample.keys())
        infer = functools.partial(inferred, seen, max_steps=self.spaces.max_steps, is_x_first=is_x_first)
        self._goal = Goal(None) if seen.succeeds.any() else self._goal or inferred_goal(seen)
        truth = infer(self._wins(seen))
        env = list(layers(self.source.first))[-1]
        if truth and not self._goal and seems_to_have_goal(env, seen, truth.grid is not None):
            self._goal = Goal(math.inf)
            truth = infer(self._wins(seen))
        return truth

    def _wins(self, seen: Experience) -> Bools | None:
        if self._goal is None:
            return None
        least = self._goal.least_reward
        return seen.succeeds if least is None else seen.reward >= least

    def _model_findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """A model with its running totals put right shows what the environment will be like once they are."""
        found, truth = self._study, self._sketch
        if truth is None or found.seen is None or found.hidden or (found.obstacle and not found.total):
            return []
        model = truth.model
        if (model.next_state == model.won).any():
            return truth.findings(gamma, thorough)
        if not model.has_goal or found.seen.succeeds.any():
            return []
        where, fix = "", "Open a way to the goal, and check that reaching it pays and ends the episode."
        if found.is_cut_off:
            where, fix = f" within the step limit of {model.max_steps:,}", "Raise the step limit."
        message = (
            f"No goal can be reached{where}: every action was tried in all the states within reach "
            f"({model.states:,}), and none ended the episode in success. {fix}"
        )
        return [Finding("unreachable-goal", message)]
