"""Playback: what a tab has asked of its training, and how many steps its speed allows by now."""

import dataclasses
import math
import time

from valuelab.studio.boards import SolvedMaze
from valuelab.studio.editing.design import TabDesign
from valuelab.studio.training.live_run import LiveRun
from valuelab.training.loop import NO_LIMIT
from valuelab.training.run import Run

SPEEDS = (1, 3, 10, 30, 100, 1000, 10_000, 100_000, 1_000_000, math.inf)  # Steps a second.
WATCHABLE = 30  # Up to this speed the eye can follow the agent, and each step is explained.

_FIRST_SPEED = 6
_MAX_CATCH_UP = 0.1  # Seconds. Time lost beyond this is not made up for in a rush.


@dataclasses.dataclass(eq=False)
class Training:
    """The runs of one choice of agents. Starting afresh makes a new one, and leaves this as it is."""

    runs: list[LiveRun] = dataclasses.field(default_factory=list)
    saved: Run | None = None  # A run that is yet to be shown.


@dataclasses.dataclass
class Requests:
    """The session writes these, and the scheduler reads them between chunks."""

    design: TabDesign
    optimum: SolvedMaze | None = None  # Training waits until this is the design's.
    training: Training = dataclasses.field(default_factory=Training)
    is_running: bool = False
    held: frozenset[int] | None = None  # The cells of the badges to show values for. None is Auto.
    rewound_to: int | None = None  # Steps. None is the present.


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
        self._credit = min(max(self._credit, 0) + speed * (now - self._clock), max(1, speed * _MAX_CATCH_UP))
        self._clock = now
        return int(self._credit)

    def spend(self, steps: int) -> None:
        self._credit -= steps
