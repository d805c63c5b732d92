"""Solving an environment, and checking it, without training anything."""

from collections.abc import Mapping
from typing import Any

from valuelab.envs.resolve import EnvLike, open_task
from valuelab.errors import ValuelabError
from valuelab.mdp import solve as solver
from valuelab.mdp.findings import Finding
from valuelab.settings import Declared

CHECK_SECONDS = 2.0  # For exploring a Python environment.


def solve(
    env: EnvLike = "forest", gamma: float = 0.99, env_args: Mapping[str, Any] | None = None
) -> solver.Solution:
    """The optimal values and policy, from the environment's model."""
    task = open_task(env, env_args)
    if task.truth is None:
        raise ValuelabError(" ".join([f"There is no model of {task.name} to solve.", *task.notes]))
    return solver.solve(task.truth.model, gamma)


def check(
    env: EnvLike = "forest", gamma: float = 0.99, env_args: Mapping[str, Any] | None = None
) -> list[Finding]:
    """What is wrong with the environment. A finding has a `code`, and a `message` with evidence and a fix."""
    gamma = Declared("gamma", float, False, 0.99, low=0, high=1).checked(gamma)
    return open_task(env, env_args, CHECK_SECONDS).findings(gamma, thorough=True)
