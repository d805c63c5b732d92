"""What counts as success in an environment that does not say."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats
from valuelab.envs.python.exploring.experience import Experience
from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.hosting.host import REPORTED, Goal
from valuelab.envs.python.hosting.inspection import ROUTINE_WRAPPERS, attributes, layers, unwrapped
from valuelab.envs.python.inference.model import infer_model
from valuelab.envs.python.study import Study

UNREACHED = Goal(math.inf)  # There seems to be a goal, but no ending that was seen is it.

_KNOWN = {"MountainCarEnv": Goal(-math.inf), "AcrobotEnv": Goal(-math.inf), "LunarLander": Goal(100.0)}
_NEUTRAL_WRAPPERS = (
    *ROUTINE_WRAPPERS,
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.wrappers.FrameStackObservation,
    gym.wrappers.RecordEpisodeStatistics,
)


def find_goal(env: Any, walk: RandomWalk, found: Study) -> tuple[Goal | None, tuple[str, ...]]:
    """What counts as success, and what the user should be told of that."""
    seen = found.seen
    if walk.reports_success or (seen and seen.succeeds.any()):
        return REPORTED, ()
    if found.running_total:  # Running totals say nothing of how an episode ended.
        return None, ()
    goal = known_goal(env) or (inferred_goal(seen) if seen else None)
    if goal or seen is None or found.obstacle:  # Hidden state may hide the way to a goal.
        return goal, ()
    sketch = infer_model(seen, None, max_steps=1)
    return UNREACHED if sketch and seems_to_have_goal(env, seen, sketch.grid is not None) else None, ()


def known_goal(env: Any) -> Goal | None:
    """It holds under wrappers that leave rewards and endings alone."""
    *wrappers, inner = layers(env)
    is_gymnasiums = type(inner).__module__.startswith("gymnasium.envs.")
    is_unchanged = all(isinstance(wrapper, _NEUTRAL_WRAPPERS) for wrapper in wrappers)
    return _KNOWN.get(type(inner).__name__) if is_gymnasiums and is_unchanged else None


def _best_endings(final_rewards: Floats, usual: float) -> Goal | None:
    """The endings that pay a prize. Failing any, the best, provided that carrying on costs as much."""
    prizes = final_rewards[final_rewards > max(usual, 0)]
    if len(prizes):
        return Goal(float(np.nextafter(max(usual, 0), math.inf)))
    best = float(final_rewards.max(initial=-math.inf))
    return Goal(best) if usual < 0 and best >= usual else None


def inferred_goal(seen: Experience) -> Goal | None:
    """None also where a prize is no place to reach: it is the luck of a bet, or time merely ran out."""
    rewards, moves = seen.reward[seen.ends], seen.move[seen.ends]
    goal = _best_endings(rewards, _usual_reward(seen))
    if goal is None:
        return None
    wins = rewards >= (goal.least_reward or 0)
    is_bet = np.isin(moves[wins], moves[~wins]).any()
    is_timeout = (seen.timed_out & np.isin(seen.arrival, seen.acting))[seen.ends][wins].any()
    return None if is_bet or is_timeout else goal


def _usual_reward(seen: Experience) -> float:
    return float(np.median(seen.reward[~seen.ends])) if not seen.ends.all() else 0.0


def seems_to_have_goal(env: Any, seen: Experience, is_grid: bool) -> bool:
    """For an environment in which none was found: whether its author meant there to be one."""
    goals = [value for name, value in attributes(unwrapped(env)).items() if "goal" in name.lower()]
    if seen.reward.max() <= 0:
        return bool(goals or is_grid or (np.ptp(seen.reward) == 0 and not seen.ends.any()))
    if is_grid and seen.ends.any() and max(_usual_reward(seen), seen.reward[seen.ends].max()) <= 0:
        return True
    places = [goal for goal in goals if isinstance(goal, tuple | list | np.ndarray) and len(goal) == 2]
    known = set(map(tuple, seen.observations.tolist()))
    is_place = is_grid and seen.observations.shape[1] == 2
    return is_place and any(np.isscalar(a) and not {(a, b), (b, a)} & known for a, b in places)
