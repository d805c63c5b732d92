"""Python environments that train at compiled speed: Gymnasium's classics, and a user's `vl.Env`."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab import jit
from valuelab.envs.actions import ActionSet, read_actions
from valuelab.envs.compiled.classics import TWINS
from valuelab.envs.compiled.env import Env, check_form, has
from valuelab.envs.compiled.linked import CompiledCode
from valuelab.envs.compiled.listed import MAX_OUTCOMES, Listing, listing_of
from valuelab.envs.compiled.simulator import EnvSimulator, Stepper, check_repeats
from valuelab.envs.env_state import EnvState
from valuelab.envs.fingerprint import model_summary
from valuelab.envs.indexer import Indexer, fits_a_table
from valuelab.envs.model_task import ModelSimulator, ModelTask
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.goals import FoundGoal
from valuelab.envs.python.inference.grids import grid_of
from valuelab.envs.python.inference.spaces import declared_bounds
from valuelab.envs.python.sourced import SourcedTask
from valuelab.envs.python.study import Study
from valuelab.envs.python.task import HostedTask
from valuelab.envs.spaces import Spaces
from valuelab.envs.steps import Simulator
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.mdp.findings import Finding

_TESTED_STEPS = 40
_LOOK_ALIKE = "Some states look alike to an agent. The optimum tells them apart, so it may be out of reach."


def compiled_task(source: Source, task_of: Callable[[Source], Task], seconds: float) -> Task | None:
    """None for an environment that has to be stepped in Python."""
    env = source.env
    if isinstance(env, Env) and source.quirks.reset_options:
        raise ValuelabError(
            f"{source.name} is a vl.Env, whose start() takes no reset options. "
            "Make them settings of the class, and give them with --env-arg or env_args."
        )
    if source.quirks.goal or source.quirks.reset_options:
        return None
    if twin := _twin_of(source):
        return TwinTask(source, task_of, seconds, twin)
    if not isinstance(env, Env) or hasattr(env, "action_masks"):
        return None
    check_form(env)
    source.step_limit = min(source.step_limit or env.max_steps, env.max_steps)
    with source.workspace.exploring():
        listing = listing_of(source.fresh(), _actions(source)) if has(env, "outcomes") else None
        if not (listing or jit.is_compiled(type(env))):
            return None
        check_repeats(source.fresh(), _actions(source))
    return ListedTask(source, task_of, listing) if listing else CompiledTask(source, task_of, seconds)


def _actions(source: Source) -> ActionSet:
    return read_actions(source.env, source.quirks.action_bins)


class _AllArrays(HostedTask):
    """Its training simulator has nothing but arrays, so a run resumes exactly."""

    can_checkpoint = True

    def state_of(self, env: Simulator) -> EnvState:
        return EnvState()

    def restore(self, env: Simulator, state: EnvState) -> None:
        pass


class TwinTask(_AllArrays):
    """Only training uses the twin. Ranges, default budgets, grades and pictures are those of the original."""

    def __init__(self, source: Source, task_of: Callable[[Source], Task], seconds: float, twin: Env) -> None:
        super().__init__(source, task_of, seconds)
        self.twin = twin

    def training_simulator(
        self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool
    ) -> Simulator:
        stepper = Stepper.of(self.twin, self.spaces.action_set)
        return EnvSimulator.of(stepper, self.spaces.width, rng, indexer)


def _twin_of(source: Source) -> Env | None:
    """For an id that means what it does in Gymnasium, with no argument that the twin lacks."""
    if source.record["kind"] != "gymnasium" or source.is_instance or source.name not in TWINS:
        return None
    spec, (cls, original, max_steps) = gym.registry[source.name], TWINS[source.name]
    registered = spec.entry_point, spec.max_episode_steps, spec.kwargs, spec.additional_wrappers
    if registered != (f"gymnasium.envs.classic_control.{original}", max_steps, {}, ()):
        return None
    with contextlib.suppress(ValuelabError):
        twin = cls(**source.builder.own_arguments())
        return twin if _steps_alike(twin, source) else None
    return None


def _steps_alike(twin: Env, source: Source) -> bool:
    """Another release of Gymnasium, or a patch to its class, may have changed the rules."""
    actions = _actions(source)
    with source.workspace.exploring():
        real = source.fresh()
        ours, theirs = [*twin.reset(seed=0)[0]], [*real.reset(seed=0)[0]]
        for at in np.random.default_rng(0).integers(actions.count, size=_TESTED_STEPS):
            for env, seen in ((twin, ours), (real, theirs)):
                observation, reward, terminated, _, _ = env.step(actions.own(at))
                seen += [*observation, reward, terminated, *(env.reset()[0] if terminated else ())]
    return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-4, atol=1e-5)


class CompiledTask(_AllArrays):
    """A user's own under `@compiled`. Exploring it in Python would take far longer than training does."""

    needs_own_process = False

    def __init__(self, source: Source, task_of: Callable[[Source], Task], seconds: float) -> None:
        self._seconds, self._code = seconds, _code_of(source, _actions(source))
        super().__init__(source, task_of, seconds)
        self.has_goal, is_listed = has(source.env, "is_goal"), has(source.env, "outcomes")
        too_many = f"it lists over {MAX_OUTCOMES:,} outcomes"
        self.known.study = Study(obstacle=too_many if is_listed else "it has no method outcomes()")
        self.known.found_goal = FoundGoal()

    @functools.cached_property
    def spaces(self) -> Spaces:  # type: ignore[override]
        return dataclasses.replace(super().spaces, slow_steps=False)

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> Any:
        return self._code.simulator(rng, indexer)

    def hosting(self, should_stop: Callable[[], bool] = bool) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        if not thorough:
            return []
        self.simulator(np.random.default_rng(0), Indexer.of(self.spaces), True)  # It may not compile.
        return self._hosted.findings(gamma, thorough)

    def skipped_checks(self, found: set[str]) -> dict[str, list[str]]:
        return self._hosted.skipped_checks(found)

    def explored(self) -> Task:
        return self._hosted

    @functools.cached_property
    def _hosted(self) -> HostedTask:
        return HostedTask(self.source, self._task_of, self._seconds)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_code": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _code=_code_of(state["source"], state["spaces"].action_set))


def _code_of(source: Source, actions: ActionSet) -> CompiledCode:
    with source.workspace.exploring():
        env = source.fresh()
        return CompiledCode(env, Stepper.of(env, actions))


class ListedTask(SourcedTask, ModelTask):
    """A user's own that lists its outcomes. Its steps are drawn from that list, so nothing is compiled."""

    def __init__(self, source: Source, task_of: Callable[[Source], Task], listing: Listing) -> None:
        model, seen = (
            dataclasses.replace(listing.model, max_steps=source.step_limit or 1),
            listing.observations,
        )
        space, bounds = source.env.observation_space, declared_bounds(source.env.observation_space)
        assert bounds is not None, "An Env has no other kind of space."
        low, high, is_whole = bounds
        for outside in seen[((seen < low) | (seen > high)).any(axis=1)][:1]:
            raise ValuelabError(
                f"{source.name} can show {outside.astype(space.dtype).tolist()}, which is outside its "
                f"observation_space, {space!r:.80}. Widen the space, or keep the state within it."
            )
        self._is_plain = bool(is_whole.all() and not low.any() and fits_a_table(high + 1, model.actions))
        is_board = self._is_plain and len(low) == 2 and listing.arrivals.min() >= 0
        grid = grid_of(model, seen.astype(int), listing.arrivals.astype(int)) if is_board else None
        ModelTask.__init__(self, source.name, model, grid, *((seen, high + 1) if self._is_plain else ()))
        SourcedTask.__init__(self, source, task_of)
        if not self._is_plain:
            self._truth, counted = (
                dataclasses.replace(self._truth, observations=seen),
                ~(seen % 1).any(axis=0),
            )
            ranges = {"low": seen.min(axis=0), "high": seen.max(axis=0), "counted": counted}
            self.spaces = dataclasses.replace(self.spaces, **ranges, estimated_bounds=True)
        self.spaces = dataclasses.replace(
            self.spaces, shape=space.shape or (1,), own_actions=_actions(source)
        )
        self.notes = (_LOOK_ALIKE,) * (len(np.unique(seen, axis=0)) < len(seen)) + self._layout_notes()

    def simulator(self, rng: np.random.Generator, indexer: Indexer, needs_numbers: bool) -> ModelSimulator:
        """Unless observations are small whole numbers from 0, only the indexer knows their rows."""
        if self._is_plain:
            return super().simulator(rng, indexer, needs_numbers)
        simulator = super().simulator(rng, indexer._replace(digits=np.zeros(0, int)), needs_numbers)
        rows = np.array([*(indexer.row_of(numbers, True) for numbers in self.truth.observations), 0, 0])
        rows.flags.writeable = False
        return simulator._replace(rows=rows)

    def _behaviour(self) -> dict[str, Any]:
        return {"model": model_summary(self.truth), "attributes": {}}
