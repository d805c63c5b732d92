"""A sweep's best combinations, and the winner's score on fresh seeds."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from valuelab.arrays import Floats
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.summary.statistics import Aggregate, bootstrap
from valuelab.experiments.sweep.measures import Measure
from valuelab.experiments.sweep.table import ResultsTable

LEADERS = 10


class Leader(NamedTuple):
    combination: int
    settings: dict[str, Any]
    score: Aggregate  # On the seeds that chose it.
    failed: int


class SweepStandings:
    def __init__(self, table: ResultsTable, winner: Comparison | None) -> None:
        """`winner` holds the best combination's runs on fresh seeds. There is none if every run failed."""
        self.table, self.winner, self.shape, self.measure = table, winner, table.shape, table.measure

    @functools.cached_property
    def leaders(self) -> list[Leader]:
        """The best few combinations, the winner first. One that a search tried twice is here once."""
        table, leaders = self.table, list[Leader]()
        for combination in table.ranking():
            settings, losses = table.settings[combination], table.losses[combination]
            if len(leaders) == LEADERS:
                break
            if all(settings != other.settings for other in leaders):
                score = self.measure.shown(bootstrap(list(losses)))
                leaders.append(Leader(combination, settings, score, int(np.isinf(losses).sum())))
        return leaders

    @property
    def best(self) -> dict[str, Any]:
        """The winner's values of the settings that were varied."""
        return self.leaders[0].settings if self.winner else {}

    @functools.cached_property
    def fresh_measure(self) -> Measure:
        """The sweep's own, unless that cannot judge one of the winner's runs."""
        return next(
            one for one in self.table.measures if not np.isnan(np.hstack(self._fresh_losses(one))).any()
        )

    @functools.cached_property
    def score(self) -> Aggregate:
        """The winner's score on fresh seeds, with its 95% interval."""
        if self.winner is None:
            return Aggregate(math.nan)
        return self.fresh_measure.shown(bootstrap(self._fresh_losses(self.fresh_measure)))

    def _fresh_losses(self, measure: Measure) -> list[Floats]:
        """For each maze."""
        return [
            np.array([measure.loss(None if result.failure else result.grade) for result in results])
            for table in (self.winner.standings.tables.values() if self.winner else ())
            for results in table.values()
        ]
