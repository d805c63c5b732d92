"""Whether `step` returns the episode's running total in place of the step's reward."""

import numpy as np

from valuelab.arrays import Floats, Ints
from valuelab.mdp.findings import Finding

_LEAST_STEPS = 20


def running_total(reward: Floats, step: Ints, move: Ints | None) -> Finding | None:
    """Steps lie in order and count from 1 in each episode. `move` numbers the same transitions alike."""
    change = np.where(step == 1, reward, np.diff(reward, prepend=0))
    if np.count_nonzero(step > 1) < _LEAST_STEPS:
        return None
    if not (_climbs(reward, change, step) if move is None else _fits_better(reward, change, move)):
        return None
    last = int(np.argmax(np.where(change != 0, np.minimum(step, 4), 0)))
    shown = slice(last + 1 - min(step[last], 4), last + 2 if reward[last] == change[last] else last + 1)
    returned, meant = (", ".join(f"{number:.6g}" for number in row[shown]) for row in (reward, change))
    return Finding(
        "cumulative-reward",
        f"step() returns the episode's running total, not the step's reward: successive steps returned "
        f"{returned}, where each move accounts only for the change ({meant}). An agent is then paid for its "
        "past again at every step. Return the reward of this step alone: set it with =, not +=.",
    )


def _fits_better(reward: Floats, change: Floats, move: Ints) -> bool:
    """The same move pays all sorts of rewards, yet nearly always changes the reward by the same amount."""
    return _scatter(change, move) < 0.1 * _scatter(reward, move) - 1e-9


def _scatter(values: Floats, group: Ints) -> float:
    means = np.bincount(group, values) / np.bincount(group)
    return float(np.mean((values - means[group]) ** 2))


def _climbs(reward: Floats, change: Floats, step: Ints) -> bool:
    """Where no move repeats: the reward goes on growing by about as much as the first step pays."""
    first, later = np.median(reward[step == 1]), np.median(change[step > 1])
    if not (abs(later - first) < 0.5 * abs(first) and np.ptp(reward)):
        return False
    return bool(np.mean(change[step > 1] * first > 0) > 0.9)
