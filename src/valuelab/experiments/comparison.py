"""The runs of several agents over seeds, on one environment or several, and what they add up to."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from valuelab.agents.base import Agent
from valuelab.envs.indexer import Indexer
from valuelab.envs.resolve import is_self_contained
from valuelab.envs.task import Task
from valuelab.errors import ValuelabError, unknown
from valuelab.experiments.plan import Key
from valuelab.experiments.summary import findings, terminal
from valuelab.experiments.summary.results import Result
from valuelab.experiments.summary.standings import Standings, scores_of
from valuelab.mdp.grade import common_measure
from valuelab.training.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Groups = dict[str, list[Run]]  # Each agent's runs under its label, by seed.


class EnvRuns(NamedTuple):
    """The runs on one environment."""

    name: str
    record: dict[str, Any]  # How a run folder names the environment, which may be one that cannot be opened.
    groups: Groups

    @property
    def first(self) -> Run:
        return next(iter(self.groups.values()))[0]

    @property
    def task(self) -> Task | None:
        """None where opening it would take the user's code, or an inferred model."""
        return self.first.task if is_self_contained(self.record) else None

    def typical(self) -> dict[str, Run]:
        """Each agent's middling run: the worse of two, so that no picture flatters."""
        return {label: _best_first(runs)[len(runs) // 2] for label, runs in self.groups.items()}


@dataclasses.dataclass(eq=False, repr=False)
class Comparison:
    environments: list[EnvRuns]
    path: Path | None = None

    @classmethod
    def of(cls, run: Run) -> Self:
        """One run, for its table or its report."""
        return cls([EnvRuns(run.task.name, run.task.record()[0], {run.agent.name: [run]})], run.path)

    @classmethod
    def of_runs(
        cls, runs: Mapping[Key, Run], records: Mapping[str, dict[str, Any]], path: Path | None
    ) -> Self:
        """`records` has each environment's, by name."""
        groups: dict[str, Groups] = {}
        for (name, label, _), run in runs.items():
            groups.setdefault(name, {}).setdefault(label, []).append(run)
        return cls([EnvRuns(name, records[name], groups[name]) for name in groups], path)

    def __repr__(self) -> str:
        """The table and the findings, as the command prints them."""
        return terminal.comparison_text(self.standings)

    def _repr_html_(self) -> str:
        from valuelab.views.report.notebook import comparison_html

        return comparison_html(self)

    @property
    def groups(self) -> Groups:
        """Each agent's runs under its label, by environment and then by seed."""
        groups: Groups = {}
        for env_runs in self.environments:
            for label, runs in env_runs.groups.items():
                groups.setdefault(label, []).extend(runs)
        return groups

    @property
    def runs(self) -> list[Run]:
        return [run for env_runs in self.environments for runs in env_runs.groups.values() for run in runs]

    @functools.cached_property
    def results(self) -> list[Result]:
        """In the order of `runs`."""
        results = []
        for env_runs in self.environments:
            for label, runs in env_runs.groups.items():
                is_default = _has_default_budget(runs[0])
                results += [
                    Result.of(run, env_runs.name, label)._replace(has_default_budget=is_default)
                    for run in runs
                ]
        return results

    @functools.cached_property
    def standings(self) -> Standings:
        return Standings(self.results)

    def findings(self) -> list[str]:
        return findings.findings(self.standings)

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON."""
        runs = [run.summary() for run in self.runs]
        for entry, result in zip(runs, self.results, strict=True):
            if len(self.environments) > 1:
                entry["environment"] = result.environment
            if result.agent != entry["agent"]:
                entry["label"] = result.agent
        return {"runs": runs, "statistics": self.standings.summary(), "findings": self.findings()}

    def on(self, env: str | None = None) -> EnvRuns:
        """The runs on the environment of this name, which may be left out where there is only one."""
        by_name = {env_runs.name: env_runs for env_runs in self.environments}
        if env is None and len(by_name) != 1:
            raise ValuelabError(f"Name one of the environments: {', '.join(by_name)}.")
        if env is not None and env not in by_name:
            raise ValuelabError(unknown("environment", env, by_name))
        return self.environments[0] if env is None else by_name[env]

    def typical(self, env: str | None = None) -> dict[str, Run]:
        return self.on(env).typical()

    def plot_curves(self, env: str | None = None) -> "Figure":
        from valuelab.views.runs import curves

        env_runs = self.on(env)
        return curves(env_runs.groups, env_runs.name)

    def report(self, out: str | os.PathLike[str] | None = None, title: str | None = None) -> Path:
        """Write report.html, results.csv and the figures, by default beside the runs."""
        from valuelab.views.report import report

        return report(self, out=out, title=title)


def _best_first(runs: list[Run]) -> list[Run]:
    results = [Result.of(run, "", "") for run in runs]
    leads = scores_of({"": results}, common_measure(run.grade for run in runs))[""].leads
    return [runs[place] for place in np.argsort(-leads, kind="stable")]


def _has_default_budget(run: Run) -> bool:
    rows = Indexer.of(run.spaces, run.agent.bins).rows
    usual = run.agent.defaults(run.spaces, rows).get("steps") or Agent().suited_to(run.spaces, rows).steps
    return run.agent.steps == usual
