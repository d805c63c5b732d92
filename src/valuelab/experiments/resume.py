"""Carrying on a run or a comparison that was stopped. Any code that it needs comes from the user."""

import contextlib
import dataclasses
import inspect
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import named_by_user
from valuelab.atomic import exclusive, remove_drafts
from valuelab.envs.names import saved_arguments
from valuelab.envs.resolve import reopen_task
from valuelab.envs.spaces import Spaces
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.compare import Envs, Experiment, Terms, contests_of
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import MANIFEST_FILE, Key, homes, read_manifest, run_folders
from valuelab.experiments.gather import gather
from valuelab.experiments.plan import AgentLike
from valuelab.experiments.running.progress import say
from valuelab.experiments.sweep import resume_sweep
from valuelab.experiments.sweep.folder import DESIGN_FILE
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.export import tensorboard as boards
from valuelab.training.loading import check_format, load, read_agent, reading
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
    folder = _begun_in(Path(path))
    if (folder / DESIGN_FILE).is_file():
        return resume_sweep(
            folder,
            _listed(env),
            list(map(_class_of, _listed(agent))),
            env_args=env_args,
            jobs=jobs,
            scheduler=scheduler,
            checkpoint_seconds=checkpoint_seconds,
            plots=plots,
            progress=progress,
        )
    if not (folder / MANIFEST_FILE).is_file():
        return _saved_by_hand(folder)
    saved = _Saved(folder, agent)
    changes = {"jobs": jobs, "checkpoint_seconds": checkpoint_seconds}
    terms = saved.terms.replace(**{name: value for name, value in changes.items() if value is not None})
    if saved.is_finished and len(done := saved.done()) == len(saved.places):
        say(f"{folder} is finished already.")
        if env is not None:
            done = _reunited(done, saved.tasks(env, env_args), saved.lineup)
        return Comparison(contests_of(saved.records, done), folder)
    with exclusive(folder):
        lineup = _with_networks(saved.named_lineup(), network)
        tasks = saved.tasks(env, env_args)
        if terms.tensorboard:
            boards.check(folder)
        experiment = Experiment(tasks, lineup, terms, progress, scheduler)
        remove_drafts(folder)
        done = _reunited(saved.done(), tasks, lineup)
        say(f"Resuming {folder}: {len(saved.places) - len(done):,} of {len(saved.places):,} runs to finish.")
        for name, task in tasks.items():
            if task.spaces.in_python and any(key[0] == name for key in saved.places.keys() - done):
                say(
                    f"{name} is a Python environment, whose state cannot be saved. Its runs continue from "
                    "the start of an episode, so they may differ from runs that were never stopped."
                )
        return experiment.carry_out(folder, done, may_draw=plots)


class _Saved:
    """An experiment as its folder describes it."""

    def __init__(self, folder: Path, own_agents: Any) -> None:
        classes = {cls.name: cls for cls in map(_class_of, _listed(own_agents))}
        with reading(folder):
            manifest = read_manifest(folder)
            check_format(manifest)
            self.folder, self.is_finished = folder, manifest["finished"]
            self.terms = Terms(**{name: manifest[name] for name in Terms.declared()})
            environments, agents = manifest["environments"], manifest["agents"]
            self.records = {name: dict(one["environment"]) for name, one in environments.items()}
            self.spaces = {name: Spaces.from_dict(one["spaces"]) for name, one in environments.items()}
            self.classes = {
                label: classes.get(one["name"]) if one["own"] else None for label, one in agents.items()
            }
            self.missing = [
                one["name"] for one in agents.values() if one["own"] and one["name"] not in classes
            ]
            self.lineup = {label: read_agent(one, self.classes[label]) for label, one in agents.items()}
            self.places = run_folders(folder, self.records, self.lineup, self.terms.each_seed)
            if not self.places:
                raise LookupError(f"{MANIFEST_FILE} names no run")

    def named_lineup(self) -> dict[str, Agent]:
        if self.missing:
            raise _name_again(f"the agent {self.missing[0]}", "--agent file.py:Name", "agent")
        return self.lineup

    def tasks(self, env: Any, env_args: Mapping[str, Any] | None) -> dict[str, Task]:
        places, tasks = homes(self.folder, self.records), dict[str, Task]()
        for name, record in self.records.items():
            is_ours = record.get("kind") == "maze"  # Any other that cannot be opened is the user's to name.
            with (
                contextlib.nullcontext() if is_ours else contextlib.suppress(ValuelabError),
                reading(self.folder),
            ):
                tasks[name] = reopen_task(record, places[name])
        unopened = [name for name in self.records if name not in tasks]
        given = _paired(unopened, env)
        for name in unopened:
            if name not in given:
                raise _name_again(f"the environment {name}", "--env file.py:Name", "env")
            with reading(self.folder):
                remembered = saved_arguments(self.records[name]) if inspect.isclass(given[name]) else {}
            tasks[name] = reopen_task(
                self.records[name], places[name], given[name], remembered | {**(env_args or {})}
            )
        for name, task in tasks.items():
            if not task.spaces.matches(self.spaces[name]):
                raise ValuelabError(
                    f"{task.name} is not the environment that {self.folder} was begun on: its observations "
                    "or actions differ. Use that one, or train anew."
                )
        return {name: tasks[name] for name in self.records}

    def done(self) -> dict[Key, Run]:
        """The runs that need no more training. Where all of them crashed, they get another try."""
        runs = {}
        for key, place in self.places.items():
            try:
                run = load(place, agent=self.classes[key[1]]) if (place / RUN_FILE).is_file() else None
            except ValuelabError:
                say(f"The run in {place} is damaged, so it is trained again.")
                continue
            if run and run.outcome.status != "interrupted":
                runs[key] = run
        crashes = sum(run.outcome.status == "crashed" for run in runs.values())
        return {} if crashes == len(self.places) else runs


def _begun_in(folder: Path) -> Path:
    """One run of a comparison stands for the whole."""
    if not folder.is_dir():
        raise ValuelabError(f"There is no folder {folder}. Name one that train or compare made.")
    if (folder / MANIFEST_FILE).is_file() or "-seed" not in folder.name:
        return folder
    return next((above for above in folder.parents[:2] if (above / MANIFEST_FILE).is_file()), folder)


def _saved_by_hand(folder: Path) -> Comparison:
    """What `run.save` wrote has nothing to carry on from."""
    if within := max(folder.glob(f"*/{MANIFEST_FILE}"), key=lambda file: file.stat().st_mtime, default=None):
        raise ValuelabError(f"Name one of the folders in {folder}, such as the latest: {within.parent}.")
    if not (folder / RUN_FILE).is_file() or load(folder).outcome.status == "interrupted":
        raise ValuelabError(
            f"There is nothing to resume in {folder}: it has no {MANIFEST_FILE}, which train and compare "
            "write as they begin. Name a folder that they made, or train anew."
        )
    say(f"{folder} is finished already.")
    return gather(folder)


def _with_networks(lineup: dict[str, Agent], network: Any) -> dict[str, Agent]:
    """A saved network is only a name. An agent's class may have one of its own."""
    wanted = [label for label, agent in lineup.items() if getattr(agent, "network", None) is not None]
    given = (
        _paired(wanted, network)
        if isinstance(network, Mapping | list | tuple)
        else dict.fromkeys(wanted, network)
    )
    lineup = dict(lineup)
    for label in wanted:
        usual = lineup[label].declared()["network"].default
        if (chosen := usual if given.get(label) is None else given[label]) is None:
            raise _name_again(f"the PyTorch network of {label}", None, "network")
        lineup[label] = lineup[label].replace(network=chosen)
    return lineup


def _reunited(runs: dict[Key, Run], tasks: Mapping[str, Task], lineup: Mapping[str, Agent]) -> dict[Key, Run]:
    """Loaded runs, with the environments and networks that are now at hand."""
    observed: dict[tuple[str, str], Task] = {}
    for (name, label, seed), run in runs.items():
        agent = lineup[label]
        if (name, label) not in observed:
            observed[name, label] = tasks[name].observed(agent.observe, agent.tabular)
        if (network := getattr(agent, "network", None)) is not None:
            run.agent = run.agent.replace(network=network)
        runs[name, label, seed] = dataclasses.replace(run, source=observed[name, label])
    return runs


def _paired(names: Collection[str], given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, _listed(given), strict=False))


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _class_of(agent: AgentLike) -> type[Agent]:
    cls = (
        named_by_user(agent) if isinstance(agent, str) else agent if isinstance(agent, type) else type(agent)
    )
    if not issubclass(cls, Agent):
        raise ValuelabError(f"agent takes the agent's class, or file.py:Name, not {agent!r}.")
    return cls


def _name_again(what: str, flag: str | None, keyword: str) -> ValuelabError:
    ways = f"{flag}, or " if flag else ""
    return ValuelabError(
        f"Resuming needs {what}, and a folder cannot choose code to import. "
        f"Name it again: {ways}vl.resume(path, {keyword}=…)."
    )
