"""Environments and settings as pairs of a name and a text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from valuelab.agents.base import Agent
from valuelab.experiments.comparison import EnvRuns
from valuelab.experiments.summary.formatting import counted, optimum
from valuelab.mdp.grade import Grade
from valuelab.training.run import Run


class Fact(NamedTuple):
    name: str
    text: str


def environment_facts(env_runs: EnvRuns) -> list[Fact]:
    runs = [run for group in env_runs.groups.values() for run in group]
    spaces = runs[0].spaces
    if own := env_runs.task and env_runs.task.facts():
        facts = [Fact(name, _text(value)) for name, value in own.items()]
    else:
        arguments = env_runs.record.get("arguments") or {}
        facts = [
            Fact("source", str(env_runs.record["name"])),
            *(Fact(name, literal or "not saved") for name, literal in arguments.items()),
            Fact("observation", counted(spaces.width, "number")),
            Fact("actions", str(spaces.actions)),
            Fact("step limit", _text(spaces.max_steps)),
        ]
    return [*facts, *_optima(runs)]


def settings_facts(agent: Agent) -> list[Fact]:
    """Every setting in force, with those that were chosen automatically filled in."""
    return [Fact(name, _text(value)) for name, value in agent.as_dict().items() if value is not None]


def seed_list(runs: Sequence[Run]) -> str:
    seeds = [run.seed for run in runs]
    if len(seeds) == 1:
        return f"seed {seeds[0]}"
    gaps = "" if seeds[-1] - seeds[0] + 1 == len(seeds) else f"{len(seeds):,} of "
    return f"{gaps}seeds {seeds[0]} to {seeds[-1]}"


def _optima(runs: Sequence[Run]) -> list[Fact]:
    by_gamma: dict[float, list[Grade]] = {}
    for run in runs:
        if run.grade.mean_return is not None:
            by_gamma.setdefault(run.agent.gamma, []).append(run.grade)
    facts = [
        Fact(f"optimal value at γ {gamma}", optimum(grades, "optimal_value"))
        for gamma, grades in by_gamma.items()
        if any(grade.optimal_value is not None for grade in grades)
    ]
    for grades in list(by_gamma.values())[:1]:
        bases = "; ".join(dict.fromkeys(map(_basis, grades)))
        facts += [Fact("optimal return", optimum(grades, "optimal_return")), Fact("graded", bases)]
    return facts


def _basis(grade: Grade) -> str:
    if grade.exact:
        return "exactly, on the model"
    return (
        "on sampled episodes" if grade.optimal_return is None or grade.intervals else "on an inferred model"
    )


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(map(str, value)) or "none"
    return f"{value:,.15g}" if isinstance(value, int | float) else str(value)
