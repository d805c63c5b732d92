"""What every pool offers, in the simplest one: a job at a time, in this thread."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from valuelab.experiments.running.job import Job
from valuelab.experiments.running.progress import Progress
from valuelab.training.run import Run

T = TypeVar("T")
K = TypeVar("K")
Work = Callable[[Job, int, Progress], T | None]  # Given a job and its row of progress. None is no result.
RowAndJob = tuple[int, Job]


class Pool(contextlib.ExitStack):
    """Closing a pool ends all that it started."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress

    def results(
        self, work: Work[T], jobs: Iterable[RowAndJob], if_died: Callable[[Job], T] | None = None
    ) -> Iterator[tuple[int, T]]:
        """Each job's row and result, as it finishes. Jobs are drawn only as there is room for them.

        `if_died` gives the result of a job that brings down a worker process. Without it, that is an error.
        """
        for row, job in jobs:
            if self.progress.stopped:
                return
            if (result := work(job, row, self.progress)) is not None:
                yield row, result

    def runs(
        self, work: Work[Run], jobs: Mapping[K, Job], done: Mapping[K, Run], first_row: int = 0
    ) -> dict[K, Run]:
        """The runs that were done and the rest, in the order of `jobs`. After a stop, some may be missing."""
        keys = dict(enumerate(jobs, first_row))
        left = ((row, jobs[key]) for row, key in keys.items() if key not in done)
        runs = {**done, **{keys[row]: run for row, run in self.results(work, left)}}
        return {key: runs[key] for key in jobs if key in runs}
