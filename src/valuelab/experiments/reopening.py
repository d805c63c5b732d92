"""What a stopped folder holds, with its code. A folder cannot choose code to import, so the user names it."""

import contextlib
import dataclasses
import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import agent_class
from valuelab.envs.resolve import can_reopen, reopen_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.folder import MANIFEST_FILE, Manifest, env_folders, finished_runs
from valuelab.experiments.plan import Envs, Key, Options
from valuelab.training.loading import reading
from valuelab.training.run import Run


@dataclasses.dataclass
class Reopening:
    """A folder's manifest, and what the user has said about finishing it."""

    manifest: Manifest
    options: Options
    env: Envs | None
    env_args: Mapping[str, Any]
    own_classes: list[type[Agent]]
    network: Any
    may_draw: bool

    @property
    def folder(self) -> Path:
        return self.manifest.folder

    @functools.cached_property
    def ended_runs(self) -> dict[Key, Run]:
        manifest = self.manifest
        classes = {label: manifest.own.get(label) for label in manifest.agents}
        return finished_runs(self.folder, manifest.records, classes, manifest.options.each_seed)

    def tasks(
        self, crashed_in: Collection[str], env_args: Mapping[str, Any] | None = None
    ) -> dict[str, Task]:
        """Each environment from its folder or, where that would import code, as the user named it again."""
        folder, records, tasks = self.folder, self.manifest.records, dict[str, Task]()
        env_args = {**(env_args or {}), **self.env_args}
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

    def agents(self) -> dict[str, Agent]:
        """The agents with their code. A saved network is only a name, but a class may have one of its own."""
        agents, network = dict(self.manifest.agents), self.network
        for label, cls in self.manifest.own.items():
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

    def next_class(self, name: str) -> type[Agent]:
        """The agent that a sweep file names: one of ours, or else the next of the user's own."""
        if ".py" not in name:
            return agent_class(name)
        if not self.own_classes:
            raise _name_again(f"the agent {name}", "agent")
        return self.own_classes.pop(0)


def _name_again(what: str, keyword: str) -> ValuelabError:
    flag = "" if keyword == "network" else f"--{keyword} file.py:Name, or "
    return ValuelabError(
        f"Resuming needs {what}, and a folder cannot choose code to import. "
        f"Name it again: {flag}vl.resume(path, {keyword}=…)."
    )


def _paired(names: Collection[str], given: Any) -> dict[str, Any]:
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, as_list(given), strict=False))


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
