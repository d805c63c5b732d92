"""The main job: train agents over seeds, grade them, and keep the runs and their pictures."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from valuelab.atomic import claim, claim_within, slug
from valuelab.envs.python.crash import EnvCrashed
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.board import Board
from valuelab.experiments.comparison import Comparison, Contest
from valuelab.experiments.executors import run_all
from valuelab.experiments.gather import save_index
from valuelab.experiments.lineup import AgentLike, Lineup, line_up, numbered
from valuelab.experiments.progress import progress_bars, stderr
from valuelab.experiments.runner import Job, prepare
from valuelab.export import tensorboard as boards
from valuelab.settings import Settings, setting
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")
RUNS_FOLDER = Path("runs")

Envs = EnvLike | Sequence[EnvLike] | Mapping[str, EnvLike]


class Seeds(Settings):
    seed: int = setting(0, "The first seed.", low=0, high=2**62)
    seeds: int = setting(1, "How many seeds, counting up from the first.", low=1, high=100_000)
    jobs: int | None = setting(None, "How many runs to train at once; by default, one a core.", low=1)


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
    agents: Lineup = DEFAULT_AGENTS,
    *,
    seed: int = 0,
    seeds: int = 10,
    jobs: int | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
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
    plan = Seeds(seed=seed, seeds=seeds, jobs=jobs)
    if tensorboard:
        boards.check(out)
    lineup, console = line_up(agents, preset, settings), stderr(quiet=not progress)
    tasks = _open_all(env, env_args)
    firsts = {
        (name, label): Job(task.observed(agent.observe, agent.tabular), agent, plan.seed)
        for name, task in tasks.items()
        for label, agent in lineup.items()
    }
    for job in firsts.values():
        prepare(job)
    for remark in _remarks(firsts, is_named=len(tasks) > 1):
        console.print(remark, soft_wrap=True)

    folder = None if out is None else _claim(Path(out), list(tasks), list(lineup))
    homes = _homes(folder, list(tasks)) if folder else {}
    queue = _queue(firsts, plan, homes)
    places = {key: slice(n * plan.seeds, (n + 1) * plan.seeds) for n, key in enumerate(firsts)}
    bars = {f"{label} on {name}" if len(tasks) > 1 else label: at for (name, label), at in places.items()}
    board = Board(np.empty(Board.shape(len(queue))))
    with progress_bars(console, board, bars):
        runs = _run_despite_crashes(queue, plan.jobs, board)

    contests = []
    for name, task in tasks.items():
        groups = {label: list(filter(None, runs[places[name, label]])) for label in lineup}
        if begun := {label: group for label, group in groups.items() if group}:
            contests.append(Contest(name, task.record()[0], begun))
    comparison = Comparison(contests, folder)
    if folder and len(queue) > 1:
        save_index(comparison, folder)
    if tensorboard:
        for run in comparison.runs:
            boards.log(run)
    if board.stopped:
        raise Interrupted(comparison)
    if folder and plots:
        from valuelab.views.report import illustrate

        illustrate(comparison, homes, folder if report else None)
    return comparison


def _open_all(envs: Envs, env_args: Mapping[str, Any] | None) -> dict[str, Task]:
    given = envs.values() if isinstance(envs, Mapping) else envs if isinstance(envs, list | tuple) else [envs]
    if len(named := [env for env in given if isinstance(env, str)]) > len(set(named)):
        raise ValuelabError(
            "An environment is named twice, which would count its runs twice. Name each once."
        )
    tasks = [open_task(cast(EnvLike, env), env_args) for env in given]
    if not tasks:
        raise ValuelabError("Name at least one environment, such as forest.")
    names = list(map(str, envs)) if isinstance(envs, Mapping) else [task.name for task in tasks]
    return dict(zip(numbered(names), tasks, strict=True))


def _remarks(firsts: Mapping[tuple[str, str], Job], is_named: bool) -> list[str]:
    """What the user should know before training, each thing once."""
    remarks: list[str] = []
    for (name, _), job in firsts.items():
        found = [f"{one.code}: {one.message}" for one in job.task.findings(job.agent.gamma, thorough=False)]
        remarks += [f"{name}: " * is_named + remark for remark in (*found, *job.task.notes)]
    return list(dict.fromkeys(remarks))


def _claim(out: Path, names: Sequence[str], labels: Sequence[str]) -> Path:
    if out != RUNS_FOLDER and claim(out):
        return out
    where = names[0] if len(names) == 1 else f"{len(names)}-environments"
    return claim_within(out, slug(f"{where}-{labels[0] if len(labels) == 1 else 'compare'}"))


def _homes(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    """Where each environment's runs go: with several, in a folder each."""
    if len(names) == 1:
        return {names[0]: folder}
    return {name: claim_within(folder, slug(name)) for name in names}


def _queue(firsts: Mapping[tuple[str, str], Job], plan: Seeds, homes: Mapping[str, Path]) -> list[Job]:
    labels = list(dict.fromkeys(label for _, label in firsts))
    stems = dict(zip(labels, numbered(list(map(slug, labels)), "-"), strict=True))
    is_alone, queue = len(firsts) * plan.seeds == 1, []
    for (name, label), job in firsts.items():
        for seed in range(plan.seed, plan.seed + plan.seeds):
            home = homes.get(name)
            folder = home if is_alone or not home else home / f"{stems[label]}-seed{seed}"
            queue.append(job._replace(seed=seed, folder=folder))
    return queue


def _run_despite_crashes(queue: Sequence[Job], jobs: int | None, board: Board) -> Sequence[Run | None]:
    """A crashed run is one more result, unless there is no other to compare it with."""
    try:
        return run_all(queue, jobs, board)
    except EnvCrashed as crash:
        if all(run.outcome.status == "crashed" for run in crash.runs):
            raise
        return crash.runs
