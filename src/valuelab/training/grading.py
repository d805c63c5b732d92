"""Going away: use policy.on_model."""

from typing import Any


def greedy_policy(policy: Any, truth: Any) -> Any:
    return policy.on_model(truth)
