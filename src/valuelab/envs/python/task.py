"""A Python environment as a task: learners step the real thing, and grades use what exploring it showed."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from valuelab.envs.env_state import EnvState, Masks
from valuelab.envs.fingerprint import model_summary
from valuelab.envs.hosted_simulator import HostedSimulator
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT, first_walk
from valuelab.envs.python.exploring.statistics import layer_of
from valuelab.envs.python.faults.report import findings_of
from valuelab.envs.python.hosting.host import Hosted, hosted_by, hosted_simulator
from valuelab.envs.python.hosting.snapshot import differences, snapshot
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import (
    find_goal,
)
from valuelab.envs.python.inference.spaces import infer_spaces
from valuelab.envs.python.inference.truth import truth_of
from valuelab.envs.python.sourced import SourcedTask
from valuelab.envs.python.study import TOO_RANDOM, Study, study
from valuelab.envs.steps import Simulator
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.mdp.findings import Finding

_HURRIED_NOTE = "Exploring ran out of time, so grades may differ a little from one command to the next."
_KEEPS_STATISTICS = "its steps depend on running statistics"
_UPDATING = "._update_running_mean"  # The switch of Gymnasium's normalising wrappers.


class HostedTask(SourcedTask):
    needs_own_process, can_checkpoint = True, False

    def __init__(self, source: Source, exploring_seconds: float) -> None:
        self.source, self.name = source, source.name
        self._walk = walk = first_walk(source)
        self._built = {**source.built, **source.statistics}
        self._switches = [name for name, is_on in self._built.items() if name.endswith(_UPDATING) and is_on]
        self._stateful_layers = set(map(layer_of, [*walk.statistics, *self._switches]))
        self._study = found = study(source, self._walk, exploring_seconds)
        limit = min(filter(None, (source.step_limit, found.own_limit)), default=None)
        self.spaces = infer_spaces(self._walk, found.seen, limit or DEFAULT_STEP_LIMIT)
        self._goal, self.notes = find_goal(source.env, self._walk, found)
        self._sketch = truth_of(source, self._walk, found, self._goal, self.spaces.max_steps)
        self.has_goal = self._goal is not None

        if self.truth is None:
            reason = found.obstacle or TOO_RANDOM
            reason = (
                _KEEPS_STATISTICS if self._switches or (walk.statistics and not found.obstacle) else reason
            )
            self.notes += (f"Grades come from sampled episodes: no model was inferred, as {reason}.",)
        elif found.ran_out_of_time and found.seen and found.seen.varying:
            self.notes += (_HURRIED_NOTE,)
        if limit is None and found.longest > DEFAULT_STEP_LIMIT:
            self.notes += (CUT_NOTE,)
        super().__init__(source, exploring_seconds)
        self.state = EnvState(self._masks_met())

        is_known = self.truth and found.seen and not (found.seen.varying or found.ran_out_of_time)
        mixture = np.sqrt(np.arange(2, 2 + self.spaces.width))  # One number stands for an observation.
        steps = np.c_[walk.step, np.abs(walk.numbers + np.e) @ mixture, walk.reward][: walk.repeatable]
        self._take_fingerprint(
            self._built,
            model=model_summary(self.truth) if self.truth and is_known else None,
            steps=steps.tolist(),
            settings=walk.settings,
            code=walk.code,
            statistics=[*walk.statistics, *self._switches],
        )

    @property
    def truth(self) -> Truth | None:
        return None if self._study.obstacle or self._stateful_layers else self._sketch

    @property
    def sketch(self) -> Truth | None:
        return self._sketch

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        return self.source.hosting(should_stop)

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> HostedSimulator:
        return hosted_simulator(
            Hosted(self.source, self.state.masks.copy()), self.spaces, self._goal, rng, indexer
        )

    def as_left_by(self, env: Simulator) -> "HostedTask":
        """Statistics that can be frozen are, so that every episode is played in the same environment."""
        state = self.state_of(env)
        frozen = dict.fromkeys(self._switches if state.statistics else (), False)
        return self.with_state(EnvState(state.masks, {**state.statistics, **frozen}))

    def with_state(self, state: EnvState) -> "HostedTask":
        if not (state.masks or state.statistics):
            return self
        if unfit := set(map(layer_of, state.statistics)) - self._stateful_layers:
            raise ValuelabError(
                f"The run has the running statistics of {unfit.pop()}, and {self.name} keeps none there. "
                "Use the environment as it was, with its wrappers."
            )
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), state=state, source=self.source.with_statistics(state.statistics))
        return twin

    def state_of(self, env: Simulator) -> EnvState:
        hosted = hosted_by(env)
        if not (hosted.env and self._stateful_layers):
            return EnvState(hosted.masks, hosted.source.statistics)
        now = snapshot(hosted.env.env)
        names = {*differences(self._built, now), *hosted.source.statistics}
        kept = {name: now[name] for name in now if name in names and layer_of(name) in self._stateful_layers}
        return EnvState(hosted.masks, kept)

    def restore(self, env: Simulator, state: EnvState) -> None:
        hosted = hosted_by(env)
        hosted.source, hosted.masks = (
            self.source.with_statistics(state.statistics),
            state.masks or hosted.masks,
        )

    def example_observation(self) -> Any:
        return self._walk.sample

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        found = findings_of(self.source, self._walk, self._study, self._sketch, gamma, thorough)
        # A normalising wrapper's statistics look like hidden state, but are meant.
        return [one for one in found if not (self._switches and one.code == "hidden-state")]

    def _masks_met(self) -> Masks:
        seen = self._study.seen
        if seen is None:
            return self._walk.masks
        return Masks.of(seen.observations[seen.acting], seen.allowed[seen.acting], self.truth is not None)

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs only what it takes to train and grade."""
        return super().__getstate__() | {"_walk": None, "_study": Study(obstacle=self._study.obstacle)}
