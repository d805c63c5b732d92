"""A list of jobs, and the one loop that trains them, logs them, and corrects their grades."""

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic

from valuelab.experiments.log import Log, LogLine
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.running.job import Job
from valuelab.experiments.running.pool import Pool, RowAndJob, T, Work
from valuelab.mdp.grade import Grade


class Jobs(abc.ABC, Generic[T]):
    """Numbered jobs, each of which gives a T."""

    work: Work[T]  # What a worker does with a job.
    if_died: Callable[[Job], T] | None = None  # The result of a job that kills its process; else an error.

    @abc.abstractmethod
    def batches(self) -> Iterable[Iterable[RowAndJob]]:
        """The jobs that are left. A batch ends before the next is drawn, which may depend on its results."""

    @abc.abstractmethod
    def keep(self, number: int, result: T) -> None: ...

    def train(self, pool: Pool, first_row: int = 0) -> None:
        """Until all are done, or Ctrl-C. Job 0 has `first_row` of the pool's progress."""
        for batch in self.batches():
            rows = ((first_row + number, job) for number, job in batch)
            for row, result in pool.results(self.work, rows, self.if_died):
                self.keep(row - first_row, result)
            if pool.progress.stopped:
                break


class GradedJobs(Jobs[T]):
    """Jobs that end in a grade, which `keep` passes to `record` as a line of the log."""

    def __init__(self, log: Log | None, refutations: Mapping[str, Refutations], done: Sequence[int]) -> None:
        """The refutations are by environment, and `done` numbers the jobs that ended earlier."""
        self.log, self._refutations, self._done = log, refutations, done

    @abc.abstractmethod
    def lines(self) -> Iterable[LogLine]:
        """Of the jobs that have ended."""

    def train(self, pool: Pool, first_row: int = 0) -> None:
        pool.progress.mark_done([first_row + number for number in self._done])
        for line in self.lines():
            self._note(line)
        super().train(pool, first_row)
        if not self.correct_grades() and self.log:
            self.log.write_table()

    def record(self, line: LogLine) -> None:
        self._note(line)
        if self.log:
            self.log.add(line)

    def correct_grades(self) -> bool:
        """Take out the optimum of any model that a run has refuted. Returns whether any grade quoted it."""
        is_changed = False
        for line in self.lines() if any(self._refutations.values()) else ():
            grade = self._refutations[line.environment].corrected(line.seed, line.grade)
            if grade != line.grade:
                self.regrade(line, grade)
                is_changed = True
        if is_changed and self.log:
            self.log.write_table()
        return is_changed

    @abc.abstractmethod
    def regrade(self, line: LogLine, grade: Grade) -> None:
        """Record this job again, with a grade that has no optimum."""

    def _note(self, line: LogLine) -> None:
        self._refutations[line.environment].note(line.seed, line.grade)
