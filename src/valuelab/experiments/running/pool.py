"""The one loop that hands jobs to an executor and takes their results back."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from valuelab.errors import ValuelabError
from valuelab.experiments.running.job import Job, keeping_cwd
from valuelab.experiments.running.progress import Progress

T = TypeVar("T")
Work = Callable[[Job, int, Progress], T | None]  # Given a job and its row of progress. None is no result.
RowAndJob = tuple[int, Job]

_POLL_SECONDS = 0.05  # On Windows, Ctrl-C cannot end a wait.


class Died(ValuelabError):
    """The process that had the job is gone."""


Deaths = list[tuple[int, Job, Died]]


class Pool(contextlib.ExitStack):
    """A job at a time, in this thread. Subclasses submit to an executor, which closing the pool ends."""

    capacity = 1  # How many jobs to have under way.

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress

    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        future = Future[T | None]()
        future.set_result(work(job, row, self.progress))
        return future

    def collect(self, future: Future[T | None], work: Work[T], job: Job, row: int) -> T | None:
        """The result of a future that is done."""
        return future.result()

    def room(self, under_way: int) -> int:
        """How many more jobs to submit now."""
        return max(0, self.capacity - under_way)

    def results(
        self, work: Work[T], jobs: Iterable[RowAndJob], if_died: Callable[[Job], T] | None = None
    ) -> Iterator[tuple[int, T]]:
        """Each job's row and result, as it finishes. Jobs are drawn only as there is room for them.

        A process that dies takes other jobs with it, so each of those is tried again alone. `if_died` gives
        the result of one that brings its process down again. Without it, that is an error.
        """
        suspects: Deaths = []
        with keeping_cwd():
            yield from self._attempt(work, iter(jobs), suspects)
            for row, job, _ in suspects:
                again: Deaths = []
                yield from self._attempt(work, iter([(row, job)]), again)
                for *_, death in again:
                    if if_died is None:
                        raise death
                    yield row, if_died(job)

    def _attempt(self, work: Work[T], jobs: Iterator[RowAndJob], deaths: Deaths) -> Iterator[tuple[int, T]]:
        pending: dict[Future[Any], RowAndJob] = {}
        while True:
            if self.progress.stopped:
                awaited = [future for future, (row, _) in pending.items() if self.progress.has_begun(row)]
            else:
                for row, job in itertools.islice(jobs, self.room(len(pending))):
                    pending[self.submit(work, job, row)] = row, job
                awaited = list(pending)
            if not any(future.done() for future in awaited):
                wait(awaited, _POLL_SECONDS, FIRST_COMPLETED)
            for future in [future for future in pending if future.done()]:
                row, job = pending.pop(future)
                try:
                    result = self.collect(future, work, job, row)
                except Died as death:
                    deaths.append((row, job, death))
                else:
                    if result is not None:
                        yield row, result
            if not awaited:
                return


class Threads(Pool):
    """For compiled environments, whose runs release the GIL."""

    def __init__(self, progress: Progress, workers: int) -> None:
        super().__init__(progress)
        self.capacity = 2 * workers  # So that no worker waits while a result is stored.
        self._executor = self.enter_context(ThreadPoolExecutor(workers))

    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        # Drawing a seed's own layout runs the user's code, which only this thread may do.
        job = job._replace(task=job.task.for_seed(job.seed))
        return self._executor.submit(work, job, row, self.progress)
