"""What counts as success in an environment that does not say."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Floats

# The least final reward that means success, in those of Gymnasium's environments that have a goal.
_KNOWN = {"MountainCarEnv": -math.inf, "AcrobotEnv": -math.inf, "LunarLander": 100.0}


@dataclasses.dataclass(frozen=True)
class Goal:
    """An ending that pays at least `least_reward`; or, where that is None, info["is_success"]."""

    least_reward: float | None

    def is_reached(self, reward: float, terminated: Any, info: Mapping[str, Any]) -> Any:
        if self.least_reward is None:
            return info.get("is_success")
        return terminated and reward >= self.least_reward


def known_goal(env: Any) -> Goal | None:
    is_known = type(env).__module__.startswith("gymnasium.envs.") and type(env).__name__ in _KNOWN
    return Goal(_KNOWN[type(env).__name__]) if is_known else None


def best_endings(final_rewards: Floats, usual_reward: float) -> Goal | None:
    """The endings that pay a prize. Failing any, the best, provided that carrying on costs as much."""
    prizes = final_rewards[final_rewards > max(usual_reward, 0)]
    if len(prizes):
        return Goal(float(np.nextafter(max(usual_reward, 0), math.inf)))
    best = float(final_rewards.max(initial=-math.inf))
    return Goal(best) if usual_reward < 0 and best >= usual_reward else None
