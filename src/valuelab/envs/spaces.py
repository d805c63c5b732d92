"""All that a learner may know of an environment before its first step."""

import dataclasses
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from valuelab.arrays import Bools, Floats
from valuelab.envs.actions import ActionSet
from valuelab.envs.texts import NO_TEXT, Texts
from valuelab.errors import ValuelabError

_SHOWN = 8  # The most numbers in an observation's name.


@dataclasses.dataclass(frozen=True, eq=False)
class Spaces:
    """An observation is a flat run of numbers, each counted (a whole number) or continuous."""

    actions: int
    low: Floats  # [number], finite.
    high: Floats  # [number], finite and inclusive.
    counted: Bools  # [number]
    shape: tuple[int, ...]  # Before flattening, where the observation is one array.
    max_steps: int
    estimated_bounds: bool = False  # `low` and `high` come from samples, and observations may break them.
    slow_steps: bool = False  # A step costs microseconds rather than nanoseconds, so budgets are smaller.
    own_actions: ActionSet | None = None  # None where the environment takes the numbers from 0.
    texts: Texts = NO_TEXT  # What numbers stand for any text in it.

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def action_set(self) -> ActionSet:
        return self.own_actions or ActionSet.discrete(self.actions)

    def checked(self, observation: Any) -> Floats:
        """The numbers in an observation that a user gave. It must keep to bounds that are exact."""
        numeric = self.texts.as_numbers(observation)
        try:
            numbers = flatten(numeric)
        except (TypeError, ValueError, OverflowError):
            raise ValuelabError(f"An observation is made of numbers, unlike {observation!r:.80}.") from None
        if len(numbers) != self.width:
            hint = (
                ' In a maze, observe="full" adds badges, key and phase: train and act with the same choice.'
            )
            hint = "" if self.estimated_bounds else hint
            raise ValuelabError(f"This run observes {self.width} numbers, not {len(numbers)}.{hint}")
        if not np.isfinite(numbers).all():
            raise ValuelabError(f"The observation {observation} is not finite.")
        if not self.estimated_bounds and (numbers != np.clip(numbers.round(), self.low, self.high)).any():
            bounds = f"from {describe(self.low)} to {describe(self.high)}"
            raise ValuelabError(f"The observation {observation} is not whole numbers {bounds}.")
        return numbers

    def as_dict(self) -> dict[str, Any]:
        saved = {name: np.asarray(value).tolist() for name, value in vars(self).items()}
        return saved | {
            "own_actions": dataclasses.asdict(self.action_set),
            "texts": dataclasses.asdict(self.texts),
        }

    def matches(self, other: "Spaces") -> bool:
        """Whether these may be of one environment."""
        if (self.width, self.action_set, self.texts) != (other.width, other.action_set, other.texts):
            return False
        is_estimated = self.estimated_bounds or other.estimated_bounds
        return is_estimated or np.array_equal([self.low, self.high], [other.low, other.high])


def flatten(observation: Any) -> Floats:
    """The numbers in an observation; a dictionary's come in the order of its sorted keys."""
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, tuple | list):
        return np.concatenate([flatten(part) for part in observation])
    return np.asarray(observation, np.float64).ravel()


def describe(numbers: Floats) -> str:
    """An observation in a message, such as "(3, 4)", "state 7" or "(1 at [9], else 0)"."""
    if len(numbers) == 1:
        return f"state {numbers[0]:.10g}"
    if len(numbers) <= _SHOWN:
        return f"({_listed(numbers)})"
    values, counts = np.unique(numbers, return_counts=True)
    usual = values[counts.argmax()]
    if len(numbers) - counts.max() > _SHOWN:  # A checksum tells apart those that begin alike.
        return f"({_listed(numbers[:4])}, … #{zlib.crc32((numbers + 0.0).tobytes()) % 16**6:06x})"
    parts = [
        f"{value:g} at [{_listed(np.flatnonzero(numbers == value))}]" for value in values[values != usual]
    ]
    return f"({', '.join(parts)}, else {usual:g})" if parts else f"(all {usual:g})"


def in_full(numbers: Floats) -> list[str]:
    """The first dozen numbers, with digits enough to find them in a table."""
    return [f"{number:.12g}" for number in numbers[:12]] + ["…"] * (len(numbers) > 12)


def _listed(numbers: Iterable[Any]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)
