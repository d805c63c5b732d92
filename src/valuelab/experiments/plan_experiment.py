"""A plan's runs as jobs and as an experiment. Each is kept whole, in a folder of its own."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from valuelab.envs.crash import EnvCrashed
from valuelab.envs.task import Task
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import (
    env_folders,
    run_folders,
    save_environments,
    save_labels,
    save_manifest,
)
from valuelab.experiments.jobs import GradedJobs
from valuelab.experiments.log import Log, LogLine
from valuelab.experiments.plan import Key, Plan
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.reopening import Reopening
from valuelab.experiments.runner import Experiment
from valuelab.experiments.running.job import Job, train_and_save
from valuelab.experiments.running.pool import Pool, RowAndJob
from valuelab.experiments.summary.results import Result
from valuelab.export import tensorboard
from valuelab.mdp.grade import Grade
from valuelab.training.checkpoint import discard
from valuelab.training.run import Run


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. `comparison` holds what had been learned."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__("What was learned is in this exception's `comparison.runs`.")
        self.comparison = comparison


class PlanJobs(GradedJobs[Run]):
    def __init__(
        self,
        plan: Plan,
        folder: Path | None,
        ended: Mapping[Key, Run],
        refutations: Mapping[str, Refutations],
        is_logged: bool = True,
    ) -> None:
        self._plan, self._folder = plan, folder
        self._folders = run_folders(folder, plan.tasks, plan.agents, plan.options.each_seed) if folder else {}
        self._runs: dict[int, Run] = {}
        self.causes: list[BaseException | None] = []  # Of crashes.
        self.work = functools.partial(train_and_save, causes=self.causes)
        super().__init__(Log(folder) if folder and is_logged else None, refutations, plan.numbers(ended))
        if self.log:  # The runs' own folders say more than an earlier log does, such as that one is damaged.
            self.log.begin(is_afresh=True)
        for number in self._done:
            self.keep(number, ended[plan.keys[number]])

    def batches(self) -> Iterator[list[RowAndJob]]:
        left = (number for number in range(len(self._plan.keys)) if number not in self._runs)
        yield [(number, self._job(number)) for number in left]

    def keep(self, number: int, result: Run) -> None:
        self._runs[number], result.path = result, self._folders.get(self._plan.keys[number])
        self.record(self._line(number))

    def lines(self) -> Iterable[LogLine]:
        return map(self._line, sorted(self._runs))

    def regrade(self, line: LogLine, grade: Grade) -> None:
        run = self._runs[line.run]
        run.grade = grade
        if not all(map(math.isnan, run.curves.gap)):  # Both curves were then read from the model.
            run.curves.gap[:] = run.curves.greedy_return[:] = math.nan
        self._job(line.run).save(run)
        self.keep(line.run, run)

    def compare(self, pool: Pool, first_row: int = 0) -> Comparison:
        """Train what is left, and gather the runs. After Ctrl-C, some may be missing."""
        self.train(pool, first_row)
        runs = {self._plan.keys[number]: self._runs[number] for number in sorted(self._runs)}
        if self._folder and self.log:
            save_labels(self._folder, {key: self._folders[key] for key in runs})
        records = {name: task.record()[0] for name, task in self._plan.tasks.items()}
        return Comparison.of_runs(runs, records, self._folder)

    def _job(self, number: int) -> Job:
        key = self._plan.keys[number]
        return self._plan.job(key, self._folders.get(key))

    def _line(self, number: int) -> LogLine:
        return LogLine.of(number, Result.of(self._runs[number], *self._plan.keys[number][:2]))


class PlanExperiment(Experiment[Comparison]):
    """What `train` and `compare` carry out."""

    def __init__(self, plan: Plan, given_agents: Iterable[object] = ()) -> None:
        self._plan, self._given_agents, self._ended = plan, given_agents, dict[Key, Run]()
        self.tasks, self.options, self.remarks = plan.tasks, plan.options, plan.dry_run()
        has_several, seeds = len(plan.tasks) > 1, plan.options.seeds
        where = f"{len(plan.tasks)}-environments" if has_several else next(iter(plan.tasks))
        self.name = f"{where}-{'compare' if len(plan.agents) > 1 else next(iter(plan.agents))}"
        self.bars = {
            f"{label} on {name}" if has_several else label: range(place * seeds, (place + 1) * seeds)
            for place, (name, label) in enumerate(plan.first_jobs)
        }

    @classmethod
    def if_finished(cls, saved: Reopening) -> Comparison | None:
        manifest = saved.manifest
        if not manifest.is_finished or len(ended := saved.ended_runs) < manifest.runs:
            return None
        if saved.env is not None:
            ended = Plan(saved.tasks(_crashed_in(ended)), manifest.agents, saved.options).attached(ended)
        return Comparison.of_runs(ended, manifest.records, saved.folder)

    @classmethod
    def reopened(cls, saved: Reopening) -> tuple[Self, str, Mapping[str, Task]]:
        agents, ended = saved.agents(), saved.ended_runs
        plan = Plan(saved.tasks(_crashed_in(ended)), agents, saved.options)
        if plan.options.tensorboard:
            tensorboard.check(saved.folder)
        experiment = cls(plan)
        if _crashed_in(ended):  # From now on, the environments must stay as they were mended.
            save_environments(saved.folder, plan.tasks)
        if sum(run.outcome.status == "crashed" for run in ended.values()) < len(plan.keys):
            experiment._ended = plan.attached(ended)  # Where every run crashed, they get another try.
        experiment.done = plan.numbers(experiment._ended)
        left = [key[0] for key in plan.keys if key not in experiment._ended]
        status = f"{len(left):,} of {len(plan.keys):,} runs to finish"
        return experiment, status, {name: plan.tasks[name] for name in left}

    def save(self, folder: Path) -> None:
        save_manifest(folder, self.tasks, self._plan.agents, self.options, self._given_agents)

    def train(self, folder: Path | None, pool: Pool) -> Comparison:
        refutations = {name: Refutations(task) for name, task in self.tasks.items()}
        jobs = PlanJobs(self._plan, folder, self._ended, refutations, is_logged=len(self._plan.keys) > 1)
        comparison = jobs.compare(pool)
        runs, is_stopped = comparison.runs, pool.progress.stopped
        # A crashed run is one more result, unless there is no other to compare it with.
        if not is_stopped and all(run.outcome.status == "crashed" for run in runs):
            raise _crash_of(runs) from next(iter(jobs.causes), None)
        for run in runs:
            if self.options.tensorboard:
                tensorboard.log(run)
            if run.path and not is_stopped:
                discard(run.path)
        return comparison

    def interruption(self, result: Comparison) -> Interrupted:
        return Interrupted(result)

    def illustrate(self, result: Comparison, folder: Path) -> None:
        from valuelab.views.report import illustrate

        illustrate(result, env_folders(folder, self.tasks), folder if self.options.report else None)


def _crashed_in(runs: Mapping[Key, Run]) -> set[str]:
    return {name for (name, _, _), run in runs.items() if run.outcome.status == "crashed"}


def _crash_of(runs: Sequence[Run]) -> EnvCrashed:
    first = runs[0]
    count = f"{len(runs)} of {len(runs)} runs crashed. Seed {first.seed}: " if len(runs) > 1 else ""
    place = f"is saved in {first.path}" if first.path else "is in this exception's `runs`"
    error = EnvCrashed(f"{count}{first.outcome.problem}\nThe run so far, {first.steps:,} steps, {place}.")
    error.runs = runs
    return error
