"""A time limit that counts mainly processor time, so that a busy machine seldom changes a result."""

import time

_WAITING_WEIGHT = 1 / 3  # Time in which the environment sleeps, or other programs run, counts for less.


class Timer:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._began = seconds, (time.thread_time(), time.perf_counter())

    @property
    def spent(self) -> float:
        working, passed = time.thread_time() - self._began[0], time.perf_counter() - self._began[1]
        return max(working, passed * _WAITING_WEIGHT)

    @property
    def is_up(self) -> bool:
        return self.spent >= self.seconds
