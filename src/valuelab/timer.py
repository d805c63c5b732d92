"""A time limit that a busy machine, or compiling on a first run, hardly uses up."""

import time

from numba.core import event

_WAITING_WEIGHT = 1 / 3  # Time in which the environment sleeps, or other programs run, counts for less.
_COMPILING = event.TimingListener()
event.register("numba:compile", _COMPILING)


def _clocks() -> tuple[float, float]:
    compiling = _COMPILING.duration if _COMPILING.done else 0.0
    return time.thread_time() - compiling, time.perf_counter() - compiling


class Timer:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._began = seconds, _clocks()

    @property
    def spent(self) -> float:
        working, passed = (now - then for now, then in zip(_clocks(), self._began, strict=True))
        return max(working, passed * _WAITING_WEIGHT)

    @property
    def is_up(self) -> bool:
        return self.spent >= self.seconds
