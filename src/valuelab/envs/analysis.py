"""Checking an environment without training anything."""

from collections.abc import Mapping
from typing import Any

from valuelab.envs.resolve import EnvLike, open_task
from valuelab.mdp.findings import Finding
from valuelab.settings import Declared

CHECK_SECONDS = 2.0  # For exploring a Python environment.


def check(
    env: EnvLike = "forest", gamma: float = 0.99, env_args: Mapping[str, Any] | None = None
) -> list[Finding]:
    """What is wrong with the environment. A finding has a `code`, and a `message` with evidence and a fix."""
    gamma = Declared("gamma", float, False, 0.99, low=0, high=1).checked(gamma)
    return open_task(env, env_args, CHECK_SECONDS).findings(gamma, thorough=True)
