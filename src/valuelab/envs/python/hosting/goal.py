"""Which episodes of a Python environment count as a success."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from valuelab.envs.spaces import flatten
from valuelab.errors import ValuelabError


@dataclasses.dataclass(frozen=True)
class Goal:
    """An ending that pays at least `least_reward`; or, where that is None, info["is_success"]."""

    least_reward: float | None
    of_totals: bool = False  # Rewards are running totals, so an ending pays its change.

    def wins(self, reward: Any, ends: Any, is_success: Any) -> Any:
        """Whether a step wins its episode. Given arrays, it answers for each step."""
        return is_success if self.least_reward is None else ends & (reward >= self.least_reward)


REPORTED = Goal(None)


@dataclasses.dataclass(frozen=True, eq=False)
class NamedGoal:
    """The user's own: an ending that pays at least `reward`, on an observation in `at`. Either may be None.

    The adapter reports it as info["is_success"].
    """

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
        """For the last step of an episode. Its numbers may have been rounded to float32."""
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
