"""What counts as success in an environment that does not say."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.python.hosting.goal import REPORTED, Goal
from valuelab.envs.python.hosting.inspection import ROUTINE_WRAPPERS, attributes, layers, module_of, unwrapped
from valuelab.envs.python.inference.model import infer_model
from valuelab.envs.python.study import Study

UNREACHED = Goal(math.inf)  # There seems to be a goal, but no ending that was seen is it.

_KNOWN = {
    "MountainCarEnv": Goal(-math.inf),
    "Continuous_MountainCarEnv": Goal(-math.inf),
    "AcrobotEnv": Goal(-math.inf),
    "LunarLander": Goal(100.0),
}
_NEUTRAL_WRAPPERS = (
    *ROUTINE_WRAPPERS,
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.wrappers.FrameStackObservation,
    gym.wrappers.RecordEpisodeStatistics,
)
_WAY_OUT = (
    'To name the goal, set info["is_success"], or give --env-arg success_reward=LEAST_REWARD or '
    "--env-arg success_at=OBSERVATION."
)
_NEARLY_BEST = 0.7  # An ending that pays this share of the best prize is a goal too.


class FoundGoal(NamedTuple):
    """What counts as success, and what the user should be told of that."""

    goal: Goal | None = None
    guess: str | None = None  # What was taken for a goal, where it is a guess.
    note: str | None = None  # Why no guess was made, where there were candidates.


def find_goal(env: Any, walk: RandomWalk, found: Study) -> FoundGoal:
    seen = found.seen
    if walk.reports_success or (seen and seen.succeeds.any()):
        return FoundGoal(REPORTED)
    if found.running_total and not seen:  # Only exploring tells what each ending itself pays.
        return FoundGoal()
    if goal := known_goal(env):
        return FoundGoal(goal)
    if not seen:
        return _from_random_steps(walk)
    goal, guess, note = _from_exploring(seen)
    if goal and found.running_total:
        goal = Goal(goal.least_reward, of_totals=_endings_add_to_total(walk, seen))
    if not (goal or note or found.obstacle):  # Hidden state may hide the way to a goal.
        sketch = infer_model(seen, None, max_steps=1)
        if sketch and seems_to_have_goal(env, seen, sketch.grid is not None):
            return _guessed(UNREACHED, "there seems to be a goal, but no ending that was seen is it")
    return FoundGoal(goal, guess, note)


def _guessed(goal: Goal, what: str) -> FoundGoal:
    return FoundGoal(goal, guess=f"Success is a guess: {what}. {_WAY_OUT}")


def known_goal(env: Any) -> Goal | None:
    """It holds under wrappers that leave rewards and endings alone."""
    *wrappers, inner = layers(env)
    is_gymnasiums = module_of(type(inner)).startswith("gymnasium.envs.")
    is_unchanged = all(isinstance(wrapper, _NEUTRAL_WRAPPERS) for wrapper in wrappers)
    return _KNOWN.get(type(inner).__name__) if is_gymnasiums and is_unchanged else None


def _from_exploring(seen: Transitions) -> FoundGoal:
    """The endings that pay most. If none pays over 0, they must cost no more than an ordinary step.

    There is none where the same move sometimes wins and sometimes loses, or where time merely ran out.
    """
    ends, usual = np.flatnonzero(seen.ends), _usual_reward(seen)
    rewards, places = seen.reward[ends], _places(seen)[ends]
    if not len(ends):
        return FoundGoal()
    if has_prize := rewards.max() > max(usual, 0):
        least = _win_threshold(rewards, places, max(usual, 0))
    elif usual < 0 and rewards.max() >= usual:
        least = float(rewards.max())
    else:
        return FoundGoal()
    wins = rewards >= least
    is_bet = np.isin(seen.move[ends[wins]], seen.move[ends[~wins]]).any()
    if is_bet or (seen.timed_out & np.isin(seen.arrival, seen.acting))[ends[wins]].any():
        return FoundGoal()
    names = [
        seen.name(seen.arrival[end]) for end in ends[wins][np.unique(places[wins], return_index=True)[1]]
    ]
    where = " and ".join(names[:2]) + f" and {len(names) - 2:,} more" * (len(names) > 2)
    starts = seen.state[ends + 1 - seen.step[ends]]
    has_choice = len(np.unique([starts, places], axis=1)[0]) > len(np.unique(starts))
    if wins.all() and has_choice and not has_prize:
        why = f"the endings at {where} pay alike, so none stands out as a goal"
        return FoundGoal(note=f"Success is not measured: {why}. {_WAY_OUT}")
    return _guessed(Goal(least), f"an ending that pays {_amount(rewards[wins])}, as at {where}")


def _from_random_steps(walk: RandomWalk) -> FoundGoal:
    """Of an environment that was not explored, only a prize far above every other step's reward counts."""
    final, onward = walk.reward[walk.terminated], walk.reward[~walk.terminated & (walk.step > 0)]
    if not (len(final) and len(onward)) or final.max() <= 4 * max(onward.max(), 0):
        return FoundGoal()
    least = float(final.max() / 2)
    return _guessed(
        Goal(least), f"an ending that pays at least {least:.4g}, half the best prize that was met"
    )


def _endings_add_to_total(walk: RandomWalk, seen: Transitions) -> bool:
    """Otherwise they set it, and what is returned is their own reward."""
    own, ends = np.unique(seen.reward[seen.ends]), np.flatnonzero(walk.terminated)
    totals, changes = walk.reward[ends], walk.reward[ends] - walk.reward[ends - 1]
    as_total, as_change = (abs(paid[:, None] - own).min(axis=1).sum() for paid in (totals, changes))
    return bool(as_change <= as_total)


def _places(seen: Transitions) -> Ints:
    """[entry]: a number for where it arrived. What only grows, such as items held, is no part of a place."""
    state, arrival = np.divmod(
        np.unique(seen.state * len(seen.observations) + seen.arrival), len(seen.observations)
    )
    change = seen.observations[arrival] - seen.observations[state]
    moves = (change > 0).any(axis=0) & (change < 0).any(axis=0)
    places = seen.observations[:, moves] if moves.any() else seen.observations
    return np.asarray(np.unique(places, axis=0, return_inverse=True)[1].ravel()[seen.arrival])


def _win_threshold(rewards: Floats, places: Ints, floor: float) -> float:
    """A reward between what the best place pays, however that varies, and what any lesser place does."""
    at_best = np.isin(places, places[rewards >= rewards.max() * _NEARLY_BEST]) & (rewards > floor)
    lowest = rewards[at_best].min()
    while (
        close := np.isin(places, places[rewards >= lowest]) & (rewards > floor) & (rewards < lowest)
    ).any():
        lowest = rewards[close].min()  # Places whose prizes overlap cannot be told apart.
    return float((lowest + rewards[rewards < lowest].max(initial=floor)) / 2)


def _amount(rewards: Floats) -> str:
    low, high = f"{rewards.min():.4g}", f"{rewards.max():.4g}"
    return low if low == high else f"{low} to {high}"


def _usual_reward(seen: Transitions) -> float:
    return float(np.median(seen.reward[~seen.ends])) if not seen.ends.all() else 0.0


def seems_to_have_goal(env: Any, seen: Transitions, is_grid: bool) -> bool:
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
