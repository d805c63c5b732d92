"""Training whatever a sweep's folder still lacks: its runs, and then the winner's."""

import contextlib
import itertools
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np

from valuelab.agents.catalogue import named_by_user
from valuelab.atomic import RUNS_FOLDER, new_folder
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import (
    LABELS_FILE,
    env_folders,
    finish,
    finished_runs,
    read_labels,
    resume_command,
    working_in,
)
from valuelab.experiments.log import LogLine
from valuelab.experiments.plan import Options, Plan
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.runner import train_runs
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import Job, train_job
from valuelab.experiments.running.pool import Pool, RowAndJob
from valuelab.experiments.running.progress import Progress
from valuelab.experiments.summary.results import Result
from valuelab.experiments.sweep.design import SweepDesign
from valuelab.experiments.sweep.file import SweepFile
from valuelab.experiments.sweep.folder import CHECKPOINTS_FOLDER, WINNER_FOLDER, save_sweep
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.table import ResultsTable, Values
from valuelab.mdp.grade import Grade
from valuelab.text_files import read_text
from valuelab.training.curves import Settling
from valuelab.training.run import Outcome

_MOMENTS = 6  # Curves are not kept, so a run is graded on the way only to see when it settles.

Round = Mapping[int, Values]  # Combinations by number, which can be trained without waiting for a score.


class Stopped(KeyboardInterrupt):
    """Ctrl-C stopped a sweep. The message says how to carry on."""


def sweep(
    file: str | os.PathLike[str],
    *,
    env: EnvLike | None = None,
    out: str | os.PathLike[str] = RUNS_FOLDER,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    progress: bool = False,
) -> Sweep:
    """Run the sweep in a TOML file, or in the text of one. `env` takes the place of the file's.

    If `out` is in use, the sweep gets a new folder within it.
    """
    options = Options(jobs=jobs, checkpoint_seconds=checkpoint_seconds, plots=bool(plots))
    if isinstance(file, str) and "\n" in file:
        given, path = SweepFile(file, "The sweep's text"), Path("sweep")
    else:
        given, path = SweepFile(read_text(file), str(file)), Path(file)
    classes = given.classes(lambda name: named_by_user(_beside(path, name)))
    with given.at(None, "env"):
        task = open_task(_beside(path, given.env) if env is None else env, given.sections["env_args"])
    design = SweepDesign(given, task, classes)
    options = options.replace(seed=given.counts.seed, seeds=given.counts.seeds)
    shape, remarks = design.dry_run()
    if progress:
        say(*remarks)
    with contextlib.ExitStack() as locked:
        with pool_for(design, jobs, scheduler) as pool:  # First, so that a wrong address leaves no folder.
            folder = new_folder(Path(out), path.stem)
            locked.enter_context(working_in(folder))
            save_sweep(folder, design, shape, options, [_beside(path, name) for name in given.agents])
            finished = SweepRunner(design, folder, ResultsTable(folder, shape), pool, options).complete(
                progress
            )
        finish(folder, options, finished.illustrate, may_draw=True)
    return finished


def pool_for(
    design: SweepDesign, workers: int | None, scheduler: str | None
) -> contextlib.AbstractContextManager[Pool]:
    """Its progress has a row for each run of the table, and then one for each of the winner's."""
    counts = design.file.counts
    progress = Progress(len(design.mazes) * (design.combinations * counts.seeds + counts.fresh_seeds))
    return open_pool(progress, [design.task], workers, scheduler)


class SweepRunner:
    def __init__(
        self, design: SweepDesign, folder: Path, table: ResultsTable, pool: Pool, options: Options
    ) -> None:
        self._design, self._folder, self._table = design, folder, table
        self._pool, self._options = pool, options
        self._shape, self._counts = table.shape, design.file.counts
        self._checkpoints = folder.absolute() / CHECKPOINTS_FOLDER
        self._refutations = Refutations(design.task)

    def complete(self, show_progress: bool) -> Sweep:
        table, progress, runs = self._table, self._pool.progress, self._shape.runs
        progress.mark_done(np.flatnonzero(~np.isnan(table.losses)).tolist())
        table.begin()
        with progress.bars({"sweep": slice(runs), "winner": slice(runs, None)}, show_progress):
            self._checkpoints.mkdir(exist_ok=True)
            for combinations in self._rounds():
                self._train(combinations)
                if progress.stopped:
                    break
            self._correct_table()
            table.write_table()
            self._check_stop()
            shutil.rmtree(self._checkpoints)
            winner = self._train_winner() if table.failed < runs else None
            if self._correct_table():  # A fresh seed refuted the model, so the ranking is now by return.
                table.write_table()
                winner = self._train_winner()
        return Sweep(self._folder, self._design.file, table, winner)

    def _rounds(self) -> Iterable[Round]:
        if not self._design.is_search:
            return [dict(enumerate(self._design.grid()))]
        from valuelab.experiments.sweep.search import rounds

        return rounds(self._design.settings, self._counts, self._table)

    def _train(self, combinations: Round) -> None:
        table, mazes = self._table, dict(enumerate(self._design.mazes))
        for saved, planned in ((table.settings, combinations), (table.rules, mazes)):
            if any(saved.get(number, values) != values for number, values in planned.items()):
                raise table.edited()
        for run, result in self._pool.results(_result_of, self._missing_jobs(combinations), _died):
            self._record(run, combinations, result)

    def _record(self, run: int, combinations: Round, result: Result) -> None:
        combination, maze = self._shape.place_of(run)
        self._table.add(LogLine.of(run, result, combinations[combination] | self._design.mazes[maze]))
        self._pool.progress.update(
            run, 1, result.outcome.steps / (result.outcome.train_seconds or 1), math.nan
        )
        shutil.rmtree(self._checkpoints / str(run), ignore_errors=True)

    def _missing_jobs(self, combinations: Round) -> Iterator[RowAndJob]:
        """A maze at a time, so that each is modelled once. Settings that do not go together fail at once."""
        design, shape, seconds = self._design, self._shape, self._options.checkpoint_seconds
        for maze, combination in itertools.product(range(shape.mazes), combinations):
            first = (combination * shape.mazes + maze) * shape.seeds
            if not (missing := np.flatnonzero(np.isnan(self._table.losses[combination, maze])).tolist()):
                continue
            try:
                agent, problem = design.agent(combinations[combination]), None
            except ValuelabError as error:
                agent, problem = design.base_agent(combinations[combination]), str(error)
            task = design.task_for(agent, design.mazes[maze])
            for place in missing:
                run = first + place
                job = Job(task, agent, self._counts.seed + place, self._checkpoints / str(run), seconds)
                if problem is None:
                    yield run, job
                else:
                    self._record(run, combinations, _crashed(job, problem))

    def _correct_table(self) -> bool:
        """Take out the optimum of a model that some run has refuted. Returns whether any run quoted it."""
        refutations, is_changed = self._refutations, False
        for seed, grade in self._table.refuting.items():
            refutations.note(seed, grade)
        for line in self._table.lines() if refutations else ():
            if (grade := refutations.corrected(line.seed, line.grade)) != line.grade:
                self._table.add(msgspec.structs.replace(line, grade=grade, steps_to_near_optimal=None))
                is_changed = True
        return is_changed

    def _train_winner(self) -> Comparison:
        """A comparison of one agent: the best combination, on seeds that had no part in choosing it."""
        design, folder = self._design, self._folder / WINNER_FOLDER
        best = self._table.settings[self._table.ranking()[0]]
        agent, tasks = design.agent(best), {}
        for maze in design.mazes:
            rules = "".join(f", {rule}={value}" for rule, value in maze.items())
            tasks[design.task.name + rules] = design.task_for(agent, maze)
        seeds = {"seed": self._counts.seed + self._counts.seeds, "seeds": self._counts.fresh_seeds}
        plan = Plan(tasks, {agent.name: agent}, self._options.replace(**seeds))
        done = finished_runs(folder, tasks, {agent.name: type(agent)}, plan.options.each_seed)
        varied, labels = best.keys() & agent.declared(), read_labels(folder / LABELS_FILE).values()
        if any(label != agent.name for _, label in labels) or any(
            getattr(run.agent, name) != best[name] for run in done.values() for name in varied
        ):
            shutil.rmtree(folder)  # Another combination won before the table was corrected or filled again.
            done = {}
        for home in env_folders(folder, tasks).values():
            home.mkdir(parents=True, exist_ok=True)
        self._pool.progress.mark_done(
            [row for row, key in enumerate(plan.keys, self._shape.runs) if key in done]
        )
        refutations = dict.fromkeys(tasks, self._refutations)
        winner = train_runs(
            plan, folder, plan.attached(done), self._pool, first_row=self._shape.runs, refutations=refutations
        )
        self._check_stop()
        return winner

    def _check_stop(self) -> None:
        if self._pool.progress.stopped:
            raise Stopped(
                f"Stopped with {self._table.done:,} of {self._shape.runs:,} runs done. "
                f"To carry on: {resume_command(self._folder)}"
            )


def _beside(file: Path, name: str) -> str:
    """A file that a sweep names is looked for beside it, and then where the user stands."""
    named = name.rpartition(":")[0] if ".py:" in name else name
    is_beside = os.path.isfile(file.parent / named)  # noqa: PTH113 (Path raises on a long name)
    return str(file.parent / name) if is_beside else name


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
    outcome, agent = Outcome(job.seed, "crashed", problem, 0, 0, 0, 0.0), job.agent
    return Result(job.task.name, agent.name, agent.gamma, None, outcome, Grade(), Settling(math.nan), None)
