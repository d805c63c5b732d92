"""The experiments by name."""

from types import ModuleType

from valuelab.errors import ValuelabError, unknown
from valuelab.settings import Settings, setting
from valuelab.textbook import (
    cliff_walking,
    dyna_maze,
    maximisation_bias,
    optimal_values,
    policy_evaluation,
    random_values,
    windy_gridworld,
)
from valuelab.textbook.result import Replication

EXPERIMENTS: dict[str, ModuleType] = {
    "figure-3.2": random_values,
    "figure-3.5": optimal_values,
    "figure-4.1": policy_evaluation,
    "windy-gridworld": windy_gridworld,
    "cliff-walking": cliff_walking,
    "maximisation-bias": maximisation_bias,
    "dyna-maze": dyna_maze,
}


class Sampling(Settings):
    seed: int = setting(0, "The first seed.", low=0, high=2**62)
    seeds: int | None = setting(
        None, "How many seeds; too few say nothing of their error.", low=10, high=30_000
    )


def named(name: str) -> list[str]:
    """The experiments that a name stands for."""
    if name != "all" and name not in EXPERIMENTS:
        raise ValuelabError(unknown("result", name, [*EXPERIMENTS, "all"]))
    return list(EXPERIMENTS) if name == "all" else [name]


def run(name: str, sampling: Sampling) -> Replication:
    """An experiment with no SEEDS is exact, and samples nothing."""
    experiment = EXPERIMENTS[name]
    seeds = (sampling.seed, sampling.seeds or experiment.SEEDS) if hasattr(experiment, "SEEDS") else ()
    result: Replication = experiment.run(*seeds)
    return result
