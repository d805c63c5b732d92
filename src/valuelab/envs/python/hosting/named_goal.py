"""A goal that the user names, for an environment that does not report info["is_success"]."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from valuelab.envs.spaces import flatten
from valuelab.errors import ValuelabError


@dataclasses.dataclass(frozen=True, eq=False)
class NamedGoal:
    """An ending that pays at least `reward`, on one of the observations in `at`. Either may be None."""

    reward: float | None
    at: Any

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self | None:
        reward, at = arguments.get("success_reward"), arguments.get("success_at")
        is_number = isinstance(reward, numbers.Real) and not isinstance(reward, bool)
        if reward is not None and not (is_number and math.isfinite(reward)):
            raise ValuelabError(f"success_reward takes a number, such as 5, not {reward!r:.60}.")
        return None if reward is None and at is None else cls(reward, at)

    def __str__(self) -> str:
        pays = [] if self.reward is None else [f"paying {float(self.reward):g} or more"]
        place = [] if self.at is None else [f"at {', '.join(f'{number:g}' for number in self._numbers())}"]
        return " ".join(["an ending", *place, *pays])

    def is_met(self, observation: Any, reward: Any) -> bool:
        """By an ending. Both may have been rounded to float32."""
        if self.reward is not None and not reward >= self.reward - 1e-6 * abs(self.reward):
            return False
        if self.at is None:
            return True
        seen = flatten(observation)
        return bool(np.isclose(self.places(len(seen)), seen, rtol=1e-6).all(axis=1).any())

    def places(self, width: int) -> Any:
        """[place, number]. A tuple of numbers is always one observation, so (3, 3) is never state 3."""
        found = self._numbers()
        parts = self.at if isinstance(self.at, list | tuple | set) else []
        is_one_tuple = isinstance(self.at, tuple) and all(map(np.isscalar, parts))
        is_several = parts and not is_one_tuple and all(len(flatten(part)) == width for part in parts)
        if len(found) != width and not is_several:
            raise ValuelabError(
                f"success_at takes an observation, which here is {width} number{'s' * (width > 1)}, "
                f"or a list of them, not {self.at!r:.60}."
            )
        return found.reshape(-1, width)

    def _numbers(self) -> Any:
        try:
            return flatten(sorted(self.at) if isinstance(self.at, set) else self.at)
        except (TypeError, ValueError):
            raise ValuelabError(f"success_at takes numbers, such as (3,3), not {self.at!r:.60}.") from None
