"""The main job: train agents over seeds, grade them, and keep the runs and their pictures."""

import contextlib
import errno
import itertools
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from valuelab.agents.base import Agent
from valuelab.atomic import claim, claim_within, exclusive, slug
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison, Contest
from valuelab.experiments.folder import RUNS_FOLDER, Key, homes, mark_finished, run_folders, save_manifest
from valuelab.experiments.gather import save_index
from valuelab.experiments.plan import AgentLike, Lineup, Seeds, line_up, numbered
from valuelab.experiments.running.board import Board
from valuelab.experiments.running.executors import run_all
from valuelab.experiments.running.job import Job, prepare
from valuelab.experiments.running.progress import progress_bars, stderr
from valuelab.export import tensorboard as boards
from valuelab.settings import setting
from valuelab.training.checkpoint import discard
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

DEFAULT_AGENTS = ("q-learning", "dqn")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Envs = EnvLike | Sequence[EnvLike] | Mapping[str, EnvLike]


class Terms(Seeds):
    """How an experiment is carried out. Its folder keeps these, so that resuming ends in the same way."""

    checkpoint_seconds: float | None = setting(None, "Seconds from one checkpoint to the next.", low=0)
    plots: bool = True
    report: bool = True
    tensorboard: bool = False

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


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
    terms = Terms(seed=seed, seeds=seeds, jobs=jobs, checkpoint_seconds=checkpoint_seconds, **outputs)
    if tensorboard:
        boards.check(out)
    lineup, tasks = line_up(agents, preset, settings), _open_all(env, env_args)
    experiment = Experiment(tasks, lineup, terms, progress, scheduler)
    if out is None:
        return experiment.train(None, {})
    folder = _claim(Path(out), list(tasks), list(lineup))
    with exclusive(folder):
        save_manifest(folder, tasks, lineup, terms.as_dict())
        return experiment.carry_out(folder, {})


class Experiment:
    """Agents, environments and seeds, checked and compiled, and ready to train."""

    def __init__(
        self,
        tasks: Mapping[str, Task],
        lineup: Mapping[str, Agent],
        terms: Terms,
        progress: bool,
        scheduler: str | None,
    ) -> None:
        self._scheduler = scheduler
        self._tasks, self._terms, self._console = tasks, terms, stderr(quiet=not progress)
        self._labels = list(lineup)
        self._firsts = {
            (name, label): Job(task.observed(agent.observe, agent.tabular), agent, terms.seed)
            for name, task in tasks.items()
            for label, agent in lineup.items()
        }
        for job in self._firsts.values():
            prepare(job)
        for remark in _remarks(self._firsts, is_named=len(tasks) > 1):
            self._console.print(remark, soft_wrap=True)

    def carry_out(self, folder: Path, done: Mapping[Key, Run], may_draw: bool = True) -> Comparison:
        """Train the runs that are not done, and leave in the folder all that the terms ask for."""
        terms = self._terms
        with minding_space(folder):
            comparison = self.train(folder, done)
            for run in comparison.runs:
                discard(cast(Path, run.path))
            if terms.plots and may_draw:
                from valuelab.views.report import illustrate

                illustrate(comparison, homes(folder, self._tasks), folder if terms.report else None)
            if may_draw or not terms.plots:
                mark_finished(folder)
        return comparison

    def train(self, folder: Path | None, done: Mapping[Key, Run]) -> Comparison:
        terms = self._terms
        keys = [(name, label, seed) for name, label in self._firsts for seed in terms.each_seed]
        places = run_folders(folder, self._tasks, self._labels, terms.each_seed) if folder else {}
        queue = {
            key: self._firsts[key[:2]]._replace(
                seed=key[2], folder=places.get(key), checkpoint_seconds=terms.checkpoint_seconds
            )
            for key in keys
            if key not in done
        }
        board = Board(np.empty(Board.shape(len(queue))))
        with progress_bars(self._console, board, self._bars(list(queue))):
            trained = self._run_despite_crashes(list(queue.values()), board, done)
        runs = {**done, **dict(zip(queue, trained, strict=True))}

        records = {name: task.record()[0] for name, task in self._tasks.items()}
        comparison = Comparison(
            contests_of(records, {key: run for key in keys if (run := runs[key])}), folder
        )
        if folder and len(keys) > 1:
            save_index(comparison, folder)
        if terms.tensorboard:
            for run in comparison.runs:
                boards.log(run)
        if board.stopped:
            raise Interrupted(comparison)
        return comparison

    def _bars(self, queue: Sequence[Key]) -> dict[str, slice]:
        bars, start = {}, 0
        for (name, label), keys in itertools.groupby(queue, lambda key: key[:2]):
            title = f"{label} on {name}" if len(self._tasks) > 1 else label
            bars[title] = slice(start, start := start + len(list(keys)))
        return bars

    def _run_despite_crashes(
        self, queue: Sequence[Job], board: Board, done: Mapping[Key, Run]
    ) -> Sequence[Run | None]:
        """A crashed run is one more result, unless there is no other to compare it with."""
        try:
            return run_all(queue, self._terms.jobs, board, self._scheduler) if queue else []
        except EnvCrashed as crash:
            if all(run.outcome.status == "crashed" for run in [*done.values(), *crash.runs]):
                crash.runs = [*done.values(), *crash.runs]
                raise
            return crash.runs


@contextlib.contextmanager
def minding_space(folder: Path) -> Iterator[None]:
    """Explain a full disk, and how to carry on."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise ValuelabError(
            f"There is no space to write in {folder} ({error.strerror}). What was saved is safe. "
            f"Free some space, and then run: valuelab resume {shlex.quote(str(folder))}"
        ) from None


def contests_of(records: Mapping[str, dict[str, Any]], runs: Mapping[Key, Run]) -> list[Contest]:
    contests: dict[str, Contest] = {}
    for (name, label, _), run in runs.items():
        contests.setdefault(name, Contest(name, records[name], {})).groups.setdefault(label, []).append(run)
    return list(contests.values())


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
