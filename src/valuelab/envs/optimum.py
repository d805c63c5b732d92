"""Solving an environment, and checking it, without training anything."""

from collections.abc import Mapping
from typing import Any

from valuelab.envs.resolve import EnvLike, open_task
from valuelab.errors import ValuelabError
from valuelab.mdp import solve as solver


def solve(
    env: EnvLike = "forest", gamma: float = 0.99, env_args: Mapping[str, Any] | None = None
) -> solver.Solution:
    """The optimal values and policy, from the environment's model."""
    task = open_task(env, env_args)
    if task.truth is None:
        raise ValuelabError(" ".join([f"There is no model of {task.name} to solve.", *task.notes]))
    return solver.solve(task.truth.model, gamma)
