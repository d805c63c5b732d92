"""The exact values of a policy that may be random, laid out by observation as a run's `q_table` is."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from valuelab.agents.base import Agent
from valuelab.arrays import Floats, Ints
from valuelab.envs.indexer import MAX_TABLE
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.envs.truth import Truth
from valuelab.errors import ValuelabError, unknown
from valuelab.mdp import solve as solver
from valuelab.mdp.kernels.bellman import Bellman, action_values, bellman_of
from valuelab.mdp.model import Model
from valuelab.policies.layouts import Shape, by_numbers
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
    task = open_task(env, env_args).observed("full", tabular=False)
    if task.truth is None:
        raise ValuelabError(f"There is no model of {task.name}. Use vl.grade, which samples episodes.")
    model, (shape, rows) = task.truth.model, _table_rows(task, task.truth)
    bellman, chances = bellman_of(model, gamma), _chances(policy, model, shape, rows)
    if sweeps is not None:
        v = _swept(bellman, chances, sweeps)
    else:
        v = solver.solve(model, gamma).values if chances is None else solver.evaluate(model, gamma, chances)
    v_table, q_table = np.full(shape, np.nan), np.full((*shape, model.actions), np.nan)
    v_table.flat[rows] = v
    q_table.reshape(-1, model.actions)[rows] = _look_ahead(bellman, v)
    return Values(float(model.start @ v), v_table, q_table)


def _table_rows(task: Task, truth: Truth) -> tuple[Shape, Ints]:
    """The shape of a table of values, and where each state comes in it, in reading order."""
    layout = by_numbers(task)
    if not task.spaces.counted.all() or layout.size * task.spaces.actions > MAX_TABLE:
        raise ValuelabError(f"{task.name} has too many observations for one table. Use vl.solve or vl.grade.")
    rows = layout.rows(truth.observations[truth.seen])
    if rows.min() < 0 or len(np.unique(rows)) < len(rows):
        raise ValuelabError(
            f"The states of {task.name} do not each have an observation of their own within its space, "
            "so their values make no table. Use vl.solve or vl.grade."
        )
    return layout.shape, rows


def _chances(policy: ArrayLike, model: Model, shape: Shape, rows: Ints) -> Floats | None:
    """[state, action], or None for the optimal policy."""
    if isinstance(policy, str):
        return model.allowed / model.allowed.sum(axis=1, keepdims=True) if policy == "random" else None
    table_shape = *shape, model.actions
    try:
        given = np.asarray(policy, float)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape not in (table_shape, table_shape[-1:]):
        raise ValuelabError(
            f'A policy is "random", "optimal", or probabilities of shape {table_shape} or {table_shape[-1:]}.'
        )
    return solver.checked_chances(model, np.broadcast_to(given, table_shape).reshape(-1, model.actions)[rows])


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
