"""Carrying on a run or a comparison that was stopped. Any code that it needs comes from the user."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.atomic import exclusive, remove_drafts
from valuelab.envs.resolve import can_reopen, reopen_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, say
from valuelab.experiments.compare import complete
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import (
    MANIFEST_FILE,
    Manifest,
    env_folders,
    finished_run,
    name_again,
    run_folders,
    save_environments,
)
from valuelab.experiments.gather import gather
from valuelab.experiments.plan import AgentLike, Envs, Key, Options, Plan, class_of
from valuelab.experiments.sweep import resume_sweep
from valuelab.experiments.sweep.folder import PLAN_FILE, is_sweep
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.export import tensorboard as boards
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
    if is_sweep(folder):
        options = Options(jobs=jobs, checkpoint_seconds=checkpoint_seconds, plots=bool(plots))
        own_env = next(iter(_listed(env)), None)
        return resume_sweep(folder, own_env, env_args or {}, classes, options, scheduler, progress)
    if not (folder / MANIFEST_FILE).is_file():
        return _without_manifest(folder)
    manifest = Manifest(folder, classes)
    changes = {"jobs": jobs, "checkpoint_seconds": checkpoint_seconds}
    options = manifest.options.replace(
        **{name: given for name, given in changes.items() if given is not None}
    )
    if manifest.is_finished and len(done := _done(manifest, ended := _ended(manifest))) == manifest.runs:
        say(f"{folder} is finished already.")
        if env is not None:
            done = _reattached(done, Plan(_tasks(manifest, env, env_args, ended), manifest.agents, options))
        return Comparison.of_runs(done, manifest.records, folder)
    with exclusive(folder):
        agents, ended = _agents(manifest, network), ended if manifest.is_finished else _ended(manifest)
        plan = Plan(_tasks(manifest, env, env_args, ended), agents, options)
        if options.tensorboard:
            boards.check(folder)
        remarks = plan.rehearse()
        if progress:
            say(*remarks)
        remove_drafts(folder)
        if _crashed_in(ended):  # From now on, the environments must stay as they were mended.
            save_environments(folder, plan)
        done = _reattached(_done(manifest, ended), plan)
        _say_what_is_left(manifest, plan, done)
        return complete(plan, folder, done, scheduler, progress, may_draw=plots)


def _whole_folder(folder: Path) -> Path:
    """One run of a comparison stands for the whole."""
    if not folder.is_dir():
        raise no_folder(folder)
    if (folder / MANIFEST_FILE).is_file() or "-seed" not in folder.name:
        return folder
    return next((above for above in folder.parents[:2] if (above / MANIFEST_FILE).is_file()), folder)


def _without_manifest(folder: Path) -> Comparison:
    """What `run.save` wrote has nothing to carry on from."""
    if within := max(folder.glob(f"*/{MANIFEST_FILE}"), key=lambda file: file.stat().st_mtime, default=None):
        raise ValuelabError(f"Name one of the folders in {folder}, such as the latest: {within.parent}.")
    if not (folder / RUN_FILE).is_file() or load(folder).outcome.status == "interrupted":
        raise ValuelabError(
            f"There is nothing to resume in {folder}: it has no {MANIFEST_FILE} or {PLAN_FILE}, which train, "
            "compare and sweep write as they begin. Name a folder that they made, or train anew."
        )
    say(f"{folder} is finished already.")
    return gather(folder)


def _ended(manifest: Manifest) -> dict[Key, Run]:
    folders = run_folders(manifest.folder, manifest.records, manifest.agents, manifest.options.each_seed)
    return {
        (name, label, seed): run
        for (name, label, seed), folder in folders.items()
        if (run := finished_run(folder, seed, manifest.own.get(label)))
    }


def _done(manifest: Manifest, ended: dict[Key, Run]) -> dict[Key, Run]:
    """The runs that need no more training. Where all of them crashed, they get another try."""
    crashes = sum(run.outcome.status == "crashed" for run in ended.values())
    return {} if crashes == manifest.runs else ended


def _crashed_in(runs: Mapping[Key, Run]) -> set[str]:
    return {name for (name, _, _), run in runs.items() if run.outcome.status == "crashed"}


def _agents(manifest: Manifest, network: Any) -> dict[str, Agent]:
    """The agents with their code. A saved network is only a name, but a class may have one of its own."""
    agents = dict(manifest.agents)
    for label, cls in manifest.own.items():
        if cls is None:
            raise name_again(f"the agent {agents[label].name}", "agent")
    wanted = [label for label, agent in agents.items() if getattr(agent, "network", None) is not None]
    is_several = isinstance(network, Mapping | list | tuple)
    given = _paired(wanted, network) if is_several else dict.fromkeys(wanted, network)
    for label in wanted:
        usual = agents[label].declared()["network"].default
        if (chosen := usual if given.get(label) is None else given[label]) is None:
            raise name_again(f"the PyTorch network of {label}", "network")
        agents[label] = agents[label].replace(network=chosen)
    return agents


def _tasks(
    manifest: Manifest, env: Envs | None, env_args: Mapping[str, Any] | None, ended: Mapping[Key, Run]
) -> dict[str, Task]:
    """Each environment from its folder or, where that would import code, as the user named it again."""
    folder, records, tasks = manifest.folder, manifest.records, dict[str, Task]()
    with reading(folder, MANIFEST_FILE):
        unopened = [name for name, record in records.items() if not can_reopen(record)]
    given = _paired(unopened, env)
    for name, home in env_folders(folder, records).items():
        if name in unopened and name not in given:
            raise name_again(f"the environment {name}", "env")
        own = given[name] if name in unopened else None
        with reading(folder) if own is None else contextlib.nullcontext():
            task = tasks[name] = reopen_task(records[name], home, own, env_args, name in _crashed_in(ended))
        if not task.spaces.matches(manifest.spaces[name]):
            raise ValuelabError(
                f"{task.name} is not the environment that {folder} was begun on: its observations "
                "or actions differ. Use that one, or train anew."
            )
    return tasks


def _reattached(runs: Mapping[Key, Run], plan: Plan) -> dict[Key, Run]:
    """Loaded runs, with the environments and networks that are now at hand."""
    reattached = {}
    for key, run in runs.items():
        job = plan.first_jobs[key[:2]]
        network = getattr(job.agent, "network", None)
        agent = run.agent if network is None else run.agent.replace(network=network)
        reattached[key] = dataclasses.replace(run, agent=agent, source=job.task)
    return reattached


def _say_what_is_left(manifest: Manifest, plan: Plan, done: Collection[Key]) -> None:
    say(f"Resuming {manifest.folder}: {manifest.runs - len(done):,} of {manifest.runs:,} runs to finish.")
    for name, task in plan.tasks.items():
        if task.spaces.in_python and sum(key[0] == name for key in done) < manifest.runs // len(plan.tasks):
            say(
                f"{name} is a Python environment, whose state cannot be saved. Its runs continue from "
                "the start of an episode, so they may differ from runs that were never stopped."
            )


def _paired(names: Collection[str], given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, _listed(given), strict=False))


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
