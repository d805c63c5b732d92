"""A finished sweep: its winner, the winner's score on fresh seeds, and what the rest of the runs show."""

import functools
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from rich.table import Column, Table

from valuelab.arrays import Floats
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.summary import terminal
from valuelab.experiments.summary.command import Reproduction, reproduction
from valuelab.experiments.summary.standings import for_json
from valuelab.experiments.summary.statistics import Estimate, bootstrap
from valuelab.experiments.sweep import wording
from valuelab.experiments.sweep.folder import read_plan, saved_winner
from valuelab.experiments.sweep.measures import Measure
from valuelab.experiments.sweep.table import ResultsTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEADERS = 10


class Leader(NamedTuple):
    combination: int
    settings: dict[str, Any]
    score: Estimate  # On the seeds that chose it.
    failed: int


class Sweep:
    def __init__(self, path: Path, table: ResultsTable, winner: Comparison | None) -> None:
        """`winner` holds the best combination's runs on fresh seeds. There is none if every run failed."""
        self.path, self.table, self.winner = path, table, winner
        self.shape, self.measure = table.shape, table.measure

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a finished sweep. Nothing that it names is imported."""
        folder = Path(path)
        saved = read_plan(folder)
        table = ResultsTable(folder, saved.shape)
        return cls(folder, table, saved_winner(folder, saved, table))

    def __repr__(self) -> str:
        """The leaders, the findings and the command, as `valuelab sweep` prints them."""
        names, *rows = wording.table(self, with_settling=False)
        columns = (Column(name, justify="right", overflow="fold") for name in names)
        leaders = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            leaders.add_row(*row)
        head = terminal.rendered(f"{self.shape.title}\n{wording.extent(self.shape)}\n", leaders)
        commands, caveats = self.reproduction
        again = ["", "To reproduce the winner's score:", *commands] if commands else []
        return "\n".join([head, "", *terminal.wrapped(self.findings()), *again, *caveats])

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
    def score(self) -> Estimate:
        """The winner's score on fresh seeds, with its 95% interval."""
        if self.winner is None:
            return Estimate(math.nan)
        return self.fresh_measure.shown(bootstrap(self._fresh_losses(self.fresh_measure)))

    @functools.cached_property
    def reproduction(self) -> Reproduction:
        """The commands that train the winner on the fresh seeds again: one for each variation of the maze."""
        return reproduction(self.winner) if self.winner else Reproduction([], [])

    def findings(self) -> list[str]:
        return wording.findings(self)

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON. Whatever is unknown or not finite is null."""
        winner = self.winner and {
            "settings": self.best,
            "measure": self.fresh_measure.name,
            "score": for_json(self.score),
            "commands": self.reproduction.commands,
            "runs": self.winner.summary()["runs"],
        }
        return {
            "path": str(self.path),
            "results": str(self.table.path),
            "measure": self.measure.name,
            "total_runs": self.shape.runs,
            "failed_runs": self.table.failed,
            "winner": winner,
            "leaders": [for_json(leader) for leader in self.leaders],
            "findings": self.findings(),
        }

    def plot_sensitivity(self) -> "Figure":
        from valuelab.views.sweeps import plot_sensitivity

        return plot_sensitivity(self)

    def plot_heat_map(self, rows: str, columns: str) -> "Figure":
        from valuelab.views.sweeps import plot_heat_map

        return plot_heat_map(self, rows, columns)

    def report(self, out: str | os.PathLike[str] | None = None, title: str | None = None) -> Path:
        """Write report.html, and each figure as PNG, SVG and PDF, by default in the sweep's folder."""
        from valuelab.views.report.sweep import report

        return report(self, out, title)

    def _fresh_losses(self, measure: Measure) -> list[Floats]:
        """For each maze."""
        return [
            np.array([measure.loss(None if result.failure else result.grade) for result in results])
            for table in (self.winner.standings.tables.values() if self.winner else ())
            for results in table.values()
        ]
