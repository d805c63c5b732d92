"""From results to each agent's figures, and to who beats whom."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.experiments.summary.results import Result, shortfall
from valuelab.experiments.summary.statistics import (
    LEVEL,
    Aggregate,
    bootstrap,
    holm,
    interquartile_mean,
    p_value,
    probability_of_beating,
    rounded,
    seeds_to_decide,
)
from valuelab.mdp.grade import Measure, common_measure

_CLEAR_LEAD = 0.7  # An agent that wins this share of the pairs of runs did better, if perhaps by luck.


class Standing(NamedTuple):
    """One agent in one environment. NaN is unknown, and an infinite figure is that of failed runs."""

    environment: str
    agent: str
    seeds: int
    failed: int
    optimal: int | None  # None where there is no optimum to judge by.
    undecided: int  # Seeds that may or may not be optimal.
    gap: Aggregate
    mean_return: Aggregate
    success_rate: float
    steps_to_near_optimal: float  # The median; infinite unless more than half of the seeds got there.
    near_optimal_at_first_point: bool  # Then that median is only an upper bound.
    steps: float  # The budget or, if that is in episodes or was not spent, the mean of the steps taken.
    train_seconds: float


class Overall(NamedTuple):
    """One agent across all environments."""

    agent: str
    seeds: int
    optimal: int | None
    undecided: int
    shortfall: Aggregate  # From the optimum, or from the best run where that is unknown.


class Duel(NamedTuple):
    """A test of two agents, on the environments that both were trained on. `agent` is the one ahead."""

    agent: str
    rival: str
    probability: float
    p_value: float  # Corrected for the number of pairs.
    seeds_to_decide: int | None  # Where a clear lead may yet be luck.

    @property
    def is_decided(self) -> bool:
        return self.p_value < LEVEL


class AgentScores(NamedTuple):
    """Of one agent's runs in one environment."""

    reached: Floats  # A failure is −∞.
    best: Floats

    @property
    def leads(self) -> Floats:
        """What runs are ranked by, the highest first."""
        return self.reached - self.best

    @property
    def shortfalls(self) -> Floats:
        return np.array(list(map(shortfall, self.reached, self.best)))


class Standings:
    def __init__(self, results: Sequence[Result]) -> None:
        self.unfinished = sum(result.is_unfinished for result in results)
        self.results = results = [result for result in results if not result.is_unfinished]
        self.tables: dict[str, dict[str, list[Result]]] = {}  # By environment, then by agent.
        for result in results:
            self.tables.setdefault(result.environment, {}).setdefault(result.agent, []).append(result)
        self.agents = list(dict.fromkeys(result.agent for result in results))

    @functools.cached_property
    def has_one_gamma(self) -> bool:
        """Whether agents that meet in an environment discount alike."""
        return len({(result.environment, result.gamma) for result in self.results}) == len(self.tables)

    @functools.cached_property
    def judged_on(self) -> Measure:
        """What agents are ranked by. Values at different γ are not comparable, but plain returns are."""
        return (
            common_measure(one.grade for one in _not_failed(self.results)) if self.has_one_gamma else "return"
        )

    @property
    def measure(self) -> str:
        """The column that shows it."""
        return "gap" if self.judged_on == "value" else "return"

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
        samples = {}
        for pair in itertools.combinations(self.agents, 2):
            if shared := [table for table in self._scores if table.keys() >= {*pair}]:
                ours, theirs = ([table[agent].leads for table in shared] for agent in pair)
                samples[pair] = ours, theirs
        return duels_of(samples)

    @functools.cached_property
    def ranking(self) -> list[str]:
        """The agents, best first, by their summed lead over the others."""
        lead = dict.fromkeys(self.agents, 0.0)
        for duel in self.duels:
            lead[duel.agent] += duel.probability - 0.5
            lead[duel.rival] -= duel.probability - 0.5
        return sorted(self.agents, key=lambda agent: -round(lead[agent], 9))

    def summary(self) -> dict[str, Any]:
        duels = [for_json(duel) | {"decided": duel.is_decided} for duel in self.duels]
        rows, overall = list(map(for_json, self.rows)), list(map(for_json, self.overall))
        return {"measure": self.measure, "agents": rows, "overall": overall, "pairs": duels}

    @functools.cached_property
    def _scores(self) -> list[dict[str, AgentScores]]:
        """For each environment, by agent."""
        return [scores_of(table, self.judged_on) for table in self.tables.values()]

    def _overall(self, agent: str) -> Overall:
        strata = [table[agent].shortfalls for table in self._scores]
        rows = [row for row in self.rows if row.agent == agent]
        optimal = [row.optimal for row in rows if row.optimal is not None]
        total = sum(optimal) if len(optimal) == len(rows) else None
        seeds, undecided = sum(row.seeds for row in rows), sum(row.undecided for row in rows)
        return Overall(agent, seeds, total, undecided, bootstrap(strata))


def duels_of(samples: Mapping[tuple[str, str], tuple[Sequence[Floats], Sequence[Floats]]]) -> list[Duel]:
    """From each pair's scores: for each of the two, an array an environment."""
    duels, p_values = [], holm([p_value(*sample) for sample in samples.values()])
    for ((agent, rival), sample), p in zip(samples.items(), p_values, strict=True):
        if (chance := probability_of_beating(*sample)) < 0.5:
            agent, rival, chance = rival, agent, 1 - chance
        is_open = chance >= _CLEAR_LEAD and p >= LEVEL
        seeds = seeds_to_decide(*sample, LEVEL / len(samples)) if is_open else None
        duels.append(Duel(agent, rival, chance, float(p), seeds))
    return duels


def scores_of(table: dict[str, list[Result]], measure: Measure) -> dict[str, AgentScores]:
    """A run is held against its own seed's optimum or, unless all have one, against the best known."""
    grades = [result.grade for results in table.values() for result in _not_failed(results)]
    optima = [grade.optimum(measure) for grade in grades]
    known = [one for one in (*optima, *(grade.score(measure) for grade in grades)) if one is not None]
    best = max(known, default=0.0)

    def figures(result: Result) -> tuple[float, float]:
        score, optimum = result.grade.score(measure), result.grade.optimum(measure)
        if result.failure or score is None:
            return -math.inf, best
        return rounded(score), rounded(optimum if has_optima and optimum is not None else best)

    has_optima = None not in optima
    return {
        agent: AgentScores(*np.transpose(list(map(figures, results)))) for agent, results in table.items()
    }


def _not_failed(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if not result.failure]


def optimal_runs(results: Sequence[Result]) -> tuple[int | None, int]:
    """How many are optimal, or None where there is no optimum, and of how many more it is undecided."""
    grades = [result.grade for result in _not_failed(results)]
    verdicts = [grade.optimal for grade in grades]
    is_unknown = grades and all(grade.optimal is None and grade.optimum() is None for grade in grades)
    return None if is_unknown else verdicts.count(True), verdicts.count(None)


def _standing(results: Sequence[Result]) -> Standing:
    optimal, undecided = optimal_runs(results)
    settled = np.array([math.inf if result.failure else result.settled.steps for result in results])
    middle = np.quantile(settled, 0.5, method="lower")
    return Standing(
        environment=results[0].environment,
        agent=results[0].agent,
        seeds=len(results),
        failed=len(results) - len(_not_failed(results)),
        optimal=optimal,
        undecided=undecided,
        gap=_estimate(results, "gap", math.inf),
        mean_return=_estimate(results, "mean_return", -math.inf),
        success_rate=float(_figures(results, "success_rate", 0.0).mean()),
        steps_to_near_optimal=float(np.median(settled)),
        near_optimal_at_first_point=any(
            one.settled.is_bound and one.settled.steps >= middle for one in results
        ),
        steps=math.fsum(_steps(result) for result in results) / len(results),
        train_seconds=math.fsum(result.outcome.train_seconds for result in results) / len(results),
    )


def _estimate(results: Sequence[Result], field: str, failed: float) -> Aggregate:
    """Over seeds, and no surer than their grades are, where those were estimated."""
    figures = _figures(results, field, failed)
    if np.isnan(figures).any():
        return Aggregate(math.nan)
    if len(results) == 1:
        return Aggregate(float(figures[0]), *results[0].grade.intervals.get(field, ()))
    value, low, high = bootstrap([figures])
    ends = np.array(
        [one.grade.intervals.get(field, (at, at)) for one, at in zip(results, figures, strict=True)]
    )
    if math.isfinite(value) and np.isfinite(spans := interquartile_mean(ends.T) - value).all():
        # Each return has its own error, which averages out. Gaps share the error of the optimum.
        below, above = (spans if field == "gap" else spans / math.sqrt(len(results))).tolist()
        low, high = min(low, value + below), max(high, value + above)
    return Aggregate(value, low, high)


def _figures(results: Sequence[Result], field: str, failed: float) -> Floats:
    """One field of each grade: `failed` for a run that did, and NaN where it is unknown."""
    return np.array([failed if result.failure else getattr(result.grade, field) for result in results], float)


def for_json(figure: Any) -> Any:
    """A named tuple becomes a dictionary, and whatever is unknown or not finite becomes None."""
    if hasattr(figure, "_asdict"):
        return {name: for_json(part) for name, part in figure._asdict().items()}
    return None if isinstance(figure, float) and not math.isfinite(figure) else figure


def _steps(result: Result) -> int:
    is_stopped = result.outcome.status == "interrupted"
    return result.outcome.steps if is_stopped else result.budget or result.outcome.steps
