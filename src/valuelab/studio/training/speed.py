"""How many steps may have been taken by now."""

import math
import time

from valuelab.training.loop import NO_LIMIT

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, 100_000, 1_000_000, math.inf)  # Steps a second.
WATCHABLE = 30  # Up to this speed the eye can follow the agent, and each step is explained.

_FIRST_SPEED = 6
_LONGEST_DEBT = 0.1  # Seconds. Time lost beyond this is not made up for in a rush.


class SpeedLimit:
    """With no speed chosen it speeds up as it goes: each second takes as many steps as all before it."""

    def __init__(self) -> None:
        self.chosen: float | None = None
        self._credit, self._clock = 0.0, time.perf_counter()

    def speed(self, steps: int) -> float:
        return self.chosen or max(_FIRST_SPEED, steps)

    def allowance(self, steps: int) -> int:
        speed, now = self.speed(steps), time.perf_counter()
        if math.isinf(speed):
            return NO_LIMIT
        self._credit = min(max(self._credit, 0) + speed * (now - self._clock), max(1, speed * _LONGEST_DEBT))
        self._clock = now
        return int(self._credit)

    def spend(self, steps: int) -> None:
        self._credit -= steps
