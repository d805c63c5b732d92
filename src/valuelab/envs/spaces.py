"""All that a learner may know of an environment before its first step."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.errors import ValuelabError


@dataclasses.dataclass(frozen=True, eq=False)
class Spaces:
    """An observation is a flat run of numbers, each counted (a whole number) or continuous."""

    actions: int
    low: Floats  # [number], finite.
    high: Floats  # [number], finite and inclusive.
    counted: Bools  # [number]
    shape: tuple[int, ...]  # Before flattening, where the observation is one array.
    max_steps: int
    in_python: bool = False  # Steps cost microseconds rather than nanoseconds, and may break the bounds.
    first_action: int = 0  # What the environment calls action 0.

    @property
    def width(self) -> int:
        return len(self.low)

    def checked(self, observation: Any) -> Floats:
        """The numbers in an observation that a user gave. Only a Python environment may break its bounds."""
        try:
            numbers = flatten(observation)
        except (TypeError, ValueError, OverflowError):
            raise ValuelabError(f"An observation is made of numbers, unlike {observation!r:.80}.") from None
        if len(numbers) != self.width:
            hint = ' In a maze, observe="full" adds a flag a badge: train and act with the same choice.'
            hint = "" if self.in_python else hint
            raise ValuelabError(f"This run observes {self.width} numbers, not {len(numbers)}.{hint}")
        if not np.isfinite(numbers).all():
            raise ValuelabError(f"The observation {observation} is not finite.")
        if not self.in_python and (numbers != np.clip(numbers.round(), self.low, self.high)).any():
            bounds = f"from {describe(self.low)} to {describe(self.high)}"
            raise ValuelabError(f"The observation {observation} is not whole numbers {bounds}.")
        return numbers

    def as_dict(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        low, high, counted = np.array([saved["low"], saved["high"], saved["counted"]], float)
        arrays = {"low": low, "high": high, "counted": counted > 0, "shape": tuple(saved["shape"])}
        spaces = cls(**{**saved, **arrays})
        sizes = spaces.actions, spaces.max_steps, *spaces.shape
        if not all(type(size) is int and size > 0 for size in sizes) or type(spaces.first_action) is not int:
            raise ValueError("the sizes of its spaces must be whole numbers above 0")
        if low.shape != (math.prod(spaces.shape),) or not (np.isfinite([low, high]) & (low <= high)).all():
            raise ValueError("the bounds of its observations must be finite, in order, and of their shape")
        return spaces

    def matches(self, other: "Spaces") -> bool:
        """Whether these may be of one environment. A Python environment's bounds are only estimates."""
        if (self.width, self.actions) != (other.width, other.actions):
            return False
        is_estimated = self.in_python or other.in_python
        return is_estimated or np.array_equal([self.low, self.high], [other.low, other.high])


def flatten(observation: Any) -> Floats:
    """The numbers in an observation; a dictionary's come in the order of its sorted keys."""
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return np.concatenate([flatten(part) for part in observation])
    return np.asarray(observation, np.float64).ravel()


def describe(numbers: Floats) -> str:
    """An observation in a message, such as "(3, 4)" or "state 7"."""
    words = [f"{number:g}" for number in numbers[:8]] + ["…"] * (len(numbers) > 8)
    return f"state {words[0]}" if len(words) == 1 else f"({', '.join(words)})"
