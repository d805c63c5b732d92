"""The range of each number in an observation: as declared where that fits, and otherwise as sampled."""

from typing import Any

import gymnasium as gym
import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.python.exploring.random_walk import RandomWalk
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.envs.spaces import Spaces
from valuelab.envs.texts import NO_TEXT, Place, Texts

_UNBOUNDED = 1e6  # A Box's bound beyond this stands for none.
_LOOSE, _VERY_LOOSE = 8, 25  # Declared ranges, as multiples of what was seen.
_MARGIN = 0.25  # Of what was seen, at each end.


def infer_spaces(walk: RandomWalk, seen: Transitions | None, max_steps: int) -> Spaces:
    env, numbers, is_final = walk.env, walk.numbers, walk.terminated
    if seen:
        numbers = np.concatenate([numbers, seen.observations])
        is_final = np.r_[is_final, ~np.isin(np.arange(len(seen.observations)), seen.state)]
    declared = declared_bounds(env.observation_space(), env.quirks.texts)
    low, high, counted = _bounds(declared, numbers, is_final)
    shape = walk.sample.shape if isinstance(walk.sample, np.ndarray) and walk.sample.ndim else low.shape
    return Spaces(
        *(env.actions, low, high, counted, shape, max_steps),
        estimated_bounds=True,
        slow_steps=True,
        own_actions=env.action_set,
        texts=env.quirks.texts,
    )


def declared_bounds(space: Any, texts: Texts = NO_TEXT, place: Place = ()) -> Floats | None:
    """[low, high, is whole][number], in the order of `flatten`. None for a space that says nothing."""
    if text := next((part for part in texts.parts if part.place == place), None):
        return np.tile([[0.0], [len(text.words)], [1]], text.length)
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        keys: Any = sorted(space.keys()) if isinstance(space, gym.spaces.Dict) else range(len(space))
        parts = [
            bounds
            for key in keys
            if (bounds := declared_bounds(space[key], texts, (*place, key))) is not None
        ]
        return np.hstack(parts) if parts and len(parts) == len(keys) else None
    columns: tuple[Any, Any, Any]
    if isinstance(space, gym.spaces.MultiBinary):
        columns = np.zeros(space.shape), 1, True
    elif hasattr(space, "n") or hasattr(space, "nvec"):
        start = np.asarray(getattr(space, "start", 0), float)
        columns = start, start + (space.n if hasattr(space, "n") else space.nvec) - 1, True
    elif hasattr(space, "low") and hasattr(space, "high"):
        low, high = np.asarray(space.low, float), np.asarray(space.high, float)
        low, high = np.where(low < -_UNBOUNDED, -np.inf, low), np.where(high > _UNBOUNDED, np.inf, high)
        columns = low, high, np.dtype(getattr(space, "dtype", float)).kind in "iub"
    else:
        return None
    return np.array([column.ravel() for column in np.broadcast_arrays(*columns)], float)


def _bounds(declared: Floats | None, seen: Floats, is_final: Bools) -> tuple[Floats, Floats, Bools]:
    """Each number's lowest and highest value, and whether it is counted. `seen` is [entry, number]."""
    if declared is None or declared.shape[1] != seen.shape[1]:
        declared = np.tile([[-np.inf], [np.inf], [0]], seen.shape[1])
    low, high, declared_whole = declared
    least, most = seen.min(axis=0), seen.max(axis=0)
    is_whole = (seen % 1 == 0).all(axis=0)
    # Among continuous numbers, one that has merely stayed at 0 may be continuous too.
    counted = is_whole & ((declared_whole > 0) | (least < most) | is_whole.all())

    # No agent acts on a final observation, so one that breaks the bounds need not widen them.
    acted_on = seen[~is_final]
    low = np.where(np.isfinite(low), np.minimum(low, acted_on.min(axis=0)), least)
    high = np.where(np.isfinite(high), np.maximum(high, acted_on.max(axis=0)), most)
    is_loose, margin = _is_loose(declared, least, most, counted), _MARGIN * (most - least)
    low = np.where(is_loose, np.maximum(low, least - margin), low)
    high = np.where(is_loose, np.minimum(high, most + margin), high)
    return np.where(counted, np.ceil(low), low), np.where(counted, np.floor(high), high), counted


def _is_loose(declared: Floats, least: Floats, most: Floats, counted: Bools) -> Bools:
    """[number]: whether its bounds are so wide that one tile or bin would hold all that happens.

    A good policy goes further than random steps, so if those come near any bound, wider ones are kept.
    """
    span, seen_span = declared[1] - declared[0], most - least
    judged = ~counted & np.isfinite(span) & (seen_span > 0)
    is_near = np.minimum(least - declared[0], declared[1] - most) < seen_span
    return np.asarray(judged & (span > (_VERY_LOOSE if is_near[judged].any() else _LOOSE) * seen_span))
