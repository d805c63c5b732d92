"""Agents number their actions from 0. This is what the environment takes for each number."""

import dataclasses
import functools
import itertools
import math
import numbers
from collections.abc import Collection
from typing import Any, Self

import numpy as np

from valuelab.arrays import Bools, Floats, Ints
from valuelab.errors import ValuelabError

MAX_ACTIONS = 2**16
_UNBOUNDED = 1e30  # The largest float32 often stands for no bound.
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefdg"}
_COUNT_NAMES = ("n_actions", "num_actions", "nA")


@dataclasses.dataclass(frozen=True)
class ActionSet:
    """Each part of an action takes evenly spaced values, from its `low` to its `high`.

    Actions are numbered through every combination, with the last part changing fastest.
    """

    sizes: tuple[int, ...]  # [part]: how many values it takes.
    low: tuple[float, ...]
    high: tuple[float, ...]
    shape: tuple[int, ...] = ()
    dtype: str | None = None  # Of the array that the environment takes; None where it takes an int.

    @classmethod
    def discrete(cls, count: int, start: int = 0) -> Self:
        return cls((count,), (float(start),), (float(start + count - 1),))

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @property
    def is_discrete(self) -> bool:
        return self.dtype is None

    @property
    def first(self) -> int:
        """Action 0 in a user's table of actions, which has one number for each."""
        return int(self.low[0]) if self.is_discrete else 0

    def is_sound(self, count: int) -> bool:
        """Whether what was read from a file describes so many actions."""
        parts = {len(self.sizes), len(self.low), len(self.high), math.prod(self.shape)}
        is_shaped = len(parts) == 1 and min(self.sizes + self.shape, default=0) > 0 and len(self.shape) < 32
        is_typed = self.dtype in _DTYPES and count <= MAX_ACTIONS if self.dtype else not self.shape
        is_bounded = bool((np.abs(self.low + self.high) < _UNBOUNDED).all())
        return is_shaped and is_typed and is_bounded and self.count == count

    @functools.cached_property
    def table(self) -> Any:
        """[action, *shape]: the environment's own action for each number."""
        dtype = np.dtype(self.dtype or int)
        values = np.array(list(itertools.product(*map(np.linspace, self.low, self.high, self.sizes))))
        return (values if dtype.kind == "f" else values.round()).astype(dtype).reshape(-1, *self.shape)

    def own(self, action: int) -> Any:
        """What the environment's `step` takes. An array is a new one, since `step` may change it."""
        return self.first + int(action) if self.is_discrete else self.table[action, ...].copy()

    def number_of(self, own: Floats) -> int | None:
        """The action with these parts, to within rounding. None if there is none."""
        span, last = np.subtract(self.high, self.low), np.subtract(self.sizes, 1)
        places = np.nan_to_num((own.ravel() - self.low) * last / np.where(span, span, 1))
        action = int(places.round().clip(0, last) @ self._strides)
        is_same = np.abs(self.table[action].ravel() - own.ravel()) <= 1e-6 * span
        return action if is_same.all() else None

    def name(self, action: int) -> str:
        """An action in a message, such as "3" or "[1, -0.5]"."""
        return describe_action(self.own(action))

    def __str__(self) -> str:
        """What to answer with, as in "return …"."""
        if self.is_discrete:
            return "an action's number"
        names = [self.name(action) for action in range(self.count)[:2]] + ["…"] * (self.count > 3)
        return f"one of the actions {', '.join(names + [self.name(-1)] * (self.count > 2))}"

    def allowed(self, mask: Any) -> Bools:
        """[action], from a mask with a flag for each value of each part in turn, or one for each action.

        Raises a ValueError or a TypeError for anything else.
        """
        is_nested = len(self.sizes) > 1 and not np.isscalar(next(iter(mask), 0))
        flags: Bools = np.array(np.concatenate(mask, axis=None) if is_nested else mask, bool)
        if len(self.sizes) > 1 and flags.shape == (sum(self.sizes),):
            return np.asarray(flags[self._places_in_mask].all(axis=1))
        if flags.shape != (self.count,):
            raise ValueError
        return flags

    def mask_of(self, allowed: Bools) -> Bools:
        """The other way: which values of each part are allowed, as sb3-contrib takes them."""
        return np.bincount(self._places_in_mask[allowed].ravel(), minlength=sum(self.sizes)) > 0

    @property
    def mask_entries(self) -> str:
        """What a mask has a 0 or 1 for."""
        if len(self.sizes) == 1:
            return f"each of the {self.count} actions"
        return f"each value of each part in turn, {sum(self.sizes)} in all"

    @functools.cached_property
    def _strides(self) -> Ints:
        return np.asarray(self.count // np.cumprod(self.sizes))

    @functools.cached_property
    def _places_in_mask(self) -> Ints:
        """[action, part]"""
        digits = np.arange(self.count)[:, None] // self._strides % self.sizes
        return np.asarray(digits + np.cumsum(self.sizes) - self.sizes)


def describe_action(own: Any) -> str:
    if np.ndim(own):
        return f"[{', '.join(map(describe_action, own))}]"
    return f"{float(own):.6g}" if np.asarray(own).dtype.kind == "f" else str(own)


def read_actions(env: Any, bins: Any = None) -> ActionSet:
    """From `env.action_space`, or whatever stands for it. `bins` values are kept of each part of a Box."""
    space: Any = getattr(env, "action_space", None)
    if hasattr(space, "low") and hasattr(space, "high"):
        return binned(space, bins)
    if bins is not None:
        raise ValuelabError(
            f"This environment's actions are discrete already, {space!r:.80}. Leave out --action-bins."
        )
    if hasattr(space, "nvec"):
        start = np.asarray(getattr(space, "start", 0))
        return _combinations(space, space.nvec, start, start + (space.nvec - 1))
    if hasattr(space, "n") and getattr(space, "shape", None):  # MultiBinary
        return _combinations(space, 2, 0, 1)
    if isinstance(space, list | tuple | range | dict | np.ndarray) and _counts_from_zero(space):
        space = len(space)
    counts = [getattr(space, "n", space), *(getattr(env, name, None) for name in _COUNT_NAMES)]
    count = next((int(count) for count in counts if isinstance(count, numbers.Integral)), 0)
    if not 0 < count <= MAX_ACTIONS or hasattr(space, "spaces"):
        raise ValuelabError(
            f"This environment's action_space is {space!r:.80}. Set it to gymnasium.spaces.Discrete(n), "
            f"with n at most {MAX_ACTIONS:,}, or to a MultiDiscrete, MultiBinary or Box."
        )
    return ActionSet.discrete(count, int(getattr(space, "start", 0)))


def binned(box: Any, bins: Any) -> ActionSet:
    """`bins` values of each part, with both of its bounds among them. Whole numbers need no bins."""
    low, high, is_whole = np.asarray(box.low, float), np.asarray(box.high, float), box.dtype.kind != "f"
    if bins is None and not is_whole:
        raise ValuelabError(
            f"This environment has continuous actions, {box!s:.80}, and these agents choose among a few. "
            "Say how many values each part may take: --action-bins 5, or action_bins=5 in Python."
        )
    if bins is not None and not (isinstance(bins, numbers.Integral) and 2 <= int(bins) <= MAX_ACTIONS):
        raise ValuelabError(f"action_bins is a whole number from 2 to {MAX_ACTIONS:,}, not {bins!r:.60}.")
    if not (np.abs([low, high]) < _UNBOUNDED).all():
        raise ValuelabError(
            f"This environment's actions, {box!s:.80}, have no bounds to put bins between. "
            "Give its Box a finite low and high."
        )
    values = high - low + 1 if is_whole else np.where(low < high, np.inf, 1)
    advice = "Use fewer --action-bins." if bins else "Keep fewer values of each part, with --action-bins."
    return _combinations(
        box, np.minimum(values, float(bins or np.inf)), low, high, advice if bins != 2 else None
    )


def _combinations(space: Any, sizes: Any, low: Any, high: Any, advice: str | None = None) -> ActionSet:
    sizes, low, high = (np.broadcast_to(one, space.shape).astype(float).ravel() for one in (sizes, low, high))
    digits = np.log10(sizes).sum()
    if digits > 15 or sizes.prod() > MAX_ACTIONS:
        count = f"about 10^{digits:.0f}" if digits > 15 else f"{sizes.prod():,.0f}"
        raise ValuelabError(
            f"This environment's actions, {space!s:.80}, make {count} combinations, and the limit is "
            f"{MAX_ACTIONS:,}. {advice or 'Give it fewer parts, or let it take one part at each step.'}"
        )
    shape, dtype = tuple(map(int, space.shape)), np.dtype(space.dtype).name
    return ActionSet(tuple(map(int, sizes)), tuple(low.tolist()), tuple(high.tolist()), shape, dtype)


def _counts_from_zero(actions: Collection[Any]) -> bool:
    return len(actions) <= MAX_ACTIONS and all(np.array_equal(one, at) for at, one in enumerate(actions))
