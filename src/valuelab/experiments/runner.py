"""Carrying out a plan: training the runs that its folder lacks, and keeping them with their pictures."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from valuelab.envs.crash import EnvCrashed
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import env_folders, finish, run_folders, save_labels
from valuelab.experiments.log import Log, LogLine
from valuelab.experiments.plan import Key, Plan
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import train_and_save
from valuelab.experiments.running.pool import Pool
from valuelab.experiments.running.progress import Progress
from valuelab.experiments.summary.results import Result
from valuelab.export import tensorboard
from valuelab.training.checkpoint import discard
from valuelab.training.run import Run


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. `comparison` holds what had been learned."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__("What was learned is in this exception's `comparison.runs`.")
        self.comparison = comparison


def carry_out(
    plan: Plan,
    folder: Path | None,
    done: Mapping[Key, Run],
    scheduler: str | None,
    show_progress: bool,
    may_draw: bool = True,
) -> Comparison:
    """Train the runs that are not done, and leave in the folder, if any, all that the plan asks for."""
    options, progress, causes = plan.options, Progress(len(plan.keys)), list[BaseException | None]()
    progress.mark_done([row for row, key in enumerate(plan.keys) if key in done])
    with (
        progress.bars(_bars(plan), show_progress),
        open_pool(progress, plan.tasks.values(), options.jobs, scheduler) as pool,
    ):
        comparison = train_runs(plan, folder, done, pool, is_logged=len(plan.keys) > 1, causes=causes)
    # A crashed run is one more result, unless there is no other to compare it with.
    if not progress.stopped and all(run.outcome.status == "crashed" for run in comparison.runs):
        raise _crash_of(comparison.runs) from next(iter(causes), None)
    if options.tensorboard:
        for run in comparison.runs:
            tensorboard.log(run)
    if progress.stopped:
        raise Interrupted(comparison)
    if folder:
        for run in comparison.runs:
            discard(run.path or folder)
        finish(folder, options, functools.partial(_illustrate, comparison, plan, folder), may_draw)
    return comparison


def train_runs(
    plan: Plan,
    folder: Path | None,
    done: Mapping[Key, Run],
    pool: Pool,
    *,
    is_logged: bool = True,
    first_row: int = 0,
    refutations: Mapping[str, Refutations] | None = None,
    causes: list[BaseException | None] | None = None,
) -> Comparison:
    """The plan's runs, each kept whole in a folder of its own. After Ctrl-C, some may be missing."""
    folders = run_folders(folder, plan.tasks, plan.agents, plan.options.each_seed) if folder else {}
    jobs = [plan.job(key, folders.get(key)) for key in plan.keys]
    log, runs = Log(folder) if folder and is_logged else None, dict[int, Run]()
    refutations = refutations or {name: Refutations(task) for name, task in plan.tasks.items()}

    def keep(number: int, run: Run) -> None:
        name, label, seed = key = plan.keys[number]
        runs[number], run.path = run, folders.get(key)
        refutations[name].note(seed, run.grade)
        if log:
            log.add(LogLine.of(number, Result.of(run, name, label)))

    if log:  # The runs' own folders say more than an earlier log does, such as that one is damaged.
        log.begin(is_afresh=True)
    for number, key in enumerate(plan.keys):
        if key in done:
            keep(number, done[key])
    left = ((first_row + number, job) for number, job in enumerate(jobs) if number not in runs)
    for row, run in pool.results(functools.partial(train_and_save, causes=causes), left):
        keep(row - first_row, run)
    for number, run in runs.items():
        if refutations[plan.keys[number][0]].correct(run):
            jobs[number].save(run)
            keep(number, run)

    by_key = {plan.keys[number]: runs[number] for number in sorted(runs)}
    if folder and log:
        log.write_table()
        save_labels(folder, {key: folders[key] for key in by_key})
    return Comparison.of_runs(by_key, {name: task.record()[0] for name, task in plan.tasks.items()}, folder)


def _illustrate(comparison: Comparison, plan: Plan, folder: Path) -> None:
    from valuelab.views.report import illustrate

    illustrate(comparison, env_folders(folder, plan.tasks), folder if plan.options.report else None)


def _bars(plan: Plan) -> dict[str, slice]:
    """The rows of progress that each agent has in each environment."""
    seeds = plan.options.seeds
    return {
        f"{label} on {name}" if len(plan.tasks) > 1 else label: slice(place * seeds, (place + 1) * seeds)
        for place, (name, label) in enumerate(plan.first_jobs)
    }


def _crash_of(runs: Sequence[Run]) -> EnvCrashed:
    first = runs[0]
    count = f"{len(runs)} of {len(runs)} runs crashed. Seed {first.seed}: " if len(runs) > 1 else ""
    place = f"is saved in {first.path}" if first.path else "is in this exception's `runs`"
    error = EnvCrashed(f"{count}{first.outcome.problem}\nThe run so far, {first.steps:,} steps, {place}.")
    error.runs = runs
    return error
