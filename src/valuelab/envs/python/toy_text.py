"""Gymnasium's toy-text environments, whose table `P` is their true model unless something overrides it."""

import dataclasses
import functools
import itertools
import random
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from valuelab.arrays import Ints
from valuelab.envs.fingerprint import model_summary
from valuelab.envs.model_task import ModelTask
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT
from valuelab.envs.python.faults.report import endless
from valuelab.envs.python.hosting.adapter import Quirks
from valuelab.envs.python.hosting.goal import NamedGoal
from valuelab.envs.python.hosting.inspection import mask_method
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.grids import grid_of
from valuelab.envs.python.sourced import SourcedTask
from valuelab.envs.task import Task
from valuelab.mdp.enumeration import State, Transition, enumerate_model
from valuelab.mdp.findings import Finding
from valuelab.mdp.model import Grid, Model

_TESTED_STEPS = 200


class ToyTextTask(SourcedTask, ModelTask):
    def __init__(self, source: Source, task_of: Callable[[Source], Task]) -> None:
        model, grid, states = _modelled(source.env, source.step_limit or DEFAULT_STEP_LIMIT, source.quirks)
        ModelTask.__init__(self, source.name, model, grid, states, len(source.env.P))
        SourcedTask.__init__(self, source, task_of)
        self.notes = (CUT_NOTE,) * (source.step_limit is None) + self._layout_notes()
        self._layout = source.built if isinstance(source.env, FrozenLakeEnv) else {}  # The others have one.

    def _behaviour(self) -> dict[str, Any]:
        return {"model": model_summary(self.truth), "attributes": self._layout}

    def findings(self, gamma: float, thorough: bool) -> list[Finding]:
        found, model = super().findings(gamma, thorough), self.truth.model
        can_go_on = (model.next_state < model.states).any()
        if thorough and self.source.step_limit is None and can_go_on:
            found.append(endless("it never truncates, and has no TimeLimit"))
        return found


def follows_its_table(source: Source) -> bool:
    """A wrapper, a subclass's own step or a fickle passenger each make `P` something other than the truth."""
    env = source.env
    kind = next((kind for kind in (FrozenLakeEnv, CliffWalkingEnv, TaxiEnv) if isinstance(env, kind)), None)
    if kind is None or getattr(env, "fickle_passenger", False) or mask_method(env):
        return False
    if [getattr(method, "__func__", None) for method in (env.step, env.reset)] != [kind.step, kind.reset]:
        return False
    with source.workspace.exploring():
        real, choices = source.open(), random.Random(0)
        state, _ = real.reset(0)
        for _ in range(_TESTED_STEPS):
            action = choices.randrange(real.actions)
            arrival, reward, is_over, _, _ = real.step(action)
            listed = [tuple(outcome[1:]) for outcome in _outcomes(env, state, action)]
            if (arrival, reward, is_over) not in listed:
                return False
            state = real.reset()[0] if is_over else arrival
    return True


def _outcomes(env: Any, state: int, action: int) -> list[Any]:
    return [outcome for outcome in env.P[state][action] if outcome[0] > 0]


class _ToyWorld:
    """A state is (its number, 0). Only an outcome's own flag says that it ends an episode."""

    def __init__(self, env: Any, goal: NamedGoal | None) -> None:
        self._env, self._goal = env, goal
        self._letters = np.ravel(env.desc) if isinstance(env, FrozenLakeEnv) else None
        self.actions = int(env.action_space.n)
        self.width = max(len(_outcomes(env, state, action)) for state in env.P for action in env.P[state])
        self.outcomes = functools.cache(self._padded_outcomes)

    def _padded_outcomes(self, state: State, action: int) -> tuple[Transition, ...]:
        listed = _outcomes(self._env, state[0], action)
        listed += [(0, *listed[0][1:])] * (self.width - len(listed))
        return tuple(
            Transition(
                probability, (int(arrival), 0), reward, ends, ends and self._is_success(arrival, reward)
            )
            for probability, arrival, reward, ends in listed
        )

    def _is_success(self, arrival: int, reward: float) -> bool:
        if self._goal:
            return self._goal.is_met(arrival, reward)
        return self._letters is None or bool(self._letters[arrival] == b"G")


def _modelled(env: Any, max_steps: int, quirks: Quirks) -> tuple[Model, Grid | None, Ints]:
    """The model, its grid, and the environment's own number for each state."""
    world, starts = _ToyWorld(env, quirks.goal), np.flatnonzero(env.initial_state_distrib)
    shape, probabilities = (len(env.P), world.actions, world.width), env.initial_state_distrib[starts]
    built = enumerate_model(world, np.c_[starts, 0 * starts], probabilities, shape, max_steps, sort=True)
    assert built, "There is room for every state of the table."
    model, states = built[0], built[1][:, 0]
    if not isinstance(env, TaxiEnv):
        return model, _grid(env, world, model, states), states
    if quirks.masks_from_info_only:
        model = dataclasses.replace(
            model, allowed=np.array([env.action_mask(state) for state in states], bool)
        )
    return model, None, states


def _grid(env: Any, world: _ToyWorld, model: Model, states: Ints) -> Grid | None:
    if isinstance(env, FrozenLakeEnv):
        letters = np.where(np.asarray(env.desc) == b"F", b".", env.desc).view(np.uint8)
    else:
        letters = np.where(env._cliff, ord("H"), ord(".")).astype(np.uint8)
        letters.flat[env.start_state_index], letters[-1, -1] = ord("S"), ord("G")
    pairs = itertools.product(states.tolist(), range(world.actions))
    landings = [outcome.state[0] for state, action in pairs for outcome in world.outcomes((state, 0), action)]
    arrivals = np.reshape(landings, model.next_state.shape)
    here, there = (np.stack(divmod(cells, letters.shape[1]), axis=-1) for cells in (states, arrivals))
    grid = grid_of(model, here, there)
    return dataclasses.replace(grid, letters=letters, cell=states) if grid else None
