"""A finished sweep, as the user gets it: its standings as text, JSON, pictures and a report."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rich.table import Column, Table

from valuelab.errors import ValuelabError
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.folder import Manifest, manifest_file
from valuelab.experiments.summary import terminal
from valuelab.experiments.summary.command import Reproduction, reproduction
from valuelab.experiments.summary.standings import for_json
from valuelab.experiments.sweep import wording
from valuelab.experiments.sweep.file import SweepFile
from valuelab.experiments.sweep.folder import read_sweep, saved_winner
from valuelab.experiments.sweep.standings import SweepStandings
from valuelab.experiments.sweep.table import ResultsTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep(SweepStandings):
    def __init__(self, path: Path, file: SweepFile, table: ResultsTable, winner: Comparison | None) -> None:
        super().__init__(table, winner)
        self.path, self.file = path, file

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a finished sweep. Nothing that it names is imported."""
        folder = Path(path)
        if not (manifest_file(folder) and (manifest := Manifest(folder)).sweep):
            raise ValuelabError(f"No sweep was begun in {folder}. Start one with valuelab sweep FILE.toml.")
        file, table = read_sweep(manifest)
        return cls(folder, file, table, saved_winner(folder, file, table))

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

    def illustrate(self) -> None:
        """Write report.html and the pictures into the sweep's folder, as `sweep` does."""
        from valuelab.views.report.sweep import illustrate

        illustrate(self)

    def report(self, out: str | os.PathLike[str] | None = None, title: str | None = None) -> Path:
        """Write report.html, and each figure as PNG, SVG and PDF, by default in the sweep's folder."""
        from valuelab.views.report.sweep import report

        return report(self, out, title)
