"""A Python environment as a task: learners step the real thing, and grades use what exploring it showed.

Opening it takes a short random walk. It is explored only when something needs that, and checked only in
`findings`.
"""

import contextlib
import functools
import importlib.metadata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from valuelab.envs.env_state import EnvState, Masks
from valuelab.envs.fingerprint import digest, model_summary, read_fingerprint
from valuelab.envs.hosted_simulator import HostedSimulator
from valuelab.envs.indexer import Indexer
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT, first_walk
from valuelab.envs.python.faults.report import findings_of
from valuelab.envs.python.hosting.host import Hosted, hosted_by, hosted_simulator
from valuelab.envs.python.hosting.inspection import copy_with
from valuelab.envs.python.hosting.snapshot import differences, layer_of, snapshot
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import FoundGoal, find_goal
from valuelab.envs.python.inference.model import InferredTruth, infer_model
from valuelab.envs.python.inference.spaces import infer_spaces
from valuelab.envs.python.sourced import GENERATORS, SourcedTask
from valuelab.envs.python.study import TOO_RANDOM, Study, study
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError
from valuelab.mdp.findings import NEED_A_MODEL, Finding

_HURRIED_NOTE = "Exploring ran out of time, so grades may differ a little from one command to the next."
_KEEPS_STATISTICS = "its steps depend on running statistics"
_UPDATING = "._update_running_mean"  # The switch of Gymnasium's normalising wrappers.


class Knowledge:
    """What is known of an environment, before any training. A task shares it with its variants."""

    def __init__(self, source: Source, exploring_seconds: float) -> None:
        self.source, self._seconds = source, exploring_seconds
        self.walk = first_walk(source)
        self.attributes = {**source.built, **source.statistics}
        self.switches = [
            name for name, is_on in self.attributes.items() if name.endswith(_UPDATING) and is_on
        ]
        self.stateful_layers = set(map(layer_of, [*self.walk.statistics, *self.switches]))

    @functools.cached_property
    def study(self) -> Study:
        return study(self.source, self.walk, self._seconds)

    @functools.cached_property
    def step_limit(self) -> int | None:
        return min(filter(None, (self.source.step_limit, self.study.own_limit)), default=None)

    @functools.cached_property
    def found_goal(self) -> FoundGoal:
        return find_goal(self.source.env, self.walk, self.study)

    @functools.cached_property
    def sketch(self) -> Truth | None:
        """The model of what was seen, however rough."""
        found, goal, sample = self.study, self.found_goal.goal, self.walk.sample
        is_x_first = isinstance(sample, Mapping) and bool({"x", "col", "column"} & sample.keys())
        max_steps = self.step_limit or DEFAULT_STEP_LIMIT
        if not (found.seen and (fitted := infer_model(found.seen, goal, max_steps, is_x_first))):
            return None
        return InferredTruth(
            **vars(fitted),
            source=self.source,
            goal=goal,
            is_cut_off=found.is_cut_off,
            truncates_plainly=found.truncates_plainly,
        )

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs only what it takes to train and grade."""
        found = {
            "found_goal": self.found_goal,
            "sketch": self.sketch,
            "study": Study(obstacle=self.study.obstacle),
        }
        return vars(self) | found | {"walk": None}


class HostedTask(SourcedTask):
    needs_own_process, can_checkpoint = True, False

    def __init__(self, source: Source, task_of: Callable[[Source], Task], exploring_seconds: float) -> None:
        super().__init__(source, task_of)
        self.known = Knowledge(source, exploring_seconds)

    # What exploring shows.

    @functools.cached_property
    def spaces(self) -> Spaces:  # type: ignore[override]
        known = self.known
        return infer_spaces(known.walk, known.study.seen, known.step_limit or DEFAULT_STEP_LIMIT)

    @functools.cached_property
    def has_goal(self) -> bool:  # type: ignore[override]
        return self.known.found_goal.goal is not None

    @functools.cached_property
    def goal_guess(self) -> str | None:  # type: ignore[override]
        return self.known.found_goal.guess

    @functools.cached_property
    def why_no_model(self) -> str:  # type: ignore[override]
        known, obstacle = self.known, self.known.study.obstacle
        keeps_statistics = known.switches or (known.walk.statistics and not obstacle)
        reason = _KEEPS_STATISTICS if keeps_statistics else obstacle or TOO_RANDOM
        return f"Grades come from sampled episodes: no model was inferred, as {reason}."

    @property
    def truth(self) -> Truth | None:
        return None if self.known.stateful_layers or self.known.study.obstacle else self.sketch

    @property
    def sketch(self) -> Truth | None:
        return self.known.sketch

    @functools.cached_property
    def state(self) -> EnvState:  # type: ignore[override]
        if not (seen := self.known.study.seen):
            return EnvState(self.known.walk.masks)
        acting = seen.acting
        return EnvState(Masks.of(seen.observations[acting], seen.allowed[acting], self.truth is not None))

    @functools.cached_property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        known, found = self.known, self.known.study
        texts = [text.note for text in self.source.quirks.texts.parts]
        notes = tuple(filter(None, [*texts, known.found_goal.note]))
        if self.truth is None:
            notes += (self.why_no_model,)
        elif found.ran_out_of_time and found.seen and found.seen.varying:
            notes += (_HURRIED_NOTE,)
        if known.step_limit is None and found.longest > DEFAULT_STEP_LIMIT:
            notes += (CUT_NOTE,)
        return notes + self._layout_notes()

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        known = self.known
        found = findings_of(self.source, known.walk, known.study, known.sketch, gamma, thorough)
        # A normalising wrapper's statistics look like hidden state, but are meant.
        return [one for one in found if not (known.switches and one.code == "hidden-state")]

    def skipped_checks(self, found: set[str]) -> dict[str, list[str]]:
        if self.sketch and "cumulative-reward" in found and "hidden-state" not in found:
            return self._skipped_goal_checks()  # The model was checked with its rewards put right.
        if self.sketch is None and "hidden-state" not in found:
            return {self.why_no_model: [*NEED_A_MODEL, "hidden-state"]}
        return super().skipped_checks(found)

    def example_observation(self) -> Any:
        return self.known.walk.sample

    # Running it.

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        return self.source.workspace.hosting(should_stop)

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> HostedSimulator:
        hosted = Hosted(self.source, self.state.masks.copy())
        return hosted_simulator(hosted, self.spaces, self.known.found_goal.goal, rng, indexer)

    def make_env(self) -> Any:
        if not self.known.walk.env.has_truncated:
            _ = self.known.study  # Only exploring tells whether its `done` is also a time limit.
        return super().make_env()

    def state_of(self, env: Simulator) -> EnvState:
        hosted, layers = hosted_by(env), self.known.stateful_layers
        if not (hosted.env and layers):
            return EnvState(hosted.masks, hosted.source.statistics)
        now = snapshot(hosted.env.env)
        names = {*differences(self.known.attributes, now), *hosted.source.statistics}
        return EnvState(
            hosted.masks, {name: now[name] for name in now if name in names and layer_of(name) in layers}
        )

    def restore(self, env: Simulator, state: EnvState) -> None:
        hosted = hosted_by(env)
        hosted.source = self.source.with_statistics(state.statistics)
        hosted.masks = state.masks or hosted.masks

    def as_left_by(self, env: Simulator) -> "HostedTask":
        """Statistics that can be frozen are, so that every episode is played in the same environment."""
        state = self.state_of(env)
        frozen = dict.fromkeys(self.known.switches if state.statistics else (), False)
        return self.with_state(EnvState(state.masks, {**state.statistics, **frozen}))

    def with_state(self, state: EnvState) -> "HostedTask":
        if not (state.masks or state.statistics):
            return self
        if unfit := set(map(layer_of, state.statistics)) - self.known.stateful_layers:
            raise ValuelabError(
                f"The run has the running statistics of {unfit.pop()}, and {self.name} keeps none there. "
                "Use the environment as it was, with its wrappers."
            )
        # What cannot be frozen would drift from episode to episode, and no grade could describe it.
        frozen = set(map(layer_of, self.known.switches))
        drifting = {name for name in state.statistics if layer_of(name) not in frozen}
        return copy_with(self, state=state, source=self.source.with_statistics(state.statistics, drifting))

    # Keeping it.

    def is_untouched_since(self, folder: Path) -> bool:
        saved, sha256 = read_fingerprint(folder), self.known.walk.sha256
        return bool(sha256) and sha256 == saved.get("sha256") and self._steps() == saved["steps"]

    def _behaviour(self) -> dict[str, Any]:
        known, walk, found = self.known, self.known.walk, self.known.study
        is_certain = found.seen and not (found.seen.varying or found.ran_out_of_time)
        return {
            "model": model_summary(self.truth) if self.truth and is_certain else None,
            "explored": self._explored(),
            "steps": self._steps(),
            "settings": walk.settings,
            "code": walk.code,
            "sha256": walk.sha256,
            "statistics": [*walk.statistics, *known.switches],
            "attributes": known.attributes,
        }

    def _explored(self) -> dict[str, str] | None:
        """Exploring is seeded, so even in a random environment its steps repeat, unless time runs out."""
        found = self.known.study
        if not (found.seen and self.known.walk.repeatable) or found.ran_out_of_time:
            return None
        steps = found.seen.observations, found.seen.arrival, found.seen.reward, found.seen.ends
        return {
            "by": f"valuelab {importlib.metadata.version('valuelab')}, {GENERATORS}",
            "sha256": digest(*steps),
        }

    def _steps(self) -> Any:
        walk = self.known.walk
        mixture = np.sqrt(np.arange(2, 2 + walk.numbers.shape[1]))  # One number stands for an observation.
        return np.c_[walk.step, np.abs(walk.numbers + np.e) @ mixture, walk.reward][
            : walk.repeatable
        ].tolist()

    def __getstate__(self) -> dict[str, Any]:
        """The walk stays behind, so whatever comes from it is worked out first."""
        found = {
            name: getattr(self, name) for name in ("spaces", "state", "notes", "why_no_model", "fingerprint")
        }
        return super().__getstate__() | found
