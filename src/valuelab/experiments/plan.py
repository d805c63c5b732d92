"""What a comparison is to train: its environments, its labelled agents and its seeds."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import named_by_user
from valuelab.envs.resolve import EnvLike, open_task
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, unknown
from valuelab.experiments.running.job import Job
from valuelab.settings import Settings, setting
from valuelab.training.run import Run

AgentLike = str | Agent | type[Agent]
Agents = AgentLike | Sequence[AgentLike] | Mapping[str, AgentLike]
Envs = EnvLike | Sequence[EnvLike] | Mapping[str, EnvLike]
Key = tuple[str, str, int]  # A run's environment, its agent's label and its seed.


class Seeds(Settings):
    seed: int = setting(0, "The first seed.", low=0, high=2**62)
    seeds: int = setting(1, "How many seeds, counting up from the first.", low=1, high=100_000)
    jobs: int | None = setting(None, "How many runs to train at once; by default, one a core.", low=1)

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


class Options(Seeds):
    """How the runs are carried out. A folder's manifest keeps these, so that resuming ends the same way."""

    checkpoint_seconds: float | None = setting(None, "Seconds from one checkpoint to the next.", low=0)
    plots: bool = True
    report: bool = True
    tensorboard: bool = False


class Plan:
    def __init__(self, tasks: dict[str, Task], agents: dict[str, Agent], options: Options) -> None:
        """The tasks are by name, and the agents by label."""
        self.tasks, self.agents, self.options = tasks, agents, options
        self.keys: list[Key] = list(itertools.product(tasks, agents, options.each_seed))
        self.first_jobs = {
            (name, label): Job(task.observed(agent.observe, agent.tabular), agent, options.seed)
            for name, task in tasks.items()
            for label, agent in agents.items()
        }

    def dry_run(self) -> list[str]:
        """Compile, and meet any error, before anything is written. Gives the remarks for the user."""
        remarks = []
        for (name, _), job in self.first_jobs.items():
            job.dry_run()
            remarks += [f"{name}: {remark}" if len(self.tasks) > 1 else remark for remark in job.remarks()]
        return list(dict.fromkeys(remarks))

    def numbers(self, keys: Container[Key]) -> list[int]:
        return [number for number, key in enumerate(self.keys) if key in keys]

    def job(self, key: Key, folder: Path | None) -> Job:
        """One that is given no folder is not saved."""
        first, place = self.first_jobs[key[:2]], folder and folder.absolute()
        return Job(first.task, first.agent, key[2], place, self.options.checkpoint_seconds)

    def attached(self, runs: Mapping[Key, Run]) -> dict[Key, Run]:
        """Loaded runs, with the environments and networks that are now at hand."""
        attached = {}
        for key, run in runs.items():
            job = self.first_jobs[key[:2]]
            network = getattr(job.agent, "network", None)
            agent = run.agent if network is None else run.agent.replace(network=network)
            attached[key] = dataclasses.replace(run, agent=agent, source=job.task)
        return attached


def named_tasks(envs: Envs, env_args: Mapping[str, Any] | None) -> dict[str, Task]:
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


def labelled_agents(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike], preset: str | None, changes: Mapping[str, Any]
) -> dict[str, Agent]:
    """Each change applies to every agent that has such a setting; one that none has is an error."""
    given = list(agents.values() if isinstance(agents, Mapping) else agents)
    if not given:
        raise ValuelabError("Name at least one agent, such as q-learning or dqn.")
    chosen = [_agent(agent, preset) for agent in given]
    known = {name for agent in chosen for name in agent.declared()}
    for name in changes.keys() - known:
        names = " and ".join(dict.fromkeys(agent.name for agent in chosen))
        raise ValuelabError(unknown("setting", name, sorted(known), where=f"for {names}"))
    chosen = [
        agent.replace(**{name: value for name, value in changes.items() if name in agent.declared()})
        for agent in chosen
    ]
    labels = list(map(str, agents)) if isinstance(agents, Mapping) else [agent.name for agent in chosen]
    return dict(zip(numbered(labels), chosen, strict=True))


def numbered(names: Sequence[str], joint: str = " ") -> list[str]:
    """The names, numbered where several are alike. Some file systems ignore case, so this does too."""
    totals, seen, labels = Counter(name.casefold() for name in names), Counter[str](), []
    for name in names:
        key = name.casefold()
        seen[key] += 1
        while f"{key}{joint}{seen[key]}" in totals:
            seen[key] += 1
        labels.append(name if totals[key] == 1 else f"{name}{joint}{seen[key]}")
    return labels


def class_of(agent: AgentLike) -> type[Agent]:
    """This may run a file, so never pass it a name that was read from a folder."""
    if isinstance(agent, str):
        return named_by_user(agent)
    cls = agent if isinstance(agent, type) else type(agent)
    if not issubclass(cls, Agent):
        raise ValuelabError(f'An agent is a name such as "dqn", or settings such as vl.DQN(), not {agent!r}.')
    return cls


def _agent(agent: AgentLike, preset: str | None) -> Agent:
    if isinstance(agent, Agent):
        if preset:
            raise ValuelabError(
                f"This agent already has its settings. Use {type(agent).__name__}.{preset}() instead."
            )
        return agent
    cls = class_of(agent)
    return cls.preset(preset) if preset else cls()
