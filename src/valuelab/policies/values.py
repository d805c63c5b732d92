"""The exact values of a policy that may be random, laid out by observation as a run's `q_table` is."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from valuelab.agents.base import Agent
from valuelab.arrays import Floats
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.errors import ValuelabError, unknown
from valuelab.grading.solving import ObservationTable
from valuelab.mdp import solve as solver
from valuelab.mdp.kernels.bellman import Bellman, action_values, bellman_of
from valuelab.mdp.model import Model
from valuelab.settings import Settings, setting

_NAMED = ("random", "optimal")


@dataclasses.dataclass(frozen=True, eq=False)
class Values:
    """NaN stands where no agent comes to act, as in a wall or a goal, and for an action not allowed."""

    value: float  # From the start.
    v: Floats = dataclasses.field(repr=False)  # Indexed by an observation's numbers, such as [row, col].
    q: Floats = dataclasses.field(repr=False)  # The same, and then by action: one step's look ahead to `v`.


class _Options(Settings):
    sweeps: int | None = setting(None, "Stop after this many sweeps from zero.", low=0, high=100_000)


def evaluate(
    env: EnvLike,
    policy: Literal["random", "optimal"] | ArrayLike,
    gamma: float = 0.99,
    *,
    sweeps: int | None = None,
    env_args: Mapping[str, Any] | None = None,
) -> Values:
    """The values of the "random" policy, the "optimal" one, or one given as each action's probability.

    Probabilities are shaped like `q`, or are one row that holds everywhere. With `sweeps`, the values are
    those after so many sweeps from zero, each computed wholly from the last.
    """
    gamma, sweeps = Agent(gamma=gamma).gamma, _Options(sweeps=sweeps).sweeps
    if isinstance(policy, str) and policy not in _NAMED:
        raise ValuelabError(unknown("policy", policy, _NAMED))
    task = open_task(env, env_args).explored().observed("full", tabular=False)
    if task.truth is None or task.truth.is_estimate:
        raise ValuelabError(f"There is no exact model of {task.name}. Use vl.grade, which samples episodes.")
    model, table = task.truth.model, ObservationTable(task.name, task.spaces, task.truth)
    bellman, chances = bellman_of(model, gamma), _chances(policy, model, table)
    if sweeps is not None:
        v = _swept(bellman, chances, sweeps)
    else:
        v = solver.solve(model, gamma).values if chances is None else solver.evaluate(model, gamma, chances)
    return Values(float(model.start @ v), table.of(v, np.nan), table.of(_look_ahead(bellman, v), np.nan))


def _chances(policy: ArrayLike, model: Model, table: ObservationTable) -> Floats | None:
    """[state, action], or None for the optimal policy."""
    if isinstance(policy, str):
        return model.allowed / model.allowed.sum(axis=1, keepdims=True) if policy == "random" else None
    table_shape = *table.shape, model.actions
    try:
        given = np.asarray(policy, float)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape not in (table_shape, table_shape[-1:]):
        raise ValuelabError(
            f'A policy is "random", "optimal", or probabilities of shape {table_shape} or {table_shape[-1:]}.'
        )
    return solver.checked_chances(model, np.broadcast_to(given, table_shape)[table.places])


def _swept(bellman: Bellman, chances: Floats | None, sweeps: int) -> Floats:
    v = np.zeros(len(bellman.reward))
    for _ in range(sweeps):
        q = _look_ahead(bellman, v)
        v = np.nanmax(q, axis=1) if chances is None else np.nansum(chances * q, axis=1)
    return v


def _look_ahead(bellman: Bellman, v: Floats) -> Floats:
    """Q(s, a), where both endings are worth 0. NaN where an action is not allowed."""
    q = action_values(bellman, np.pad(v, (0, 2)))
    return np.where(q == -np.inf, np.nan, q)
