"""Carrying on a run, a comparison or a sweep that was stopped. Any code that it needs comes from the user."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class
from valuelab.atomic import remove_drafts
from valuelab.envs.resolve import can_reopen, reopen_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import (
    MANIFEST_FILE,
    REPORT_FILE,
    Manifest,
    env_folders,
    finish,
    finished_runs,
    manifest_file,
    save_environments,
    working_in,
)
from valuelab.experiments.gather import gather
from valuelab.experiments.plan import AgentLike, Envs, Key, Options, Plan, class_of
from valuelab.experiments.runner import carry_out
from valuelab.experiments.sweep.design import SweepDesign
from valuelab.experiments.sweep.folder import read_sweep, saved_winner
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.experiments.sweep.runner import SweepRunner, pool_for
from valuelab.export import tensorboard
from valuelab.training.loading import load, no_folder, reading
from valuelab.training.run import Run
from valuelab.training.saving import RUN_FILE


def resume(
    path: str | os.PathLike[str],
    env: Envs | None = None,
    agent: AgentLike | Sequence[AgentLike] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    network: Any = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint_seconds: float | None = None,
    plots: bool = True,
    progress: bool = False,
) -> Comparison | Sweep:
    """Finish what `train`, `compare` or `sweep` began in this folder, with the result that it would have had.

    A folder cannot choose code to import, so name your own `env`, `agent` or PyTorch `network` again. For
    several environments or networks give a list in their order, or a dictionary by their names in the table.
    """
    folder, classes = _whole_folder(Path(path)), list(map(class_of, _listed(agent)))
    if not manifest_file(folder):
        return _without_manifest(folder)
    manifest = Manifest(folder, classes)
    changes = {"jobs": jobs, "checkpoint_seconds": checkpoint_seconds}
    options = manifest.options.replace(**{name: new for name, new in changes.items() if new is not None})
    stopped = _Stopped(manifest, env, env_args or {}, options, scheduler, progress, may_draw=bool(plots))
    return stopped.finish_sweep(classes) if manifest.sweep else stopped.finish_comparison(network)


@dataclasses.dataclass
class _Stopped:
    """A folder's manifest, and what the user has said about finishing it."""

    manifest: Manifest
    env: Envs | None
    env_args: Mapping[str, Any]
    options: Options
    scheduler: str | None
    show_progress: bool
    may_draw: bool

    def finish_comparison(self, network: Any) -> Comparison:
        manifest, folder = self.manifest, self.manifest.folder
        ended = self._ended_runs() if manifest.is_finished else {}
        if len(ended) == manifest.runs:
            say(f"{folder} is finished already.")
            if self.env is not None:
                tasks = self._tasks(_crashed_in(ended), self.env_args)
                ended = Plan(tasks, manifest.agents, self.options).attached(ended)
            return Comparison.of_runs(ended, manifest.records, folder)
        with working_in(folder):
            agents, ended = _agents(manifest, network), ended if manifest.is_finished else self._ended_runs()
            plan = Plan(self._tasks(_crashed_in(ended), self.env_args), agents, self.options)
            if self.options.tensorboard:
                tensorboard.check(folder)
            remarks = plan.dry_run()
            if _crashed_in(ended):  # From now on, the environments must stay as they were mended.
                save_environments(folder, plan.tasks)
            if sum(run.outcome.status == "crashed" for run in ended.values()) == manifest.runs:
                ended = {}  # Where every run crashed, they get another try.
            left = [name for name, label, seed in plan.keys if (name, label, seed) not in ended]
            status = f"{len(left):,} of {manifest.runs:,} runs to finish"
            self._begin(remarks, status, {name: plan.tasks[name] for name in left})
            done = plan.attached(ended)
            return carry_out(plan, folder, done, self.scheduler, self.show_progress, self.may_draw)

    def finish_sweep(self, own_classes: list[type[Agent]]) -> Sweep:
        folder = self.manifest.folder
        with working_in(folder):
            file, table = read_sweep(self.manifest)
            finished = None
            if self.env is None and not own_classes:
                with contextlib.suppress(ValuelabError):
                    finished = Sweep(folder, file, table, saved_winner(folder, file, table))
            if finished:
                say(f"{folder} is finished already.")
                table.begin()  # This writes results.csv again.
                if self.may_draw and self.options.plots and not (folder / REPORT_FILE).exists():
                    finished.illustrate()
                return finished
            classes = file.classes(lambda name: _class_again(name, own_classes))
            crashed_in = self.manifest.records if table.failed else ()
            tasks = self._tasks(crashed_in, {**file.sections["env_args"], **self.env_args})
            (task,) = tasks.values()
            design = SweepDesign(file, task, classes, keeps_repeats=not table.shape.lacking)
            shape, remarks = design.dry_run()
            if not shape.has_runs_of(table.shape):
                raise ValuelabError(f"The sweep in {folder} was begun with another agent. Use that one.")
            self._begin(remarks, table.status(), tasks)
            with pool_for(design, self.options.jobs, self.scheduler) as pool:
                runner = SweepRunner(design, folder, table, pool, self.options)
                finished = runner.complete(self.show_progress)
            finish(folder, self.options, finished.illustrate, self.may_draw)
            return finished

    def _ended_runs(self) -> dict[Key, Run]:
        manifest = self.manifest
        classes = {label: manifest.own.get(label) for label in manifest.agents}
        return finished_runs(manifest.folder, manifest.records, classes, manifest.options.each_seed)

    def _tasks(self, crashed_in: Collection[str], env_args: Mapping[str, Any]) -> dict[str, Task]:
        """Each environment from its folder or, where that would import code, as the user named it again."""
        folder, records, tasks = self.manifest.folder, self.manifest.records, dict[str, Task]()
        with reading(folder, MANIFEST_FILE):
            unopened = [name for name, record in records.items() if not can_reopen(record)]
        given = _paired(unopened, self.env)
        for name, home in env_folders(folder, records).items():
            if name in unopened and name not in given:
                raise _name_again(f"the environment {name}", "env")
            own = given[name] if name in unopened else None
            with reading(folder) if own is None else contextlib.nullcontext():
                task = tasks[name] = reopen_task(records[name], home, own, env_args, name in crashed_in)
            if not task.spaces.matches(spaces := self.manifest.spaces[name]):
                raise ValuelabError(
                    f"{task.name} is not the environment that {folder} was begun on: its observations "
                    "or actions differ. Use that one, or train anew."
                )
            if spaces.estimated_bounds:  # Checkpoints fit these, and another release may estimate others.
                task.spaces = spaces
        return tasks

    def _begin(self, remarks: Sequence[str], status: str, unfinished: Mapping[str, Task]) -> None:
        remove_drafts(self.manifest.folder)
        say(*remarks if self.show_progress else (), f"Resuming {self.manifest.folder}: {status}.")
        for name, task in unfinished.items():
            if not task.can_checkpoint:
                say(
                    f"{name} is a Python environment, whose state cannot be saved. Its runs continue from "
                    "the start of an episode, so they may differ from runs that were never stopped."
                )


def _whole_folder(folder: Path) -> Path:
    """One run of a comparison or of a sweep's winner stands for the whole."""
    if not folder.is_dir():
        raise no_folder(folder)
    if manifest_file(folder) or "-seed" not in folder.name:
        return folder
    return next((above for above in folder.parents[:2] if manifest_file(above)), folder)


def _without_manifest(folder: Path) -> Comparison:
    """What `run.save` wrote has nothing to carry on from."""
    if within := max(folder.glob(f"*/{MANIFEST_FILE}"), key=lambda file: file.stat().st_mtime, default=None):
        raise ValuelabError(f"Name one of the folders in {folder}, such as the latest: {within.parent}.")
    if not (folder / RUN_FILE).is_file() or load(folder).outcome.status == "interrupted":
        raise ValuelabError(
            f"There is nothing to resume in {folder}: it has no {MANIFEST_FILE}, which train, compare and "
            "sweep write as they begin. Name a folder that they made, or train anew."
        )
    say(f"{folder} is finished already.")
    return gather(folder)


def _crashed_in(runs: Mapping[Key, Run]) -> set[str]:
    return {name for (name, _, _), run in runs.items() if run.outcome.status == "crashed"}


def _agents(manifest: Manifest, network: Any) -> dict[str, Agent]:
    """The agents with their code. A saved network is only a name, but a class may have one of its own."""
    agents = dict(manifest.agents)
    for label, cls in manifest.own.items():
        if cls is None:
            raise _name_again(f"the agent {agents[label].name}", "agent")
    wanted = [label for label, agent in agents.items() if getattr(agent, "network", None) is not None]
    is_several = isinstance(network, Mapping | list | tuple)
    given = _paired(wanted, network) if is_several else dict.fromkeys(wanted, network)
    for label in wanted:
        usual = agents[label].declared()["network"].default
        if (chosen := usual if given.get(label) is None else given[label]) is None:
            raise _name_again(f"the PyTorch network of {label}", "network")
        agents[label] = agents[label].replace(network=chosen)
    return agents


def _class_again(name: str, own_classes: list[type[Agent]]) -> type[Agent]:
    """The agent that a sweep file names: one of ours, or else the next of the user's own."""
    if ".py" not in name:
        return agent_class(name)
    if not own_classes:
        raise _name_again(f"the agent {name}", "agent")
    return own_classes.pop(0)


def _name_again(what: str, keyword: str) -> ValuelabError:
    flag = "" if keyword == "network" else f"--{keyword} file.py:Name, or "
    return ValuelabError(
        f"Resuming needs {what}, and a folder cannot choose code to import. "
        f"Name it again: {flag}vl.resume(path, {keyword}=…)."
    )


def _paired(names: Collection[str], given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, _listed(given), strict=False))


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
