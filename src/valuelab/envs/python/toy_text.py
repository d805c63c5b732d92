"""Gymnasium's toy-text environments, whose table `P` is their true model unless something overrides it."""

import dataclasses
import random
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from valuelab.arrays import Ints
from valuelab.envs.fingerprint import model_summary
from valuelab.envs.model_task import ModelTask
from valuelab.envs.python.exploring.random_walk import CUT_NOTE, DEFAULT_STEP_LIMIT
from valuelab.envs.python.faults.endings import endless
from valuelab.envs.python.hosting.adapter import Quirks
from valuelab.envs.python.hosting.inspection import mask_method
from valuelab.envs.python.hosting.source import Source
from valuelab.envs.python.inference.grids import grid_of
from valuelab.envs.python.sourced import SourcedTask
from valuelab.mdp.findings import Finding
from valuelab.mdp.grid import Grid
from valuelab.mdp.model import Model

_TESTED_STEPS = 200


class ToyTextTask(SourcedTask, ModelTask):
    def __init__(self, source: Source, exploring_seconds: float) -> None:
        env, states = source.env, _reachable(source.env)
        model, arrivals = _model(env, states, source.step_limit or DEFAULT_STEP_LIMIT, source.quirks)
        ModelTask.__init__(self, source.name, model, _grid(env, model, states, arrivals), states, len(env.P))
        if source.step_limit is None:
            self.notes += (CUT_NOTE,)
        SourcedTask.__init__(self, source, exploring_seconds)
        layout = source.built if isinstance(env, FrozenLakeEnv) else {}  # The others have only one.
        self._take_fingerprint(layout, model=model_summary(self.truth))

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
    with source.exploring():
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


def _reachable(env: Any) -> Ints:
    """The states in which an agent can come to act. Only an outcome's own flag says that it ends."""
    states = np.flatnonzero(env.initial_state_distrib).tolist()
    found = set(states)
    for state in states:
        for action in env.P[state]:
            for _, arrival, _, ends in _outcomes(env, state, action):
                if not ends and arrival not in found:
                    found.add(arrival)
                    states.append(arrival)
    return np.sort(states)


def _model(env: Any, states: Ints, max_steps: int, quirks: Quirks) -> tuple[Model, Ints]:
    """The model, and the environment's own number for where each outcome lands."""
    lists = [_outcomes(env, state, action) for state in states for action in range(env.action_space.n)]
    most = max(map(len, lists))
    padded = [outcomes + [(0, *outcomes[0][1:])] * (most - len(outcomes)) for outcomes in lists]
    chance, arrival, reward, ends = (
        np.array(padded, float).reshape(len(states), -1, most, 4).transpose(3, 0, 1, 2)
    )
    arrivals = arrival.astype(int)
    is_lost = np.ravel(env.desc)[arrivals] != b"G" if isinstance(env, FrozenLakeEnv) else False
    if quirks.goal:
        is_lost = ~np.vectorize(quirks.goal.is_met)(arrivals, reward)
    is_masked = isinstance(env, TaxiEnv) and quirks.masks_from_info_only
    masks = [env.action_mask(state) for state in states] if is_masked else None
    model = Model(
        next_state=np.where(ends > 0, len(states) + is_lost, np.searchsorted(states, arrivals)),
        chance=chance,
        reward=reward,
        allowed=np.ones(chance.shape[:2], bool) if masks is None else np.array(masks, bool),
        start=env.initial_state_distrib[states],
        max_steps=max_steps,
        has_goal=True,
    )
    return model, arrivals


def _grid(env: Any, model: Model, states: Ints, arrivals: Ints) -> Grid | None:
    if isinstance(env, TaxiEnv):
        return None
    if isinstance(env, FrozenLakeEnv):
        letters = np.where(np.asarray(env.desc) == b"F", b".", env.desc).view(np.uint8)
    else:
        letters = np.where(env._cliff, ord("H"), ord(".")).astype(np.uint8)
        letters.flat[env.start_state_index], letters[-1, -1] = ord("S"), ord("G")
    here, there = (np.stack(divmod(cells, letters.shape[1]), axis=-1) for cells in (states, arrivals))
    grid = grid_of(model, here, there)
    return dataclasses.replace(grid, letters=letters, cell=states) if grid else None
