"""Training whatever a sweep's folder still lacks: its runs, and then the winner's."""

import contextlib
import dataclasses
import itertools
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from valuelab.agents.base import Agent
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import finished_run, resume_command, run_folders, save_results
from valuelab.experiments.plan import Key, Options
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job, train_and_save, train_job
from valuelab.experiments.running.pool import Pool, RowAndJob
from valuelab.experiments.running.progress import Progress
from valuelab.experiments.summary.results import Result
from valuelab.experiments.sweep.folder import CHECKPOINTS_FOLDER, WINNER_FOLDER
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.plan import Plan
from valuelab.experiments.sweep.table import ResultsTable, Values
from valuelab.mdp.grade import Grade
from valuelab.training.curves import Settling
from valuelab.training.run import Outcome, Run

_MOMENTS = 6  # Curves are not kept, so a run is graded on the way only to see when it settles.

Round = Mapping[int, Values]  # Combinations by number, which can be trained without waiting for a score.


class Stopped(KeyboardInterrupt):
    """Ctrl-C stopped a sweep. The message says how to carry on."""


def pool_for(
    plan: Plan, workers: int | None, scheduler: str | None
) -> contextlib.AbstractContextManager[Pool]:
    """Its progress has a row for each run of the table, and then one for each of the winner's."""
    counts = plan.file.counts
    progress = Progress(len(plan.mazes) * (plan.combinations * counts.seeds + counts.fresh_seeds))
    return open_pool(progress, plan.task.spaces.in_python, workers, scheduler)


class Runner:
    def __init__(self, plan: Plan, table: ResultsTable, pool: Pool, options: Options) -> None:
        self._plan, self._table, self._pool, self._options = plan, table, pool, options
        self._shape, self._counts, self._folder = table.shape, plan.file.counts, table.path.parent
        self._checkpoints = self._folder / CHECKPOINTS_FOLDER

    def complete(self, show_progress: bool) -> Sweep:
        table, progress, runs = self._table, self._pool.progress, self._shape.runs
        progress.mark_done(np.flatnonzero(~np.isnan(table.losses)).tolist())
        table.tidy()
        with progress.bars({"sweep": slice(runs), "winner": slice(runs, None)}, show_progress):
            self._checkpoints.mkdir(exist_ok=True)
            for combinations in self._rounds():
                self._train(combinations)
            table.tidy()
            shutil.rmtree(self._checkpoints)
            return Sweep(self._folder, table, self._train_winner() if table.failed < runs else None)

    def _rounds(self) -> Iterable[Round]:
        if not self._plan.is_search:
            return [dict(enumerate(self._plan.grid()))]
        from valuelab.experiments.sweep.search import rounds

        return rounds(self._plan.settings, self._counts, self._table)

    def _train(self, combinations: Round) -> None:
        table = self._table
        for saved, planned in (
            (table.settings, combinations),
            (table.rules, dict(enumerate(self._plan.mazes))),
        ):
            if any(saved.get(number, values) != values for number, values in planned.items()):
                raise table.edited()
        for run, result in self._pool.results(_result_of, self._missing_jobs(combinations), _died):
            self._record(run, combinations, result)
        self._check_stop()

    def _record(self, run: int, combinations: Round, result: Result) -> None:
        combination, maze = self._shape.place_of(run)
        self._table.add(run, combinations[combination] | self._plan.mazes[maze], result)
        self._pool.progress.update(
            run, 1, result.outcome.steps / (result.outcome.train_seconds or 1), math.nan
        )
        shutil.rmtree(self._checkpoints / str(run), ignore_errors=True)

    def _missing_jobs(self, combinations: Round) -> Iterator[RowAndJob]:
        """A maze at a time, so that each is modelled once. Settings that do not go together fail at once."""
        plan, shape = self._plan, self._shape
        for maze, combination in itertools.product(range(shape.mazes), combinations):
            first = (combination * shape.mazes + maze) * shape.seeds
            missing = np.flatnonzero(np.isnan(self._table.losses[combination, maze])).tolist()
            seeds = {first + place: self._counts.seed + place for place in missing}
            if not seeds:
                continue
            try:
                agent = plan.agent(combinations[combination])
            except ValuelabError as error:
                refused = plan.job(plan.base_agent(combinations[combination]), plan.mazes[maze], 0)
                for run, seed in seeds.items():
                    self._record(run, combinations, _crashed(refused._replace(seed=seed), str(error)))
            else:
                for run, seed in seeds.items():
                    yield run, self._job(agent, plan.mazes[maze], seed, self._checkpoints / str(run))

    def _job(self, agent: Agent, maze: Values, seed: int, folder: Path) -> Job:
        job = self._plan.job(agent, maze, seed)
        return job._replace(folder=folder, checkpoint_seconds=self._options.checkpoint_seconds)

    def _train_winner(self) -> Comparison:
        """Train the best combination on seeds that had no part in choosing it, and keep these runs whole."""
        plan, folder = self._plan, self._folder / WINNER_FOLDER
        best = self._table.settings[self._table.ranking()[0]]
        agent, first_seed = plan.agent(best), self._counts.seed + self._counts.seeds
        seeds = range(first_seed, first_seed + self._counts.fresh_seeds)
        mazes = {
            plan.task.name + "".join(f", {rule}={value}" for rule, value in maze.items()): maze
            for maze in plan.mazes
        }
        jobs, done = dict[Key, Job](), dict[Key, Run]()
        for (name, label, seed), place in run_folders(folder, mazes, [agent.name], seeds).items():
            place.parent.mkdir(parents=True, exist_ok=True)
            job = jobs[name, label, seed] = self._job(agent, mazes[name], seed, place)
            run = finished_run(place, seed, type(agent))
            # Where the table was filled again, another combination may have won before.
            if run and all(getattr(run.agent, key) == best[key] for key in best.keys() & agent.declared()):
                done[name, label, seed] = dataclasses.replace(run, source=job.task)
        self._pool.progress.mark_done([row for row, key in enumerate(jobs, self._shape.runs) if key in done])
        runs = self._pool.runs(train_and_save, jobs, done, first_row=self._shape.runs)
        self._check_stop()
        winner = Comparison.of_runs(runs, dict.fromkeys(mazes, plan.task.record()[0]), folder)
        save_results(folder, winner.standings.results)
        return winner

    def _check_stop(self) -> None:
        if self._pool.progress.stopped:
            raise Stopped(
                f"Stopped with {self._table.done:,} of {self._shape.runs:,} runs done. "
                f"To carry on: {resume_command(self._folder)}"
            )


def _result_of(job: Job, row: int, progress: Progress) -> Result | None:
    """Only a row of figures leaves the worker. A run that was stopped has none."""
    try:
        run = train_job(job, row, progress, moments=_MOMENTS)
    except (ValuelabError, MemoryError) as error:
        return _crashed(job, str(error) or "Out of memory.")
    if run is None or run.outcome.status == "interrupted":
        return None
    return Result.of(run, job.task.name, job.agent.name)


def _died(job: Job) -> Result:
    return _crashed(job, "Its process died: it ran out of memory, or the environment brought it down.")


def _crashed(job: Job, problem: str) -> Result:
    outcome = Outcome(job.seed, "crashed", problem, 0, 0, 0, 0.0)
    return Result(
        job.task.name,
        job.agent.name,
        job.agent.gamma,
        None,
        outcome,
        Grade(),
        Settling(math.nan, False),
        None,
    )
