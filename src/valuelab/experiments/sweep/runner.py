"""Carrying out whatever a sweep's folder still lacks: its runs, and then the winner's."""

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
from valuelab.experiments.compare import Terms, contests_of
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import Key, run_folders
from valuelab.experiments.gather import save_index
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.executors import Numbered, open_pool, stream
from valuelab.experiments.running.job import Job, run_one
from valuelab.experiments.running.pool import Pool
from valuelab.experiments.running.progress import progress_bars, stderr
from valuelab.experiments.summary.results import Result
from valuelab.experiments.sweep.folder import CHECKPOINTS_FOLDER, WINNER_FOLDER
from valuelab.experiments.sweep.plan import Plan, Values
from valuelab.experiments.sweep.table import Ledger
from valuelab.mdp.grade import Grade
from valuelab.training.loading import load
from valuelab.training.run import Outcome, Run

_MOMENTS = 6  # Curves are not kept, so a run is graded on the way only to see when it settles.


class Stopped(KeyboardInterrupt):
    """Ctrl-C stopped a sweep. The message says how to carry on."""


class Conductor:
    def __init__(self, plan: Plan, terms: Terms, scheduler: str | None) -> None:
        self._plan, self._terms, self._scheduler = plan, terms, scheduler
        counts = plan.design.counts
        self._seeds = range(counts.seed, counts.seed + counts.seeds)
        self._fresh_seeds = range(self._seeds.stop, self._seeds.stop + counts.fresh_seeds)
        self._runs = plan.combinations * len(plan.mazes) * counts.seeds
        self._board = Board(np.empty(Board.shape(self._runs + len(plan.mazes) * counts.fresh_seeds)))

    def pool(self) -> contextlib.AbstractContextManager[Pool]:
        in_python = self._plan.task.spaces.in_python
        return open_pool(
            self._board, len(self._board.cells) - 1, in_python, self._terms.jobs, self._scheduler
        )

    def carry_out(self, pool: Pool, ledger: Ledger, progress: bool) -> Comparison | None:
        """The winner's runs on fresh seeds, or None if every run failed."""
        folder, bars = ledger.path.parent, {"sweep": slice(self._runs), "winner": slice(self._runs, None)}
        for run in np.flatnonzero(~np.isnan(ledger.losses)):
            self._board.post(int(run), 1, 0, math.nan)
        ledger.tidy()
        with progress_bars(stderr(quiet=not progress), self._board, bars):
            (folder / CHECKPOINTS_FOLDER).mkdir(exist_ok=True)
            for combinations in self._rounds(ledger):
                self._train(pool, ledger, combinations)
                self._check_stop(ledger)
            ledger.tidy()
            shutil.rmtree(folder / CHECKPOINTS_FOLDER)
            return None if np.isinf(ledger.losses).all() else self._confirm(pool, ledger)

    def _rounds(self, ledger: Ledger) -> Iterable[Mapping[int, Values]]:
        if not self._plan.is_search:
            return [dict(enumerate(self._plan.grid()))]
        from valuelab.experiments.sweep.search import rounds

        return rounds(self._plan.settings, self._plan.design.counts, ledger.loss_of)

    def _train(self, pool: Pool, ledger: Ledger, combinations: Mapping[int, Values]) -> None:
        if any(ledger.settings.get(number, values) != values for number, values in combinations.items()):
            raise ValuelabError(
                f"{ledger.path} holds other settings than this sweep now calls for: it was edited, or made "
                "with another version of Optuna. Start the sweep anew."
            )
        checkpoints = ledger.path.parent / CHECKPOINTS_FOLDER
        for run, result in stream(pool, _result_of, self._jobs(ledger, combinations, checkpoints), _died):
            combination, maze = ledger.place_of(run)
            ledger.add(run, combinations[combination] | self._plan.mazes[maze], result)
            self._board.post(run, 1, result.outcome.steps / (result.outcome.train_seconds or 1), math.nan)
            shutil.rmtree(checkpoints / str(run), ignore_errors=True)

    def _jobs(
        self, ledger: Ledger, combinations: Mapping[int, Values], checkpoints: Path
    ) -> Iterator[Numbered]:
        """A maze at a time, so that each is modelled once."""
        plan, seeds = self._plan, self._seeds
        for maze, combination in itertools.product(range(len(plan.mazes)), combinations):
            first = (combination * len(plan.mazes) + maze) * len(seeds)
            if missing := np.flatnonzero(np.isnan(ledger.losses[combination, maze])).tolist():
                agent = plan.agent(combinations[combination])
            for place in missing:
                run = first + place
                yield run, self._job(agent, plan.mazes[maze], seeds[place], checkpoints / str(run))

    def _job(self, agent: Agent, maze: Values, seed: int, folder: Path) -> Job:
        job = self._plan.job(agent, maze, seed)
        return job._replace(folder=folder, checkpoint_seconds=self._terms.checkpoint_seconds)

    def _confirm(self, pool: Pool, ledger: Ledger) -> Comparison:
        """Train the best combination on seeds that had no part in choosing it, and keep these runs whole."""
        plan, folder = self._plan, ledger.path.parent / WINNER_FOLDER
        agent = plan.agent(ledger.settings[ledger.ranking()[0]])
        mazes = {
            plan.task.name + "".join(f", {rule}={value}" for rule, value in maze.items()): maze
            for maze in plan.mazes
        }
        jobs: dict[Key, Job] = {}
        for key, place in run_folders(folder, mazes, [agent.name], self._fresh_seeds).items():
            place.parent.mkdir(parents=True, exist_ok=True)
            jobs[key] = self._job(agent, mazes[key[0]], key[2], place)
        keys = dict(enumerate(jobs, self._runs))
        runs = {number: run for number, key in keys.items() if (run := _saved(jobs[key]))}
        for number in runs:
            self._board.post(number, 1, 0, math.nan)
        runs.update(stream(pool, run_one, ((n, jobs[key]) for n, key in keys.items() if n not in runs)))
        self._check_stop(ledger)
        records = dict.fromkeys(mazes, plan.task.record()[0])
        winner = Comparison(contests_of(records, {key: runs[number] for number, key in keys.items()}), folder)
        save_index(winner, folder)
        return winner

    def _check_stop(self, ledger: Ledger) -> None:
        if self._board.stopped:
            raise Stopped(
                f"Stopped with {ledger.done:,} of {self._runs:,} runs done. "
                f"To carry on: valuelab resume {ledger.path.parent}"
            )


def _result_of(job: Job, number: int, board: Board) -> Result | None:
    """Only a row of figures leaves the worker. A run that was stopped has none."""
    try:
        run = run_one(job._replace(moments=_MOMENTS), number, board, is_kept=False)
    except (ValuelabError, MemoryError) as error:
        return _crashed(job, str(error) or "Out of memory.")
    if run is None or run.outcome.status == "interrupted":
        return None
    return Result.of(run, job.task.name, job.agent.name)


def _died(job: Job) -> Result:
    return _crashed(job, "Its process died: it ran out of memory, or the environment brought it down.")


def _crashed(job: Job, problem: str) -> Result:
    outcome = Outcome(job.seed, "crashed", problem, 0, 0, 0, 0.0)
    return Result(job.task.name, job.agent.name, job.agent.gamma, None, outcome, Grade(), math.nan, None)


def _saved(job: Job) -> Run | None:
    """The job's run, if its folder holds it whole."""
    with contextlib.suppress(ValuelabError):
        run = load(job.folder or "", agent=type(job.agent))
        if run.outcome.status != "interrupted":
            return dataclasses.replace(run, source=job.task)
    return None
