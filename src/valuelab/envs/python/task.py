"""A Python environment as a task: learners step the real thing, and grades use what exploring it showed."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.envs.hosted_simulator import HostedSimulator
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT, first_walk
from valuelab.envs.python.faults.conventions import broken_conventions
from valuelab.envs.python.faults.endings import no_step_limit, unreachable_goal
from valuelab.envs.python.hosting.host import REPORTED, Goal, hosted_simulator
from valuelab.envs.python.hosting.rendering import RenderedEnv
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import UNREACHED, inferred_goal, known_goal, seems_to_have_goal
from valuelab.envs.python.inference.model import infer_model
from valuelab.envs.python.inference.spaces import infer_spaces
from valuelab.envs.python.study import TOO_RANDOM, Study, study
from valuelab.envs.task import Task, Truth
from valuelab.mdp.findings import Finding

_HURRIED_NOTE = "Exploring ran out of time, so grades may differ a little from one command to the next."


class HostedTask(Task):
    def __init__(self, source: Source, exploring_seconds: float) -> None:
        self.source, self.name = source, source.name
        self._walk = first_walk(source)
        self._study = found = study(source, self._walk, exploring_seconds)
        limit = min(filter(None, (source.step_limit, found.own_limit)), default=None)
        self.spaces = infer_spaces(self._walk, found.seen, limit or DEFAULT_STEP_LIMIT)
        self._sketch, self._goal = self._infer()
        # Running totals say nothing of how an episode ended, and hidden state may hide the way to a goal.
        if (found.running_total and self._goal != REPORTED) or (found.obstacle and self._goal == UNREACHED):
            self._goal = None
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
        found = self._study
        if thorough and found.crash:
            raise found.crash
        findings = [found.running_total, found.hidden_state, *self._model_findings(gamma, thorough)]
        if thorough:
            findings += broken_conventions(self.source, self._walk, found.seen)
            if not (self.source.step_limit or found.own_limit):
                findings.append(no_step_limit(self.source, found.longest, is_explored=bool(found.seen)))
        return list(filter(None, findings))

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs only what it takes to train and grade."""
        return vars(self) | {"_walk": None, "_study": Study(obstacle=self._study.obstacle)}

    def _infer(self) -> tuple[Truth | None, Goal | None]:
        """The model of what was seen, however rough, and what counts as success."""
        seen, sample, env = self._study.seen, self._walk.sample, self.source.env
        is_reported = self._walk.reports_success or (seen and seen.succeeds.any())
        goal = REPORTED if is_reported else known_goal(env)
        if seen is None:
            return None, goal
        goal = goal or inferred_goal(seen)
        is_x_first = isinstance(sample, Mapping) and bool({"x", "col", "column"} & sample.keys())
        truth = infer_model(seen, goal, self.spaces.max_steps, is_x_first)
        if truth and not goal and seems_to_have_goal(env, seen, is_grid=truth.grid is not None):
            return infer_model(seen, UNREACHED, self.spaces.max_steps, is_x_first), UNREACHED
        return truth, goal

    def _model_findings(self, gamma: float, thorough: bool) -> list[Finding]:
        """A model with its running totals put right shows what the environment will be like once they are."""
        found, truth = self._study, self._sketch
        if not (truth and found.seen) or found.hidden_state or (found.obstacle and not found.running_total):
            return []
        if (truth.model.next_state == truth.model.won).any():
            return truth.findings(gamma, thorough)
        if truth.model.has_goal and not found.seen.succeeds.any():
            return [unreachable_goal(truth.model, found.is_cut_off)]
        return []
