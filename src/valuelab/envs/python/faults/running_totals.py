"""Whether `step` returns the episode's running total in place of the step's reward."""

import dataclasses

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.envs.python.exploring.transitions import Transitions
from valuelab.mdp.findings import Finding

_LEAST_STEPS, _LEAST_REPEATS = 20, 8


def running_total(reward: Floats, step: Ints, move: Ints | None) -> Finding | None:
    """Steps lie in order and count from 1 in each episode. `move` numbers the same transitions alike."""
    change = np.where(step == 1, reward, np.diff(reward, prepend=0))
    if np.count_nonzero(step > 1) < _LEAST_STEPS:
        return None
    own = change if move is None else _steadier(reward, change, move)
    if not (_climbs(reward, change, step) if move is None else _fits_better(reward, own, move)):
        return None
    last = int(np.argmax((own != reward) * (1 + (own != 0) * np.minimum(step, 4))))
    shown = slice(last + 1 - min(step[last], 4), last + 1)
    returned, meant = (", ".join(f"{number:.6g}" for number in row[shown]) for row in (reward, own))
    return Finding(
        "cumulative-reward",
        f"step() returns a running total, not the step's reward: successive steps returned {returned}, "
        f"where the moves themselves account for {meant}. An agent is then paid for its past again. "
        "Return the reward of this step alone: set it with =, not +=, in every branch.",
    )


def with_own_rewards(seen: Transitions) -> Transitions:
    """From rewards recorded as changes in the total. Some moves may set the total rather than add to it."""
    sums = np.cumsum(seen.reward)
    totals = sums - (sums - seen.reward)[seen.step == 1][seen.episode]
    return dataclasses.replace(seen, reward=_steadier(totals, seen.reward, seen.move))


def _steadier(total: Floats, change: Floats, move: Ints) -> Floats:
    """Each step's own reward: the change, unless its move keeps setting the total to the same number."""
    sets = _scatter(total, move) < 1e-9 * (_scatter(change, move) - 1e-12 * np.mean(change**2))
    return np.where(sets[move], total, change)


def _fits_better(reward: Floats, own: Floats, move: Ints) -> bool:
    """The same move pays all sorts of rewards, yet nearly always changes the reward by the same amount."""
    scatter, rounding = _scatter(reward, move), 1e-12 * np.mean(reward**2)
    repeats = (np.bincount(move) - 1)[scatter > rounding].sum()
    return bool(repeats >= _LEAST_REPEATS and _scatter(own, move).sum() < 0.1 * scatter.sum())


def _scatter(values: Floats, group: Ints) -> Floats:
    """[group]: the sum of squared differences from its mean."""
    means = np.bincount(group, values) / np.bincount(group)
    return np.asarray(np.bincount(group, (values - means[group]) ** 2), float)


def _climbs(reward: Floats, change: Floats, step: Ints) -> bool:
    """Where no move repeats: the reward goes on growing by about as much as the first step pays."""
    first, later = np.median(reward[step == 1]), np.median(change[step > 1])
    if not (abs(later - first) < 0.5 * abs(first) and np.ptp(reward)):
        return False
    return bool(np.mean(change[step > 1] * first > 0) > 0.9)
