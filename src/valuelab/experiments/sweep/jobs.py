"""A sweep's runs as jobs. Of each, only a line of the log is kept."""

import functools
import itertools
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping

import msgspec
import numpy as np

from valuelab.errors import ValuelabError
from valuelab.experiments.jobs import GradedJobs
from valuelab.experiments.log import LogLine
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.running.job import Job, train_job
from valuelab.experiments.running.pool import Pool, RowAndJob
from valuelab.experiments.running.progress import Progress
from valuelab.experiments.summary.results import Result
from valuelab.experiments.sweep.design import SweepDesign
from valuelab.experiments.sweep.folder import (
    CHECKPOINTS_FOLDER,
)
from valuelab.experiments.sweep.table import ResultsTable, Values
from valuelab.mdp.grade import Grade
from valuelab.training.curves import Settling
from valuelab.training.run import Outcome
from valuelab.training.trainer import Trainer

# Curves are not kept, so a run is measured on the way only to see when it becomes near-optimal.
_new_trainer = functools.partial(Trainer, curve_points=6, all_returns=False)

Round = Mapping[int, Values]  # Combinations by number, which can be trained without waiting for a score.


class SweepJobs(GradedJobs[Result]):
    def __init__(
        self,
        design: SweepDesign,
        table: ResultsTable,
        refutations: Mapping[str, Refutations],
        progress: Progress,
        checkpoint_seconds: float | None,
    ) -> None:
        super().__init__(table, refutations, table.ended)
        self.work, self.if_died = _result_of, _died
        self._design, self._table, self._progress = design, table, progress
        self._checkpoints = table.path.absolute().with_name(CHECKPOINTS_FOLDER)
        self._checkpoint_seconds = checkpoint_seconds
        self._combinations: dict[int, Values] = {}  # Those of the batches so far.

    def train(self, pool: Pool, first_row: int = 0) -> None:
        self._table.begin()
        self._checkpoints.mkdir(exist_ok=True)
        super().train(pool, first_row)
        if not pool.progress.stopped:
            shutil.rmtree(self._checkpoints)

    def batches(self) -> Iterator[Iterable[RowAndJob]]:
        table, mazes = self._table, dict(enumerate(self._design.mazes))
        for combinations in self._rounds():
            for saved, planned in ((table.settings, combinations), (table.rules, mazes)):
                if any(saved.get(number, values) != values for number, values in planned.items()):
                    raise table.edited()
            self._combinations |= combinations
            yield self._missing_jobs(combinations)

    def keep(self, number: int, result: Result) -> None:
        combination, maze = self._table.shape.place_of(number)
        self.record(LogLine.of(number, result, self._combinations[combination] | self._design.mazes[maze]))
        self._progress.update(number, 1, result.outcome.steps / (result.outcome.train_seconds or 1), math.nan)
        shutil.rmtree(self._checkpoints / str(number), ignore_errors=True)

    def lines(self) -> Iterable[LogLine]:
        return self._table.lines()

    def regrade(self, line: LogLine, grade: Grade) -> None:
        self.record(msgspec.structs.replace(line, grade=grade, steps_to_near_optimal=None))

    def _rounds(self) -> Iterable[Round]:
        if not self._design.is_search:
            return [dict(enumerate(self._design.grid()))]
        from valuelab.experiments.sweep.search import rounds

        return rounds(self._design.settings, self._design.file.counts, self._table)

    def _missing_jobs(self, combinations: Round) -> Iterator[RowAndJob]:
        """A maze at a time, so that each is modelled once. Settings that do not go together fail at once."""
        design, shape, seconds = self._design, self._table.shape, self._checkpoint_seconds
        for maze, combination in itertools.product(range(shape.mazes), combinations):
            first = (combination * shape.mazes + maze) * shape.seeds
            if not (missing := np.flatnonzero(np.isnan(self._table.losses[combination, maze])).tolist()):
                continue
            try:
                agent, problem = design.agent(combinations[combination]), None
            except ValuelabError as error:
                agent, problem = design.base_agent(combinations[combination]), str(error)
            task = design.task_for(agent, combinations[combination] | design.mazes[maze])
            for place in missing:
                run = first + place
                job = Job(task, agent, design.file.counts.seed + place, self._checkpoints / str(run), seconds)
                if problem is None:
                    yield run, job
                else:
                    self.keep(run, _crashed(job, problem))


def _result_of(job: Job, row: int, progress: Progress) -> Result | None:
    """Only a row of figures leaves the worker. A run that was stopped has none."""
    try:
        run = train_job(job, row, progress, new_trainer=_new_trainer)
    except (ValuelabError, MemoryError) as error:
        return _crashed(job, str(error) or "Out of memory.")
    if run is None or run.outcome.status == "interrupted":
        return None
    return Result.of(run, job.task.name, job.agent.name)


def _died(job: Job) -> Result:
    return _crashed(job, "Its process died: it ran out of memory, or the environment brought it down.")


def _crashed(job: Job, problem: str) -> Result:
    outcome, agent = Outcome(job.seed, "crashed", problem, 0, 0, 0, 0.0), job.agent
    return Result(job.task.name, agent.name, agent.gamma, None, outcome, Grade(), Settling(math.nan), None)
