"""The main job: train agents over seeds, grade them, and keep the runs and their pictures."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.atomic import exclusive, new_folder
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.resolve import EnvLike
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import (
    env_folders,
    explaining_full_disk,
    mark_finished,
    run_folders,
    save_manifest,
    save_results,
)
from valuelab.experiments.plan import (
    AgentLike,
    Agents,
    Envs,
    Key,
    Options,
    Plan,
    labelled_agents,
    named_tasks,
)
from valuelab.experiments.refutation import Refutations
from valuelab.experiments.running import open_pool
from valuelab.experiments.running.job import train_and_save
from valuelab.experiments.running.progress import Progress
from valuelab.export import tensorboard as boards
from valuelab.training.checkpoint import discard
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the training. `comparison` holds what had been learned."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__("What was learned is in this exception's `comparison.runs`.")
        self.comparison = comparison


def train(env: EnvLike = "forest", agent: AgentLike = "q-learning", **options: Any) -> Run:
    """Train one agent on one seed, and grade it. The options are those of `compare`."""
    if "seeds" in options:
        raise ValuelabError("train makes one run. For several seeds use vl.compare(env, [agent], seeds=N).")
    options.setdefault("report", False)
    (run,) = compare([env], [agent], seeds=1, **options).runs
    if run.outcome.status == "diverged":
        raise Diverged(run.outcome.problem)
    return run


def compare(
    env: Envs = "forest",
    agents: Agents = DEFAULT_AGENTS,
    *,
    seed: int = 0,
    seeds: int = 10,
    jobs: int | None = None,
    scheduler: str | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    report: bool = True,
    tensorboard: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Comparison:
    """Train each agent on each seed of each environment. Lists give several, and dictionaries name them too.

    Any other keyword changes that setting in the agents that have it. Nothing is written unless `out` names
    a folder. If that is in use, the runs get a new folder within it.
    """
    outputs = {"plots": bool(plots), "report": bool(report), "tensorboard": bool(tensorboard)}
    options = Options(seed=seed, seeds=seeds, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    if tensorboard:
        boards.check(out)
    labelled = labelled_agents(agents, preset, settings)
    plan = Plan(named_tasks(env, env_args), labelled, options)
    remarks = plan.rehearse()
    if progress:
        say(*remarks)
    if out is None:
        return _train(plan, None, {}, scheduler, progress)
    folder = new_folder(Path(out), _folder_name(list(plan.tasks), list(plan.agents)))
    with exclusive(folder):
        save_manifest(folder, plan)
        return complete(plan, folder, {}, scheduler, progress)


def complete(
    plan: Plan,
    folder: Path,
    done: Mapping[Key, Run],
    scheduler: str | None,
    show_progress: bool,
    may_draw: bool = True,
) -> Comparison:
    """Train the runs that are not done, and leave in the folder all that the plan asks for."""
    options = plan.options
    with explaining_full_disk(folder):
        comparison = _train(plan, folder, done, scheduler, show_progress)
        for run in comparison.runs:
            discard(run.path or folder)
        if options.plots and may_draw:
            from valuelab.views.report import illustrate

            illustrate(comparison, env_folders(folder, plan.tasks), folder if options.report else None)
        if may_draw or not options.plots:
            mark_finished(folder)
    return comparison


def _train(
    plan: Plan, folder: Path | None, done: Mapping[Key, Run], scheduler: str | None, show_progress: bool
) -> Comparison:
    options = plan.options
    jobs = plan.jobs(run_folders(folder, plan.tasks, plan.agents, options.each_seed) if folder else {})
    progress, causes = Progress(len(jobs)), list[BaseException | None]()
    progress.mark_done([row for row, key in enumerate(jobs) if key in done])
    in_python = any(task.spaces.in_python for task in plan.tasks.values())
    with (
        progress.bars(_bars(plan), show_progress),
        open_pool(progress, in_python, options.jobs, scheduler) as pool,
    ):
        runs = pool.runs(functools.partial(train_and_save, causes=causes), jobs, done)
    # A crashed run is one more result, unless there is no other to compare it with.
    if not progress.stopped and all(run.outcome.status == "crashed" for run in runs.values()):
        raise _crash_of(list(runs.values())) from next(iter(causes), None)

    for name, task in plan.tasks.items():
        refutations, keys = Refutations(task), [key for key in runs if key[0] == name]
        for key in keys:
            refutations.note(runs[key].seed, runs[key].grade)
        for key in keys:
            if refutations.correct(runs[key]):
                jobs[key].save(runs[key])
    records = {name: task.record()[0] for name, task in plan.tasks.items()}
    comparison = Comparison.of_runs(runs, records, folder)
    if folder and len(jobs) > 1:
        save_results(folder, comparison.standings.results)
    if options.tensorboard:
        for run in comparison.runs:
            boards.log(run)
    if progress.stopped:
        raise Interrupted(comparison)
    return comparison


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


def _folder_name(names: Sequence[str], labels: Sequence[str]) -> str:
    where = names[0] if len(names) == 1 else f"{len(names)}-environments"
    return f"{where}-{labels[0] if len(labels) == 1 else 'compare'}"
