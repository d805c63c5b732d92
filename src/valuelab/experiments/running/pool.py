"""What every place to run jobs offers, and the two that need no other process."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from valuelab.errors import ValuelabError
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.job import Job

T = TypeVar("T")
Work = Callable[[Job, int, Board], T | None]  # Given a job and its row on the board; None if never begun.


class Died(ValuelabError):
    """The process that had the job is gone."""


class Pool(contextlib.ExitStack):
    """Runs each job in turn, as it is submitted. Closing a pool ends all that it started."""

    width = 1  # How many jobs to have in flight.
    grace: float | None = None  # How long to wait for them after the sign to stop.

    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board

    def submit(self, work: Work[Any], job: Job, number: int) -> Future[Any]:
        return ready(work(job, number, self.board))

    def collect(self, future: Future[Any], work: Work[Any], job: Job, number: int) -> Any:
        """The result of a future that is done."""
        return future.result()


class Threads(Pool):
    """For compiled loops, which release the GIL."""

    def __init__(self, board: Board, count: int) -> None:
        super().__init__(board)
        self.width = 2 * count  # So that no thread waits while a result is stored.
        self._threads = self.enter_context(ThreadPoolExecutor(count))

    def submit(self, work: Work[Any], job: Job, number: int) -> Future[Any]:
        return self._threads.submit(work, job, number, self.board)


def ready(result: T) -> Future[T]:
    future = Future[T]()
    future.set_result(result)
    return future
