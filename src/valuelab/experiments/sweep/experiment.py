"""A sweep as an experiment: every combination on the same seeds, and then the winner on fresh ones."""

import os
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from valuelab.agents.catalogue import named_by_user
from valuelab.atomic import RUNS_FOLDER
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.folder import (
    LABELS_FILE,
    REPORT_FILE,
    env_folders,
    finished_runs,
    read_labels,
    resume_command,
    working_in,
)
from valuelab.experiments.plan import Options, Plan
from valuelab.experiments.plan_experiment import PlanJobs
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.reopening import Reopening
from valuelab.experiments.runner import Experiment, Folder, start
from valuelab.experiments.running.pool import Pool
from valuelab.experiments.sweep.design import SweepDesign, env_args_of
from valuelab.experiments.sweep.file import SweepFile
from valuelab.experiments.sweep.folder import WINNER_FOLDER, read_sweep, save_sweep, saved_winner
from valuelab.experiments.sweep.jobs import SweepJobs
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.table import ResultsTable
from valuelab.text_files import read_text


class Stopped(KeyboardInterrupt):
    """Ctrl-C stopped a sweep. The message says how to carry on."""


def sweep(
    file: str | os.PathLike[str],
    *,
    env: EnvLike | None = None,
    out: Folder = RUNS_FOLDER,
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
    env_args = env_args_of(given)
    with given.at(None, "env"):
        task = open_task(_beside(path, given.env) if env is None else env, env_args)
    options = options.replace(seed=given.counts.seed, seeds=given.counts.seeds)
    agents = [_beside(path, name) for name in given.agents]
    experiment = SweepExperiment(SweepDesign(given, task, classes), options, path.stem, agents)
    return start(experiment, Path(out), scheduler, progress)


class SweepExperiment(Experiment[Sweep]):
    _saved_table: ResultsTable | None = None  # Where it was reopened.

    def __init__(
        self, design: SweepDesign, options: Options, name: str = "", given_agents: Sequence[str] = ()
    ) -> None:
        self._design, self._given_agents = design, given_agents
        self.name, self.tasks, self.options = name, {design.task.name: design.task}, options
        self._shape, self.remarks = design.dry_run()
        runs, fresh_runs = self._shape.runs, self._shape.mazes * design.file.counts.fresh_seeds
        self.bars = {"sweep": range(runs), "winner": range(runs, runs + fresh_runs)}
        refutations = Refutations(design.task)  # One for the sweep and its winner, however they name it.
        self._refutations = defaultdict[str, Refutations](lambda: refutations)

    @classmethod
    def if_finished(cls, saved: Reopening) -> Sweep | None:
        if saved.env is not None or saved.own_classes:
            return None
        with working_in(saved.folder):
            file, table = read_sweep(saved.manifest)
            try:
                finished = Sweep(saved.folder, file, table, saved_winner(saved.folder, file, table))
            except ValuelabError:
                return None
            table.begin()  # This writes results.csv again.
            if saved.may_draw and saved.options.plots and not (saved.folder / REPORT_FILE).exists():
                finished.illustrate()
            return finished

    @classmethod
    def reopened(cls, saved: Reopening) -> tuple[Self, str, Mapping[str, Task]]:
        file, table = read_sweep(saved.manifest)
        classes = file.classes(saved.next_class)
        crashed_in = saved.manifest.records if table.failed else ()
        tasks = saved.tasks(crashed_in, env_args_of(file))
        (task,) = tasks.values()
        experiment = cls(
            SweepDesign(file, task, classes, keeps_repeats=not table.shape.lacking), saved.options
        )
        if not experiment._shape.has_runs_of(table.shape):
            raise ValuelabError(f"The sweep in {saved.folder} was begun with another agent. Use that one.")
        experiment._saved_table, experiment.done = table, table.ended
        return experiment, table.status(), tasks

    def save(self, folder: Path) -> None:
        save_sweep(folder, self._design, self._shape, self.options, self._given_agents)

    def train(self, folder: Path | None, pool: Pool) -> Sweep:
        assert folder  # A sweep always has one.
        table, progress, winner = self._saved_table or ResultsTable(folder, self._shape), pool.progress, None
        jobs = SweepJobs(self._design, table, self._refutations, progress, self.options.checkpoint_seconds)
        jobs.train(pool)
        while not progress.stopped and table.failed < table.shape.runs:
            winner = self._winner_jobs(folder / WINNER_FOLDER, table).compare(pool, table.shape.runs)
            if not jobs.correct_grades():  # If a fresh seed refuted the model, the ranking is now by return.
                break
        return Sweep(folder, self._design.file, table, winner)

    def interruption(self, result: Sweep) -> Stopped:
        return Stopped(
            f"Stopped with {result.table.done:,} of {result.shape.runs:,} runs done. "
            f"To carry on: {resume_command(result.path)}"
        )

    def illustrate(self, result: Sweep, folder: Path) -> None:
        result.illustrate()

    def _winner_jobs(self, folder: Path, table: ResultsTable) -> PlanJobs:
        """A comparison of one agent: the best combination, on seeds that had no part in choosing it."""
        design, counts = self._design, self._design.file.counts
        best = table.settings[table.ranking()[0]]
        agent, tasks = design.agent(best), {}
        for maze in design.mazes:
            rules = "".join(f", {rule}={value}" for rule, value in maze.items())
            tasks[design.task.name + rules] = design.task_for(agent, best | maze)
        seeds = {"seed": counts.seed + counts.seeds, "seeds": counts.fresh_seeds}
        plan = Plan(tasks, {agent.name: agent}, self.options.replace(**seeds))
        done = finished_runs(folder, tasks, {agent.name: type(agent)}, plan.options.each_seed)
        varied, labels = best.keys() & agent.declared(), read_labels(folder / LABELS_FILE).values()
        if (
            any(label != agent.name for _, label in labels)
            or any(getattr(run.agent, name) != best[name] for run in done.values() for name in varied)
            or any(run.spaces.actions != tasks[key[0]].spaces.actions for key, run in done.items())
        ):
            shutil.rmtree(folder)  # Another combination won before the table was corrected or filled again.
            done = {}
        for home in env_folders(folder, tasks).values():
            home.mkdir(parents=True, exist_ok=True)
        return PlanJobs(plan, folder, plan.attached(done), self._refutations)


def _beside(file: Path, name: str) -> str:
    """A file that a sweep names is looked for beside it, and then where the user stands."""
    named = name.rpartition(":")[0] if ".py:" in name else name
    is_beside = os.path.isfile(file.parent / named)  # noqa: PTH113 (Path raises on a long name)
    return str(file.parent / name) if is_beside else name
