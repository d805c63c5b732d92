"""The command that trains some runs again, worked out from the runs themselves."""

import itertools
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from valuelab.agents.base import Agent
from valuelab.agents.catalogue import AGENTS
from valuelab.envs.indexer import Indexer
from valuelab.envs.names import ACTION_BINS, has_all_arguments
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison, EnvRuns
from valuelab.experiments.plan import labelled_agents
from valuelab.training.run import Run

EDITED = "It was edited or extended in the studio as it trained, so no command reproduces it."


class Reproduction(NamedTuple):
    commands: list[str]  # Quoted for a POSIX shell. Usually there is one.
    caveats: list[str]


class _Entry(NamedTuple):
    """One agent on one environment, over seeds that count up."""

    env: str
    env_args: tuple[str, ...]
    agent: Agent
    run: Run
    seeds: range


def reproduction(comparison: Comparison) -> Reproduction:
    """One command if one will do; otherwise one an environment, or else one an agent."""
    caveats, by_env = [], []
    for env_runs in comparison.environments:
        if not (env := _environment(env_runs)):
            caveats.append(f"{env_runs.name} was built in Python, so no command can name it.")
            continue
        groups = []
        for label, runs in env_runs.groups.items():
            if not _is_nameable(runs[0].agent):
                caveats.append(f"{label} has code of its own, so no command can name it.")
            elif any(map(was_edited, runs)):
                caveats.append(f"{label}: {EDITED}")
            else:
                groups.append(runs)
        by_env.append([entry for runs in groups for entry in _entries(*env, runs, env_runs.task)])
    by_env = list(filter(None, by_env))
    commands = _shared(by_env) or [
        command
        for entries in by_env
        for command in _shared([entries]) or [one for entry in entries for one in _shared([[entry]])]
    ]
    if any(run.outcome.status == "interrupted" for run in comparison.runs):
        caveats.append("Runs that were stopped early will be trained to the end.")
    return Reproduction(commands, list(dict.fromkeys(caveats)))


def was_edited(run: Run) -> bool:
    return EDITED in (run.grade.note or "")


def flags(changes: Mapping[str, Any]) -> list[str]:
    """Settings as the command line spells them."""
    words = []
    for name, value in changes.items():
        flag = name.replace("_", "-")
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words


def _is_nameable(agent: Agent) -> bool:
    return AGENTS.get(agent.name) is type(agent) and getattr(agent, "network", None) is None


def _environment(env_runs: EnvRuns) -> tuple[str, tuple[str, ...]] | None:
    """ENV and its arguments, or None for an object that had no name."""
    if words := env_runs.task and env_runs.task.command_line(env_runs.first.path):
        return words
    record = env_runs.record
    name = str(record["name"])
    is_named = record["kind"] == "gymnasium" or ":" in name or name.endswith(".py")
    if not (is_named and has_all_arguments(record)):
        return None
    return name, tuple(f"{key}={literal}" for key, literal in record["arguments"].items())


def _entries(env: str, env_args: tuple[str, ...], runs: Sequence[Run], task: Task | None) -> Iterator[_Entry]:
    run, agent = runs[0], runs[0].agent
    # An environment object can choose what is observed. In a command, the agent has to.
    if task and run.task.observe == "position":
        agent = agent.replace(observe="position")
    for _, stretch in itertools.groupby(enumerate(runs), lambda entry: entry[1].seed - entry[0]):
        seeds = [one.seed for _, one in stretch]
        yield _Entry(env, env_args, agent, run, range(seeds[0], seeds[-1] + 1))


def _shared(by_env: Sequence[Sequence[_Entry]]) -> list[str]:
    """The shortest single command for all of these, in a list that is empty if there is none."""
    entries = [entry for lineup in by_env for entry in lineup]
    lineups = {tuple(entry.agent.name for entry in lineup) for lineup in by_env}
    if len(lineups) != 1 or len({(entry.env_args, entry.seeds) for entry in entries}) != 1:
        return []
    (names,), first = lineups, entries[0]
    recipes = [
        flags({"preset": preset} if preset else {}) + flags(changes)
        for preset in (None, *first.agent.presets)
        if (changes := _changes(entries, names, preset)) is not None
    ]
    if not recipes:
        return []
    words = ["compare", *(lineup[0].env for lineup in by_env), "--agents", *names]
    if len(entries) == 1:
        words = ["train", *names, first.env]
    words += [word for pair in first.env_args for word in _env_flags(pair)]
    words += [*min(recipes, key=len), *flags({"seed": first.seeds.start, "seeds": len(first.seeds)})]
    return [shlex.join(["valuelab", *words])]


def _env_flags(pair: str) -> list[str]:
    key, _, text = pair.partition("=")
    return flags({key: text}) if key == ACTION_BINS else ["--env-arg", pair]


def _changes(entries: Sequence[_Entry], names: Sequence[str], preset: str | None) -> dict[str, Any] | None:
    """The flags that make every agent what it was, found one at a time since each can move a default."""
    changes: dict[str, Any] = {}
    while True:
        try:
            agents = itertools.cycle(labelled_agents(names, preset, changes).values())
        except ValuelabError:
            return None
        wrong = [pair for entry, agent in zip(entries, agents, strict=False) for pair in _wrong(entry, agent)]
        if not wrong:
            return changes
        # A setting that should be None may become so unasked, as steps does when episodes is given.
        name, value = min(wrong, key=lambda pair: pair[1] is None)
        if name in changes:
            return None
        changes[name] = value


def _wrong(entry: _Entry, agent: Agent) -> list[tuple[str, Any]]:
    spaces = entry.run.spaces
    given = agent.suited_to(spaces, Indexer.of(spaces, agent.bins).rows).as_dict()
    return [(name, value) for name, value in entry.agent.as_dict().items() if given[name] != value]
