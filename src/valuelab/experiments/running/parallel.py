"""What the pools that run several jobs at once share, and the one that uses threads."""

import abc
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from valuelab.errors import ValuelabError
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pool import Pool, RowAndJob, T, Work
from valuelab.experiments.running.progress import Progress

_POLL_SECONDS = 0.05


class Died(ValuelabError):
    """The process that had the job is gone."""


Deaths = list[tuple[int, Job, Died]]


class ParallelPool(Pool):
    def __init__(self, progress: Progress, workers: int) -> None:
        super().__init__(progress)
        self._workers = workers

    def capacity(self) -> int:
        """How many jobs to have under way: so many that no worker waits while a result is stored."""
        return 2 * self._workers

    @abc.abstractmethod
    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        """Set the job going."""

    def collect(self, future: Future[T | None], work: Work[T], job: Job, row: int) -> T | None:
        """The result of a future that is done."""
        return future.result()

    def results(
        self, work: Work[T], jobs: Iterable[RowAndJob], if_died: Callable[[Job], T] | None = None
    ) -> Iterator[tuple[int, T]]:
        """A process that dies takes other jobs with it, so each is tried again alone before it is blamed."""
        suspects: Deaths = []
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
                for row, job in itertools.islice(jobs, max(0, self.capacity() - len(pending))):
                    pending[self.submit(work, job, row)] = row, job
                awaited = list(pending)
            wait(awaited, _POLL_SECONDS, FIRST_COMPLETED)  # On Windows, Ctrl-C cannot end a wait.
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


class Threads(ParallelPool):
    """For compiled loops, which release the GIL."""

    def __init__(self, progress: Progress, workers: int) -> None:
        super().__init__(progress, workers)
        self._threads = self.enter_context(ThreadPoolExecutor(workers))

    def submit(self, work: Work[T], job: Job, row: int) -> Future[T | None]:
        # Drawing a seed's own layout runs the user's code, which only this thread may do.
        job = job.anchored()._replace(task=job.task.for_seed(job.seed))
        return self._threads.submit(work, job, row, self.progress)
