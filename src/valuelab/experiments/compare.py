"""The main job: train agents over seeds, grade them, and keep the runs and their pictures."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from valuelab.agents.base import Agent
from valuelab.atomic import claim, claim_within, slug
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.board import Board
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.lineup import AgentLike, Lineup, line_up
from valuelab.experiments.progress import progress_bars, stderr
from valuelab.experiments.runner import Job, prepare, run_all
from valuelab.settings import Settings, setting
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")
RUNS_FOLDER = Path("runs")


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
    (run,) = compare(env, [agent], seeds=1, **options).runs
    if run.outcome.status == "diverged":
        raise Diverged(run.outcome.problem)
    return run


def compare(
    env: EnvLike = "forest",
    agents: Lineup = DEFAULT_AGENTS,
    *,
    seed: int = 0,
    seeds: int = 10,
    jobs: int | None = None,
    preset: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    plots: bool = True,
    progress: bool = False,
    **settings: Any,
) -> Comparison:
    """Train each agent on each seed. Any other keyword changes that setting in the agents that have it.

    Nothing is written unless `out` names a folder. If that is in use, the runs get a new folder within it.
    """
    plan = Seeds(seed=seed, seeds=seeds, jobs=jobs)
    lineup, console = line_up(agents, preset, settings), stderr(quiet=not progress)
    task = open_task(env, env_args)
    tasks = {label: task.observed(agent.observe, agent.tabular) for label, agent in lineup.items()}
    for label, agent in lineup.items():
        prepare(Job(tasks[label], agent, plan.seed))
    for remark in _remarks(tasks, lineup):
        console.print(remark, soft_wrap=True)

    folder = None if out is None else _claim(Path(out), task, lineup)
    seed_range, is_single = range(plan.seed, plan.seed + plan.seeds), len(lineup) * plan.seeds == 1
    queue = [
        Job(tasks[label], agent, n, folder if is_single or not folder else folder / f"{slug(label)}-seed{n}")
        for label, agent in lineup.items()
        for n in seed_range
    ]
    places = {label: slice(n * plan.seeds, (n + 1) * plan.seeds) for n, label in enumerate(lineup)}
    board = Board(np.empty(Board.shape(len(queue))))
    with progress_bars(console, board, places):
        runs = run_all(queue, plan.jobs, board)

    groups = {label: [run for run in runs[place] if run] for label, place in places.items()}
    comparison = Comparison({label: group for label, group in groups.items() if group}, folder)
    if board.stopped:
        raise Interrupted(comparison)
    if folder and plots:
        _save_pictures(comparison, folder)
    return comparison


def _remarks(tasks: Mapping[str, Task], lineup: Mapping[str, Agent]) -> list[str]:
    """What the user should know before training, each thing once."""
    remarks: list[str] = []
    for label, agent in lineup.items():
        task = tasks[label]
        remarks += [f"{found.code}: {found.message}" for found in task.findings(agent.gamma, thorough=False)]
        remarks += task.notes
    return list(dict.fromkeys(remarks))


def _claim(out: Path, task: Task, lineup: Mapping[str, Agent]) -> Path:
    if out != RUNS_FOLDER and claim(out):
        return out
    return claim_within(out, slug(f"{task.name}-{next(iter(lineup)) if len(lineup) == 1 else 'compare'}"))


def _save_pictures(comparison: Comparison, folder: Path) -> None:
    """Drawing takes longer than training, so of many seeds only each agent's typical one is drawn."""
    from valuelab.views.runs import save_curves, save_maps

    save_curves(comparison.groups, folder)
    for run in comparison.typical().values():
        save_maps(run, run.path or folder)
