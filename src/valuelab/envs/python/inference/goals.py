"""What counts as success in an environment that does not say."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.python.exploring.experience import Experience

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


def _best_endings(final_rewards: Floats, usual_reward: float) -> Goal | None:
    """The endings that pay a prize. Failing any, the best, provided that carrying on costs as much."""
    prizes = final_rewards[final_rewards > max(usual_reward, 0)]
    if len(prizes):
        return Goal(float(np.nextafter(max(usual_reward, 0), math.inf)))
    best = float(final_rewards.max(initial=-math.inf))
    return Goal(best) if usual_reward < 0 and best >= usual_reward else None


def inferred_goal(seen: Experience) -> Goal | None:
    """None also where the same ending is now a prize and now not, as in a bet: that is no place to reach."""
    rewards, moves = seen.reward[seen.ends], seen.move[seen.ends]
    goal = _best_endings(rewards, usual_reward(seen))
    if goal is None:
        return None
    wins = rewards >= (goal.least_reward or 0)
    return None if np.isin(moves[wins], moves[~wins]).any() else goal


def usual_reward(seen: Experience) -> float:
    return float(np.median(seen.reward[~seen.ends])) if not seen.ends.all() else 0.0


def seems_to_have_goal(env: Any, seen: Experience, is_grid: bool) -> bool:
    """For an environment in which none was found: whether its author meant there to be one."""
    goals = [value for name, value in getattr(env, "__dict__", {}).items() if "goal" in name.lower()]
    if seen.reward.max() <= 0:
        return bool(goals or is_grid or (np.ptp(seen.reward) == 0 and not seen.ends.any()))
    if is_grid and seen.ends.any() and max(usual_reward(seen), seen.reward[seen.ends].max()) <= 0:
        return True
    places = [goal for goal in goals if isinstance(goal, tuple | list | np.ndarray) and len(goal) == 2]
    known = set(map(tuple, seen.observations.tolist()))
    is_place = is_grid and seen.observations.shape[1] == 2
    return is_place and any(np.isscalar(a) and not {(a, b), (b, a)} & known for a, b in places)
