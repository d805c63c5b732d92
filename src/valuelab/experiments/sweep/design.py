"""A sweep file checked against its agents and environment, and turned into jobs.

A combination is a choice of agent settings. Rules are not choices, since they change the problem: every
combination is run on every variation of the maze.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from valuelab.agents.base import Agent
from valuelab.envs.actions import MAX_ACTIONS
from valuelab.envs.names import ACTION_BINS
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, require, unknown
from valuelab.experiments.running.job import Job
from valuelab.experiments.sweep.axes import Axis, axis_of
from valuelab.experiments.sweep.file import MAX_RUNS, SweepFile
from valuelab.experiments.sweep.table import RESERVED, Shape, Values
from valuelab.maze.layout import Observe, Rules
from valuelab.settings import Declared

MAX_MAZES = 100
MAX_AXES = 12
_BINS = Declared(ACTION_BINS, int, False, None, low=2, high=MAX_ACTIONS)


def env_args_of(file: SweepFile) -> dict[str, Any]:
    """Continuous actions need bins to be opened at all, so any that vary begin at their first value."""
    for section in ("fixed", "grid", "search"):
        if (given := file.sections[section].get(ACTION_BINS)) is not None:
            with file.at(section, ACTION_BINS):
                levels = axis_of(_BINS, [given] if section == "fixed" else given, section == "search").levels
            return file.sections["env_args"] | {ACTION_BINS: levels[0]}
    return file.sections["env_args"]


class SweepDesign:
    def __init__(
        self, file: SweepFile, task: Task, classes: Mapping[str, type[Agent]], keeps_repeats: bool = False
    ) -> None:
        """`classes` holds each agent's, under the name that the file gives it.

        With `keeps_repeats`, an agent is also run over the settings that it lacks, as in format 1.
        """
        self.file, self.task = file, task
        self._settings = {name: one for cls in classes.values() for name, one in cls.declared().items()}
        self._settings[ACTION_BINS] = _BINS
        self._rules = task.rules.declared() if task.rules else {}
        self._sections = {"agent": file.agent_section}  # Where each name was given.
        self._fixed: Values = {}
        self._task_for = functools.lru_cache(maxsize=8)(self._new_task)
        with file.at(None, "preset"):
            self._agents = {
                name: cls.preset(file.preset) if file.preset else cls() for name, cls in classes.items()
            }
        axes = [Axis("agent", tuple(classes))] * (len(classes) > 1) + list(self._read_axes())
        self.settings = [axis for axis in axes if axis.name not in self._rules]
        self.rules = [axis for axis in axes if axis.name in self._rules]
        self.is_search = any(self._sections[axis.name] == "search" for axis in self.settings)
        self._lacking = {} if keeps_repeats else _lacking(classes, self.settings)
        grid_size = sum(_size(self._axes_of(agent)) for agent in classes)
        self.combinations = file.counts.trials if self.is_search else grid_size
        self._check_size()
        self.mazes = list(_product(self.rules))

    def dry_run(self) -> tuple[Shape, list[str]]:
        """Meet any error that a setting's extremes would raise. Gives the shape, and remarks for the user."""
        first = {axis.name: axis.levels[0] for axis in (*self.settings, *self.rules)}
        changes = [(axis.name, value) for axis in (*self.settings, *self.rules) for value in axis.extremes]
        gammas, remarks = set(), dict[str, None]()
        for agent, (name, value) in itertools.product(self._agents, [("", None), *changes]):
            values = first | {"agent": agent, name: value}
            with self.file.at(self._sections.get(name), name or "agent"):
                chosen = self.agent(values)
                job = Job(self.task_for(chosen, values), chosen, self.file.counts.seed)
                job.dry_run()
            gammas.add(job.agent.gamma)
            remarks |= dict.fromkeys(job.notes() if name else job.remarks())
        agents = " and ".join(agent.name for agent in self._agents.values())
        shape = Shape(
            title=self.file.title or f"A sweep of {agents} on {self.task.name}",
            settings=[axis.name for axis in self.settings],
            rules=[axis.name for axis in self.rules],
            combinations=self.combinations,
            mazes=len(self.mazes),
            seeds=self.file.counts.seeds,
            is_search=self.is_search,
            has_one_optimum=len(gammas) == 1 and all(axis.name != ACTION_BINS for axis in self.settings),
            lacking=self._lacking,
        )
        return shape, list(remarks)

    def grid(self) -> Iterator[Values]:
        """Every combination. A model is solved once for each γ, so γ changes slowest."""
        outer = [axis for name in ("gamma", "agent") for axis in self.settings if axis.name == name]
        for values in _product(outer):
            inner = [axis for axis in self._axes_of(values.get("agent")) if axis.name != "gamma"]
            yield from (values | more for more in _product(inner))

    def base_agent(self, values: Values) -> Agent:
        """The agent that these values name, with its defaults or the preset."""
        return self._agents[values.get("agent") or self.file.agents[0]]

    def agent(self, values: Values) -> Agent:
        """A setting applies to each agent that has it."""
        agent = self.base_agent(values)
        for changes in (self._fixed, values):
            agent = agent.replace(**{name: changes[name] for name in changes.keys() & agent.declared()})
        return agent

    def task_for(self, agent: Agent, values: Values) -> Task:
        """The environment with the rules and action bins among these values, as this agent sees it."""
        rules = tuple((name, value) for name, value in (self._fixed | values).items() if name in self._rules)
        return self._task_for(rules, values.get(ACTION_BINS), agent.observe, agent.tabular)

    def _axes_of(self, agent: str | None) -> list[Axis]:
        """The varied settings that this agent has."""
        return [
            axis for axis in self.settings if axis.name not in ("agent", *self._lacking.get(agent or "", ()))
        ]

    def _new_task(
        self, rules: tuple[tuple[str, Any], ...], bins: int | None, observe: Observe | None, tabular: bool
    ) -> Task:
        task = self.task.with_action_bins(bins) if bins else self.task
        return task.with_rules(**dict(rules)).observed(observe, tabular)

    def _read_axes(self) -> Iterator[Axis]:
        for section in ("fixed", "grid", "search"):
            for name, given in self.file.sections[section].items():
                with self.file.at(section, name):
                    self._admit(name, section)
                    declared = (self._settings | self._rules)[name]
                    if section == "fixed":
                        self._fixed[name] = declared.checked(given)
                    else:
                        yield axis_of(declared, given, section == "search" and name not in self._rules)

    def _admit(self, name: str, section: str) -> None:
        known = self._settings | self._rules
        if name in self._sections or name in ("env", "seed", "seeds", "preset"):
            place = (
                f"under [{self._sections[name]}]" if self._sections.get(name) else "above the first section"
            )
            raise ValuelabError(f"{name} belongs {place}, and only there.")
        if name not in known and name in Rules.declared():
            raise ValuelabError(f"{name} is a maze's rule, and {self.task.name} is no maze. Use [env_args].")
        if name not in known:
            names = " or ".join(agent.name for agent in self._agents.values())
            raise ValuelabError(unknown("setting", name, sorted(known), where=f"for {names}"))
        if name == "network" or (name in RESERVED and section != "fixed"):
            raise ValuelabError(f"A sweep file cannot set {name}. Give it in a subclass of the agent.")
        if section == "search" and name not in self._rules:
            require("optuna", "A search")
            if gridded := [key for key in self.file.sections["grid"] if key not in self._rules]:
                raise ValuelabError(
                    f"Beside a search, [grid] holds only rules. Move {gridded[0]} to [search]."
                )
        self._sections[name] = section

    def _check_size(self) -> None:
        source, mazes, seeds = self.file.source, _size(self.rules), self.file.counts.seeds
        runs = self.combinations * mazes * seeds
        for size, limit, what, advice in (
            (len(self.settings) + len(self.rules), MAX_AXES, "things to vary", "Fix some"),
            (mazes, MAX_MAZES, "variations of the maze", "Use fewer values of its rules"),
            (runs, MAX_RUNS, "runs", "Use fewer values or seeds, or a [search]"),
        ):
            if size > limit:
                raise ValuelabError(
                    f"{source} asks for {size:,} {what}, and the limit is {limit:,}. {advice}."
                )


def _lacking(classes: Mapping[str, type[Agent]], axes: Sequence[Axis]) -> dict[str, list[str]]:
    names = [axis.name for axis in axes if axis.name not in ("agent", ACTION_BINS)]
    lacking = {
        agent: [name for name in names if name not in cls.declared()] for agent, cls in classes.items()
    }
    return {agent: names for agent, names in lacking.items() if names}


def _size(axes: Sequence[Axis]) -> int:
    return math.prod(len(axis.levels) for axis in axes)


def _product(axes: Sequence[Axis]) -> Iterator[Values]:
    for levels in itertools.product(*(axis.levels for axis in axes)):
        yield {axis.name: level for axis, level in zip(axes, levels, strict=True)}
