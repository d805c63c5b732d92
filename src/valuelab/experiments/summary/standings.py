"""From results to each agent's figures, and to who beats whom."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.experiments.summary.results import Result, shortfall
from valuelab.experiments.summary.statistics import (
    LEVEL,
    Estimate,
    bootstrap,
    chance_of_beating,
    holm,
    p_value,
    rounded,
)

Measure = Literal["gap", "return"]


class Standing(NamedTuple):
    """One agent in one environment. NaN is unknown, and an infinite figure is that of failed runs."""

    environment: str
    agent: str
    seeds: int
    failed: int
    optimal: int | None
    gap: Estimate
    mean_return: Estimate
    success_rate: float
    steps_to_near_optimal: float  # The median; infinite unless more than half of the seeds got there.
    steps: float  # The budget or, where that is in episodes, the mean of the steps taken.
    train_seconds: float


class Overall(NamedTuple):
    """One agent across all environments."""

    agent: str
    seeds: int
    optimal: int | None
    shortfall: Estimate  # From the optimum, or from the best run where that is unknown.


class Duel(NamedTuple):
    """Two agents on the environments that both were trained on. `agent` is the one ahead."""

    agent: str
    rival: str
    probability: float
    p_value: float  # Corrected for the number of pairs.

    @property
    def is_decided(self) -> bool:
        return self.p_value < LEVEL


class Standings:
    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.tables: dict[str, dict[str, list[Result]]] = {}  # By environment, then by agent.
        for result in results:
            self.tables.setdefault(result.environment, {}).setdefault(result.agent, []).append(result)
        self.agents = list(dict.fromkeys(result.agent for result in results))

    @functools.cached_property
    def has_one_gamma(self) -> bool:
        """Whether agents that meet in an environment discount alike."""
        return len({(result.environment, result.gamma) for result in self.results}) == len(self.tables)

    @functools.cached_property
    def measure(self) -> Measure:
        """What agents are ranked by. Values at different γ are not comparable, but plain returns are."""
        has_gaps = all(result.failure or result.grade.gap is not None for result in self.results)
        return "gap" if has_gaps and self.has_one_gamma else "return"

    @functools.cached_property
    def rows(self) -> list[Standing]:
        return [_standing(results) for table in self.tables.values() for results in table.values()]

    @functools.cached_property
    def overall(self) -> list[Overall]:
        """With several environments: the agents that were trained on every one."""
        everywhere = [agent for agent in self.agents if all(agent in table for table in self.tables.values())]
        return [self._overall(agent) for agent in everywhere] if len(self.tables) > 1 else []

    @functools.cached_property
    def duels(self) -> list[Duel]:
        found = []
        for agent, rival in itertools.combinations(self.agents, 2):
            if shared := [table for table in self.tables.values() if agent in table and rival in table]:
                ours, theirs = ([self.scores(table[name]) for table in shared] for name in (agent, rival))
                chance = chance_of_beating(ours, theirs)
                order = (agent, rival, chance) if chance >= 0.5 else (rival, agent, 1 - chance)
                found.append(Duel(*order, p_value(ours, theirs)))
        corrected = holm([duel.p_value for duel in found])
        return [duel._replace(p_value=float(p)) for duel, p in zip(found, corrected, strict=True)]

    @functools.cached_property
    def ranking(self) -> list[str]:
        """The agents, best first, by their summed lead over the others."""
        lead = dict.fromkeys(self.agents, 0.0)
        for duel in self.duels:
            lead[duel.agent] += duel.probability - 0.5
            lead[duel.rival] -= duel.probability - 0.5
        return sorted(self.agents, key=lambda agent: -round(lead[agent], 9))

    def scores(self, results: Sequence[Result]) -> Floats:
        """Higher is better, and a failure is −∞."""
        scores = _figures(results, "value" if self.measure == "gap" else "mean_return", -math.inf)
        return np.array([rounded(score) for score in scores])

    def summary(self) -> dict[str, Any]:
        duels = [for_json(duel) | {"decided": duel.is_decided} for duel in self.duels]
        rows, overall = list(map(for_json, self.rows)), list(map(for_json, self.overall))
        return {"measure": self.measure, "agents": rows, "overall": overall, "pairs": duels}

    def _overall(self, agent: str) -> Overall:
        strata = []
        for table in self.tables.values():
            best = self._best([result for results in table.values() for result in results])
            strata.append(np.array([shortfall(score, best) for score in self.scores(table[agent])]))
        rows = [row for row in self.rows if row.agent == agent]
        optimal = [row.optimal for row in rows if row.optimal is not None]
        total = sum(optimal) if len(optimal) == len(rows) else None
        return Overall(agent, sum(row.seeds for row in rows), total, bootstrap(strata))

    def _best(self, results: Sequence[Result]) -> float:
        field = "optimal_value" if self.measure == "gap" else "optimal_return"
        optima = [getattr(result.grade, field) for result in results]
        known = [rounded(optimum) for optimum in optima if optimum is not None]
        return float(max([*known, *self.scores(results)]))


def _standing(results: Sequence[Result]) -> Standing:
    sound = [result for result in results if not result.failure]
    gaps, successes = _figures(results, "gap", math.inf), _figures(results, "success_rate", 0.0)
    settled = np.array([math.inf if result.failure else result.settled for result in results])
    has_optimum = not np.isnan(gaps).any()
    return Standing(
        environment=results[0].environment,
        agent=results[0].agent,
        seeds=len(results),
        failed=len(results) - len(sound),
        optimal=int(np.sum(gaps == 0)) if has_optimum else None,
        gap=bootstrap([gaps]) if has_optimum else Estimate(math.nan),
        mean_return=bootstrap([_figures(results, "mean_return", -math.inf)]),
        success_rate=float(successes.mean()),
        steps_to_near_optimal=float(np.median(settled)),
        steps=math.fsum(result.budget or result.outcome.steps for result in results) / len(results),
        train_seconds=math.fsum(result.outcome.train_seconds for result in results) / len(results),
    )


def _figures(results: Sequence[Result], field: str, failed: float) -> Floats:
    """One field of each grade: `failed` for a run that did, and NaN where it is unknown."""
    return np.array([failed if result.failure else getattr(result.grade, field) for result in results], float)


def for_json(figure: Any) -> Any:
    """A named tuple becomes a dictionary, and whatever is unknown or not finite becomes None."""
    if hasattr(figure, "_asdict"):
        return {name: for_json(part) for name, part in figure._asdict().items()}
    return None if isinstance(figure, float) and not math.isfinite(figure) else figure
